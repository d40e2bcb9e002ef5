// Sets insets beside the overview, and leaves out those that a narrow view has no room for.
import type { Inset } from "../store/insets";
import type { Direction } from "../wire";
import type { Frame } from "./boxes";
import { append, maxOf } from "./collections";
import { isSideways } from "./flow";
import { shifted } from "./shifting";
import type { PlacedBox, PlacedLevel, Rect } from "./types";

/** Between an inset and what it opens out from, where the wedge lies. */
const WEDGE_GAP = 34;
/** Between insets that stand together. */
const GAP = 10;
/** An inset leaves its place beside its box only to save this much of the picture's width. */
const WORTH_MOVING = 60;

/** The boxes of a level and of the frames in it, by id, in the coordinates of `origin`. */
function index(level: PlacedLevel, origin: Rect, rects: Map<string, Rect>, wanted: Set<string>) {
  for (const { box, x, y, width, height, inside } of level.boxes) {
    const rect = { x: origin.x + x, y: origin.y + y, width, height };
    if (wanted.has(box.id)) rects.set(box.id, rect);
    if (inside) index(inside, rect, rects, wanted);
  }
}

class Composition {
  /** The sideways flows are placed as if they ran down, with x and y exchanged. */
  private readonly turned: (rect: Rect) => Rect;
  private readonly overview: Rect;
  private readonly obstacles: Rect[];
  private readonly anchors = new Map<string, Rect>();
  private readonly wanted: Set<string>;
  private readonly places = new Map<Inset, { rect: Rect; anchor: Rect; side: number }>();

  constructor(
    private readonly top: PlacedLevel,
    insets: readonly Inset[],
    private readonly frames: ReadonlyMap<string, Frame>,
    direction: Direction,
  ) {
    this.turned = ({ x, y, width, height }) =>
      isSideways(direction)
        ? { x: y, y: x, width: height, height: width }
        : { x, y, width, height };
    const whole = { x: 0, y: 0, width: top.width, height: top.height };
    this.overview = this.turned(whole);
    const slabs = top.slabs?.length ? [{ ...whole, width: top.width / 2 }] : [];
    const drawn = [...top.boxes, ...top.segments.map(({ bounds }) => bounds), ...slabs];
    this.obstacles = drawn.map(this.turned);
    this.wanted = new Set(insets.map(({ anchor }) => anchor));
    index(top, whole, this.anchors, this.wanted);
    const families = new Map<string | undefined, Inset[]>();
    for (const inset of insets) append(families, inset.parent, inset);
    for (const [parent, family] of families) {
      const around = [...this.places].find(([{ box }]) => box.id === parent)?.[1];
      const left = around ? (around.side < 0 ? family : []) : this.onTheLeft(family);
      this.placeColumn(left, -1);
      this.placeColumn(
        family.filter((inset) => !left.includes(inset)),
        1,
      );
    }
  }

  result(): PlacedLevel {
    const rects = [this.overview, ...Array.from(this.places.values(), ({ rect }) => rect)];
    const all = rects.map(this.turned);
    const by = { x: maxOf(all, ({ x }) => -x), y: maxOf(all, ({ y }) => -y) };
    const moved = (rect: Rect) => {
      const { x, y, width, height } = this.turned(rect);
      return { x: x + by.x, y: y + by.y, width, height };
    };
    const boxes = Array.from(this.places, ([inset, { rect, anchor }]): PlacedBox[] => {
      const frame = this.frames.get(inset.box.id);
      if (!frame?.title) return [];
      const placed = { ...inset, from: moved(anchor) };
      return [
        { box: inset.box, ...moved(rect), ...frame.title, inside: frame.level, inset: placed },
      ];
    });
    const top = shifted(this.top, by);
    return {
      ...top,
      width: by.x + maxOf(all, (rect) => rect.x + rect.width),
      height: by.y + maxOf(all, (rect) => rect.y + rect.height),
      boxes: [...top.boxes, ...boxes.flat()],
    };
  }

  private anchorOf({ anchor }: Inset): Rect {
    return this.turned(this.anchors.get(anchor) ?? this.turned(this.overview));
  }

  private sizeOf({ box }: Inset): Rect {
    const { width = 0, height = 0 } = this.frames.get(box.id)?.level ?? {};
    return this.turned({ x: 0, y: 0, width, height });
  }

  /** Those whose box stands wholly left of another's or of a stack, as an encoder does. */
  private onTheLeft(family: readonly Inset[]): Inset[] {
    const stacks = this.top.boxes.filter(({ box }) => box.repeat).map(this.turned);
    const others = [...family.map((inset) => this.anchorOf(inset)), ...stacks];
    return family.filter((inset) => {
      const { x, width } = this.anchorOf(inset);
      return others.some((other) => other.x > x + width);
    });
  }

  /** Insets of different boxes stand one above another, and those of one box side by side. */
  private placeColumn(insets: readonly Inset[], side: number): void {
    const byAnchor = new Map<string, Inset[]>();
    for (const inset of insets) append(byAnchor, inset.anchor, inset);
    const rows = [...byAnchor.values()]
      .map((row) => ({
        row,
        anchor: this.anchorOf(row[0] as Inset),
        height: maxOf(row, (inset) => this.sizeOf(inset).height),
      }))
      .sort((a, b) => a.anchor.y - b.anchor.y);
    if (!rows.length) return;
    const ys = this.rowTops(rows);
    const spans = rows.map(({ height }, at) => ({ y: ys[at] ?? 0, height }));
    const by = this.leastWideShift(spans, side);
    const edge = maxOf(spans, (span) => this.reach(span.y + by, span.height, side), -Infinity);
    const beyond = maxOf(rows, ({ anchor }) => farSide(anchor, side), edge);
    for (const [at, { row, anchor }] of rows.entries()) {
      let near = Math.ceil(beyond) + WEDGE_GAP;
      for (const inset of row) {
        const size = this.sizeOf(inset);
        const rect = { ...size, x: side > 0 ? near : -near - size.width, y: (ys[at] ?? 0) + by };
        this.places.set(inset, { rect, anchor, side });
        this.obstacles.push(rect);
        const level = this.frames.get(inset.box.id)?.level;
        if (level) index(level, this.turned(rect), this.anchors, this.wanted);
        near += size.width + GAP;
      }
    }
  }

  /** Level with their boxes, as far as they can be without making the picture taller. */
  private rowTops(rows: readonly { anchor: Rect; height: number }[]): number[] {
    const total = rows.reduce((sum, { height }) => sum + height + GAP, -GAP);
    const [start, end] = this.extentFor(total);
    let [floor, rest] = [start, total];
    return rows.map(({ anchor, height }) => {
      const level = anchor.y + (anchor.height - height) / 2;
      const y = Math.round(Math.max(floor, Math.min(level, end - rest)));
      floor = y + height + GAP;
      rest -= height + GAP;
      return y;
    });
  }

  /** The top and bottom of what is placed, widened evenly to hold a column of that height. */
  private extentFor(height: number): [number, number] {
    const rects = [this.overview, ...Array.from(this.places.values(), ({ rect }) => rect)];
    const start = -maxOf(rects, ({ y }) => -y);
    const end = maxOf(rects, (rect) => rect.y + rect.height);
    const lacking = Math.max(0, height - (end - start)) / 2;
    return [start - lacking, end + lacking];
  }

  /** How far a column moves to nestle where the overview is narrow, as under the arm of a U. */
  private leastWideShift(spans: readonly { y: number; height: number }[], side: number): number {
    const first = spans[0]?.y ?? 0;
    const height = maxOf(spans, (span) => span.y + span.height, -Infinity) - first;
    const lowest = Math.floor(this.extentFor(height)[1] - first - height);
    const saved = this.reach(first, height, side) - this.reach(first + lowest, height, side);
    return saved >= WORTH_MOVING && lowest <= height ? lowest : 0;
  }

  /** How far to that side anything reaches between two heights. */
  private reach(y: number, height: number, side: number): number {
    const beside = (rect: Rect) => rect.y < y + height + GAP && y - GAP < rect.y + rect.height;
    return maxOf(this.obstacles.filter(beside), (rect) => farSide(rect, side), -Infinity);
  }
}

/** A rectangle's edge on that side, as a distance in that direction. */
const farSide = (rect: Rect, side: number) => (side > 0 ? rect.x + rect.width : -rect.x);

/** The overview with these insets beside it, as one level. An inset comes after its parent. */
export function withInsets(
  top: PlacedLevel,
  insets: readonly Inset[],
  frames: ReadonlyMap<string, Frame>,
  direction: Direction,
): PlacedLevel {
  return insets.length ? new Composition(top, insets, frames, direction).result() : top;
}
