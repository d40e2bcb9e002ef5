// Turns an arranged grid into boxes, paths and texts on screen.
import type { HeldLevel } from "../store/types";
import type { Direction, WireBox } from "../wire";
import { type Frame, stackDepth } from "./boxes";
import { append, maxOf } from "./collections";
import { type Bend, bendsOf, controlPoints, type Gap, TURN } from "./curves";
import { spreadEnds, xOf } from "./ends";
import { ARROW_ANGLES, extent, isReversed, isSideways, Projection } from "./flow";
import type { Cell, Grid, Route } from "./grid";
import { type Label, placeLabels, RING_ROOM, type Wish, wishLabels } from "./labels";
import { LINE_HEIGHT } from "./text";
import { placeTitle, TITLE_HEIGHT } from "./title";
import type { PlacedBox, PlacedSegment, PlacedText, Rect } from "./types";

const ROW_GAP = 24;
const ARROW_RUN = 6;
const PADDING = 12;

/** Sizes each gap for what passes through it. The first starts below row 0. */
function spaceRows(
  grid: Grid,
  passing: ReadonlyMap<number, readonly Bend[]>,
  wishes: readonly Wish[],
): Gap[] {
  const wanted = new Map<number, Wish[]>();
  for (const wish of wishes) append(wanted, wish.gap, wish);
  let y = 0;
  return grid.rows.slice(0, -1).map((row, index) => {
    const bends = passing.get(index) ?? [];
    const room = (role: Wish["role"]) =>
      maxOf(wanted.get(index) ?? [], (wish) => (wish.role === role ? wish.along : 0));
    const swing = maxOf(bends, (bend) => Math.abs(bend.to - bend.from));
    const atFrame = index === 0 || index === grid.rows.length - 2;
    const least =
      atFrame && swing < 2 && !room("shape")
        ? 14
        : Math.max(ROW_GAP, room("shape") + 2 * RING_ROOM);
    const run = room("argument") ? room("argument") + RING_ROOM : ARROW_RUN;
    const top = y + maxOf(row, (cell) => cell.along);
    const bendEnd = top + least - ARROW_RUN + Math.round(Math.min(40, 2 * Math.sqrt(swing)));
    y = bendEnd + run;
    return { top, bendEnd, bottom: y };
  });
}

class Drawing {
  private readonly bends = new Map<Route, Bend[]>();
  private readonly gaps: Gap[];
  private readonly labels: Map<Route, Label[]>;
  private readonly bounds: Rect;
  private readonly title: Frame["title"];
  private readonly screen: Projection;

  constructor(
    private readonly level: HeldLevel,
    box: WireBox | undefined,
    private readonly grid: Grid,
    private readonly direction: Direction,
  ) {
    spreadEnds(grid, direction);
    const passing = new Map<number, Bend[]>();
    const seen = new Set<string>();
    for (const route of grid.routes) {
      const bends = bendsOf(route);
      this.bends.set(route, bends);
      const x = xOf(route.from);
      const tail: Bend[] =
        route.kind === "stub" ? [{ gap: route.from.cell.row, from: x, to: x, kind: "under" }] : [];
      for (const bend of [...bends, ...tail]) {
        const key = `${bend.gap} ${bend.from} ${bend.to} ${bend.kind}`;
        if (!seen.has(key)) append(passing, bend.gap, bend);
        seen.add(key);
      }
    }
    const wishes = wishLabels(level, grid.routes, direction);
    this.gaps = spaceRows(grid, passing, wishes);
    this.labels = placeLabels(wishes, this.bends, passing, this.gaps);
    [this.bounds, this.title] = this.enclose(box);
    this.screen = new Projection(this.bounds, direction);
  }

  frame(): Frame {
    const { grid, bounds, screen } = this;
    const { width, height } = screen.rect(bounds);
    const ports = (cells: ReadonlyMap<string, Cell>, y: number) =>
      Array.from(new Set(cells.values()), (cell) => screen.point(cell.x, y));
    const offsets = (cells: ReadonlyMap<string, Cell>) =>
      new Map(Array.from(cells, ([port, cell]) => [port, cell.x - bounds.x]));
    return {
      level: {
        id: this.level.id,
        width,
        height,
        boxes: grid.cells.flatMap((cell) => this.box(cell)),
        segments: grid.routes.map((route) => this.segment(route)),
        ports: [...ports(grid.inlets, bounds.y), ...ports(grid.outlets, bounds.y + bounds.height)],
      },
      title: this.title,
      inlets: offsets(grid.inlets),
      outlets: offsets(grid.outlets),
    };
  }

  /** The frame's bounds in the flow, with room for its title at the top of the screen. */
  private enclose(box: WireBox | undefined): [Rect, Frame["title"]] {
    const { cells, inlets, outlets } = this.grid;
    const spans = cells.map((cell) => ({ x: cell.x - cell.across / 2, width: cell.across }));
    for (const labels of this.labels.values()) spans.push(...labels);
    if (spans.length === 0) spans.push({ x: 0, width: 0 });
    let left = Math.floor(-maxOf(spans, (span) => -span.x, -Infinity)) - PADDING;
    let right = Math.ceil(maxOf(spans, (span) => span.x + span.width, -Infinity)) + PADDING;
    let top = 0;
    let bottom = this.gaps.at(-1)?.bottom ?? 0;
    let title: Frame["title"];
    if (box && isSideways(this.direction)) {
      const placed = placeTitle(box, 0, bottom, []);
      title = placed.title;
      bottom = placed.right;
      left -= TITLE_HEIGHT - 6;
    } else if (box) {
      const crossing = isReversed(this.direction) ? outlets : inlets;
      const crossings = Array.from(crossing.values(), (cell) => cell.x);
      ({ title, left, right } = placeTitle(box, left, right, crossings));
      if (isReversed(this.direction)) bottom += TITLE_HEIGHT - 3;
      else top -= TITLE_HEIGHT - 3;
    }
    // An even size keeps the middle, and so every port, on a whole pixel of the parent.
    const width = 2 * Math.ceil((right - left) / 2);
    return [{ x: left, y: top, width, height: bottom - top }, title];
  }

  private rowTop(cell: Cell): number {
    return this.gaps[cell.row - 1]?.bottom ?? 0;
  }

  private box(cell: Cell): PlacedBox[] {
    const { face } = cell;
    if (!face) return [];
    const { across, along } = extent(face.width, face.height, this.direction);
    const y = this.rowTop(cell) + (isReversed(this.direction) ? stackDepth(face) : 0);
    const place = this.screen.rect({ x: cell.x - across / 2, y, width: across, height: along });
    return [{ ...face, ...place }];
  }

  private segment(route: Route): PlacedSegment {
    const { segment, segments, from, to } = route;
    const { bounds, screen } = this;
    const pen = new Pen(screen);
    const labels = [...(this.labels.get(route) ?? [])];
    const start = from.cell.face ? this.rowTop(from.cell) + from.cell.along : bounds.y;
    const end = to.cell.face ? this.rowTop(to.cell) : bounds.y + bounds.height;
    pen.draw("M", [xOf(from), start]);
    const stub = route.kind === "stub" ? route.lanes[0] : undefined;
    if (stub?.name) {
      pen.draw("L", [xOf(from), Math.max(start, 0) + TURN - 3]);
      const y = this.gaps[stub.row]?.top ?? 0;
      const { across: width, along: height } = extent(stub.name.width, LINE_HEIGHT, this.direction);
      labels.push({
        text: stub.name.text,
        x: stub.x - width / 2,
        y: y - height - 3,
        width,
        height,
      });
      pen.draw("M", [stub.x, y]);
    }
    for (const bend of this.bends.get(route) ?? []) {
      const gap = this.gaps[bend.gap];
      if (!gap || bend.from === bend.to) continue;
      const [first, ...rest] = controlPoints(bend, gap);
      pen.draw("L", first);
      pen.draw("C", ...rest);
    }
    pen.draw("L", [xOf(to), end]);

    const texts = labels.map((label): PlacedText => {
      pen.cover(label.x, label.y);
      pen.cover(label.x + label.width, label.y + label.height);
      const middle = screen.point(label.x + label.width / 2, label.y + label.height / 2);
      return { text: label.text, ...middle, anchor: "middle" };
    });
    const value = this.level.values.get(segment.port);
    const isUniform = segments.every(
      ({ port }) => this.level.values.get(port)?.dtype === value?.dtype,
    );
    const tip = { ...screen.point(xOf(to), end), angle: ARROW_ANGLES[this.direction] };
    return {
      segment,
      segments,
      path: pen.path,
      bounds: pen.bounds(),
      texts,
      ...(value && isUniform && { value }),
      ...(!to.isPort && { arrow: tip }),
    };
  }
}

const tidy = (value: number) => Math.round(value * 10) / 10;

/** Writes SVG path data from flow coordinates, and keeps the bounds of what it has written. */
class Pen {
  path = "";
  private left = Infinity;
  private top = Infinity;
  private right = -Infinity;
  private bottom = -Infinity;

  constructor(private readonly screen: Projection) {}

  draw(command: "M" | "L" | "C", ...points: (readonly [number, number])[]): void {
    const places = points.map(([x, y]) => this.cover(x, y));
    this.path += command + places.map(({ x, y }) => `${tidy(x)} ${tidy(y)}`).join(" ");
  }

  cover(x: number, y: number) {
    const point = this.screen.point(x, y);
    this.left = Math.min(this.left, point.x);
    this.top = Math.min(this.top, point.y);
    this.right = Math.max(this.right, point.x);
    this.bottom = Math.max(this.bottom, point.y);
    return point;
  }

  bounds(): Rect {
    const { left: x, top: y } = this;
    return { x, y, width: this.right - x, height: this.bottom - y };
  }
}

/** `box` is the open box whose inside the level is. The top level has none. */
export function drawLevel(
  level: HeldLevel,
  box: WireBox | undefined,
  grid: Grid,
  direction: Direction,
): Frame {
  return new Drawing(level, box, grid, direction).frame();
}
