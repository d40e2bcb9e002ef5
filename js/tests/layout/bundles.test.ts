import { afterAll, expect, test } from "vitest";
import { createLayouter } from "../../src/layout";
import { acquireEngine } from "../../src/layout/engine";
import { fitWords, measure } from "../../src/layout/text";
import type { Segment } from "../../src/wire";
import { box, level, link, sceneOf } from "./scenes";

const layouter = createLayouter(acquireEngine());
afterAll(() => layouter.dispose());

const many = (
  source: string,
  target: string,
  name: string,
  count: number,
  parts?: Partial<Segment>,
) => Array.from({ length: count }, (_, at) => link(source, target, { port: name + at, ...parts }));

async function lay(levels: Parameters<typeof sceneOf>[0], open: string[] = []) {
  const root = await layouter.layout(sceneOf(levels), new Set(open), "down");
  if (!root) throw new Error("The layout was superseded");
  return root;
}

test("parallel links share one counted line, with control links apart", async () => {
  const links = [...many("a", "b", "t", 12), ...many("a", "b", "c", 5, { control: true })];
  const { segments } = await lay([level("", [box("a"), box("b")], links)]);
  expect(segments.flatMap((line) => line.segments)).toEqual(links);
  expect(segments.map(({ texts }) => texts[0]?.text)).toEqual(["12 tensors", "5 control links"]);
});

test("a query, a key and a value stay apart", async () => {
  const { segments } = await lay([level("", [box("a"), box("b")], many("a", "b", "t", 3))]);
  expect(segments).toHaveLength(3);
});

test("a bundle meets the bundle that continues it inside a frame", async () => {
  const outside = [...many("a", "g", "k", 8), ...many("a", "g", "v", 6)];
  const inside = [...many("", "x", "k", 8), ...many("", "y", "v", 6)];
  const root = await lay(
    [
      level("", [box("a"), box("g", { canOpen: true })], outside),
      level("g", [box("x"), box("y")], inside),
    ],
    ["g"],
  );
  const frame = root.boxes.find((placed) => placed.inside);
  expect(frame?.inside?.ports).toHaveLength(2);
  expect(root.segments.map(({ segments }) => segments.length)).toEqual([8, 6]);
  for (const { segment, path } of root.segments) {
    const next = frame?.inside?.segments.find((line) => line.segment.port === segment.port);
    const start = Number(next?.path.match(/^M(\S+)/)?.[1]) + (frame?.x ?? 0);
    expect(Number(path.match(/L(\S+) \S+$/)?.[1])).toBeCloseTo(start);
  }
});

test("a shortened detail never ends inside a number", () => {
  const text = "encoder block · 1.77 M parameters · 12,288×384";
  const ends = new Set<string>();
  for (let limit = 100; limit < measure(text, "detail"); limit += 3)
    ends.add(fitWords(text, "detail", limit).text);
  expect([...ends].map((each) => each.split(" ").at(-1))).toEqual([
    "block…",
    "M…",
    "parameters…",
    "12,288…",
  ]);
});
