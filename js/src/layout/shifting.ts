import { tidy } from "./pen";
import type { PlacedLevel, Point } from "./types";

/** The level's contents, moved within it. */
export function shifted(level: PlacedLevel, by: Point): PlacedLevel {
  if (!by.x && !by.y) return level;
  const moved = <T extends Point>(point: T): T => ({
    ...point,
    x: point.x + by.x,
    y: point.y + by.y,
  });
  const movedPath = (path: string) =>
    path.replace(/(-?[\d.]+) (-?[\d.]+)/g, (_, x, y) => `${tidy(+x + by.x)} ${tidy(+y + by.y)}`);
  return {
    ...level,
    boxes: level.boxes.map(moved),
    ports: level.ports.map(moved),
    slabs: level.slabs?.map((slab) => ({ ...moved(slab), label: moved(slab.label) })),
    segments: level.segments.map((segment) => ({
      ...segment,
      path: movedPath(segment.path),
      bounds: moved(segment.bounds),
      arrow: segment.arrow && moved(segment.arrow),
      texts: segment.texts.map(moved),
    })),
  };
}
