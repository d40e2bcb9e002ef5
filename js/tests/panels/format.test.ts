import fc from "fast-check";
import { expect, test } from "vitest";
import { countOf, formatCount, shapeText, typeText } from "../../src/format";

test.each([
  [0, "0"],
  [999, "999"],
  [1000, "1 k"],
  [443_520, "444 k"],
  [999_600, "1 M"],
  [1_774_464, "1.77 M"],
  [7e9, "7 B"],
])("%d is written %s", (count, text) => expect(formatCount(count)).toBe(text));

test("a short count is within half a percent of the exact one", () => {
  const scales: Record<string, number> = { k: 1e3, M: 1e6, B: 1e9, T: 1e12 };
  const close = fc.property(fc.integer({ min: 1, max: 1e14 }), (count) => {
    const [digits, unit = ""] = formatCount(count).split(" ");
    expect(Math.abs(Number(digits) * (scales[unit] ?? 1) - count) / count).toBeLessThan(0.005);
  });
  fc.assert(close, { seed: 1 });
});

test("one thing is singular", () => {
  expect([countOf(1, "op"), countOf(6423, "op")]).toEqual(["1 op", "6,423 ops"]);
});

test.each([
  [{ dtype: "f32", shape: ["B", "S", "384"] }, "B×S×384", "f32[B,S,384]"],
  [{ dtype: "f32", shape: ["B", "S+1"] }, "B×(S+1)", "f32[B,S+1]"],
  [{ dtype: "i64", shape: [] }, "scalar", "i64[]"],
  [{ dtype: "f32" }, "", "f32"],
  [{ container: "sequence<f32[2]>" }, "", "sequence<f32[2]>"],
  [{}, "", ""],
])("%j has shape %j and type %j", (value, shape, type) => {
  expect(shapeText({ id: "v", ...value })).toBe(shape);
  expect(typeText({ id: "v", ...value })).toBe(type);
});
