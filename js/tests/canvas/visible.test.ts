import fc from "fast-check";
import { expect, test } from "vitest";
import {
  boundsOf,
  frameFilling,
  grow,
  locate,
  overlaps,
  type Spot,
} from "../../src/canvas/geometry";
import { BUDGET, findVisible } from "../../src/canvas/visible";
import { grid, pictureOf } from "./pictures";

const blocks = (count: number) =>
  pictureOf(grid(count, count, (id) => ({ id, rows: grid(10, 5, (inner) => `${id}/${inner}`) })));

test("at a readable scale, every box in the area is drawn, and none far from it", () => {
  const picture = blocks(3);
  const spots = [...picture.scene.homes.keys()].map((id) => locate(picture, id) as Spot);
  const position = fc.integer({ min: -500, max: 2500 });
  fc.assert(
    fc.property(position, position, (x, y) => {
      const area = { x, y, width: 800, height: 500 };
      const { boxes, levels } = findVisible(picture.root, area, 1);
      const drawn = [...boxes, ...levels.flatMap(({ frame }) => frame ?? [])];
      const placed = new Set(drawn.map((spot) => spot.placed));
      expect(spots.filter((spot) => overlaps(spot, area) && !placed.has(spot.placed))).toEqual([]);
      expect(drawn.filter((spot) => !overlaps(spot, grow(area, 100)))).toEqual([]);
    }),
    { seed: 1 },
  );
});

test("20,000 open boxes stay within the budget at every scale", () => {
  const { root } = blocks(20);
  for (const scale of [0.01, 0.05, 0.16, 0.2, 0.4, 0.5, 0.55, 1]) {
    const area = boundsOf({ width: 2500 / scale, height: 1600 / scale });
    const { boxes, levels } = findVisible(root, area, scale);
    expect(boxes.length).toBeGreaterThan(0);
    expect(boxes.length + levels.length - 1).toBeLessThanOrEqual(BUDGET);
  }
});

test("a frame too small to read is drawn closed", () => {
  const { root } = blocks(1);
  const { boxes } = findVisible(root, boundsOf(root), 0.05);
  expect(boxes.map(({ placed }) => placed.box.id)).toEqual(["0.0"]);
});

test("a level with too many boxes in view is sketched whole", () => {
  const { root } = pictureOf(grid(50, 50, (id) => id));
  const { boxes, levels } = findVisible(root, boundsOf(root), 0.05);
  expect(boxes).toEqual([]);
  expect(levels[0]?.sketch).toHaveLength(2500);
});

test("a frame fills the view only when it takes up much of it", () => {
  const picture = blocks(3);
  const area = locate(picture, "1.1") as Spot;
  expect(frameFilling(picture.root, area)?.placed.box.id).toBe("1.1");
  expect(frameFilling(picture.root, boundsOf(picture.root))).toBeUndefined();
});
