// Turns what is visible into SVG elements. The page and exported images both show these.
import type { PlacedSegment, Point } from "../layout/types";
import { classes, drawBanner, drawBox, textAt } from "./box";
import { ORIGIN, type Spot } from "./geometry";
import { drawWedges } from "./insets";
import type { Marks } from "./marks";
import { linkTone } from "./palette";
import { drawSlab } from "./slabs";
import { DETAIL_SCALE, outline, TEXT_SCALE, type Visible, type VisibleLevel } from "./visible";

/** The box that the keyboard is on, and the DOM id to give it. */
export interface Cursor {
  readonly box: string | undefined;
  readonly elementId: string;
}

const shift = ({ x, y }: Point = ORIGIN) => `translate(${x} ${y})`;

/** A bundle stands out if any of its segments does. */
const isAmong = ({ segments }: PlacedSegment, ids: ReadonlySet<string> | undefined) =>
  ids !== undefined && segments.some(({ id }) => ids.has(id));

function drawSegment(placed: PlacedSegment, level: string, scale: number, marks: Marks) {
  const { segment, arrow } = placed;
  const bundled = placed.segments.length > 1;
  const traced = isAmong(placed, marks.traced?.segments.get(level));
  const name = classes(
    `gv-link gv-link-${linkTone(placed.value)}`,
    segment.control && "gv-control",
    segment.back && "gv-back",
    segment.ghost && "gv-removed",
    placed.segments.some(({ refused }) => refused) && "gv-refused",
    bundled && "gv-bundle",
    isAmong(placed, marks.selectedSegments.get(level)) && "gv-chosen",
    marks.traced && (traced ? "gv-traced" : "gv-dimmed"),
  );
  if (scale < DETAIL_SCALE) return <path key={segment.id} class={name} d={placed.path} />;
  return (
    <g key={segment.id} class={name}>
      <path d={placed.path} />
      {arrow && (
        <path
          class="gv-arrow"
          d={segment.back ? "M0 0-6-3.5v7zM-6 0l-6-3.5v7z" : "M0 0-6.5-3.5v7z"}
          transform={`${shift(arrow)} rotate(${arrow.angle})${bundled ? " translate(1.5) scale(1.4)" : ""}`}
        />
      )}
    </g>
  );
}

/** A crowded level as one path for its links, and one for the boxes of each colour. */
function drawSketch({ level, frame, segments, sketch = [] }: VisibleLevel, marks: Marks) {
  const layers = new Map<string, { name: string; color: string | undefined; path: string }>();
  for (const placed of sketch) {
    const { id } = placed.box;
    const paint = marks.coloring.paint(placed.box);
    const mark = marks.selected.has(id) ? "var(--gv-select)" : marks.highlighted.get(id);
    const name = classes(
      "gv-box gv-sketch",
      (mark || paint?.solid) && "gv-solid",
      marks.traced && !marks.traced.boxes.has(id) && "gv-dimmed",
    );
    const color = mark ?? paint?.color;
    const layer = layers.get(name + color) ?? { name, color, path: "" };
    layer.path += outline(placed);
    layers.set(name + color, layer);
  }
  return (
    <g key={level.id} transform={shift(frame)}>
      <path class="gv-link" d={segments.map(({ path }) => path).join("")} />
      {[...layers].map(([key, { name, color, path }]) => (
        <path key={key} class={name} style={{ color }} d={path} />
      ))}
    </g>
  );
}

function drawLinks({ level, frame, segments }: VisibleLevel, scale: number, marks: Marks) {
  // Links share trunks, so those that stand out go on top.
  const chosen = marks.selectedSegments.get(level.id);
  const traced = marks.traced?.segments.get(level.id);
  const rank = (placed: PlacedSegment) =>
    isAmong(placed, chosen) ? 2 : isAmong(placed, traced) ? 1 : 0;
  return (
    <g key={level.id} transform={shift(frame)}>
      {segments
        .toSorted((a, b) => rank(a) - rank(b))
        .map((segment) => drawSegment(segment, level.id, scale, marks))}
    </g>
  );
}

function drawLinkTexts({ level, frame, segments }: VisibleLevel, marks: Marks) {
  const traced = marks.traced?.segments.get(level.id);
  return (
    <g key={level.id} transform={shift(frame)}>
      {segments.flatMap((placed) => {
        const name = classes(
          "gv-link-text",
          placed.segments.some(({ refused }) => refused) && "gv-refusal",
          placed.segment.stub && "gv-stub",
          marks.traced && !isAmong(placed, traced) && "gv-dimmed",
        );
        return placed.texts.map((text) => textAt(text, name));
      })}
    </g>
  );
}

function drawPorts({ level, frame }: VisibleLevel, marks: Marks) {
  if (!frame || !level.ports.length) return null;
  return (
    <path
      key={level.id}
      class={classes(marks.traced && !marks.traced.boxes.has(level.id) && "gv-dimmed")}
      transform={shift(frame)}
      d={level.ports.map(({ x, y }) => `M${x} ${y}h0`).join("")}
    />
  );
}

function drawSlabs({ level, frame }: VisibleLevel, marks: Marks) {
  if (!level.slabs) return null;
  return (
    <g key={level.id} transform={shift(frame)}>
      {level.slabs.map((slab) => drawSlab(slab, marks))}
    </g>
  );
}

/**
 * Draws frames, then links, then closed boxes, side by side and never one inside another.
 * The links' labels come last, so that a ring around a box does not strike them through.
 */
export function drawPicture(
  { levels, boxes, insets }: Visible,
  scale: number,
  marks: Marks,
  cursor?: Cursor,
) {
  const box = (spot: Spot, open: boolean) => {
    const { id } = spot.placed.box;
    const isCursor = id === cursor?.box && spot.placed.inset?.anchor !== id;
    return drawBox(spot, open, scale, marks, isCursor ? cursor.elementId : undefined);
  };
  const readable = scale >= TEXT_SCALE;
  const frames = levels.flatMap(({ frame }) => frame ?? []);
  return (
    <g class={classes(!readable && "gv-far")}>
      <g>{frames.map((frame) => box(frame, true))}</g>
      <g class="gv-wedges">
        {drawWedges(insets, ({ placed }) => marks.coloring.paint(placed.box)?.color)}
      </g>
      <g>{readable && levels.map((level) => drawSlabs(level, marks))}</g>
      <g class="gv-links">
        {levels.map((level) =>
          level.sketch ? drawSketch(level, marks) : drawLinks(level, scale, marks),
        )}
      </g>
      <g class="gv-ports">{readable && levels.map((level) => drawPorts(level, marks))}</g>
      <g>{boxes.map((spot) => box(spot, false))}</g>
      <g class="gv-links">
        {scale >= DETAIL_SCALE &&
          levels.map((level) => !level.sketch && drawLinkTexts(level, marks))}
      </g>
      <g>{!readable && levels.map(({ frame }) => frame && drawBanner(frame, scale))}</g>
    </g>
  );
}
