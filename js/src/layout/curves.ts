// Links run straight through rows and bend only in the gaps. Gap n lies below row n.
import { lanesOf, loopX, xOf } from "./ends";
import type { Route } from "./grid";
import type { Pair } from "./pen";

/** A link's passage through a gap: across it, or back into the row above or below. */
export interface Bend {
  readonly gap: number;
  readonly from: number;
  readonly to: number;
  readonly kind: "down" | "up" | "under" | "over";
}

export interface Gap {
  readonly top: number;
  /** Bends end here, which leaves a straight run for arrows and their names. */
  readonly bendEnd: number;
  readonly bottom: number;
  /** The height at which each bend runs across, if the level has square corners. */
  readonly tracks?: ReadonlyMap<string, number>;
}

/** Equal for bends that lie on one another. */
export const bendKey = ({ gap, from, to, kind }: Bend) => `${gap} ${from} ${to} ${kind}`;

/** How far a turn reaches into its gap, and a stub's tail from its source. */
export const TURN = 12;

export function bendsOf(route: Route): Bend[] {
  const { kind, from, to } = route;
  const last = to.cell.row - 1;
  const lanes = kind === "self" ? [loopX(from.cell)] : lanesOf(route).map((lane) => lane.x);
  if (kind === "aside") return [{ gap: last, from: xOf(to), to: xOf(to), kind: "down" }];
  if (kind === "stub") return [{ gap: last, from: lanes[0] ?? 0, to: xOf(to), kind: "down" }];
  let x = xOf(from);
  return [...lanes, xOf(to)].map((next, step): Bend => {
    const start = x;
    x = next;
    if (kind === "forward") {
      return { gap: from.cell.row + step, from: start, to: next, kind: "down" };
    }
    const turn = step === 0 ? "under" : step === lanes.length ? "over" : "up";
    return { gap: from.cell.row - step, from: start, to: next, kind: turn };
  });
}

/** The four points of a bend's cubic curve, as x, y pairs. */
export function controlPoints({ from, to, kind }: Bend, { top, bendEnd }: Gap) {
  const middle = (top + bendEnd) / 2;
  const [start, pull, end] = {
    down: [top, middle, bendEnd],
    up: [bendEnd, middle, top],
    under: [top, top + TURN, top],
    over: [bendEnd, bendEnd - TURN, bendEnd],
  }[kind] as [number, number, number];
  return [
    [from, start],
    [from, pull],
    [to, pull],
    [to, end],
  ] as const;
}

/** The ends and the two corners of a bend that runs across at height `y`. */
export function corners(
  { from, to, kind }: Bend,
  { top, bottom }: Gap,
  y: number,
): [Pair, Pair, Pair, Pair] {
  return [
    [from, kind === "down" || kind === "under" ? top : bottom],
    [from, y],
    [to, y],
    [to, kind === "down" || kind === "over" ? bottom : top],
  ];
}

/** The share of its sideways move that an S-curve has made, by the share of its height. */
function progress(share: number): number {
  // Solves t³ - 1.5t² + 1.5t = share, the curve's y.
  const q = Math.min(1, Math.max(0, share)) / 2 - 0.25;
  const root = Math.sqrt(q * q + 1 / 64);
  const t = 0.5 + Math.cbrt(q + root) + Math.cbrt(q - root);
  return t * t * (3 - 2 * t);
}

/** The least and greatest x that a bend takes between two heights of its gap. */
export function sweep(bend: Bend, gap: Gap, top: number, bottom: number): [number, number] {
  let [a, b] = bend.kind === "up" ? [bend.to, bend.from] : [bend.from, bend.to];
  const track = gap.tracks?.get(bendKey(bend));
  const crosses = bend.kind === "down" || bend.kind === "up";
  if (crosses && track !== undefined) {
    if (bottom < track) b = a;
    else if (top > track) a = b;
  } else if (crosses) {
    const at = (y: number) => a + (b - a) * progress((y - gap.top) / (gap.bendEnd - gap.top));
    [a, b] = [at(top), at(bottom)];
  }
  return [Math.min(a, b), Math.max(a, b)];
}
