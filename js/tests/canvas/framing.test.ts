import fc from "fast-check";
import { expect, test } from "vitest";
import { areaOf, fitScale, home, READABLE, showing } from "../../src/canvas/framing";
import { boundsOf, centre, contains, locate, type Spot } from "../../src/canvas/geometry";
import { grid, pictureOf } from "./pictures";

const size = { width: 800, height: 500 };

test("a small picture starts centred at its own size", () => {
  const picture = pictureOf([["a"], ["b"]]);
  const view = home(picture, size);
  expect(view.k).toBe(1);
  expect(centre(areaOf(view, size))).toEqual(centre(boundsOf(picture.root)));
});

test("the first view of any picture is readable and shows its first box", () => {
  const count = fc.integer({ min: 1, max: 25 });
  fc.assert(
    fc.property(count, count, (rows, columns) => {
      const picture = pictureOf(grid(rows, columns, (id) => id));
      const view = home(picture, size);
      expect(view.k).toBeGreaterThanOrEqual(READABLE);
      expect(view.k).toBeLessThanOrEqual(1);
      expect(contains(areaOf(view, size), locate(picture, "0.0") as Spot)).toBe(true);
    }),
    { seed: 1 },
  );
});

test("whatever can be shown readably is shown whole, and showing it again moves nothing", () => {
  const position = fc.integer({ min: -3000, max: 3000 });
  const length = fc.integer({ min: 20, max: 1500 });
  const k = fc.double({ min: 0.02, max: 4, noNaN: true });
  fc.assert(
    fc.property(
      fc.record({ x: position, y: position, k }),
      fc.record({ x: position, y: position, width: length, height: length }),
      fc.constantFrom("down", "up", "left", "right"),
      (from, rect, direction) => {
        const view = showing(from, size, rect, direction);
        expect(view.k).toBeGreaterThanOrEqual(READABLE);
        if (fitScale(rect, size) >= READABLE) expect(contains(areaOf(view, size), rect)).toBe(true);
        const again = showing(view, size, rect, direction);
        for (const key of ["x", "y", "k"] as const) expect(again[key]).toBeCloseTo(view[key]);
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

test("what is already in view and readable leaves the camera alone", () => {
  const view = { x: 10, y: 20, k: 2 };
  expect(showing(view, size, { x: 50, y: 50, width: 100, height: 40 }, "down")).toEqual(view);
});
