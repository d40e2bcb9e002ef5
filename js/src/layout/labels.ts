// Labels go in the gaps between rows, where only links can be in their way.
import { shapeText } from "../format";
import type { HeldLevel } from "../store/types";
import type { Direction } from "../wire";
import { bundleLabel } from "./bundles";
import { append } from "./collections";
import { type Bend, type Gap, sweep } from "./curves";
import { extent } from "./flow";
import type { Cell, End, Route } from "./grid";
import { fitText, LINE_HEIGHT, type Text } from "./text";
import type { Rect } from "./types";

export interface Wish {
  readonly route: Route;
  readonly role: "shape" | "argument";
  readonly text: string;
  readonly gap: number;
  readonly across: number;
  readonly along: number;
}

export interface Label extends Rect {
  readonly text: string;
}

/** Labels would not be read in a gap with more links than this. */
const MAX_BENDS = 150;
const CLEARANCE = 4;
const OFFSET = 7;
/** Labels keep this far from a box, to leave room for its selection ring. */
export const RING_ROOM = 4;

/** An argument's name keeps this much further from its box, above the box's tag. */
export const TAG_ROOM = 3;

/** What else in the picture says the shapes. */
interface Surroundings {
  readonly hasSlabs: boolean;
  readonly isInset: boolean;
}

/** The labels that a level should have: argument names first, as they matter more. */
export function wishLabels(
  level: HeldLevel,
  routes: readonly Route[],
  direction: Direction,
  { hasSlabs, isInset }: Surroundings,
) {
  const wishes: Wish[] = [];
  const wish = (route: Route, role: Wish["role"], { text, width }: Text, gap: number) =>
    wishes.push({ route, role, text, gap, ...extent(width, LINE_HEIGHT, direction) });
  const shapeOf = ({ segment }: Route) => {
    const value = level.values.get(segment.port);
    const isSlab = hasSlabs && value?.shape?.length === 4;
    return !isSlab && value?.shape?.some((size) => size !== "?") ? shapeText(value) : "";
  };

  const isRefused = ({ segment, segments, to }: Route) =>
    segment.refused && segments.length === 1 && to.cell.face?.box.failed === "here";

  const arriving = new Map<Cell, string[]>();
  for (const route of routes) {
    const { segment, from, to } = route;
    append(arriving, to.cell, shapeOf(route));
    const count = bundleLabel(route.segments);
    if (isRefused(route)) {
      const shape = shapeText(level.values.get(segment.port));
      wish(route, "argument", fitText(shape, "link", 150), to.cell.row - 1);
    } else if (route.kind === "aside") {
      const sides = [...new Set(route.segments.map(({ side }) => side))].join(", ");
      wish(route, "argument", fitText(sides, "link", 110), to.cell.row - 1);
    } else if (segment.skip) {
      wish(route, "shape", fitText("skip", "link", 150), from.cell.row);
    } else if (count && route.kind === "forward") {
      // A bundle that goes on into an open box is counted there.
      if (!to.cell.frame || !to.isPort)
        wish(route, "shape", fitText(count, "link", 150), Math.max(from.cell.row, 0));
    } else if (segment.argument && to.cell.face) {
      wish(route, "argument", fitText(segment.argument, "link", 80), to.cell.row - 1);
    }
  }
  const done = new Set<End>();
  for (const route of routes) {
    const { from, to, segment } = route;
    if (route.segments.length > 1 || segment.skip || segment.side || isRefused(route)) continue;
    // What crosses the frame has its label outside.
    if (route.kind !== "forward" || !from.cell.face || !to.cell.face || done.has(from)) continue;
    if (to.cell.face.box.glyph === "sum") continue;
    done.add(from);
    const shape = shapeOf(route);
    // Between the parts of a named block, the boxes themselves say the sizes.
    if (!shape || (from.cell.face.box.topic && to.cell.face.box.topic && isInset)) continue;
    if (arriving.get(from.cell)?.includes(shape)) continue;
    const listed = `[${level.values.get(segment.port)?.shape?.join()}]`;
    const says = ({ face }: Cell) =>
      face?.box.detail?.split(" ").includes(shape) || face?.box.detail?.includes(listed);
    if (says(from.cell) || (to.cell.face.box.kind === "output" && says(to.cell))) continue;
    const [given, taken] = [from, to].map(({ cell }) => cell.face?.shapes?.text.split(" → "));
    if (given?.at(-1) === shape || (taken?.length === 2 && taken[0] === shape)) continue;
    wish(route, "shape", fitText(shape, "link", 150), from.cell.row);
  }
  return wishes;
}

/** Gives each wish a clear place beside its link, or none. */
export function placeLabels(
  wishes: readonly Wish[],
  bends: ReadonlyMap<Route, readonly Bend[]>,
  passing: ReadonlyMap<number, readonly Bend[]>,
  gaps: readonly Gap[],
): Map<Route, Label[]> {
  const labels = new Map<Route, Label[]>();
  const placed = new Map<number, Label[]>();

  const beside = (wish: Wish, bend: Bend): Label | undefined => {
    const gap = gaps[bend.gap];
    const others = passing.get(bend.gap) ?? [];
    if (!gap || others.length > MAX_BENDS) return undefined;
    const { text, across: width, along: height } = wish;
    const isClear = ({ x, y }: Label) =>
      others.every((other) => {
        const [low, high] = sweep(other, gap, y - 2, y + height + 2);
        return high + CLEARANCE <= x || low - CLEARANCE >= x + width;
      }) &&
      (placed.get(bend.gap) ?? []).every(
        (other) =>
          other.x >= x + width + OFFSET ||
          x >= other.x + other.width + OFFSET ||
          other.y >= y + height ||
          y >= other.y + other.height,
      );
    const first = gap.top + RING_ROOM;
    const last = gap.bottom - height - RING_ROOM;
    if (last < first) return undefined;
    const heights =
      wish.role === "argument" ? [last - TAG_ROOM] : [(first + last) / 2, first, last];
    const places = heights.flatMap((y) => {
      const [low, high] = sweep(bend, gap, y - 2, y + height + 2);
      const sides = [high + OFFSET, low - OFFSET - width];
      // An argument's name takes the side that its link does not come from, where it is nearest.
      if (wish.role === "argument" && bend.from > bend.to + 1) sides.reverse();
      return sides.map((x) => ({ text, x, y, width, height }));
    });
    return places.find(isClear);
  };

  for (const wish of wishes) {
    const all = bends.get(wish.route) ?? [];
    for (const bend of wish.role === "argument" ? all.slice(-1) : all.slice(0, 3)) {
      const label = beside(wish, bend);
      if (!label) continue;
      append(labels, wish.route, label);
      append(placed, bend.gap, label);
      break;
    }
  }
  return labels;
}
