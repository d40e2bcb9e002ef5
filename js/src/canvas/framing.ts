import type { PlacedLevel, Point, Rect } from "../layout/types";
import type { Direction } from "../wire";
import { boundsOf, centre, clamp, ORIGIN, type Picture } from "./geometry";

/** A point of the picture is on screen at `point * k + (x, y)`. */
export interface View extends Point {
  readonly k: number;
}

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** The camera never chooses a smaller scale by itself. */
export const READABLE = 0.75;
const MARGIN = 16;

export function areaOf({ x, y, k }: View, size: Size): Rect {
  return { x: -x / k, y: -y / k, width: size.width / k, height: size.height / k };
}

export function toScreen(view: View, point: Point): Point {
  return { x: point.x * view.k + view.x, y: point.y * view.k + view.y };
}

/** The view that puts a point of the picture at a point of the screen. */
export function pinned(point: Point, screen: Point, k: number): View {
  return { x: screen.x - point.x * k, y: screen.y - point.y * k, k };
}

function scaleFor(length: number, room: number): number {
  return Math.max(room - 2 * MARGIN, 1) / Math.max(length, 1);
}

export function fitScale(content: Size, size: Size): number {
  return Math.min(scaleFor(content.width, size.width), scaleFor(content.height, size.height));
}

/** All of a rectangle, however small that makes it. */
export function fitted(rect: Rect, size: Size): View {
  return pinned(centre(rect), centre(boundsOf(size)), Math.min(1, fitScale(rect, size)));
}

/** Where reading a level starts: the middle of its first box in the first row. */
export function entryOf(level: PlacedLevel, origin: Point, direction: Direction): Point {
  const lead = ({ x, y, width, height }: Rect) =>
    ({ down: y, right: x, up: -y - height, left: -x - width })[direction];
  let first: Rect | undefined;
  for (const box of level.boxes) if (!first || lead(box) < lead(first)) first = box;
  const { x, y } = centre(first ?? boundsOf(level));
  return { x: origin.x + x, y: origin.y + y };
}

/** The least move that shows a rectangle readably, or else its start, around `entry`. */
export function showing(
  view: View,
  size: Size,
  rect: Rect,
  direction: Direction,
  entry: Point = centre(rect),
): View {
  const vertical = direction === "down" || direction === "up";
  const whole = fitScale(rect, size);
  const across = vertical ? scaleFor(rect.width, size.width) : scaleFor(rect.height, size.height);
  const largest = whole >= READABLE ? whole : clamp(across, READABLE, 1);
  const scale = Math.min(largest, view.k < READABLE ? 1 : view.k);
  return pannedTo(pinned(entry, toScreen(view, entry), scale), size, rect, direction, entry);
}

/** The least pan that shows a rectangle, or else its start, around `entry`. */
export function pannedTo(
  view: View,
  size: Size,
  rect: Rect,
  direction: Direction,
  entry: Point = centre(rect),
): View {
  const vertical = direction === "down" || direction === "up";
  const scale = view.k;
  const place = (axis: "x" | "y", extent: "width" | "height", flows: boolean): number => {
    const atStart = MARGIN - rect[axis] * scale;
    const atEnd = size[extent] - MARGIN - (rect[axis] + rect[extent]) * scale;
    if (atStart <= atEnd + 0.5) return clamp(view[axis], atStart, atEnd);
    if (flows) return direction === "down" || direction === "right" ? atStart : atEnd;
    // A frame's title is at its corner, so keep that in view if the entry allows it.
    if (entry[axis] * scale + atStart < size[extent] * 0.7) return atStart;
    return clamp(size[extent] / 2 - entry[axis] * scale, atEnd, atStart);
  };
  return { x: place("x", "width", !vertical), y: place("y", "height", vertical), k: scale };
}

/** Trades blank space on one side of the picture for what is cut off on the other. */
export function snug(view: View, size: Size, content: Size): View {
  const place = (offset: number, length: number, room: number): number => {
    const atEnd = room - MARGIN - length * view.k;
    if (atEnd < MARGIN) return clamp(offset, atEnd, MARGIN);
    return offset < 0 || offset > atEnd + MARGIN ? (MARGIN + atEnd) / 2 : offset;
  };
  return {
    x: place(view.x, content.width, size.width),
    y: place(view.y, content.height, size.height),
    k: view.k,
  };
}

/** Moves a rectangle out from under the bottom right corner, if there is room beside it. */
export function clearOfCorner(view: View, size: Size, rect: Rect, corner: Size): View {
  const start = toScreen(view, rect);
  const overX = start.x + rect.width * view.k - (size.width - corner.width);
  const overY = start.y + rect.height * view.k - (size.height - corner.height);
  if (overX <= 0 || overY <= 0) return view;
  const [left, up] = [overX <= start.x, overY <= start.y];
  if (left && (!up || overX <= overY)) return { x: view.x - overX, y: view.y, k: view.k };
  return up ? { x: view.x, y: view.y - overY, k: view.k } : view;
}

/** The minimap's size. A long strip is widened, so that it can be seen and hit. */
export function minimapSize({ width, height }: Size, view: Size): Size {
  const side = clamp(Math.min(view.width, view.height) / 5, 56, 120);
  const scale = side / Math.max(width, height, 1);
  return { width: Math.max(36, width * scale), height: Math.max(36, height * scale) };
}

/** The first view: everything if that is readable, and otherwise the start. */
export function home({ root, direction }: Picture, size: Size): View {
  const bounds = boundsOf(root);
  const entry = entryOf(root, ORIGIN, direction);
  const { k } = showing({ x: 0, y: 0, k: 1 }, size, bounds, direction, entry);
  const centred = pinned(centre(bounds), centre(boundsOf(size)), k);
  return showing(centred, size, bounds, direction, entry);
}
