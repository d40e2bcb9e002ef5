// Finds room on the picture for the text of notes.
import { measure } from "../layout/text";
import type { Point, Rect } from "../layout/types";
import { centre, contains, grow, ORIGIN, overlaps, type Spot, union } from "./geometry";
import { type Line, type Paragraph, widthOf, wrap } from "./prose";
import type { Visible } from "./visible";

export const CARD_PADDING = 7;
export const CARD_LINE = 15;
const WIDTHS = [200, 130];
const MOST_LINES = 7;
const GAPS = [18, 40, 70, 100, 130, 160, 200, 240, 290];
/** No card reaches further from its box than this. */
export const CARD_REACH = Math.max(...GAPS) + Math.max(...WIDTHS) + 2 * CARD_PADDING;
const TITLE_HEIGHT = 30;
/** What it costs to lie over a link or a frame's edge, in units of distance from the box. */
const CROSSING = 100;

export interface Card extends Rect {
  readonly lines: readonly Line[];
  /** False if the note goes on past the last line. */
  readonly isWhole: boolean;
  /** From the box to the card. */
  readonly leader: readonly [Point, Point];
}

export interface Obstacles {
  /** Never covered. */
  readonly solid: Rect[];
  /** Covered only for want of a better place. */
  readonly lines: Rect[];
}

/** A rectangle around each straight run and each bend of a link. */
function stretchesOf(path: string, origin: Point): Rect[] {
  const stretches: Rect[] = [];
  let last: Rect | undefined;
  for (const [, command, x, y] of path.matchAll(
    /([A-Z])[^A-Z]*?(-?[\d.]+) (-?[\d.]+)(?=[A-Z]|$)/g,
  )) {
    const end = { x: origin.x + Number(x), y: origin.y + Number(y), width: 0, height: 0 };
    if (last && command !== "M") stretches.push(grow(union(last, end), 2));
    last = end;
  }
  return stretches;
}

export function obstaclesOf({ boxes, levels }: Visible): Obstacles {
  const solid: Rect[] = boxes.map((spot) => grow(spot, 9));
  const lines: Rect[] = [];
  for (const { frame, segments } of levels) {
    const { x, y } = frame ?? ORIGIN;
    for (const { path, texts } of segments) {
      lines.push(...stretchesOf(path, { x, y }));
      for (const text of texts) {
        const width = measure(text.text, "link");
        const before = { start: 0, middle: width / 2, end: width }[text.anchor];
        solid.push({ x: x + text.x - before, y: y + text.y - 7, width, height: 14 });
      }
    }
    if (!frame) continue;
    const { width, height } = frame;
    solid.push({ x, y, width, height: TITLE_HEIGHT });
    const edges = [x, x + width].map((side) => ({ x: side, y, width: 0, height }));
    lines.push(...[...edges, { x, y: y + height, width, height: 0 }].map((edge) => grow(edge, 4)));
  }
  return { solid, lines };
}

function* candidates(box: Rect, text: Pick<Card, "lines" | "isWhole">): Generator<[Card, number]> {
  const width = Math.max(0, ...text.lines.map(widthOf)) + 2 * CARD_PADDING;
  const height = text.lines.length * CARD_LINE + 2 * CARD_PADDING;
  const middle = centre(box);
  for (const gap of GAPS) {
    for (const side of [1, -1]) {
      const x = middle.x + side * (box.width / 2 + gap);
      const y = middle.y + side * (box.height / 2 + gap);
      for (const share of [0.5, 0.15, 0.85]) {
        const cost = gap + Math.abs(share - 0.5) * 20;
        const beside = { x: side > 0 ? x : x - width, y: middle.y - height * share };
        const across = { x, y: middle.y };
        const start = { ...across, x: x - side * gap };
        yield [{ ...beside, width, height, ...text, leader: [start, across] }, cost];
        // Off the middle too, where the box's own links leave.
        const along = { x: box.x + box.width * share, y };
        const beyond = { x: along.x - width * share, y: side > 0 ? y : y - height };
        const from = { ...along, y: y - side * gap };
        yield [{ ...beyond, width, height, ...text, leader: [from, along] }, cost + 30];
      }
    }
  }
}

/** The best place for a card within the area, if there is one that hides no box and no text. */
export function placeCard(
  spot: Spot,
  note: readonly Paragraph[],
  area: Rect,
  obstacles: Obstacles,
): Card | undefined {
  const { x, y, width } = spot;
  const box = spot.placed.inside ? { x, y, width, height: TITLE_HEIGHT } : spot;
  const others = obstacles.solid.filter((rect) => !contains(rect, box));
  let best: Card | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const [index, room] of WIDTHS.entries()) {
    for (const [card, distance] of candidates(box, wrap(note, room, MOST_LINES))) {
      const base = distance + index * 120;
      if (base >= least || !contains(area, card)) continue;
      const [from, to] = card.leader;
      const leader = union({ ...from, width: 0, height: 0 }, { ...to, width: 0, height: 0 });
      if (others.some((rect) => overlaps(rect, card) || overlaps(rect, leader))) continue;
      const cost = base + CROSSING * obstacles.lines.filter((rect) => overlaps(rect, card)).length;
      if (cost < least) [best, least] = [card, cost];
    }
  }
  return best;
}
