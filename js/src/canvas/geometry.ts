import type { PlacedBox, PlacedLevel, Point, Rect } from "../layout/types";
import { FRAME, type Scene } from "../store/types";
import type { Direction } from "../wire";

/** A finished layout, with what it was made from. */
export interface Picture {
  readonly root: PlacedLevel;
  readonly scene: Scene;
  readonly expanded: ReadonlySet<string>;
  readonly direction: Direction;
  /** All that are listed, of which a narrow view draws only some. */
  readonly insets: readonly string[];
}

/** A box in the coordinates of the whole picture. */
export interface Spot extends Rect {
  readonly placed: PlacedBox;
  readonly parent: Spot | undefined;
  /** How many frames lie around it. */
  readonly depth: number;
}

export const ORIGIN: Point = { x: 0, y: 0 };

export function spotOf(placed: PlacedBox, parent: Spot | undefined): Spot {
  const { x, y } = parent ?? ORIGIN;
  const { width, height } = placed;
  const depth = parent ? parent.depth + 1 : 0;
  return { x: x + placed.x, y: y + placed.y, width, height, placed, parent, depth };
}

export function boundsOf({ width, height }: { width: number; height: number }): Rect {
  return { x: 0, y: 0, width, height };
}

export function centre(rect: Rect): Point {
  return { x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 };
}

export function grow(rect: Rect, by: number): Rect {
  const { x, y, width, height } = rect;
  return { x: x - by, y: y - by, width: width + 2 * by, height: height + 2 * by };
}

export function overlaps(a: Rect, b: Rect): boolean {
  return (
    a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height
  );
}

export function contains(outer: Rect, inner: Rect): boolean {
  return (
    outer.x <= inner.x &&
    outer.y <= inner.y &&
    outer.x + outer.width >= inner.x + inner.width &&
    outer.y + outer.height >= inner.y + inner.height
  );
}

export function union(a: Rect, b: Rect): Rect {
  const x = Math.min(a.x, b.x);
  const y = Math.min(a.y, b.y);
  const width = Math.max(a.x + a.width, b.x + b.width) - x;
  return { x, y, width, height: Math.max(a.y + a.height, b.y + b.height) - y };
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

const indexes = new WeakMap<PlacedLevel, Map<string, PlacedBox>>();

function boxIn(level: PlacedLevel, id: string): PlacedBox | undefined {
  let index = indexes.get(level);
  if (!index) {
    const own = level.boxes.filter((placed) => !placed.inset);
    index = new Map(own.map((placed) => [placed.box.id, placed]));
    indexes.set(level, index);
  }
  return index.get(id);
}

/** The groups around a box, innermost first. */
export function holdersOf(scene: Scene, id: string): string[] {
  const holders: string[] = [];
  let home = scene.homes.get(id);
  for (; home && home.id !== FRAME; home = scene.homes.get(home.id)) holders.push(home.id);
  return holders;
}

const insetIndexes = new WeakMap<PlacedLevel, Map<string, Spot>>();

/** The frames of the insets that are drawn, by their boxes' ids. */
export function insetsIn(root: PlacedLevel): ReadonlyMap<string, Spot> {
  let index = insetIndexes.get(root);
  if (!index) {
    const frames = root.boxes.filter((placed) => placed.inset);
    index = new Map(frames.map((placed) => [placed.box.id, spotOf(placed, undefined)]));
    insetIndexes.set(root, index);
  }
  return index;
}

/** Where a box is, or else the closed group that hides it. It may lie in an inset, or be one. */
export function locate({ root, scene }: Picture, id: string): Spot | undefined {
  const insets = insetsIn(root);
  const holders = holdersOf(scene, id).reverse();
  const start = holders.findLastIndex((holder) => insets.has(holder));
  let spot = insets.get(holders[start] ?? FRAME);
  for (const step of [...holders.slice(start + 1), id]) {
    const level = spot ? spot.placed.inside : root;
    const placed = level && boxIn(level, step);
    if (!placed) return insets.get(id) ?? spot;
    spot = spotOf(placed, spot);
  }
  return spot;
}

/** Where those boxes are, or the closed groups that hide them. */
export function spotsOf(picture: Picture, ids: readonly string[]): Spot[] {
  return ids.flatMap((id) => locate(picture, id) ?? []);
}

/** Where a box is, unless it is hidden. */
export function locateExactly(picture: Picture, id: string): Spot | undefined {
  const spot = locate(picture, id);
  return spot?.placed.box.id === id ? spot : undefined;
}

/** The boxes directly inside a frame, or at the top. */
export function childrenOf(root: PlacedLevel, frame: Spot | undefined): Spot[] {
  return (frame ? frame.placed.inside : root)?.boxes.map((box) => spotOf(box, frame)) ?? [];
}

/** The innermost open frame that lies under the middle of the area and takes up much of it. */
export function frameFilling(root: PlacedLevel, area: Rect): Spot | undefined {
  if (insetsIn(root).size && contains(area, boundsOf(root))) return undefined;
  const middle = { ...centre(area), width: 0, height: 0 };
  let found: Spot | undefined;
  for (let level: PlacedLevel | undefined = root; level; level = found.placed.inside) {
    const next: Spot | undefined = level.boxes
      .filter((placed) => placed.inside)
      .map((placed) => spotOf(placed, found))
      .find((spot) => contains(spot, middle));
    if (!next || Math.max(next.width / area.width, next.height / area.height) < 0.7) break;
    found = next;
  }
  return found;
}
