// A level as rows of cells, in which every tie joins one row to the next.
import { shapeText } from "../format";
import type { Inset } from "../store/insets";
import { FRAME, type HeldLevel } from "../store/types";
import type { Direction, Segment, WireBox } from "../wire";
import { type Face, type Frame, faceOf, stackDepth } from "./boxes";
import {
  type Bundle,
  bundle,
  bundleLabel,
  sharedPorts,
  sourcePortOf,
  targetPortOf,
} from "./bundles";
import { append, maxOf } from "./collections";
import { extent } from "./flow";
import { isIdle } from "./idle";
import { isList, rankBoxes } from "./ranks";
import { MIDDLE, type Spine, spineOf } from "./spine";
import { fitText, LINE_HEIGHT, type Text } from "./text";

/** A box, a port of the frame, a stub's name, or a lane that takes a link through a row. */
export interface Cell {
  readonly index: number;
  readonly row: number;
  /** The room that it takes, an even number. */
  across: number;
  readonly along: number;
  readonly face?: Face;
  readonly frame?: Frame;
  readonly name?: Text;
  /** The side of the main path that it starts on, before the rows are ordered. */
  readonly side: number;
  /** Its middle, once the grid is arranged. */
  x: number;
}

/** Asks that two cells line up, at offsets from their middles. */
export interface Tie {
  readonly from: Cell;
  readonly to: Cell;
  readonly fromOffset: number;
  readonly toOffset: number;
  weight: number;
}

/** Where links meet a cell. Links with one value share it at their source. */
export interface End {
  readonly cell: Cell;
  /** From the cell's middle. Only a port of an open box has it before routing. */
  offset: number;
  readonly isPort: boolean;
  /** The link comes down beside a circle, and turns into its side. */
  turnsIn?: boolean;
}

export interface Route {
  readonly segment: Segment;
  /** All that the line stands for, starting with `segment`. */
  readonly segments: Bundle;
  /** An `aside` is a short arrow in an inset, for a side input. Its two ends are one. */
  readonly kind: "forward" | "back" | "self" | "stub" | "aside";
  readonly from: End;
  readonly to: End;
  /** One cell a row, downwards. A forward link may leave this shared trunk before its end. */
  readonly lanes: readonly Cell[];
}

export interface Grid {
  readonly cells: readonly Cell[];
  readonly rows: readonly (readonly Cell[])[];
  readonly ties: readonly Tie[];
  readonly routes: readonly Route[];
  readonly inlets: ReadonlyMap<string, Cell>;
  readonly outlets: ReadonlyMap<string, Cell>;
  /** Pairs of cells around equal branches, of which the second should stand below the first. */
  readonly forks: readonly (readonly [Cell, Cell])[];
  /** Whether left and right mean something in it, so that it may not be mirrored. */
  readonly hasSides: boolean;
  readonly inset: Inset | undefined;
}

/** What a level is the inside of. The top level has neither. */
export interface Holder {
  readonly box?: WireBox | undefined;
  readonly inset?: Inset | undefined;
}

/** An overview with this many rows saves height where it can. See also scene/heights.py. */
const TALL_ROWS = 12;
/** The least space between two cells of a row. */
export const CELL_GAP = 12;
export const LOOP_ROOM = 14;
/** Layers that never ran are as wide as the title of their frame, so that they fill it. */
const IDLE_WIDTH = 168;
const BOX_MARGIN = 4;
/** A tie of the main path outweighs all others but those within a lane. */
const SPINE_WEIGHT = 48;
/** With the gap, it puts ports as far apart as the arrows on a box. */
const PORT_ROOM = 14;
/** Once a level's links have passed this many rows, further long links are drawn as stubs. */
const MAX_ROWS_PASSED = 150_000;

const even = (size: number) => 2 * Math.ceil(size / 2);

class Builder implements Grid {
  readonly cells: Cell[] = [];
  readonly rows: Cell[][];
  readonly ties: Tie[] = [];
  readonly routes: Route[] = [];
  readonly inlets = new Map<string, Cell>();
  readonly outlets = new Map<string, Cell>();
  readonly inset: Inset | undefined;
  private readonly boxes = new Map<string, Cell>();
  private readonly sources = new Map<string, End>();
  private readonly trunks = new Map<End, Cell[]>();
  private readonly shared: Record<"inlets" | "outlets", ReadonlyMap<string, string>>;
  private readonly spine: Spine;
  private rowsPassed = 0;

  constructor(
    private readonly level: HeldLevel,
    frames: ReadonlyMap<string, Frame>,
    private readonly direction: Direction,
    { box: around, inset }: Holder,
  ) {
    this.inset = inset;
    const isOverview = !inset && (!around || Boolean(around.wrapper));
    const ranks = rankBoxes(level);
    this.spine = spineOf(level);
    const column = columnOf(level, this.spine);
    const isTall = isOverview && maxOf(ranks.values(), (row) => row) >= TALL_ROWS;
    const columnWidth = maxOf(
      column,
      (box) => faceOf(box, undefined, { isTall }).width,
      isIdle(level) ? IDLE_WIDTH : 0,
    );
    this.rows = Array.from({ length: maxOf(ranks.values(), (row) => row) + 2 }, () => []);
    const looped = new Set<string>();
    for (const link of level.links.values()) {
      if (link.source === link.target) looped.add(link.source);
    }
    for (const box of level.boxes.values()) {
      const frame = frames.get(box.id);
      const face = faceOf(box, frame, { isTall, ...(column.has(box) && { columnWidth }) });
      const { across, along } = extent(face.width, face.height, direction);
      const margin = BOX_MARGIN + stackDepth(face) + (looped.has(box.id) ? LOOP_ROOM : 0);
      const size = { across: even(across) + 2 * margin, along: along + stackDepth(face) };
      const side = this.sideOf(box.id);
      this.boxes.set(box.id, this.add(ranks.get(box.id) ?? 1, { ...size, face, frame, side }));
    }
    const joined = inset ? this.routeAsides() : level;
    this.shared = {
      inlets: sharedPorts(joined, frames, "inlets"),
      outlets: sharedPorts(joined, frames, "outlets"),
    };
    const endsOf = (link: Segment) => [
      this.placeOf(link.source, sourcePortOf(link), "outlets"),
      this.placeOf(link.target, targetPortOf(link), "inlets"),
      // The order of an operator's named arguments matters, so they stay apart.
      link.argument,
    ];
    for (const segments of bundle(joined, endsOf)) this.route(segments);
    this.straightenChains();
    if (isList(level)) this.lineUp([...this.boxes.values()]);
    for (const row of this.hasSides ? this.rows : []) row.sort((a, b) => a.side - b.side);
  }

  get hasSides(): boolean {
    return this.spine.sides.size > 0;
  }

  get forks(): [Cell, Cell][] {
    return this.spine.forks.flatMap(([start, end]) => {
      const [inlet, ...others] = new Set(this.inlets.values());
      const from = start === FRAME && !others.length ? inlet : this.boxes.get(start);
      const to = this.boxes.get(end);
      return from && to && !from.frame && !to.frame ? [[from, to]] : [];
    });
  }

  private lineUp(column: readonly Cell[]): void {
    for (const [at, cell] of column.entries()) {
      const above = column[at - 1];
      if (above) this.tie(above, cell, SPINE_WEIGHT);
    }
  }

  private sideOf(part: string | Segment): number {
    return this.spine.sides.get(part) ?? MIDDLE;
  }

  /** Gives an inset's side inputs an arrow at each reader. Returns the level without them. */
  private routeAsides(): HeldLevel {
    const links = new Map(this.level.links);
    const byReader = new Map<string, Segment[]>();
    const onPath = new Set([...links.values()].flatMap((link) => (link.side ? [] : link.target)));
    for (const link of this.level.links.values()) {
      const isAside = link.source === FRAME && link.side && link.target && onPath.has(link.target);
      // A link into an open box must reach its port.
      if (!isAside || this.boxes.get(link.target)?.frame) continue;
      append(byReader, link.target, link);
      links.delete(link.id);
    }
    for (const [reader, [segment, ...others]] of byReader) {
      const to = segment && this.end(reader, segment, "inlets");
      if (!to) continue;
      const segments: Bundle = [segment, ...others];
      this.routes.push({ segment, segments, kind: "aside", from: to, to, lanes: [] });
    }
    return { ...this.level, links };
  }

  /** A port of the frame. An inset is joined to nothing, so its ports say what they carry. */
  private port(row: number, link: Segment): Cell {
    const shape = shapeText(this.level.values.get(link.port));
    const isOuter = this.inset !== undefined && this.inset.parent === undefined;
    // An unknown shape keeps its room, so that nothing moves when it arrives.
    const known = isOuter ? (shape.includes("?") ? "" : shape) : undefined;
    const text = this.inset && (link.side ?? known);
    const side = link.side ? this.sideOf(link) : MIDDLE;
    if (text === undefined) return this.add(row, { across: PORT_ROOM, side });
    const name = fitText(text, "link", 150);
    const { across, along } = extent(name.width, LINE_HEIGHT, this.direction);
    return this.add(row, {
      across: Math.max(PORT_ROOM, even(across)),
      along: along + 4,
      name,
      side,
    });
  }

  private add(row: number, parts?: Partial<Cell>): Cell {
    const cell = {
      index: this.cells.length,
      row,
      across: 2,
      along: 0,
      x: 0,
      side: MIDDLE,
      ...parts,
    };
    this.cells.push(cell);
    this.rows[row]?.push(cell);
    return cell;
  }

  /** Equal for the ports that lie at one point, and for all those of a closed box. */
  private placeOf(box: string, port: string, side: "inlets" | "outlets") {
    if (box !== FRAME) return [box, this.boxes.get(box)?.frame?.[side].get(port)];
    return [box, this.shared[side === "outlets" ? "inlets" : "outlets"].get(port) ?? port];
  }

  private end(box: string, link: Segment, side: "inlets" | "outlets"): End | undefined {
    const port = side === "outlets" ? sourcePortOf(link) : targetPortOf(link);
    if (box === FRAME) {
      // From inside, a link starts at an inlet of the frame and ends at an outlet.
      const ports = side === "outlets" ? this.inlets : this.outlets;
      const row = side === "outlets" ? 0 : this.rows.length - 1;
      const first = this.shared[side === "outlets" ? "inlets" : "outlets"].get(port) ?? port;
      const cell = ports.get(first) ?? this.port(row, link);
      ports.set(first, cell).set(port, cell);
      return { cell, offset: 0, isPort: true };
    }
    const cell = this.boxes.get(box);
    if (!cell?.face) return undefined;
    const place = cell.frame?.[side].get(port);
    if (place === undefined) return { cell, offset: 0, isPort: false };
    const { across } = extent(cell.face.width, cell.face.height, this.direction);
    return { cell, offset: place - across / 2, isPort: true };
  }

  private tie(from: End | Cell, to: End | Cell, weight: number): void {
    this.ties.push({
      from: "cell" in from ? from.cell : from,
      to: "cell" in to ? to.cell : to,
      fromOffset: "cell" in from ? from.offset : 0,
      toOffset: "cell" in to ? to.offset : 0,
      weight,
    });
  }

  private route(segments: Bundle): void {
    const [segment, ...others] = segments;
    for (const other of others) {
      if (other.source === FRAME) this.end(FRAME, other, "outlets");
      if (other.target === FRAME) this.end(FRAME, other, "inlets");
    }
    const key = JSON.stringify([segment.source, segments.map(sourcePortOf).sort()]);
    const from = this.sources.get(key) ?? this.end(segment.source, segment, "outlets");
    const to = this.end(segment.target, segment, "inlets");
    if (!from || !to) return;
    this.sources.set(key, from);
    const span = to.cell.row - from.cell.row;
    const wantsStub = segments.every(({ stub }) => stub);
    if (!wantsStub) this.rowsPassed += Math.abs(span);
    const crowded = this.rowsPassed > MAX_ROWS_PASSED && Math.abs(span) > 8;
    const push = (kind: Route["kind"], lanes: Cell[]) =>
      this.routes.push({ segment, segments, kind, from, to, lanes });
    // Right below its source, a line is shorter than a stub would be.
    const isStub = wantsStub && span !== 1;
    if (from.cell === to.cell) push("self", []);
    else if (isStub || crowded) push("stub", [this.stub(segments, to)]);
    else if (span > 0) push("forward", this.trunk(from, to, segments));
    else push("back", this.returnLanes(from, to, this.sideOf(segment)));
  }

  private stub(segments: Bundle, to: End): Cell {
    const [{ port }] = segments;
    const path = this.level.values.get(port)?.name ?? port;
    // The scopes in front are what neighbouring names share.
    const text = bundleLabel(segments) || path.split("/").at(-1) || path;
    const name = fitText(text, "link", 110);
    const { across, along } = extent(name.width, LINE_HEIGHT, this.direction);
    const cell = this.add(to.cell.row - 1, { across: even(across), along: along + 4, name });
    this.tie(cell, to, 2);
    return cell;
  }

  private trunk(from: End, to: End, segments: Bundle): Cell[] {
    const isStraight = segments.some((segment) => this.spine.straight.has(segment));
    const lanes = this.trunks.get(from) ?? [];
    this.trunks.set(from, lanes);
    const count = to.cell.row - from.cell.row - 1;
    while (lanes.length < count) {
      const previous = lanes.at(-1);
      const lane = this.add(from.cell.row + lanes.length + 1, { side: this.sideOf(segments[0]) });
      const first = isStraight ? SPINE_WEIGHT : from.isPort ? 6 : 3;
      this.tie(previous ?? from, lane, previous ? 64 : first);
      lanes.push(lane);
    }
    this.tie(lanes[count - 1] ?? from, to, isStraight ? SPINE_WEIGHT : count ? 2 : 8);
    return lanes;
  }

  private returnLanes(from: End, to: End, side: number): Cell[] {
    const lanes: Cell[] = [];
    for (let row = to.cell.row; row <= from.cell.row; row++) {
      const previous = lanes.at(-1);
      const lane = this.add(row, { side });
      if (previous) this.tie(previous, lane, 64);
      lanes.push(lane);
    }
    const second = lanes[1];
    if (second) this.tie(to, second, 1);
    return lanes;
  }

  /** A box that has one reader, which reads nothing else, goes straight above it. */
  private straightenChains(): void {
    const leaving = new Map<Cell, Tie[]>();
    const arriving = new Map<Cell, Tie[]>();
    for (const tie of this.ties) {
      append(leaving, tie.from, tie);
      append(arriving, tie.to, tie);
    }
    for (const tie of this.ties) {
      const alone = leaving.get(tie.from)?.length === 1 && arriving.get(tie.to)?.length === 1;
      if (alone) tie.weight = Math.max(tie.weight, 24);
    }
    // A trunk that many boxes read, such as a mask, starts straight instead of at its first reader.
    for (const lanes of this.trunks.values()) {
      const forks = lanes.filter((lane) => (leaving.get(lane)?.length ?? 0) > 1).length;
      const first = lanes[0] && arriving.get(lanes[0])?.[0];
      if (first && forks >= 2 && !first.from.face) first.weight = Math.max(first.weight, 16);
    }
  }
}

/** The boxes of the main path that no equal branch stands beside. They read as one column. */
function columnOf(level: HeldLevel, { paths, forks }: Spine): Set<WireBox> {
  if (isList(level)) return new Set(level.boxes.values());
  const ids = paths.flatMap((path) => {
    const isBranch = (at: number) =>
      forks.some(([start, end]) => path.indexOf(start) < at && at < path.indexOf(end));
    return path.filter((_, at) => !isBranch(at));
  });
  const boxes = ids.flatMap((id) => level.boxes.get(id) ?? []);
  return new Set(boxes.filter(({ kind }) => kind !== "input" && kind !== "output"));
}

export function buildGrid(
  level: HeldLevel,
  frames: ReadonlyMap<string, Frame>,
  direction: Direction,
  holder: Holder = {},
): Grid {
  return new Builder(level, frames, direction, holder);
}
