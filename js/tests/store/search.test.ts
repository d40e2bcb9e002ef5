import fc from "fast-check";
import { expect, test } from "vitest";
import { search } from "../../src/store/search";
import { box, group, level, scene } from "./build";

const pin = (value: string) => [{ name: "", value }];

const MODEL = scene(
  level("", [
    group("layer.10", { name: "encoder/layer.10" }),
    group("layer.1", { name: "encoder/layer.1" }),
  ]),
  level("layer.10", [
    box("log", { label: "LogSoftmax", op: "LogSoftmax", attrs: [["axis", "-3"]] }),
  ]),
  level(
    "layer.1",
    [
      box("mm", {
        label: "MatMul",
        op: "MatMul",
        name: "/layer.1/query/MatMul",
        inputs: [{ name: "B", value: "q.weight", inside: true }],
        outputs: pin("hidden"),
      }),
      box("split", {
        label: "Reshape",
        op: "Reshape",
        name: "my heads, split=1",
        inputs: pin("hidden"),
        outputs: pin("heads"),
        attrs: [["perm", "[0, 2, 1, 3]"]],
        folded: [["Gather", "/layer.1/Gather_7"]],
      }),
      box("soft", {
        label: "Softmax",
        op: "Softmax",
        attrs: [
          ["axis", "3"],
          ["eps", "1e-05"],
        ],
      }),
    ],
    [],
    [
      { id: "q.weight", dtype: "f16", shape: ["384", "1536"], constant: "weight" },
      { id: "hidden", dtype: "f32", shape: ["B", "S", "384"] },
      { id: "heads", dtype: "f32", shape: ["B", "S", "12", "32"] },
    ],
  ),
);

test.each<[string, string[]]>([
  ["softmax", ["soft", "log"]],
  ["layer.1", ["layer.1", "mm", "layer.10", "split"]],
  ["/layer.1/query/MatMul", ["mm"]],
  ["my heads, split=1", ["split"]],
  ["query matmul", ["mm"]],
  ["query softmax", []],
  ["hidden", ["mm", "split"]],
  ["q.weight", ["mm"]],
  ["Gather_7", ["split"]],
  ["384", ["mm", "split"]],
  ["38", []],
  ["B×S×384", ["mm", "split"]],
  ["BxSx384", ["mm", "split"]],
  ["[B, S, 384]", ["mm", "split"]],
  ["f32[B,S,384]", ["mm", "split"]],
  ["f16[B,S,384]", []],
  ["('batch_size', 'max_length', 384)", ["mm", "split"]],
  ["12x32", ["split"]],
  ["12 x 32", ["split"]],
  ["32x12", []],
  ["f16", ["mm"]],
  ["float16", ["mm"]],
  ["axis=3", ["soft"]],
  ["axis = -3", ["log"]],
  ["axis", ["log", "soft"]],
  ["eps=0.00001", ["soft"]],
  ["perm=[0, 2, 1, 3]", ["split"]],
  ["softmax axis=3", ["soft"]],
  ["  ", []],
])("%s finds %j", (query, expected) => {
  expect(search(MODEL, query).hits.map((hit) => hit.box)).toEqual(expected);
});

test("a hit says what matched and how to get there", () => {
  expect(search(MODEL, "axis=3")).toEqual({
    hits: [{ box: "soft", label: "Softmax", match: "axis = 3", path: ["layer.1"] }],
    total: 1,
    partial: false,
  });
});

test("a module of several boxes is one hit, on the largest, before anything inside", () => {
  const modules = ["encoder.layer.2.attention"];
  const bias = [{ name: "B", value: "encoder.layer.2.attention.bias", inside: true as const }];
  const held = scene(
    level("", [group("layer")]),
    level("layer", [
      box("norm", { op: "LayerNorm", modules }),
      group("heads", { title: "Self-attention", ops: 9, modules }),
    ]),
    level(
      "heads",
      [box("add", { op: "Add", inputs: bias })],
      [],
      [{ id: "encoder.layer.2.attention.bias" }],
    ),
  );
  for (const query of [...modules, "/encoder/layer.2/attention/", "layer.2.attention"]) {
    const [first, ...rest] = search(held, query).hits;
    expect(first).toMatchObject({ label: "Self-attention", module: { boxes: ["norm", "heads"] } });
    expect(rest.every((hit) => hit.box === "add")).toBe(true);
  }
  expect(search(held, "self-attention").hits.map((hit) => hit.box)).toEqual(["heads"]);
});

test("hits are capped but counted, and a missing level makes them partial", () => {
  const boxes = Array.from({ length: 1000 }, (_, i) => box(`relu${i}`));
  const result = search(scene(level("", [...boxes, group("far")])), "relu");
  expect(result).toMatchObject({ total: 1000, partial: true });
  expect(result.hits).toHaveLength(300);
});

test("any name finds its own box first", () => {
  const name = fc.string({ unit: "grapheme" }).filter((text) => text.trim() !== "");
  const property = fc.property(name, (text) => {
    const held = scene(level("", [box("a", { name: `${text}_1` }), box("b", { name: text })]));
    expect(search(held, text).hits[0]?.box).toBe("b");
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
