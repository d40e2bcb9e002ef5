// Draws a view's whole picture as a standalone SVG, with the page's own layout, marks and drawing.
import { signal } from "@preact/signals";
import { drawPicture } from "../canvas/drawing";
import { boundsOf, grow, locate, type Picture, union } from "../canvas/geometry";
import { type Marks, marksOf } from "../canvas/marks";
import { drawCard } from "../canvas/notes";
import { findVisible } from "../canvas/visible";
import { createLayouter } from "../layout";
import type { Engine } from "../layout/engine";
import type { Rect } from "../layout/types";
import { sceneOf } from "../store/scene";
import { traceFrom } from "../store/trace";
import type { Scene } from "../store/types";
import type { Decorations, Snapshot, Traits } from "../wire";
import { Footer, verbatim } from "./footer";
import { placeNotes } from "./notes";
import { writeSvg } from "./svg";

type Packed =
  "_snapshot" | "_log" | "_batch" | "_decorations" | "_memory" | "_watch" | "_watch_tail";

/** What the page gets as traits, with the packed ones unpacked. */
export interface ImageRequest {
  readonly snapshot: Snapshot;
  readonly decorations: Decorations;
  readonly traits: Omit<Traits, Packed>;
  /** The whole view, if `snapshot` is a part of it. */
  readonly unfocused?: Snapshot;
  /** A line to write beneath the picture. */
  readonly message?: string;
}

/** Room for the tags and rings that reach beyond their boxes. */
const MARGIN = 12;

/** The marks of a page on which nothing is selected. */
function marksFor(scene: Scene, { decorations, traits }: ImageRequest): Marks {
  return marksOf({
    scene: signal(scene),
    decorations: signal(decorations),
    color: signal(traits._color),
    tourStep: signal(decorations.tour?.steps[traits.step ?? -1]),
    traced: signal(traits._trace && traceFrom(scene, traits._trace)),
    selection: signal([]),
    selectedSegments: signal(new Map()),
    awaited: signal(new Set<string>()),
  }).value;
}

export async function drawImage(request: ImageRequest, engine: Engine): Promise<string> {
  const { snapshot, unfocused, decorations, traits, message } = request;
  const { direction, insets } = traits;
  const whole = unfocused ? sceneOf(unfocused) : null;
  const scene = sceneOf(snapshot, whole);
  const expanded = new Set(traits.expanded);
  // A layouter remembers earlier arrangements, so a new one keeps images repeatable.
  const layouter = createLayouter(engine);
  // The inside of a part then keeps the arrangement that it has in the whole view.
  if (whole) await layouter.layout(whole, expanded, direction);
  const root = await layouter.layout(scene, expanded, direction, insets);
  if (!root) throw new Error("The layout gave no picture.");
  const picture: Picture = { root, scene, expanded, direction, insets };
  const marks = marksFor(scene, request);
  const { cards, footnotes } = placeNotes(picture, marks.notes);
  const drawn = [...cards.values()].reduce<Rect>(union, boundsOf(root));

  const footer = new Footer(drawn);
  if (message) footer.addText("", verbatim(message));
  const failure = snapshot.summary.failed && decorations.reports?.[0];
  if (failure) footer.addText("The call failed, so this is what ran", verbatim(failure.headline));
  const verdict = !failure && traits._color === "gradient" && decorations.reports?.at(-1);
  if (verdict && verdict.kind !== "fine") footer.addText("", verbatim(verdict.headline));
  footer.addLegend(scene, decorations, traits._color);
  footer.addTourStep(decorations.tour, traits.step);
  for (const { title, text } of footnotes) footer.addText(title, text);
  const notes = [...marks.notes].flatMap(([id, text]) => (locate(picture, id) ? text : []));
  footer.addAddresses([...notes, decorations.tour?.steps[traits.step ?? -1]?.caption ?? ""]);

  return writeSvg(
    snapshot.summary.name,
    grow(union(drawn, footer.bounds), MARGIN),
    <>
      {drawPicture(findVisible(root, boundsOf(root), 1), 1, marks)}
      {[...cards].map(drawCard)}
      {footer.elements}
    </>,
  );
}
