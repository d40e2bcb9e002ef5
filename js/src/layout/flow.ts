// A level is laid out as if it ran downwards: x is across the flow and y is along it.
import type { Direction } from "../wire";
import type { Point, Rect } from "./types";

export const isSideways = (direction: Direction) => direction === "right" || direction === "left";
export const isReversed = (direction: Direction) => direction === "up" || direction === "left";

export const ARROW_ANGLES = { right: 0, down: 90, left: 180, up: 270 } as const;

/** A size on screen, as the flow sees it. */
export function extent(width: number, height: number, direction: Direction) {
  return isSideways(direction)
    ? { across: height, along: width }
    : { across: width, along: height };
}

/** Turns flow coordinates into the frame's own, given the frame's bounds in the flow. */
export class Projection {
  constructor(
    private readonly frame: Rect,
    private readonly direction: Direction,
  ) {}

  point(x: number, y: number): Point {
    const across = x - this.frame.x;
    const start = y - this.frame.y;
    const along = isReversed(this.direction) ? this.frame.height - start : start;
    return isSideways(this.direction) ? { x: along, y: across } : { x: across, y: along };
  }

  rect({ x, y, width, height }: Rect): Rect {
    const corner = this.point(x, isReversed(this.direction) ? y + height : y);
    return isSideways(this.direction)
      ? { ...corner, width: height, height: width }
      : { ...corner, width, height };
  }
}
