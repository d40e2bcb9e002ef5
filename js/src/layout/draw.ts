// Turns an arranged grid into boxes, paths and texts on screen.
import type { Inset } from "../store/insets";
import type { HeldLevel } from "../store/types";
import type { Direction, WireBox } from "../wire";
import { type Frame, stackDepth } from "./boxes";
import { append, maxOf } from "./collections";
import { type Bend, bendKey, bendsOf, controlPoints, corners, type Gap, TURN } from "./curves";
import { spreadEnds, xOf } from "./ends";
import { ARROW_ANGLES, extent, isReversed, isSideways, Projection } from "./flow";
import { spaceRows } from "./gaps";
import type { Cell, End, Grid, Route } from "./grid";
import { type Label, placeLabels, wishLabels } from "./labels";
import { Pen } from "./pen";
import { placeSlabs, slabRoom } from "./slabs";
import { LINE_HEIGHT } from "./text";
import { NO_TITLE, placeInsetTitle, placeTitle, TITLE_HEIGHT } from "./title";
import type { PlacedBox, PlacedSegment, PlacedText, Rect } from "./types";

const PADDING = 12;
/** Below an inset's last arrow or label. */
const INSET_FOOT = 8;
const ASIDE_LENGTH = 16;

class Drawing {
  private readonly bends = new Map<Route, Bend[]>();
  private readonly named = new Set<Cell>();
  /** The gap and the x of each place where several links leave one line. */
  private readonly parting = new Set<string>();
  private readonly gaps: Gap[];
  private readonly labels: Map<Route, Label[]>;
  private readonly bounds: Rect;
  private readonly title: Frame["title"];
  private readonly screen: Projection;
  private readonly slabRoom: number;
  private readonly isFrameless: boolean;

  constructor(
    private readonly level: HeldLevel,
    box: WireBox | undefined,
    private readonly grid: Grid,
    private readonly direction: Direction,
  ) {
    this.isFrameless = Boolean(box?.wrapper && !grid.inset);
    const faces = grid.cells.flatMap(({ face }) => face ?? []);
    // Beside a row of several boxes, a slab would not say whose it is.
    const isChain = grid.rows.every((row) => row.filter(({ face }) => face?.box.slab).length < 2);
    this.slabRoom = direction === "down" && isChain && !grid.inset ? slabRoom(faces) : 0;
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
        const key = bendKey(bend);
        if (!seen.has(key)) append(passing, bend.gap, bend);
        seen.add(key);
      }
    }
    for (const [gap, bends] of passing) {
      const starts = new Set<number>();
      for (const { from } of bends) {
        if (starts.has(from)) this.parting.add(`${gap} ${from}`);
        starts.add(from);
      }
    }
    const surroundings = { hasSlabs: this.slabRoom > 0, isInset: grid.inset !== undefined };
    const wishes = wishLabels(level, grid.routes, direction, surroundings);
    this.gaps = spaceRows(grid, passing, wishes, this.isFrameless);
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
    const boxes = grid.cells.flatMap((cell) => this.box(cell));
    const crossing = [
      ...ports(grid.inlets, bounds.y),
      ...ports(grid.outlets, bounds.y + bounds.height),
    ];
    return {
      level: {
        id: this.level.id,
        width,
        height,
        boxes,
        segments: grid.routes.map((route) => this.segment(route)),
        ports: grid.inset || this.isFrameless ? [] : crossing,
        ...(this.slabRoom > 0 && { slabs: placeSlabs(boxes, this.padding) }),
      },
      title: this.title,
      inlets: offsets(grid.inlets),
      outlets: offsets(grid.outlets),
    };
  }

  private get padding(): number {
    return this.isFrameless ? 0 : PADDING;
  }

  /** The frame's bounds in the flow, with room for its title at the top of the screen. */
  private enclose(box: WireBox | undefined): [Rect, Frame["title"]] {
    const { cells, inlets, outlets, inset, rows } = this.grid;
    const spans = cells.map((cell) => ({ x: cell.x - cell.across / 2, width: cell.across }));
    for (const labels of this.labels.values()) spans.push(...labels);
    if (spans.length === 0) spans.push({ x: 0, width: 0 });
    let left =
      Math.floor(-maxOf(spans, (span) => -span.x, -Infinity)) - this.padding - this.slabRoom;
    let right = Math.ceil(maxOf(spans, (span) => span.x + span.width, -Infinity)) + this.padding;
    let top = 0;
    let bottom = this.gaps.at(-1)?.bottom ?? 0;
    let title: Frame["title"];
    if (inset) {
      const height = bottom + maxOf(rows.at(-1) ?? [], (cell) => cell.along);
      return this.encloseInset(inset, { x: left, y: 0, width: right - left, height });
    }
    if (this.isFrameless) title = NO_TITLE;
    else if (box && isSideways(this.direction)) {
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

  /** Centres the contents under an inset's title, which no link crosses. */
  private encloseInset(inset: Inset, contents: Rect): [Rect, Frame["title"]] {
    const { x, y, width, height } = contents;
    if (isSideways(this.direction)) {
      const placed = placeInsetTitle(inset, height + 2 * INSET_FOOT);
      const along = { y: y - Math.round((placed.width - height) / 2), height: placed.width };
      const lift = placed.height - PADDING / 2;
      return [{ x: x - lift, width: width + lift, ...along }, placed.title];
    }
    const placed = placeInsetTitle(inset, width);
    const across = { x: x - Math.round((placed.width - width) / 2), width: placed.width };
    const before = isReversed(this.direction) ? INSET_FOOT : placed.height;
    return [
      { ...across, y: y - before, height: height + placed.height + INSET_FOOT },
      placed.title,
    ];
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
    const { inset } = this.grid;
    const end = to.cell.face || inset ? this.rowTop(to.cell) : bounds.y + bounds.height;
    let start = from.cell.face || inset ? this.rowTop(from.cell) + from.cell.along : bounds.y;
    if (route.kind === "aside") start = end - ASIDE_LENGTH;
    pen.draw("M", [xOf(from), start]);
    for (const { cell } of [from, to]) labels.push(...this.portName(cell));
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
      const track = gap.tracks?.get(bendKey(bend));
      if (track !== undefined) {
        const [first, corner, ...rest] = corners(bend, gap, track);
        // Where links part, they leave at a right angle, as the bar of a T does.
        const parts = this.parting.has(`${bend.gap} ${bend.from}`);
        if (parts) pen.draw("L", corner);
        pen.turn(...(parts ? [] : [first]), corner, ...rest);
      } else {
        const [first, ...rest] = controlPoints(bend, gap);
        pen.draw("L", first);
        pen.draw("C", ...rest);
      }
    }
    const tip = this.arrive(pen, to, end);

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
    return {
      segment,
      segments,
      path: pen.path,
      bounds: pen.bounds(),
      texts,
      ...(value && isUniform && { value }),
      ...((!to.isPort || (inset && !to.cell.face)) && { arrow: tip }),
    };
  }

  /** Draws a link's last stretch, and returns the place and the angle of its tip. */
  private arrive(pen: Pen, to: End, y: number) {
    const { cell, offset } = to;
    if (!to.turnsIn) {
      pen.draw("L", [xOf(to), y]);
      return { ...this.screen.point(xOf(to), y), angle: ARROW_ANGLES[this.direction] };
    }
    const radius = cell.along / 2;
    const tip = [cell.x + Math.sign(offset) * radius, y + radius] as const;
    pen.turn([xOf(to), y], [xOf(to), tip[1]], tip);
    pen.draw("L", tip);
    const angle = (isSideways(this.direction) ? 90 : 0) + (offset > 0 ? 180 : 0);
    return { ...this.screen.point(...tip), angle };
  }

  /** The text on a port of an inset, for the first link that meets it. */
  private portName(cell: Cell): Label[] {
    if (!cell.name?.text || this.named.has(cell)) return [];
    this.named.add(cell);
    const { across: width, along: height } = extent(cell.name.width, LINE_HEIGHT, this.direction);
    const y = this.rowTop(cell) + (cell.row ? cell.along - height : 0);
    return [{ text: cell.name.text, x: cell.x - width / 2, y, width, height }];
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
