// Finds a place for every note. The reader of an image cannot pan, or open a group, to get to one.
import { CARD_REACH, type Card, obstaclesOf, placeCard } from "../canvas/cards";
import { grow, locate, overlaps, type Picture } from "../canvas/geometry";
import { type Paragraph, paragraphsOf } from "../canvas/prose";
import { findVisible } from "../canvas/visible";
import { boxOf } from "../store/links";

export interface Footnote {
  readonly title: string;
  readonly text: readonly Paragraph[];
}

/** Cards by box id, as on the page, and a footnote for each note that no card shows whole. */
export function placeNotes(picture: Picture, notes: ReadonlyMap<string, string>) {
  const cards = new Map<string, Card>();
  const footnotes: Footnote[] = [];
  for (const [id, markdown] of notes) {
    const spot = locate(picture, id);
    if (!spot) continue;
    const text = paragraphsOf(markdown);
    const { box } = spot.placed;
    if (box.id !== id) {
      footnotes.push({ title: `${boxOf(picture.scene, id)?.label}, inside ${box.label}`, text });
      continue;
    }
    const area = grow(spot, CARD_REACH);
    const obstacles = obstaclesOf(findVisible(picture.root, area, 1));
    for (const other of cards.values()) {
      if (overlaps(other, area)) obstacles.solid.push(grow(other, 5));
    }
    const card = placeCard(spot, text, area, obstacles);
    if (card) cards.set(id, card);
    if (!card?.isWhole) footnotes.push({ title: box.label, text });
  }
  return { cards, footnotes };
}
