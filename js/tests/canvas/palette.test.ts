import { expect, test } from "vitest";
import { coloringOf, legendOf, linkTone } from "../../src/canvas/palette";
import type { Overlay } from "../../src/wire";
import { heldLevel, sceneOf, wireBox } from "./pictures";

const small = wireBox("small", { category: "norm", parameters: 768 });
const large = wireBox("large", { category: "linear", parameters: 11_900_000 });
const input = wireBox("constructor", { kind: "input", category: "other" });
const scene = sceneOf([heldLevel("", [small, large, input])]);
const decorated = (...overlays: Overlay[]) => ({ overlays, highlights: [] });

test("the category legend lists only what the scene has", () => {
  expect(legendOf(scene, decorated(), "category")).toMatchObject({
    entries: [{ label: "Linear" }, { label: "Normalisation" }],
  });
});

test("a wide range of parameters gets a log scale", () => {
  expect(legendOf(scene, decorated(), "parameters")).toMatchObject({
    title: "Parameters (log scale)",
    low: "768",
    high: "11.9 M",
  });
});

test("zero is a value, and a missing value is not", () => {
  const values: Overlay["values"] = [
    ["small", 0],
    ["large", 1500],
  ];
  const { paint } = coloringOf(
    scene,
    decorated({ name: "t", title: "Time", unit: "ms", values }),
    "t",
  );
  expect([small, large, input].map((box) => paint(box)?.text)).toEqual([
    "0 ms",
    "1,500 ms",
    undefined,
  ]);
});

test("a class keeps its own colour, and is named in words", () => {
  const classes = [{ label: "CPU" }, { label: "GPU", color: "tomato" }];
  const overlay: Overlay = { name: "d", title: "Device", classes, values: [["large", 1]] };
  const { paint } = coloringOf(scene, decorated(overlay), "d");
  expect(paint(large)).toEqual({ color: "tomato", text: "GPU" });
  expect(paint(small)).toBeUndefined();
});

test.each([
  ["float", ["f32", "f64", "string", undefined]],
  ["half", ["f16", "bf16"]],
  ["integer", ["i16", "i32", "i64", "u64"]],
  ["quantized", ["i8", "u8", "u4", "f8e4m3fn", "f4e2m1"]],
  ["bool", ["bool"]],
])("links are coloured as %s", (tone, dtypes) => {
  for (const dtype of dtypes) expect(linkTone({ id: "v", dtype })).toBe(tone);
});
