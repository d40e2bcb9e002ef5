import type { PlacedLevel, PlacedSegment, Point, Rect } from "../layout/types";
import { grow, ORIGIN, overlaps, type Spot, spotOf } from "./geometry";

/** Below this scale, text is too small to read. */
export const TEXT_SCALE = 0.4;
/** How many boxes and segments get elements of their own. */
export const BUDGET = 1400;
/** Without text, a frame that is smaller than this on screen is drawn closed. */
const SMALLEST_FRAME = 110;
/** Text and rings reach this far beyond the bounds of what they belong to. */
const OVERHANG = 60;

export interface VisibleLevel {
  readonly level: PlacedLevel;
  readonly frame: Spot | undefined;
  readonly segments: readonly PlacedSegment[];
  /** Path data for its boxes, when they are too many to draw one by one. */
  readonly sketch?: string;
}

export interface Visible {
  /** Outermost first. */
  readonly levels: readonly VisibleLevel[];
  /** The boxes that are drawn closed, which includes open ones that are too small. */
  readonly boxes: readonly Spot[];
}

export function outline({ x, y, width, height }: Rect): string {
  return `M${x} ${y}h${width}v${height}h${-width}z`;
}

function relative(area: Rect, origin: Point): Rect {
  return grow({ ...area, x: area.x - origin.x, y: area.y - origin.y }, OVERHANG);
}

/** What to draw of an area at a scale. Outer levels have the first claim on the budget. */
export function findVisible(root: PlacedLevel, area: Rect, scale: number): Visible {
  const levels: VisibleLevel[] = [];
  const boxes: Spot[] = [];
  const queue: [PlacedLevel, Spot | undefined][] = [[root, undefined]];
  let budget = BUDGET;
  for (const [level, frame] of queue) {
    const local = relative(area, frame ?? ORIGIN);
    const inView = level.boxes.filter((placed) => overlaps(placed, local));
    if (inView.length > budget) {
      levels.push({ level, frame, segments: [], sketch: inView.map(outline).join("") });
      continue;
    }
    budget -= inView.length;
    const segments = level.segments.filter(({ bounds }) => overlaps(bounds, local));
    // Where text is readable, a missing link would mislead.
    const cost = scale >= TEXT_SCALE ? 0 : segments.length;
    const affordable = cost <= budget;
    if (affordable) budget -= cost;
    levels.push({ level, frame, segments: affordable ? segments : [] });
    for (const placed of inView) {
      const spot = spotOf(placed, frame);
      const size = Math.sqrt(placed.width * placed.height) * scale;
      if (placed.inside && (scale >= TEXT_SCALE || size >= SMALLEST_FRAME)) {
        queue.push([placed.inside, spot]);
      } else boxes.push(spot);
    }
  }
  return { levels, boxes };
}
