// Where a box's ports lie in edit mode: under the ends of their links, and the rest beside them.
import type { PlacedLevel, PlacedSegment, Point } from "../layout/types";
import { givesLink, takesLink } from "../store/editing";
import type { Pin } from "../wire";
import { ORIGIN, type Picture, type Spot } from "./geometry";

export interface Port extends Point {
  readonly key: string;
  readonly spot: Spot;
  readonly isInput: boolean;
  readonly index: number;
  readonly pin: Pin;
}

const SPACING = 14;
const CORNER = 7;

/** Fills in the offsets along a side that no link decides. A crowded side is divided evenly. */
export function spreadPorts(wishes: readonly (number | undefined)[], length: number): number[] {
  const taken: number[] = [];
  const isFree = (at: number) => taken.every((other) => Math.abs(other - at) >= SPACING - 3);
  const take = (at: number | undefined) => {
    if (at === undefined || !isFree(at)) return undefined;
    taken.push(at);
    return at;
  };
  const offsets = wishes.map(take);
  let previous = taken[0] ?? (length - SPACING * (wishes.length - 1)) / 2;
  const slots = Array.from({ length: Math.floor(length / SPACING) }, (_, step) => step * SPACING);
  for (const index of offsets.keys()) {
    const near = [...slots, ...slots.map((by) => -by)].map((by) => previous + by);
    const at =
      offsets[index] ?? take(near.find((x) => x >= CORNER && x <= length - CORNER && isFree(x)));
    if (at === undefined) return wishes.map((_, nth) => (length * (nth + 0.5)) / wishes.length);
    offsets[index] = previous = at;
  }
  return offsets as number[];
}

const linkEnds = new WeakMap<PlacedLevel, Map<string, Point>>();
const endKey = (isInput: boolean, box: string, value?: string) => `${isInput}\n${box}\n${value}`;

function startOf({ path }: PlacedSegment): Point {
  const [x = 0, y = 0] = path.match(/-?[\d.]+/g)?.map(Number) ?? [];
  return { x, y };
}

function endsIn(level: PlacedLevel): Map<string, Point> {
  let ends = linkEnds.get(level);
  if (ends) return ends;
  ends = new Map();
  for (const placed of level.segments) {
    for (const { source, target, port, sourcePort, targetPort, stub } of placed.segments) {
      if (placed.arrow) ends.set(endKey(true, target, targetPort ?? port), placed.arrow);
      if (!stub) ends.set(endKey(false, source, sourcePort ?? port), startOf(placed));
    }
  }
  linkEnds.set(level, ends);
  return ends;
}

export function portsOf({ root, direction }: Picture, spot: Spot): Port[] {
  const { box } = spot.placed;
  const ends = endsIn(spot.parent?.placed.inside ?? root);
  const isVertical = direction === "down" || direction === "up";
  const along = isVertical ? "x" : "y";
  const [length, depth] = isVertical ? [spot.width, spot.height] : [spot.height, spot.width];
  const corner = spot[along] - (spot.parent ?? ORIGIN)[along];
  return [true, false].flatMap((isInput) => {
    const pins = [...(isInput ? box.inputs : box.outputs).entries()].filter(([, pin]) =>
      isInput ? takesLink(box, pin) : givesLink(box) && pin.value !== undefined,
    );
    const wishes = pins.map(([, pin]) => {
      const at = (ends.get(endKey(isInput, box.id, pin.value))?.[along] ?? Number.NaN) - corner;
      return at >= 0 && at <= length ? at : undefined;
    });
    const offsets = spreadPorts(wishes, length);
    const side = isInput === (direction === "down" || direction === "right") ? 0 : depth;
    return pins.map(([index, pin], nth) => {
      const offset = offsets[nth] ?? 0;
      const [x, y] = isVertical ? [offset, side] : [side, offset];
      const key = `${isInput ? "in" : "out"} ${index} ${box.id}`;
      return { key, spot, isInput, index, pin, x: spot.x + x, y: spot.y + y };
    });
  });
}
