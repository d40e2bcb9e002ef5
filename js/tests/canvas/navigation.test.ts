import { expect, test } from "vitest";
import { locate, type Spot } from "../../src/canvas/geometry";
import { step } from "../../src/canvas/navigation";
import type { Direction } from "../../src/wire";
import { pictureOf } from "./pictures";

const picture = pictureOf([["in"], [{ id: "block", rows: [["a", "b"], ["c"]] }, "side"], ["out"]]);

function walk(from: string, direction: Direction): string[] {
  const next = step(picture, locate(picture, from) as Spot, direction)?.placed.box.id;
  return next ? [next, ...walk(next, direction)] : [];
}

test("going with the flow enters an open frame and leaves it again", () => {
  expect(walk("in", "down")).toEqual(["block", "a", "c", "out"]);
});

test("going against the flow retraces those steps", () => {
  expect(walk("out", "up")).toEqual(["c", "a", "block", "in"]);
});

test("going sideways crosses a row, and then the frame", () => {
  expect(walk("a", "right")).toEqual(["b", "side"]);
});
