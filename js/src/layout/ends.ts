// Spreads the links that meet one side of a box, in the order of where they come from or go.
import type { Direction } from "../wire";
import { isCircle } from "./boxes";
import { append, maxOf } from "./collections";
import { extent } from "./flow";
import { type Cell, type End, type Grid, LOOP_ROOM, type Route } from "./grid";

const SPACING = 26;
const CORNER = 8;
const FAR_RIGHT = 1e6;
/** A link that comes down at least this far from a circle's middle has room to turn into it. */
const TURN_IN = 24;

export const xOf = (end: End) => end.cell.x + end.offset;

/** The lanes that a route passes, in its own order. */
export function lanesOf({ kind, lanes, from, to }: Route): readonly Cell[] {
  if (kind === "forward") return lanes.slice(0, to.cell.row - from.cell.row - 1);
  return lanes.toReversed();
}

export const loopX = (cell: Cell) => cell.x + cell.across / 2 - LOOP_ROOM / 2;

/** The x at which a route enters the gap above its target. */
export function approachOf({ kind, from, to, lanes }: Route): number {
  if (kind === "self") return loopX(to.cell);
  // A side input's arrow stands to the right of all others.
  if (kind === "aside") return to.cell.x + FAR_RIGHT;
  return lanes[kind === "forward" ? to.cell.row - from.cell.row - 2 : 0]?.x ?? xOf(from);
}

/** `wishes` holds the offset at which each end's link would be straight. */
function spread(wishes: [End, number][], half: number): void {
  const reach = Math.max(0, half - CORNER);
  const step = Math.min(SPACING, (2 * reach) / Math.max(1, wishes.length - 1));
  const near = Math.min(reach, Math.max(half / 2, (step * (wishes.length - 1)) / 2));
  wishes.sort((a, b) => a[1] - b[1]);
  // Each link that meets the side comes straight, if that leaves the others their room.
  const wanted = wishes.map(([, offset]) =>
    Math.abs(offset) <= reach ? offset : Math.sign(offset) * Math.round(reach * 0.6),
  );
  const hasAside = (wishes.at(-1)?.[1] ?? 0) > FAR_RIGHT / 2;
  if (hasAside) wanted[wanted.length - 1] = reach;
  const isSpaced = wanted.every((offset, at) => offset - (wanted[at - 1] ?? -Infinity) >= SPACING);
  if (wishes.length > (hasAside ? 2 : 1) && isSpaced) {
    for (const [at, [end]] of wishes.entries()) end.offset = wanted[at] ?? 0;
    return;
  }
  // The end nearest the middle stays straight if it can, and the others line up beside it.
  const least = -maxOf(wishes, ([, offset]) => -Math.abs(offset), -Infinity);
  const isNearest = ([, offset]: [End, number]) => Math.abs(offset) <= least + 1;
  const [low, high] = [wishes.findIndex(isNearest), wishes.findLastIndex(isNearest)];
  const pivot = (low + high) / 2;
  const wish = ((wishes[low]?.[1] ?? 0) + (wishes[high]?.[1] ?? 0)) / 2;
  const centred = (-step * (wishes.length - 1)) / 2;
  const first = Math.abs(wish) <= near ? wish - pivot * step : centred;
  const start = Math.max(-reach, Math.min(first, reach - step * (wishes.length - 1)));
  for (const [index, [end]] of wishes.entries()) end.offset = start + index * step;
}

/** On an open box, a link that does not go on inside stays clear of those that do. */
function avoidPorts(ends: readonly End[], ports: readonly number[], half: number): void {
  const taken = ports.map((port) => port - half);
  for (const end of ends) {
    const isFree = (offset: number) =>
      Math.abs(offset) <= half - CORNER && taken.every((other) => Math.abs(other - offset) >= 10);
    const shift = [0, 14, -14, 28, -28, 42, -42].find((by) => isFree(end.offset + by));
    end.offset += shift ?? 0;
    taken.push(end.offset);
  }
}

/** A circle takes a link on each side if the way is clear, and the rest merge at its top. */
function enterCircle(cell: Cell, wishes: readonly [End, number][], row: readonly Cell[]): void {
  for (const [end, offset] of wishes) {
    const isOnlyOne = wishes.every(([other, by]) => other === end || by * offset <= 0);
    const blocks = (other: Cell) => {
      const distance = (other.x - cell.x) * Math.sign(offset);
      return distance > 0 && distance - other.across / 2 < Math.abs(offset) + CORNER;
    };
    end.turnsIn =
      Math.abs(offset) >= TURN_IN && wishes.length === 2 && isOnlyOne && !row.some(blocks);
    end.offset = end.turnsIn ? offset : 0;
  }
}

export function spreadEnds(grid: Grid, direction: Direction): void {
  const place = (targets: Map<End, number[]>, side: "inlets" | "outlets") => {
    const sides = new Map<Cell, [End, number][]>();
    for (const [end, xs] of targets) {
      const mean = xs.reduce((sum, x) => sum + x, 0) / xs.length;
      if (!end.isPort) append(sides, end.cell, [end, mean - end.cell.x]);
    }
    for (const [cell, wishes] of sides) {
      const { face, frame } = cell;
      if (!face) continue;
      if (isCircle(face)) {
        if (side === "inlets") enterCircle(cell, wishes, grid.rows[cell.row] ?? []);
        continue;
      }
      const half = extent(face.width, face.height, direction).across / 2;
      if (side === "inlets" || wishes.length > 1) spread(wishes, half);
      const ends = wishes.map(([end]) => end);
      if (frame) avoidPorts(ends, [...frame[side].values()], half);
    }
  };

  const leaving = new Map<End, number[]>();
  for (const route of grid.routes) {
    const { kind, from, to, lanes } = route;
    if (kind === "aside") continue;
    if (kind === "self") append(leaving, from, loopX(from.cell));
    else if (kind === "stub") append(leaving, from, from.cell.x);
    else if (kind === "back") append(leaving, from, lanes.at(-1)?.x ?? 0);
    else append(leaving, from, to.cell.row > from.cell.row + 1 ? (lanes[0]?.x ?? 0) : xOf(to));
  }
  place(leaving, "outlets");

  const arriving = new Map<End, number[]>();
  for (const route of grid.routes) arriving.set(route.to, [approachOf(route)]);
  place(arriving, "inlets");
}
