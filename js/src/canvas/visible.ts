import type { PlacedBox, PlacedLevel, PlacedSegment, Point, Rect } from "../layout/types";
import { centre, grow, insetsIn, ORIGIN, overlaps, type Spot, spotOf } from "./geometry";

/** Below this scale, text is too small to read. */
export const TEXT_SCALE = 0.45;
/** Below this scale, arrows and the text along links are clutter. */
export const DETAIL_SCALE = 0.55;
/** From afar, how many boxes and segments get elements of their own. */
export const BUDGET = 2200;
/** Without text, a frame that is smaller than this on screen is drawn closed. */
const SMALLEST_FRAME = 110;
/** Text and rings reach this far beyond the bounds of what they belong to. */
const OVERHANG = 60;

export interface VisibleLevel {
  readonly level: PlacedLevel;
  readonly frame: Spot | undefined;
  readonly segments: readonly PlacedSegment[];
  /** Its boxes, when they are too many to have elements of their own. */
  readonly sketch?: readonly PlacedBox[];
}

export interface Visible {
  /** Outermost first. */
  readonly levels: readonly VisibleLevel[];
  /** The boxes that are drawn closed, which includes open ones that are too small. */
  readonly boxes: readonly Spot[];
  /** All insets, because a wedge may cross the view from one that lies outside it. */
  readonly insets: readonly Spot[];
}

export function outline({ x, y, width, height }: Rect): string {
  return `M${x} ${y}h${width}v${height}h${-width}z`;
}

function relative(area: Rect, origin: Point): Rect {
  return grow({ ...area, x: area.x - origin.x, y: area.y - origin.y }, OVERHANG);
}

/** What to draw of an area. Outer levels, then central ones, have first claim on the budget. */
export function findVisible(root: PlacedLevel, area: Rect, scale: number): Visible {
  const levels: VisibleLevel[] = [];
  const boxes: Spot[] = [];
  const queue: [PlacedLevel, Spot | undefined][] = [[root, undefined]];
  const middle = centre(area);
  const distance = (spot: Spot) => Math.hypot(centre(spot).x - middle.x, centre(spot).y - middle.y);
  const readable = scale >= TEXT_SCALE;
  let budget = BUDGET;
  for (const [level, frame] of queue) {
    const local = relative(area, frame ?? ORIGIN);
    const inView = level.boxes.filter((placed) => overlaps(placed, local));
    const segments = level.segments.filter(({ bounds }) => overlaps(bounds, local));
    const cost = inView.length + segments.length;
    // Close up, the screen itself limits how many there can be.
    if (cost > budget && scale < DETAIL_SCALE) {
      levels.push({ level, frame, segments, sketch: inView });
      continue;
    }
    budget -= cost;
    levels.push({ level, frame, segments });
    const frames: [PlacedLevel, Spot][] = [];
    for (const placed of inView) {
      const spot = spotOf(placed, frame);
      const large = Math.sqrt(placed.width * placed.height) * scale >= SMALLEST_FRAME;
      if (placed.inside && (readable || large || placed.inset)) frames.push([placed.inside, spot]);
      else boxes.push(spot);
    }
    queue.push(...frames.sort((a, b) => distance(a[1]) - distance(b[1])));
  }
  return { levels, boxes, insets: [...insetsIn(root).values()] };
}
