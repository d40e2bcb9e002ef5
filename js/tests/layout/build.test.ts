import { Graphviz } from "@hpcc-js/wasm-graphviz";
import { build } from "esbuild";
import { expect, test } from "vitest";
// @ts-expect-error The build scripts have no types.
import { graphvizPlugin } from "../../scripts/graphviz-plugin.mjs";
import { writeDot } from "../../src/layout/dot";
import { buildGrid } from "../../src/layout/grid";
import { randomScene } from "./scenes";

test("Graphviz runs from the text of `library` alone, as it must in the worker", async () => {
  const { outputFiles } = await build({
    entryPoints: ["src/layout/library.ts"],
    bundle: true,
    format: "iife",
    globalName: "built",
    minify: true,
    write: false,
    plugins: [graphvizPlugin],
  });
  const library = new Function(`${outputFiles[0]?.text};return built.library`)();
  const fromText = await new Function(`return (${library})()`)().load();
  const whole = await Graphviz.load();
  const sources = [
    'digraph{a[shape=plain label=<<table><tr><td port="p"></td></tr></table>>] a:p:s->b}',
  ];
  for (let seed = 0; seed < 3; seed++) {
    for (const level of randomScene(seed).levels.values()) {
      sources.push(writeDot(buildGrid(level, new Map(), "down")));
    }
  }
  for (const source of sources) {
    expect(fromText.layout(source, "plain", "dot")).toBe(whole.layout(source, "plain", "dot"));
  }
}, 60_000);
