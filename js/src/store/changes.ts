import type { ChangeList, WireRewrite } from "../wire";

export const rewriteKey = ({ kind, text }: WireRewrite) => `${kind} ${text}`;

/** The places to step through. Folded constants have no mark, so they count only when alone. */
export function stopsOf(rewrites: readonly WireRewrite[]): number[] {
  const marked = rewrites.filter(({ kind }) => kind !== "folded");
  const stops = (marked.length ? marked : rewrites).flatMap((rewrite) => rewrite.stops);
  return [...new Set(stops)].sort((a, b) => a - b);
}

/** The stop after or before a place, going round at the ends. */
export function stopBeside(stops: readonly number[], place: number, by: 1 | -1) {
  return by > 0
    ? (stops.find((stop) => stop > place) ?? stops[0])
    : (stops.findLast((stop) => stop < place) ?? stops.at(-1));
}

/** The boxes that lead to a place, outermost first, and then its own. */
export function wayTo({ places }: ChangeList, index: number): string[] {
  const way: string[] = [];
  for (let place = places[index]; place; place = places[place[1]]) way.unshift(place[0]);
  return way;
}
