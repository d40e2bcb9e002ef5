// Orders and spaces a grid in close to linear time, for the grids that dot does not get.
import { append, maxOf } from "./collections";
import { CELL_GAP, type Cell, type Grid, type Tie } from "./grid";

/** Cells in consecutive rows that line up and move as one. */
interface Column {
  x: number;
  /** How far right of this column each neighbour must stay. */
  readonly right: [Column, number][];
  readonly left: [Column, number][];
  /** The distance from another column that would straighten a tie, and the tie's weight. */
  readonly pulls: [Column, number, number][];
  waiting: number;
}

interface Spot {
  readonly cell: Cell;
  readonly above: Tie[];
  readonly below: Tie[];
  place: number;
  column: Column;
  offset: number;
}

type SpotOf = (cell: Cell) => Spot;

const newColumn = (): Column => ({ x: 0, right: [], left: [], pulls: [], waiting: 0 });

function sortRow(row: Spot[], side: "above" | "below", spotOf: SpotOf): void {
  const keys = new Map<Spot, number>();
  for (const spot of row) {
    let sum = 0;
    let weights = 0;
    for (const tie of spot[side]) {
      const [other, offset] =
        side === "above" ? [tie.from, tie.fromOffset] : [tie.to, tie.toOffset];
      sum += tie.weight * (spotOf(other).place + offset / other.across);
      weights += tie.weight;
    }
    if (weights) keys.set(spot, sum / weights);
  }
  // A cell with no tie on this side keeps its place.
  const moved = [...keys].sort((a, b) => a[1] - b[1]).values();
  for (const [place, spot] of row.entries()) {
    const next = keys.has(spot) ? (moved.next().value?.[0] ?? spot) : spot;
    row[place] = next;
    next.place = place;
  }
}

function pin(row: Spot[], order: readonly Cell[], spotOf: SpotOf): void {
  const places = order.map((cell) => spotOf(cell).place).sort((a, b) => a - b);
  for (const [index, cell] of order.entries()) {
    const spot = spotOf(cell);
    spot.place = places[index] ?? 0;
    row[spot.place] = spot;
  }
}

/** Joins cells to columns above them, by the heaviest ties that do not cross. */
function align(row: readonly Spot[], spotOf: SpotOf): void {
  const taken: [from: number, to: number][] = [];
  for (const tie of row.flatMap((spot) => spot.above).sort((a, b) => b.weight - a.weight)) {
    const from = spotOf(tie.from);
    const to = spotOf(tie.to);
    const at = taken.findLastIndex(([place]) => place <= from.place);
    const [before = [-1, -1], after = [Infinity, Infinity]] = [taken[at], taken[at + 1]];
    if (before[0] === from.place || before[1] >= to.place || after[1] <= to.place) continue;
    taken.splice(at + 1, 0, [from.place, to.place]);
    to.column = from.column;
    to.offset = from.offset + tie.fromOffset - tie.toOffset;
  }
}

/** Packs the columns to the left, and returns them from left to right. */
function pack(rows: readonly Spot[][]): Column[] {
  for (const row of rows) {
    for (const [place, spot] of row.entries()) {
      const next = row[place + 1];
      if (!next) continue;
      const room = (spot.cell.across + next.cell.across) / 2 + CELL_GAP + spot.offset - next.offset;
      spot.column.right.push([next.column, room]);
      next.column.left.push([spot.column, room]);
      next.column.waiting++;
    }
  }
  const columns = [...new Set(rows.flat().map((spot) => spot.column))].filter((c) => !c.waiting);
  for (const column of columns) {
    for (const [next, room] of column.right) {
      next.x = Math.max(next.x, column.x + room);
      if (--next.waiting === 0) columns.push(next);
    }
  }
  return columns;
}

function relax(column: Column): void {
  let sum = 0;
  let weights = 0;
  for (const [other, distance, weight] of column.pulls) {
    sum += weight * (other.x + distance);
    weights += weight;
  }
  if (!weights) return;
  const low = maxOf(column.left, ([other, room]) => other.x + room, -Infinity);
  const high = -maxOf(column.right, ([other, room]) => room - other.x, -Infinity);
  column.x = Math.min(high, Math.max(low, Math.round(sum / weights)));
}

/** The middle of each cell. `pinned` lists cells whose order within their row is given. */
export function arrangePlainly(grid: Grid, pinned: readonly (readonly Cell[])[]): number[] {
  const spots = grid.cells.map(
    (cell): Spot => ({ cell, above: [], below: [], place: 0, column: newColumn(), offset: 0 }),
  );
  const spotOf: SpotOf = (cell) => spots[cell.index] as Spot;
  for (const tie of grid.ties) {
    spotOf(tie.from).below.push(tie);
    spotOf(tie.to).above.push(tie);
  }
  const rows = grid.rows.map((row) => row.map(spotOf));
  for (const row of rows) for (const [place, spot] of row.entries()) spot.place = place;
  const pins = new Map<number | undefined, (readonly Cell[])[]>();
  for (const order of pinned) append(pins, order[0]?.row, order);

  for (const side of ["above", "below", "above", "below", "above"] as const) {
    for (const row of side === "above" ? rows : rows.toReversed()) {
      sortRow(row, side, spotOf);
      for (const order of pins.get(row[0]?.cell.row) ?? []) pin(row, order, spotOf);
    }
  }
  for (const row of rows) align(row, spotOf);
  const columns = pack(rows);
  for (const tie of grid.ties) {
    const from = spotOf(tie.from);
    const to = spotOf(tie.to);
    if (from.column === to.column) continue;
    const distance = from.offset + tie.fromOffset - to.offset - tie.toOffset;
    to.column.pulls.push([from.column, distance, tie.weight]);
    from.column.pulls.push([to.column, -distance, tie.weight]);
  }
  for (let sweep = 0; sweep < 6; sweep++) for (const column of columns.reverse()) relax(column);
  return spots.map((spot) => spot.column.x + spot.offset);
}
