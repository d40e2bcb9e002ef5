import { afterAll, describe, expect, test, vi } from "vitest";
import { createLayouter } from "../../src/layout";
import { acquireEngine, type Engine } from "../../src/layout/engine";
import type { PlacedLevel } from "../../src/layout/types";
import type { Scene } from "../../src/store/types";
import type { Direction } from "../../src/wire";
import { at, faults, trace } from "./geometry";
import { box, level, link, randomScene, sceneOf } from "./scenes";

vi.setConfig({ testTimeout: 60_000 });

const engine = acquireEngine();
afterAll(() => engine.release());

const failing: Engine = { run: async (sources) => sources.map(() => null), release() {} };
const DIRECTIONS: Direction[] = ["down", "right", "up", "left"];
const NONE = new Set<string>();
const all = (scene: Scene) => new Set(scene.levels.keys());

/** A layouter that records what dot answered, by round trip. */
function watched() {
  const trips: (string | null)[][] = [];
  const layouter = createLayouter({
    async run(sources) {
      const outputs = await engine.run(sources);
      trips.push(outputs);
      return outputs;
    },
    release() {},
  });
  return { layouter, trips };
}

async function place(scene: Scene, open = all(scene), layouter = watched().layouter) {
  return (await layouter.layout(scene, open, "down")) as PlacedLevel;
}

const find = (placed: PlacedLevel, id: string) =>
  at(
    placed.boxes.filter((b) => b.box.id === id),
    0,
  );
const textsOf = (placed: PlacedLevel) => placed.segments.flatMap((s) => s.texts.map((t) => t.text));

const diamond = (id: string) =>
  level(
    id,
    [box(`${id}a`), box(`${id}b`), box(`${id}c`)],
    [link("", `${id}a`), link("", `${id}b`), link(`${id}a`, `${id}c`), link(`${id}b`, `${id}c`)],
  );

describe.each(DIRECTIONS)("random scenes, running %s", (direction) => {
  test.each(["dot", "the plain arrangement"])("are drawn cleanly by %s", async (by) => {
    for (let count = 0; count < 20; count++) {
      const seed = count * 4 + DIRECTIONS.indexOf(direction);
      const scene = randomScene(seed);
      const { layouter, trips } = watched();
      const chosen = by === "dot" ? layouter : createLayouter(failing);
      const placed = (await chosen.layout(scene, all(scene), direction)) as PlacedLevel;
      expect(faults(placed), `seed ${seed}`).toEqual([]);
      expect(placed.segments.length).toBe(scene.levels.get("")?.links.size);
      expect(trips.flat(), `seed ${seed}`).not.toContain(null);
    }
  });
});

test("rows keep their order as siblings open", async () => {
  const order = (placed: PlacedLevel) =>
    placed.boxes.toSorted((a, b) => a.y - b.y || a.x - b.x).map((each) => each.box.id);
  for (let seed = 0; seed < 40; seed++) {
    const scene = randomScene(seed);
    const { layouter } = watched();
    const open = new Set<string>();
    const before = order(await place(scene, open, layouter));
    for (const id of [...scene.levels.keys()].reverse()) {
      expect(order(await place(scene, open.add(id), layouter)), `seed ${seed}`).toEqual(before);
    }
  }
});

test("opening boxes one by one gives the picture of a fresh layout, which images use", async () => {
  for (let seed = 0; seed < 40; seed++) {
    const scene = randomScene(seed);
    const { layouter } = watched();
    const open = new Set<string>();
    await place(scene, open, layouter);
    for (const id of scene.levels.keys()) {
      const byHand = await place(scene, open.add(id), layouter);
      expect(byHand, `seed ${seed}`).toEqual(await place(scene, open, watched().layouter));
    }
  }
});

/** Two boxes that both feed two others, which no order draws without a crossing. */
const tangle = (id: string) =>
  level(
    id,
    [..."abcd"].map((name) => box(id + name)),
    ["ac", "ad", "bc", "bd"].map(([from, to]) => link(id + from, id + to)),
  );

test("a small level without a crossing does not wait for dot", async () => {
  const { layouter, trips } = watched();
  await place(sceneOf([diamond("")]), new Set(), layouter);
  expect(trips).toEqual([]);
});

test("levels of one shape share a run of dot, and an unchanged level keeps its object", async () => {
  const ids = ["x", "y", "z"];
  const groups = ids.map((id) => box(id, { canOpen: true }));
  const scene = sceneOf([level("", groups, [link("x", "y"), link("y", "z")]), ...ids.map(tangle)]);
  const { layouter, trips } = watched();
  const before = await place(scene, new Set(["x", "y"]), layouter);
  const after = await place(scene, all(scene), layouter);
  expect(trips.flat()).toHaveLength(1);
  expect(find(after, "x").inside).toBe(find(before, "x").inside);
  expect(await place(scene, all(scene), layouter)).toBe(after);
});

test("a chain is straight, and is labelled only where its shape changes", async () => {
  const boxes = [box("a", { detail: "f32[B,3]" }), ...[..."bcdef"].map((id) => box(id))];
  const links = [..."abcde"].map((id, index) => link(id, "bcdef".charAt(index)));
  const shapes = new Map(Object.entries({ a: "B 3", b: "B 8", c: "B 8", d: "? ?", e: "B 2" }));
  const bare = await place(sceneOf([level("", boxes, links)]));
  const placed = await place(sceneOf([level("", boxes, links, (p) => shapes.get(p)?.split(" "))]));
  expect(textsOf(placed)).toEqual(["B×8", "B×2"]);
  expect(new Set(placed.boxes.map((each) => each.x + each.width / 2)).size).toBe(1);
  expect(placed.boxes).toEqual(bare.boxes);
});

test("inputs go on top unless their link would be long, and outputs at the end", async () => {
  const ids = [..."abcdefghij"];
  const ends = [box("near", { kind: "input" }), box("far", { kind: "input" })];
  const boxes = [...ids.map((id) => box(id)), ...ends, box("out", { kind: "output" })];
  const links = ids.slice(1).map((id, index) => link(at(ids, index), id));
  links.push(link("near", "d"), link("far", "j"), link("g", "out"));
  const placed = await place(sceneOf([level("", boxes, links)]));
  const rows = (...names: string[]) => names.map((id) => find(placed, id).y);
  expect(rows("near", "far", "out")).toEqual(rows("a", "i", "j"));
});

test("arguments and stubs are named", async () => {
  const links = [
    link("a", "c", { argument: "A" }),
    link("b", "c", { argument: "B" }),
    link("c", "d"),
    link("a", "d", { port: "mask", stub: true }),
  ];
  const boxes = [..."abcd"].map((id) => box(id));
  expect(textsOf(await place(sceneOf([level("", boxes, links)])))).toEqual(["A", "B", "mask"]);
});

test("a long label loses its middle", async () => {
  const placed = await place(sceneOf([level("", [box(`start${"x".repeat(5000)}end`)], [])]));
  expect(at(placed.boxes, 0).label.text).toMatch(/^startx+…x+end$/);
  expect(at(placed.boxes, 0).width).toBeLessThan(300);
});

test("a frame wider than dot's tables allow is placed correctly", async () => {
  const boxes = Array.from({ length: 700 }, (_, index) => box(`op${index}`));
  const scene = sceneOf([
    level("", [box("a"), box("b"), box("wide", { canOpen: true })], [link("a", "wide")]),
    level("wide", boxes, [link("", "op699", { port: "a" })]),
  ]);
  const placed = await place(scene);
  expect(find(placed, "wide").width).toBeGreaterThan(65_535);
  expect(faults(placed)).toEqual([]);
});

test("thousands of boxes in a level, or of levels in one another, are placed", async () => {
  const boxes = Array.from({ length: 5000 }, (_, index) => box(`${index}`, { canOpen: true }));
  const links = boxes.slice(3).flatMap(({ id }, i) => [link(`${i}`, id), link(`${i + 2}`, id)]);
  expect((await place(sceneOf([level("", boxes, links)]))).boxes).toHaveLength(5000);
  const nested = boxes.map((each, i) => level(i ? `${i - 1}` : "", [each], []));
  expect((await place(sceneOf(nested))).height).toBeGreaterThan(5000 * 26);
});

test("a later call supersedes an earlier one", async () => {
  const scene = sceneOf([diamond("")]);
  const { layouter } = watched();
  const calls = [layouter.layout(scene, NONE, "down"), layouter.layout(scene, NONE, "right")];
  const [first, second] = await Promise.all(calls);
  expect(first).toBeNull();
  expect(second?.boxes).toHaveLength(3);
});

test("a join sits midway between its sources, which are in reading order", async () => {
  const placed = await place(sceneOf([diamond("")]));
  const [a = 0, b = 0, c] = placed.boxes.map((each) => each.x);
  expect(a).toBeLessThan(b);
  expect(c).toBe((a + b) / 2);
});

test.each(["ab", "ba"])("links do not cross to enter a frame that reads %s", async (ports) => {
  const boxes = [box("a"), box("b"), box("g", { canOpen: true })];
  const scene = sceneOf([
    level("", boxes, [link("a", "g"), link("b", "g")]),
    level(
      "g",
      [box("x")],
      [...ports].map((port) => link("", "x", { port })),
    ),
  ]);
  const { layouter } = watched();
  await place(scene, NONE, layouter);
  const placed = await place(scene, all(scene), layouter);
  const [a = 0, b = 0] = placed.segments.map(({ path }) => at(trace(path), -1).x);
  expect(a).toBeLessThan(b);
});
