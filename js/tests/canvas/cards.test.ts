import { expect, test } from "vitest";
import { placeCard, plainText, wrap } from "../../src/canvas/cards";
import { contains, overlaps, spotOf } from "../../src/canvas/geometry";
import type { PlacedBox } from "../../src/layout/types";

test("a card has the words of its note without the markup", () => {
  expect(plainText("# A\n**bold** `x_1`, [a link](https://example.com), 2**3")).toBe(
    "A bold x_1, a link, 2**3",
  );
});

test("wrapping loses no word, or says that it did", () => {
  const text = "one two three four five six seven eight nine ten";
  expect(wrap(text, 130).join(" ")).toBe(text);
  expect(wrap("注意力".repeat(12), 130).join("")).toBe("注意力".repeat(12));
  expect(wrap(`${text} `.repeat(20), 130).at(-1)).toMatch(/…$/);
});

test("a card stays in view and hides no box, or is left out", () => {
  let seed = 1;
  const random = (limit: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const area = { x: 0, y: 0, width: 600, height: 400 };
  const box = () => ({ x: random(520), y: random(370), width: 80, height: 30 });
  const outcomes = new Set<boolean>();
  for (let count = 0; count < 60; count++) {
    const spot = spotOf(box() as PlacedBox, undefined);
    const solid = [spot, ...Array.from({ length: count }, box)];
    const card = placeCard(spot, "A note of a few words", area, { solid, lines: [] });
    outcomes.add(card !== undefined);
    if (!card) continue;
    expect(contains(area, card)).toBe(true);
    expect(solid.filter((rect) => overlaps(rect, card))).toEqual([]);
  }
  expect(outcomes.size).toBe(2);
});
