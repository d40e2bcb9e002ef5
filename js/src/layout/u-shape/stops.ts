import { type Face, stackDepth } from "../boxes";
import type { Pair } from "../pen";
import type { Rect } from "../types";

export const ROW_GAP = 16;
/** The link from a circle to the box beside it. */
export const BESIDE = 18;

/** A box of a U, while it is being placed. */
export interface Stop extends Face {
  x: number;
  y: number;
}

export const middle = (rect: Rect): Pair => [rect.x + rect.width / 2, rect.y + rect.height / 2];
export const right = (stop: Stop) => stop.x + stop.width + stackDepth(stop);
export const bottom = (stop: Stop) => stop.y + stop.height + stackDepth(stop);
