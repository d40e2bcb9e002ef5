import type { Projection } from "./flow";
import type { Rect } from "./types";

export type Pair = readonly [x: number, y: number];

const CORNER_RADIUS = 7;
/** How far a quarter circle's control points lie from its corner, in radii. */
const ROUNDNESS = 0.45;

/** Rounds a coordinate for SVG path data. */
export const tidy = (value: number) => Math.round(value * 10) / 10;

/** Writes SVG path data from flow coordinates, and keeps the bounds of what it has written. */
export class Pen {
  path = "";
  private left = Infinity;
  private top = Infinity;
  private right = -Infinity;
  private bottom = -Infinity;

  constructor(private readonly screen: Projection) {}

  draw(command: "M" | "L" | "C", ...points: Pair[]): void {
    const places = points.map(([x, y]) => this.cover(x, y));
    this.path += command + places.map(({ x, y }) => `${tidy(x)} ${tidy(y)}`).join(" ");
  }

  /** Rounds the corners between straight runs. It draws neither the first run nor the last. */
  turn(...points: Pair[]): void {
    for (const [at, corner] of points.entries()) {
      const [before, after] = [points[at - 1], points[at + 1]];
      if (!before || !after) continue;
      const distance = (to: Pair) => Math.hypot(to[0] - corner[0], to[1] - corner[1]);
      // A run between two corners is shared by them.
      const room = (to: Pair, isEnd: boolean) => distance(to) / (isEnd ? 1 : 2);
      const radius = Math.min(
        CORNER_RADIUS,
        room(before, at === 1),
        room(after, at === points.length - 2),
      );
      const toward = (to: Pair, by: number): Pair => {
        const share = by && by / distance(to);
        return [corner[0] + (to[0] - corner[0]) * share, corner[1] + (to[1] - corner[1]) * share];
      };
      this.draw("L", toward(before, radius));
      const pull = radius * ROUNDNESS;
      this.draw("C", toward(before, pull), toward(after, pull), toward(after, radius));
    }
  }

  cover(x: number, y: number) {
    const point = this.screen.point(x, y);
    this.left = Math.min(this.left, point.x);
    this.top = Math.min(this.top, point.y);
    this.right = Math.max(this.right, point.x);
    this.bottom = Math.max(this.bottom, point.y);
    return point;
  }

  bounds(): Rect {
    const { left: x, top: y } = this;
    return { x, y, width: this.right - x, height: this.bottom - y };
  }
}
