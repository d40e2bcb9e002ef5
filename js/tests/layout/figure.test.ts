import { describe, expect, test } from "vitest";
import { createLayouter } from "../../src/layout";
import type { Engine } from "../../src/layout/engine";
import type { PlacedLevel } from "../../src/layout/types";
import type { Scene } from "../../src/store/types";
import type { Direction, Segment } from "../../src/wire";
import { at, faults, trace } from "./geometry";
import { box, level, link, randomScene, sceneOf } from "./scenes";

const plain: Engine = { run: async (sources) => sources.map(() => null), release() {} };
const DIRECTIONS: Direction[] = ["down", "right", "up", "left"];

async function place(ids: string, links: Segment[]) {
  const boxes = ids.split(" ").map((id) => {
    const glyph = id.startsWith("+") ? "sum" : id.startsWith("|") ? "concat" : undefined;
    return box(id, { glyph });
  });
  const scene = sceneOf([level("", boxes, links)]);
  const placed = (await createLayouter(plain).layout(scene, new Set(), "down")) as PlacedLevel;
  expect(faults(placed)).toEqual([]);
  const middles = placed.boxes.map(({ box, x, y, width, height }) => [
    box.id,
    { x: x + width / 2, y: y + height / 2 },
  ]);
  return { placed, of: Object.fromEntries(middles) };
}

const chain = (ids: string) =>
  ids.split(" ").flatMap((id, step, all) => (step ? [link(at(all, step - 1), id)] : []));

test("the main path is straight, and shortcuts run on its left", async () => {
  const main = "in a b +1 c +2 out";
  const links = [...chain("in projection +1"), ...chain(main), link("+1", "+2")];
  const { placed, of } = await place("in projection a b +1 c +2 out", links);
  expect(new Set(main.split(" ").map((id) => of[id].x)).size).toBe(1);
  expect(of.projection.x).toBeLessThan(of.a.x);
  const shortcut = at(
    placed.segments.filter(({ segment }) => segment === links.at(-1)),
    0,
  );
  expect(Math.max(...trace(shortcut.path).map(({ x }) => x))).toBe(of.c.x);
  expect(shortcut.arrow).toMatchObject({ y: of["+2"].y, angle: 0 });
});

test("query, key and value stand in that order, whatever order computes them", async () => {
  const links = ["V", "K", "Q"].flatMap((id) => [
    link("in", id),
    link(id, "mix", { argument: id }),
  ]);
  const { of } = await place("in V K Q mix", links);
  expect([of.Q.x < of.K.x, of.K.x < of.V.x, of.in.x === of.mix.x]).toEqual([true, true, true]);
});

test("an encoder stands on the left of its decoder, and level with it", async () => {
  const [encoder, decoder] = ["source conv encoder norm", "target decoder out"];
  const links = [
    ...chain(decoder),
    ...chain(encoder),
    link("norm", "decoder", { side: "encoder" }),
  ];
  const { of } = await place(`${encoder} ${decoder}`, links);
  for (const tower of [encoder, decoder]) {
    expect(new Set(tower.split(" ").map((id) => of[id].x)).size).toBe(1);
  }
  expect([of.source.x < of.target.x, of.source.y === of.target.y]).toEqual([true, true]);
});

test.each([
  "in d0 pool0 d1 pool1 bottom up1 |1 u1 up0 |0 u0 out",
  "in d0 d1 bottom |1 |0 out",
  "d0 pool0 more d1 pool1 bottom |1 up0 |0 head last out",
  "in d0 pool0 d1 up1 |1 u1 |0 out",
])("mirrored skips make a U with level rungs: %s", async (ids) => {
  const skips = [0, 1].map((row) => link(`d${row}`, `|${row}`, { skip: true }));
  const { placed, of } = await place(ids, [...chain(ids), ...skips]);
  for (const row of [0, 1]) {
    expect(of[`|${row}`].y).toBe(of[`d${row}`].y);
    expect(of[`|${row}`].x).toBeGreaterThan(of[`d${row}`].x);
  }
  expect(placed.segments.flatMap(({ texts }) => texts.map(({ text }) => text))).toEqual([
    "skip",
    "skip",
  ]);
});

test("a level with more than a U's links is a column that names its skips", async () => {
  const ids = "in d0 d1 bottom |1 |0 out";
  const skips = [0, 1].map((row) => link(`d${row}`, `|${row}`, { skip: true }));
  const { placed, of } = await place(ids, [...chain(ids), ...skips, link("in", "d1")]);
  expect(of["|0"].y).toBeGreaterThan(of.bottom.y);
  expect(placed.segments.flatMap(({ texts }) => texts).map(({ text }) => text)).toContain("skip");
});

describe.each(DIRECTIONS)("running %s", (direction) => {
  const every = (scene: Scene, nth: number, rest: number) =>
    [...scene.levels.keys()].filter((id, index) => id && index % nth === rest);

  test("random figures with insets are drawn cleanly", async () => {
    let insets = 0;
    for (let count = 0; count < 40; count++) {
      const seed = count * 4 + DIRECTIONS.indexOf(direction);
      const scene = randomScene(seed, true);
      const open = new Set(every(scene, 3, 0));
      const placed = await createLayouter(plain).layout(scene, open, direction, every(scene, 2, 1));
      expect(faults(placed as PlacedLevel), `seed ${seed}`).toEqual([]);
      insets += placed?.boxes.filter(({ inset }) => inset).length ?? 0;
    }
    expect(insets).toBeGreaterThan(30);
  });
});
