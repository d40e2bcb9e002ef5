// DOT holds only numbers, never a model's text, so levels of one shape have one source.
import { append } from "./collections";
import { CELL_GAP, type Cell, type Grid } from "./grid";

/** dot's time grows faster than the square of a grid's size. */
const MAX_TIES = 2500;
/** Well under 65,535, the width at which dot silently corrupts a table. */
const MAX_ACROSS = 30_000;

export function suitsDot({ cells, rows, ties }: Grid): boolean {
  return (
    rows.some((row) => row.length > 1) &&
    Math.max(cells.length, ties.length) <= MAX_TIES &&
    cells.every((cell) => cell.across <= MAX_ACROSS)
  );
}

/** The right edge of the two-point table cell that stands for a port. */
const portEdge = (cell: Cell, offset: number) => Math.round(cell.across / 2 + offset + 1);

function table(cell: Cell, edges: readonly number[]): string {
  const td = (width: number, port = "") =>
    width > 0 ? `<td ${port} fixedsize="true" width="${width}" height="36"></td>` : "";
  let cells = "";
  let used = 0;
  for (const edge of [...new Set(edges)].sort((a, b) => a - b)) {
    cells += td(edge - 2 - used) + td(Math.min(2, edge - used), `port="p${edge}"`);
    used = edge;
  }
  cells += td(cell.across - used);
  return `<table border="0" cellspacing="0" cellpadding="0"><tr>${cells}</tr></table>`;
}

/** `pinned` lists cells whose order within their row is given. */
export function writeDot(grid: Grid, pinned: readonly (readonly Cell[])[] = []): string {
  const effort = grid.ties.length > 600 ? "nslimit=2 mclimit=0.3" : "";
  const lines = [
    `digraph{graph[splines=none nodesep=${(CELL_GAP / 72).toFixed(4)} ${effort}]`,
    'node[shape=box fixedsize=true label="" height=0.5]',
  ];
  const ports = new Map<Cell, number[]>();
  const end = (cell: Cell, offset: number, side: string) => {
    if (!cell.frame) return `n${cell.index}`;
    append(ports, cell, portEdge(cell, offset));
    return `n${cell.index}:p${portEdge(cell, offset)}:${side}`;
  };
  const ties = grid.ties.map(
    (tie) =>
      `${end(tie.from, tie.fromOffset, "s")}->${end(tie.to, tie.toOffset, "n")}[weight=${tie.weight}]`,
  );
  for (const cell of grid.cells) {
    const edges = ports.get(cell);
    const shape = edges
      ? `shape=plain fixedsize=false label=<${table(cell, edges)}>`
      : `width=${(cell.across / 72).toFixed(4)}`;
    lines.push(`n${cell.index}[${shape}]`);
  }
  const tied = new Set(grid.ties.map((tie) => tie.to.row));
  let above: Cell | undefined;
  for (const row of grid.rows) {
    const [first] = row;
    if (!first) continue;
    lines.push(`{rank=same ${row.map((cell) => `n${cell.index}`).join(" ")}}`);
    if (above && !tied.has(first.row)) ties.push(`n${above.index}->n${first.index}`);
    above = first;
  }
  for (const row of pinned) ties.push(row.map((cell) => `n${cell.index}`).join("->"));
  return `${lines.join("\n")}\n${ties.join("\n")}}`;
}

/** The middle of each cell, from dot's `plain` output. */
export function readDot(output: string): number[] {
  const middles: number[] = [];
  for (const [, index, inches] of output.matchAll(/^node n(\d+) (\S+)/gm)) {
    middles[Number(index)] = Number(inches) * 72;
  }
  return middles;
}
