// Sets the layers that never ran after the end of the picture, which is laid out without them.
import type { HeldLevel } from "../store/types";
import type { Direction, WireBox } from "../wire";
import type { Face } from "./boxes";
import { isReversed, isSideways } from "./flow";
import { shifted } from "./shifting";
import type { PlacedLevel, Rect } from "./types";

const GAP = 8;
const MARGIN = 12;

/** Whether it holds only layers that never ran. They have no links, and stand in a column. */
export function isIdle({ boxes }: HeldLevel): boolean {
  return boxes.values().next().value?.idle !== undefined;
}

interface Parted {
  readonly graph: HeldLevel;
  readonly idle?: WireBox | undefined;
}

/** A level keeps its layout for as long as it is the same object. */
const parted = new WeakMap<HeldLevel, Parted>();

/** The top level without the box of the layers that never ran, and that box. */
export function partIdle(top: HeldLevel): Parted {
  let found = parted.get(top);
  if (!found) {
    const idle = isIdle(top) ? undefined : [...top.boxes.values()].find((box) => box.idle);
    const boxes = idle && new Map([...top.boxes].filter(([id]) => id !== idle.id));
    found = { graph: boxes ? { ...top, boxes } : top, idle };
    parted.set(top, found);
  }
  return found;
}

/** Puts the box in line with the last one of the graph, where the next layer would have come. */
export function withIdle(top: PlacedLevel, face: Face, direction: Direction): PlacedLevel {
  const [x, y, width, height] = isSideways(direction)
    ? (["y", "x", "height", "width"] as const)
    : (["x", "y", "width", "height"] as const);
  const end = (box: Rect) => (isReversed(direction) ? -box[y] : box[y] + box[height]);
  const last = top.boxes.reduce<Rect | undefined>(
    (a, b) => (a && end(a) > end(b) ? a : b),
    undefined,
  );
  const middle = last ? last[x] + last[width] / 2 : top[width] / 2;
  const start = Math.round(middle - face[width] / 2);
  const added = GAP + face[height] + MARGIN;
  const by = {
    x: 0,
    y: 0,
    [x]: Math.max(0, MARGIN - start),
    [y]: isReversed(direction) ? added : 0,
  };
  const place = { x: 0, y: 0, [x]: start + by[x], [y]: by[y] ? MARGIN : top[height] + GAP };
  const moved = shifted(top, by);
  return {
    ...moved,
    [width]: Math.max(top[width] + by[x], place[x] + face[width] + MARGIN),
    [height]: top[height] + added,
    boxes: [...moved.boxes, { ...face, ...place }],
  };
}
