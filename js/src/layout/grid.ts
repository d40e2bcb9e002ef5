// A level as rows of cells, in which every tie joins one row to the next.
import { FRAME, type HeldLevel } from "../store/types";
import type { Direction, Segment } from "../wire";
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
import { rankBoxes } from "./ranks";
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
}

export interface Route {
  readonly segment: Segment;
  /** All that the line stands for, starting with `segment`. */
  readonly segments: Bundle;
  readonly kind: "forward" | "back" | "self" | "stub";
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
}

/** The least space between two cells of a row. */
export const CELL_GAP = 12;
export const LOOP_ROOM = 14;
const BOX_MARGIN = 8;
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
  private readonly boxes = new Map<string, Cell>();
  private readonly sources = new Map<string, End>();
  private readonly trunks = new Map<End, Cell[]>();
  private readonly shared: Record<"inlets" | "outlets", ReadonlyMap<string, string>>;
  private rowsPassed = 0;

  constructor(
    private readonly level: HeldLevel,
    frames: ReadonlyMap<string, Frame>,
    private readonly direction: Direction,
  ) {
    const ranks = rankBoxes(level);
    this.rows = Array.from({ length: maxOf(ranks.values(), (row) => row) + 2 }, () => []);
    const looped = new Set<string>();
    for (const link of level.links.values()) {
      if (link.source === link.target) looped.add(link.source);
    }
    for (const box of level.boxes.values()) {
      const frame = frames.get(box.id);
      const face = faceOf(box, frame);
      const { across, along } = extent(face.width, face.height, direction);
      const margin = BOX_MARGIN + stackDepth(face) + (looped.has(box.id) ? LOOP_ROOM : 0);
      const size = { across: even(across) + 2 * margin, along: along + stackDepth(face) };
      this.boxes.set(box.id, this.add(ranks.get(box.id) ?? 1, { ...size, face, frame }));
    }
    this.shared = {
      inlets: sharedPorts(level, frames, "inlets"),
      outlets: sharedPorts(level, frames, "outlets"),
    };
    const endsOf = (link: Segment) => [
      this.placeOf(link.source, sourcePortOf(link), "outlets"),
      this.placeOf(link.target, targetPortOf(link), "inlets"),
      // The order of an operator's named arguments matters, so they stay apart.
      link.argument,
    ];
    for (const segments of bundle(level, endsOf)) this.route(segments);
    this.straightenChains();
  }

  private add(row: number, parts?: Partial<Cell>): Cell {
    const cell = { index: this.cells.length, row, across: 2, along: 0, x: 0, ...parts };
    this.cells.push(cell);
    this.rows[row]?.push(cell);
    return cell;
  }

  /** Equal for the ports that lie at one point, and for all those of a closed box. */
  private placeOf(box: string, port: string, side: "inlets" | "outlets") {
    if (box !== FRAME) return [box, this.boxes.get(box)?.frame?.[side].get(port)];
    return [box, this.shared[side === "outlets" ? "inlets" : "outlets"].get(port) ?? port];
  }

  private end(box: string, port: string, side: "inlets" | "outlets"): End | undefined {
    if (box === FRAME) {
      // From inside, a link starts at an inlet of the frame and ends at an outlet.
      const ports = side === "outlets" ? this.inlets : this.outlets;
      const row = side === "outlets" ? 0 : this.rows.length - 1;
      const first = this.shared[side === "outlets" ? "inlets" : "outlets"].get(port) ?? port;
      const cell = ports.get(first) ?? this.add(row, { across: PORT_ROOM });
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
      if (other.source === FRAME) this.end(FRAME, sourcePortOf(other), "outlets");
      if (other.target === FRAME) this.end(FRAME, targetPortOf(other), "inlets");
    }
    const port = sourcePortOf(segment);
    const key = JSON.stringify([segment.source, segments.map(sourcePortOf).sort()]);
    const from = this.sources.get(key) ?? this.end(segment.source, port, "outlets");
    const to = this.end(segment.target, targetPortOf(segment), "inlets");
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
    else if (span > 0) push("forward", this.trunk(from, to));
    else push("back", this.returnLanes(from, to));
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

  private trunk(from: End, to: End): Cell[] {
    const lanes = this.trunks.get(from) ?? [];
    this.trunks.set(from, lanes);
    const count = to.cell.row - from.cell.row - 1;
    while (lanes.length < count) {
      const previous = lanes.at(-1);
      const lane = this.add(from.cell.row + lanes.length + 1);
      this.tie(previous ?? from, lane, previous ? 64 : from.isPort ? 6 : 3);
      lanes.push(lane);
    }
    this.tie(lanes[count - 1] ?? from, to, count ? 2 : 8);
    return lanes;
  }

  private returnLanes(from: End, to: End): Cell[] {
    const lanes: Cell[] = [];
    for (let row = to.cell.row; row <= from.cell.row; row++) {
      const previous = lanes.at(-1);
      const lane = this.add(row);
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

export function buildGrid(
  level: HeldLevel,
  frames: ReadonlyMap<string, Frame>,
  direction: Direction,
): Grid {
  return new Builder(level, frames, direction);
}
