import { formatCount } from "../format";
import { isCircle } from "../layout/boxes";
import { fitWords, measure } from "../layout/text";
import type { PlacedText } from "../layout/types";
import type { BoxKind, WireBox } from "../wire";
import { changeInWords, drawChangeTag, isGhost } from "./changes";
import { drawExhibit } from "./exhibits";
import { clamp, grow, type Spot } from "./geometry";
import { drawInsetButton, drawInsetControls } from "./insets";
import type { Marks } from "./marks";
import { drawNoteMarks } from "./notes";
import { isData } from "./palette";
import { TEXT_SCALE } from "./visible";

const KIND_NAMES: Record<BoxKind, string> = {
  op: "operator",
  input: "input",
  output: "output",
  tensor: "tensor",
  group: "group",
  repeat: "stack",
  function: "function",
  fusion: "fusion",
  branch: "branch",
  loop: "loop",
  idle: "layer that never ran",
};

/** Drawn within 5 units of their middle. */
const GLYPHS: Partial<Record<BoxKind | "differs", string>> = {
  function: "M3.5-4.5C1-5.5.5-3.5 0 0S-1 5.5-3.5 4.5M-2.5-1h5.5",
  fusion: "M1.5-5-3 .8h3L-1.5 5 3-.8H0z",
  branch: "M0-4.5 4.5 0 0 4.5-4.5 0z",
  loop: "M3.7 1.5A4 4 0 1 1 3-2.7M3.6-5v3h-3",
  differs: "M-3.5-1.6h7M-3.5 1.6h7M1.8-4-1.8 4",
};
/** The signs in the circles that join two paths. */
const SIGNS: Record<NonNullable<WireBox["glyph"]>, string> = {
  sum: "M-5 0h10M0-5v10",
  product: "M-3.6-3.6l7.2 7.2M3.6-3.6l-7.2 7.2",
  concat: "M-2-4.5v9M2-4.5v9",
};
/** A small tilde, for "about": the group is our reading, not the author's. */
const INFERRED = "M-3.5 1q1.75-3.2 3.5-1t3.5-1";

const FAILURE_TAGS = { here: "failed", inside: "failed inside" };

/** What a box is, in words. */
export function kindOf({ kind, inferred, differences }: WireBox): string {
  const name = inferred ? `${KIND_NAMES[kind]} inferred from structure` : KIND_NAMES[kind];
  return differences?.length ? `${name} whose members differ` : name;
}

export function classes(...names: (string | false | null | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}

export function textAt({ x, y, anchor, text }: PlacedText, name: string) {
  return (
    <text class={name} x={x} y={y} text-anchor={anchor}>
      {text}
    </text>
  );
}

function radiusOf({ kind, glyph }: WireBox, height: number, open: boolean): number {
  if (open) return 8;
  if (glyph && height < 26) return height / 2;
  if (kind === "input" || kind === "output") return Math.min(14, height / 2);
  return kind === "tensor" ? 2 : 6;
}

/** A label as large as the box allows, for when ordinary text would be too small to read. */
function poster({ width, height, placed }: Spot, scale: number) {
  const { text } = placed.label;
  const size = Math.min(12 / scale, height * 0.7, width / (0.64 * text.length + 1));
  if (size * scale < 7) return null;
  return (
    <text
      class="gv-label"
      x={width / 2}
      y={height / 2}
      text-anchor="middle"
      style={{ fontSize: `${size}px` }}
    >
      {text}
    </text>
  );
}

/** A distant frame's title at a readable size, unless its parent's is in the way. */
export function drawBanner({ x, y, width, placed, parent }: Spot, scale: number) {
  const size = 11 / scale;
  const room = (text: string) => size * (0.64 * text.length + 1);
  const { text } = placed.label;
  const crowded = parent && placed.y < size * 1.2 && placed.x < room(parent.placed.label.text);
  if (!text || crowded || room(text) > width) return null;
  return (
    <text
      key={placed.box.id}
      class="gv-banner"
      x={x + size / 2}
      y={y + size * 0.7}
      style={{ fontSize: `${size}px` }}
    >
      {text}
    </text>
  );
}

/** Below the labels of the links that arrive, and above the box's own. */
const PILL_Y = 1;
/** How far a tag may stand out to the right, to leave the middle of a narrow box to its arrow. */
const MOST_OVERHANG = 18;
/** What the label of an arriving link takes, to the right of its arrow. */
const LINK_LABEL_ROOM = 40;
/** The widest text of a tag that still fits over the narrowest box. */
const MAX_TAG = 100;
const pillWidth = (text: string) => Math.max(16, measure(text, "tag") + 10);

function pill(name: string, text: string, right: number, y: number, color?: string) {
  const width = pillWidth(text);
  return (
    <g class={name} style={{ color }} transform={`translate(${right - width / 2} ${y})`}>
      <rect x={-width / 2} y={-6} width={width} height={12} rx={6} />
      <text text-anchor="middle">{text}</text>
    </g>
  );
}

function badges(held: readonly { color: string; count: number }[], width: number) {
  let right = width + 7;
  return held.map(({ color, count }) => {
    const text = formatCount(count);
    const badge = pill("gv-count", text, right - 2, PILL_Y, color);
    right -= pillWidth(text) + 2;
    return badge;
  });
}

/** One box or frame, without what is inside it. The keyboard's box gets `cursorId` as its id. */
export function drawBox(spot: Spot, open: boolean, scale: number, marks: Marks, cursorId?: string) {
  const { placed, width, height } = spot;
  const { box, toggle, inset } = placed;
  const { id } = box;
  const circle = isCircle(placed);
  const isFrameless = open && box.wrapper && !inset;
  // The frame of an inset stands for its box only where that is not drawn as well.
  const isTwin = inset?.anchor === id;
  const readable = scale >= TEXT_SCALE && !isFrameless;
  const paint = marks.coloring.paint(box);
  const highlight = marks.highlighted.get(id);
  const held = open ? undefined : marks.badges.get(id);
  const selected = !isTwin && marks.selected.has(id);
  const note = isTwin ? undefined : marks.notes.get(id);
  const notesHeld = (!open && marks.notesHeld.get(id)) || 0;
  const awaited = marks.awaited.has(id);
  const stacked = !open && (box.repeat ?? 1) > 1;
  // The layers of a stack nearly always differ in the width that enters the first.
  const differs = box.differences?.length && box.topic !== "conv" && box.topic !== "linear";
  const glyph = readable && !inset && GLYPHS[differs ? "differs" : box.kind];
  const radius = radiusOf(box, height, open);
  const around = (name: string, gap: number, color?: string) => {
    const depth = stacked ? 8 : 0;
    const rect = grow({ x: 0, y: 0, width: width + depth, height: height + depth }, gap);
    return <rect class={name} style={{ color }} {...rect} rx={radius + gap} />;
  };
  const card = (name: string, offset?: number) => (
    <rect class={name} x={offset} y={offset} width={width} height={height} rx={radius} />
  );
  const amount = paint?.text ?? "";
  // The second line may say it already.
  const said = placed.detail?.text.startsWith(`${amount} `);
  const tag = said || !amount ? "" : fitWords(amount, "tag", MAX_TAG).text;
  const failure = box.failed && !open && FAILURE_TAGS[box.failed];
  // A frame has its glyph in the same corner.
  const overhang = circle
    ? pillWidth(tag) - 3
    : clamp(pillWidth(tag) + 6 - width / 2, 5, MOST_OVERHANG);
  // Over a narrow box, a long warning would hide the arrow and its label.
  const isBeside = paint?.isAlarm && !open && pillWidth(tag) > width / 2 - LINK_LABEL_ROOM;
  const tagY = isBeside ? height / 2 : open ? -3 : PILL_Y;
  const tagRight = open && glyph ? width - 11 : width + (isBeside ? pillWidth(tag) - 4 : overhang);
  // Links are drawn over frames, and tend to enter in the middle.
  const isCrossed = open && !paint?.solid && pillWidth(tag) > width / 2;
  return (
    <g
      key={inset ? `inset ${id}` : id}
      id={cursorId}
      data-id={isTwin ? undefined : id}
      data-inset={inset && id}
      role="treeitem"
      aria-level={spot.depth + 1}
      aria-label={[
        inset && "Inset",
        box.title && box.label,
        placed.label.text,
        placed.detail?.text,
        placed.shapes?.text,
        placed.stepper && `${inset?.stepping?.number}`,
        changeInWords(box),
        failure,
        tag,
      ]
        .filter(Boolean)
        .join(", ")
        .concat(", ", kindOf(box))}
      aria-description={note}
      aria-selected={selected}
      aria-expanded={box.canOpen ? Boolean(placed.inside) : undefined}
      aria-busy={awaited || undefined}
      class={classes(
        `gv-box gv-kind-${box.kind}`,
        open ? "gv-open" : placed.inside && "gv-shrunk",
        inset && "gv-inset",
        circle && "gv-circle",
        isFrameless && "gv-frameless",
        open && spot.depth % 2 === 1 && "gv-nested",
        paint ? paint.solid && "gv-solid" : isData(box) ? "gv-data" : "gv-blank",
        isGhost(box) && "gv-removed",
        failure && "gv-failed",
        box.idle && "gv-idle",
        highlight !== undefined && "gv-highlighted",
        marks.traced && !marks.traced.boxes.has(id) && "gv-dimmed",
      )}
      style={{ color: highlight ?? paint?.color }}
      transform={`translate(${spot.x} ${spot.y})`}
    >
      {highlight !== undefined && around("gv-halo", 2)}
      {!readable && held?.[0] && around("gv-halo", 2, held[0].color)}
      {stacked && card("gv-card", 8)}
      {stacked && card("gv-card", 4)}
      {card("gv-body")}
      {box.kind === "function" && readable && !inset && (
        <rect class="gv-lining" {...grow({ x: 0, y: 0, width, height }, -2.5)} rx={radius - 2} />
      )}
      {!selected &&
        marks.pointed.has(id) &&
        around("gv-pointed", highlight === undefined ? 4 : 6.5)}
      {selected && around("gv-ring", highlight === undefined ? 4 : 6.5)}
      {!selected && !open && marks.selectionHolders.has(id) && around("gv-ring gv-holds", 4)}
      {cursorId &&
        !(selected && marks.selected.size === 1) &&
        around("gv-cursor", highlight === undefined ? 8 : 10.5)}
      {circle && box.glyph && (
        <path
          class="gv-sign"
          d={SIGNS[box.glyph]}
          transform={`translate(${width / 2} ${height / 2})`}
        />
      )}
      {!circle && (readable ? textAt(placed.label, "gv-label") : !open && poster(spot, scale))}
      {/* The spaces keep the lines apart in the text that assistive tools read. */}{" "}
      {readable && placed.detail && textAt(placed.detail, "gv-detail")}{" "}
      {readable && placed.shapes && textAt(placed.shapes, "gv-detail gv-shapes")}{" "}
      {readable && !open && drawExhibit(placed, marks)}
      {readable && inset && drawInsetControls(placed)}
      {readable && toggle && !open && drawInsetButton(placed)}
      {readable && box.inferred && !box.topic && !circle && (
        <path
          class="gv-inferred"
          d={INFERRED}
          transform={`translate(${width - 11} ${open ? height - 8 : 13})`}
        />
      )}
      {readable && toggle && (
        <g class="gv-toggle" transform={`translate(${toggle.x} ${toggle.y})`}>
          <rect x={-10} y={-11} width={20} height={22} rx={5} />
          {awaited ? (
            <circle class="gv-waiting" r={4.5} />
          ) : (
            <path d={open ? "M-3.5-3h7L0 3.5z" : "M-3-3.5v7L3.5 0z"} />
          )}
        </g>
      )}
      {glyph && (
        <g
          class="gv-glyph"
          transform={`translate(${open ? width - 2 : 1} ${open ? 2 : height - 1})`}
        >
          <circle r={7.5} />
          <path d={glyph} />
        </g>
      )}
      {drawChangeTag(box, spot, open, readable ? undefined : scale)}{" "}
      {(note || notesHeld > 0) && drawNoteMarks(Boolean(note), notesHeld, scale)}
      {readable &&
        tag !== "" &&
        !isCrossed &&
        pill(paint?.isAlarm ? "gv-failure" : "gv-amount", tag, tagRight, tagY)}
      {readable && failure && pill("gv-failure", failure, width + 12, tag ? height : PILL_Y)}
      {readable && held && badges(held, tag ? tagRight - pillWidth(tag) - 7 : width)}
    </g>
  );
}
