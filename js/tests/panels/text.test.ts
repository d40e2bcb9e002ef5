import { expect, test } from "vitest";
import { totalsOf } from "../../src/panels/inspector/inspector";
import { shortName, spelledType } from "../../src/panels/inspector/pins";
import { summaryLine } from "../../src/panels/status";
import { crumbsTo } from "../../src/panels/toolbar/breadcrumbs";
import { mergeHits } from "../../src/panels/toolbar/search";
import type { HeldLevel, Scene } from "../../src/store/types";
import type { Summary, WireBox } from "../../src/wire";

const summary: Summary = {
  name: "net",
  description: "ONNX opset 11",
  ops: 3,
  parameters: 1500,
  symbols: [
    ["B", "batch_size"],
    ["N", "N"],
  ],
  warnings: [],
};

function box(id: string, more: Partial<WireBox> = {}): WireBox {
  return { id, label: id, kind: "op", category: "other", inputs: [], outputs: [], ...more };
}

const input = box("x", { kind: "input" });
const block = box("block", { kind: "group", canOpen: true, ops: 2, parameters: 10 });
const conv = box("conv", { op: "Conv", parameters: 10 });
const relu = box("relu", { op: "Relu" });
const levels = Object.entries({ "": [input, block], block: [conv, relu] }).map(
  ([id, boxes]): HeldLevel => ({
    id,
    boxes: new Map(boxes.map((each) => [each.id, each])),
    links: new Map(),
    values: new Map(),
  }),
);
const scene: Scene = {
  summary,
  levels: new Map(levels.map((level) => [level.id, level])),
  homes: new Map(levels.flatMap((level) => [...level.boxes.keys()].map((id) => [id, level]))),
};

test.each([
  [[""], "net"],
  [["gone"], "net"],
  [["conv"], "net block conv"],
  [["conv", "relu"], "net block"],
  [["conv", "x"], "net"],
])("the crumbs of %j are %s", (ids, labels) => {
  expect(crumbsTo(scene, ids).map((crumb) => crumb.label)).toEqual(labels.split(" "));
});

test("a selection counts no input, and no box twice", () => {
  expect(totalsOf(scene, [input, block, conv])).toEqual({ ops: 2, parameters: 10 });
  expect(totalsOf(scene, [relu])).toEqual({ ops: 1, parameters: 0 });
});

test("the status line explains only the abbreviated dimensions", () => {
  expect(summaryLine(summary)).toBe("1.5 k parameters · 3 ops · ONNX opset 11 · B = batch_size");
});

test("facts take the place of the count of operators", () => {
  const facts = { phrases: ["6 layers", "width 8"], sections: [], shares: [] };
  expect(summaryLine({ ...summary, symbols: [], facts })).toBe(
    "1.5 k parameters · 6 layers · width 8 · ONNX opset 11",
  );
});

test("a tooltip spells out dimensions, in expressions too", () => {
  const value = { id: "v", dtype: "f32", shape: ["B", "2*B", "B2", "?"] };
  expect(spelledType(value, summary.symbols)).toBe("f32[batch_size,2*batch_size,B2,?]");
});

test("a link names an operator by the end of its name, if that says what it is", () => {
  expect(shortName(box("a", { label: "Add", op: "Add", name: "/layer/Add_1" }))).toBe("Add_1");
  expect(shortName(box("a", { label: "Add", op: "Add", name: "n17" }))).toBe("Add");
});

test("the kernel's hits complete a partial search, once each", () => {
  const hit = (id: string) => ({ box: id, label: id, match: id, path: [] });
  const held = { hits: [hit("a")], total: 1, partial: true };
  expect(mergeHits(held, { state: "failed", message: "" })).toBe(held);
  expect(mergeHits(held, { state: "done", result: [hit("b"), hit("a")] })).toEqual({
    hits: [hit("a"), hit("b")],
    total: 2,
    partial: false,
  });
});
