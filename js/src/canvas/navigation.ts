import type { Rect } from "../layout/types";
import type { Direction } from "../wire";
import { centre, childrenOf, type Picture, type Spot } from "./geometry";

const OPPOSITE = { down: "up", up: "down", left: "right", right: "left" } as const;

/** A rectangle's extent along a direction and across it. */
function project({ x, y, width, height }: Rect, direction: Direction) {
  const vertical = direction === "down" || direction === "up";
  const [low, length] = vertical ? [y, height] : [x, width];
  const start = direction === "down" || direction === "right" ? low : -low - length;
  const [side, breadth] = vertical ? [x, width] : [y, height];
  return { start, end: start + length, side, breadth };
}

function least(spots: Spot[], cost: (spot: Spot) => number): Spot | undefined {
  let best: Spot | undefined;
  for (const spot of spots) if (!best || cost(spot) < cost(best)) best = spot;
  return best;
}

/** The box of a level that is met first when travelling in a direction. */
export function firstIn(picture: Picture, frame: Spot | undefined, direction: Direction) {
  const boxes = childrenOf(picture.root, frame).filter(({ placed }) => !placed.inset);
  return least(boxes, (spot) => project(spot, direction).start);
}

/** The box nearest to the middle of an area. */
export function nearest(spots: readonly Spot[], area: Rect): Spot | undefined {
  const { x, y } = centre(area);
  return least([...spots], (spot) => Math.hypot(centre(spot).x - x, centre(spot).y - y));
}

/** The nearest box of the same level in a direction. Along the flow, linked boxes come first. */
function sibling(picture: Picture, from: Spot, direction: Direction): Spot | undefined {
  const { id } = from.placed.box;
  const here = project(from, direction);
  const linked = new Set<string>();
  for (const { segment } of (from.parent?.placed.inside ?? picture.root).segments) {
    if (direction === picture.direction && segment.source === id) linked.add(segment.target);
    if (direction === OPPOSITE[picture.direction] && segment.target === id)
      linked.add(segment.source);
  }
  const beyond = childrenOf(picture.root, from.parent).filter(
    (spot) => project(spot, direction).start >= here.end - 1 && spot.placed !== from.placed,
  );
  const isAlongFlow = direction === picture.direction || direction === OPPOSITE[picture.direction];
  // Insets lie beside the overview, so only a key across the flow leads into one.
  const ahead = beyond.filter(({ placed }) => !isAlongFlow || !placed.inset === !from.placed.inset);
  const joined = ahead.filter((spot) => linked.has(spot.placed.box.id));
  return least(joined.length ? joined : ahead, (spot) => {
    const { start, side, breadth } = project(spot, direction);
    const gap = Math.max(0, side - here.side - here.breadth, here.side - side - breadth);
    return (
      start - here.end + 4 * gap + Math.abs(side + (breadth - here.breadth) / 2 - here.side) / 10
    );
  });
}

/** Where an arrow key leads. Going with the flow, a frame comes just before its inside. */
export function step(picture: Picture, from: Spot, direction: Direction): Spot | undefined {
  if (direction === OPPOSITE[picture.direction]) {
    let spot = sibling(picture, from, direction);
    for (let inner = spot; inner; inner = firstIn(picture, inner, direction)) spot = inner;
    return spot ?? from.parent;
  }
  const inner = direction === picture.direction ? firstIn(picture, from, direction) : undefined;
  if (inner) return inner;
  for (let spot: Spot | undefined = from; spot; spot = spot.parent) {
    const next = sibling(picture, spot, direction);
    if (next?.placed.inset) return nearest(childrenOf(picture.root, next), from);
    if (next) return next;
  }
  return undefined;
}
