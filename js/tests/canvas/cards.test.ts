import { expect, test } from "vitest";
import { placeCard } from "../../src/canvas/cards";
import { contains, overlaps, spotOf } from "../../src/canvas/geometry";
import { paragraphsOf, plainText, widthOf, wrap } from "../../src/canvas/prose";
import type { PlacedBox } from "../../src/layout/types";

test("a card has the words of its note without the markup", () => {
  expect(plainText("# A\n**bold** `x_1`, [a link](https://example.com), 2**3")).toBe(
    "A\nbold x_1, a link, 2**3",
  );
});

const linesOf = (markdown: string, mostLines?: number) =>
  wrap(paragraphsOf(markdown), 130, mostLines).lines.map(({ spans }) =>
    spans.map(({ text }) => text).join(""),
  );

test("wrapping loses no word, or says that it did", () => {
  const text = "one two three four five six seven eight nine ten";
  expect(linesOf(text).join(" ")).toBe(text);
  for (const unbroken of ["注意力".repeat(12), `https://example.org/${"path/".repeat(20)}`]) {
    expect(linesOf(unbroken).join("")).toBe(unbroken);
    expect(Math.max(...wrap(paragraphsOf(unbroken), 130).lines.map(widthOf))).toBeLessThan(130);
  }
  expect(linesOf(`${text} `.repeat(20), 7).at(-1)).toMatch(/…$/);
});

test("each item of a list starts a line, and its other lines hang under its text", () => {
  const list = "Steps:\n1. one two three four five six\n   - inner\n2. last";
  expect(linesOf(list)).toEqual([
    "Steps:",
    "1. one two three four",
    "five six",
    "• inner",
    "2. last",
  ]);
  expect(wrap(paragraphsOf(list), 130).lines.map(({ indent }) => indent > 0)).toEqual([
    false,
    false,
    true,
    true,
    false,
  ]);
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
    const card = placeCard(spot, paragraphsOf("A note of a few words"), area, { solid, lines: [] });
    outcomes.add(card !== undefined);
    if (!card) continue;
    expect(contains(area, card)).toBe(true);
    expect(solid.filter((rect) => overlaps(rect, card))).toEqual([]);
  }
  expect(outcomes.size).toBe(2);
});
