import fc from "fast-check";
import { expect, test } from "vitest";
import { Revisions } from "../../src/store/revisions";
import type { Scene } from "../../src/store/types";
import { unpack } from "../../src/store/unpack";
import type { Snapshot } from "../../src/wire";
import { kernelHistories } from "./histories.mjs";

const HISTORIES = kernelHistories().map((steps) =>
  steps.map(({ snapshot, delta }, rev) => ({
    snapshot: { rev, data: snapshot },
    delta: { rev, data: delta },
  })),
);

function expectToEqual(scene: Scene | null, packed: string): void {
  const { summary, levels } = unpack<Snapshot>(packed);
  const byId = <T extends { id: string }>(items: T[]) =>
    new Map(items.map((item) => [item.id, item]));
  expect(scene?.summary).toEqual(summary);
  expect(scene?.levels.size).toBe(levels.length);
  expect(scene?.homes.size).toBe(levels.flatMap((level) => level.boxes).length);
  for (const { id, boxes, links, values } of levels) {
    const held = scene?.levels.get(id);
    expect([...(held?.boxes.values() ?? [])]).toEqual(boxes);
    expect(held?.links).toEqual(byId(links));
    expect(held?.values).toEqual(byId(values));
    expect(boxes.every((box) => scene?.homes.get(box.id) === held)).toBe(true);
  }
}

test("a snapshot plus the kernel's deltas equals a fresh snapshot", { timeout: 60_000 }, () => {
  for (const [first, ...rest] of HISTORIES) {
    const revisions = new Revisions();
    for (const { snapshot, delta } of rest) {
      expect(first && revisions.receive(first.snapshot, [delta])).toBe(true);
      expectToEqual(revisions.read(), snapshot.data);
    }
  }
});

test("lost, repeated and reordered messages never give a wrong scene", { timeout: 60_000 }, () => {
  const rev = fc.nat(6);
  const messages = fc.array(fc.record({ rev, folds: fc.nat(4), reads: fc.boolean() }));
  const property = fc.property(fc.constantFrom(...HISTORIES), messages, (history, arrivals) => {
    const at = (index: number) => history[index] ?? expect.unreachable();
    const revisions = new Revisions();
    const heard = new Set<number>();
    let base = 0;
    for (const { rev, folds, reads } of arrivals) {
      if (folds === 0) base = Math.max(base, rev);
      heard.add(rev);
      revisions.receive(at(folds === 0 ? rev : 0).snapshot, [at(rev).delta]);
      let reachable = base;
      while (heard.has(reachable + 1)) reachable++;
      expect(revisions.hasGap).toBe(Math.max(...heard) > reachable);
      if (reads) expectToEqual(revisions.read(), at(reachable).snapshot.data);
    }
    const log = history.map(({ delta }) => delta);
    revisions.receive(at(0).snapshot, log);
    expect(revisions.hasGap).toBe(false);
    expectToEqual(revisions.read(), at(6).snapshot.data);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
