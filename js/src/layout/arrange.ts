// Gives every cell of a grid its x, by dot where it can, and remembers the answers.
import { FRAME } from "../store/types";
import { append, maxOf, RecentMap } from "./collections";
import { readDot, suitsDot, writeDot } from "./dot";
import { approachOf } from "./ends";
import type { Engine } from "./engine";
import { CELL_GAP, type Cell, type Grid } from "./grid";
import { arrangePlainly } from "./plain";
import { LEFT } from "./spine";

type Pins = readonly (readonly Cell[])[];

interface Order {
  /** The rows of the boxes. The order means nothing once these change. */
  readonly rows: string;
  readonly middles: readonly number[];
}

/** With more inlets than this, a given order makes more crossings inside than it saves outside. */
const MAX_PINNED_INLETS = 3;

const MOST_SHORTCUT_SHIFT = 60;

const MAX_PLAIN_TIES = 160;
const TOP_CROSSINGS_PER_TIE = 0.1;

const boxCells = (cells: readonly Cell[]) => cells.filter((cell) => cell.face);
const rowsOf = (boxes: readonly Cell[]) => boxes.map((cell) => cell.row).join();
const byPlace = (middles: readonly number[]) => (a: Cell, b: Cell) =>
  (middles[a.index] ?? 0) - (middles[b.index] ?? 0);

function obeys(middles: readonly number[], pins: Pins): boolean {
  const compare = byPlace(middles);
  return pins.every((row) => row.every((cell, at) => compare(row[at - 1] ?? cell, cell) <= 0));
}

/** Mirrors the picture if its boxes then read more from left to right, the top rows above all. */
function inReadingOrder(grid: Grid, middles: readonly number[]): readonly number[] {
  // The ports of an open box would not be mirrored with it.
  if (grid.hasSides || grid.cells.some((cell) => cell.frame)) return middles;
  const compare = byPlace(middles);
  let score = 0;
  for (const row of grid.rows.map(boxCells)) {
    for (const [at, cell] of row.entries()) {
      score += Math.sign(compare(cell, row[at - 1] ?? cell)) / cell.row;
    }
  }
  return score < 0 ? middles.map((x) => -x) : middles;
}

/**
 * A small grid that the plain arrangement leaves without a crossing need not wait for dot.
 * The top level may keep a few, because its wait would include the start of the worker.
 */
function untangled(grid: Grid, pins: Pins, isTop: boolean): readonly number[] | null {
  if (grid.ties.length > MAX_PLAIN_TIES) return null;
  const middles = arrangePlainly(grid, pins);
  const at = (cell: Cell, offset: number) => (middles[cell.index] ?? 0) + offset;
  const lines = grid.ties.map(({ from, to, fromOffset, toOffset }) => ({
    row: from.row,
    top: at(from, fromOffset),
    bottom: at(to, toOffset),
  }));
  const crossings = lines.flatMap((a) =>
    lines.filter((b) => a.row === b.row && a.top < b.top && a.bottom > b.bottom),
  );
  if (crossings.length > (isTop ? lines.length * TOP_CROSSINGS_PER_TIE : 0)) return null;
  return pins.length ? middles : inReadingOrder(grid, middles);
}

/** Applies the middles in whole pixels, pushing cells apart where rounding leaves too little. */
function settle(grid: Grid, middles: readonly number[]): void {
  for (const row of grid.rows) {
    let edge = -Infinity;
    for (const cell of row.toSorted(byPlace(middles))) {
      cell.x = Math.max(Math.round(middles[cell.index] ?? 0), edge + cell.across / 2);
      edge = cell.x + cell.across / 2 + CELL_GAP - 2;
    }
  }
}

/**
 * Where the links through a gap pull equally to both sides, dot favours one side. This slides
 * all that is below the gap to the middle, so that a fork or a join is symmetrical.
 */
function balance({ rows, ties }: Grid): void {
  const pulls = new Map<number, { by: number; weight: number }[]>();
  for (const { from, to, fromOffset, toOffset, weight } of ties) {
    append(pulls, to.row, { by: from.x + fromOffset - to.x - toOffset, weight });
  }
  let shift = 0;
  for (const [index, row] of rows.entries()) {
    const sorted = pulls.get(index)?.sort((a, b) => a.by - b.by) ?? [];
    let rest = sorted.reduce((sum, pull) => sum + pull.weight, 0) / 2;
    for (const [at, { by, weight }] of sorted.entries()) {
      rest -= weight;
      if (rest > 0) continue;
      shift += Math.round(rest === 0 ? (by + (sorted[at + 1]?.by ?? by)) / 2 : by);
      break;
    }
    for (const cell of row) cell.x += shift;
  }
}

/** Slides the rows from where equal branches meet, so that the path goes on in line. */
function closeForks({ forks, rows }: Grid): void {
  for (const [start, end] of forks) {
    if (rows[end.row]?.length !== 1 || rows[start.row]?.length !== 1) continue;
    const by = start.x - end.x;
    for (const cell of rows.slice(end.row).flat()) cell.x += by;
  }
}

/** Puts shortcuts that are leftmost in their rows on one line, unless that takes one far out. */
function alignShortcuts({ routes, rows }: Grid): void {
  const isLeftmost = (lane: Cell) => rows[lane.row]?.every((cell) => cell.x >= lane.x);
  const lanes = routes
    .filter((route) => route.kind === "forward" && route.lanes[0]?.side === LEFT)
    .flatMap((route) => (route.lanes.every(isLeftmost) ? route.lanes : []));
  const left = -maxOf(lanes, (lane) => -lane.x, -Infinity);
  if (lanes.every((lane) => lane.x - left <= MOST_SHORTCUT_SHIFT)) {
    for (const lane of lanes) lane.x = left;
  }
}

export class Arranger {
  private readonly answers = new RecentMap<Promise<number[] | null>>(600);
  private readonly orders = new RecentMap<Order>(10_000);
  private readonly arrivals = new RecentMap<readonly string[]>(20_000);

  constructor(private readonly engine: Engine) {}

  /** Takes grids by their level's id. All that dot must see goes in one round trip. */
  async arrange(grids: ReadonlyMap<string, Grid>): Promise<void> {
    const batch: string[] = [];
    // Runs after the code below has filled the batch.
    const outputs = Promise.resolve().then(() => (batch.length ? this.engine.run(batch) : []));
    const ask = (source: string) => {
      let answer = this.answers.get(source);
      if (!answer) {
        const index = batch.push(source) - 1;
        answer = outputs.then((all) => (all[index] ? readDot(all[index]) : null));
        this.answers.set(source, answer);
      }
      return answer;
    };
    const tasks = Array.from(grids, async ([id, grid]) => {
      const inlets = this.inletPins(id, grid);
      const rows = this.rowPins(id, grid);
      const pins = [...inlets, ...rows];
      // An image is laid out afresh, and must look like the page. So a level with no open box
      // gets its fresh arrangement if that keeps its order, and only such a level pins inlets.
      const isClosed = !grid.cells.some((cell) => cell.frame);
      let middles = untangled(grid, isClosed ? inlets : pins, id === FRAME);
      if (middles && !obeys(middles, pins)) middles = untangled(grid, pins, id === FRAME);
      if (!middles && suitsDot(grid)) {
        // An answer from before the rows were pinned wins, so closing a group restores the picture.
        const free = writeDot(grid, inlets);
        const known = rows.length > 0 && (isClosed ? ask(free) : this.answers.get(free));
        const wanted = rows.length ? writeDot(grid, pins) : free;
        middles = await (known || ask(wanted));
        const mayMirror = !inlets.length && (known || !rows.length);
        if (middles && mayMirror) middles = inReadingOrder(grid, middles);
        if (known && middles && !obeys(middles, pins)) middles = await this.askAlone(wanted);
      }
      if (!middles || !obeys(middles, pins)) middles = arrangePlainly(grid, pins);
      settle(grid, middles);
      balance(grid);
      closeForks(grid);
      alignShortcuts(grid);
      if (isClosed) this.noteArrivals(grid);
      const boxes = boxCells(grid.cells);
      this.orders.set(id, { rows: rowsOf(boxes), middles: boxes.map((cell) => cell.x) });
    });
    await Promise.all(tasks);
  }

  private askAlone(source: string): Promise<number[] | null> {
    const answer =
      this.answers.get(source) ??
      this.engine.run([source]).then(([output]) => (output ? readDot(output) : null));
    this.answers.set(source, answer);
    return answer;
  }

  private noteArrivals(grid: Grid): void {
    const arriving = new Map<string, [port: string, x: number][]>();
    for (const route of grid.routes) {
      const { segment, kind, to } = route;
      if (kind !== "forward" || !to.cell.face?.box.canOpen || to.cell.frame) continue;
      append(arriving, segment.target, [segment.targetPort ?? segment.port, approachOf(route)]);
    }
    for (const [box, links] of arriving) {
      const isClear = new Set(links.map(([, x]) => x)).size === links.length;
      const ports = links.sort((a, b) => a[1] - b[1]).map(([port]) => port);
      this.arrivals.set(
        box,
        isClear && ports.length <= MAX_PINNED_INLETS ? [...new Set(ports)] : [],
      );
    }
  }

  /** Puts a frame's inlets in the order that links reached its closed box, so they do not cross. */
  private inletPins(id: string, grid: Grid): Pins {
    const cells = [
      ...new Set(this.arrivals.get(id)?.flatMap((port) => grid.inlets.get(port) ?? [])),
    ];
    return cells.length > 1 ? [cells] : [];
  }

  private rowPins(id: string, grid: Grid): Pins {
    const order = this.orders.get(id);
    if (order?.rows !== rowsOf(boxCells(grid.cells))) return [];
    return grid.rows
      .map((row) => boxCells(row).sort(byPlace(order.middles)))
      .filter((row) => row.length > 1);
  }
}
