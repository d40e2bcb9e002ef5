import { expect, test } from "vitest";
import { namesOf } from "../../src/format";
import { EXPLANATIONS } from "../../src/panels/inspector/topics";
import type { WireBox } from "../../src/wire";

test.each(Object.entries(EXPLANATIONS))("%s has two or three sentences and a formula", (_, own) => {
  expect([2, 3]).toContain(own.text.match(/\.( |$)/g)?.length);
  expect(own.formula).toMatch(/[=≈←→]/);
  const plain = own.formula.replace(/[_^]\{[^{}]+\}/g, "");
  expect(plain).not.toMatch(/[_^{}]/);
  expect(plain.split("(").length).toBe(plain.split(")").length);
});

test.each<[Partial<WireBox>, string[]]>([
  [{ label: "Relu" }, []],
  [{ label: "query", title: "Query", inferred: true }, []],
  [{ label: "Conv", title: "3×3 conv", name: "stem/0" }, ["Conv", "stem/0"]],
  [{ label: "mlp", title: "Feed-forward", name: "layers.0.mlp" }, ["layers.0.mlp"]],
  [{ label: "mlp", title: "Feed-forward", name: "mlp" }, ["mlp"]],
])("the author's names for %j are %j", (box, names) => {
  expect(namesOf(box as WireBox)).toEqual(names);
});
