import fc from "fast-check";
import { expect, test } from "vitest";
import { ancestors, consumers, producers, segmentsAround } from "../../src/store/links";
import { traceFrom } from "../../src/store/trace";
import type { Scene } from "../../src/store/types";
import type { Level, TraceDirection } from "../../src/wire";
import { box, group, level, link, scene } from "./build";

const reached = (held: Scene, start: string, direction: TraceDirection) =>
  [...traceFrom(held, { boxes: [start], direction }).boxes].sort();

/** Operator `n<i>` makes value `v<i>`, and lies in the scope `paths[i]`. */
function nest(paths: string[][], edges: [number, number][]): Scene {
  const chains = paths.map((path, i) => [
    "",
    ...path.map((_, depth) => path.slice(0, depth + 1).join("/")),
    `n${i}`,
  ]);
  const levels = new Map<string, Level>();
  const at = (id = "") => levels.set(id, levels.get(id) ?? level(id, [])).get(id) as Level;
  for (const chain of chains) {
    for (const [i, id] of chain.slice(1).entries()) {
      at(chain[i]).boxes.push(id.startsWith("n") ? box(id) : group(id));
    }
  }
  for (const [from, to] of edges) {
    const [up = [], down = []] = [chains[from], chains[to]];
    const fork = up.findIndex((id, i) => id !== down[i]);
    const add = (home = "", source = "", target = "") =>
      at(home).links.push(link(source, target, `v${from}`));
    add(up[fork - 1], up[fork], down[fork]);
    for (let i = fork + 1; i < up.length; i++) add(up[i - 1], up[i], "");
    for (let i = fork + 1; i < down.length; i++) add(down[i - 1], "", down[i]);
  }
  return scene(...levels.values());
}

test("grouping changes neither links nor what a trace reaches", () => {
  const path = fc.array(fc.constantFrom("a", "b"), { maxLength: 3 });
  const pairs = fc.array(fc.tuple(fc.nat(9), fc.nat(9)), { maxLength: 16 });
  const property = fc.property(fc.array(path, { minLength: 10 }), pairs, (paths, all) => {
    const edges = all.filter(([from, to]) => from !== to);
    const nested = nest(paths, edges);
    const names = (found: Iterable<number>) => [...new Set(found)].map((i) => `n${i}`).sort();
    for (const direction of ["downstream", "upstream"] as const) {
      const arcs = edges.map(([a, b]) => (direction === "upstream" ? [b, a] : [a, b]));
      const flat = new Set([0]);
      for (const i of flat) for (const [a, b = 0] of arcs) if (a === i) flat.add(b);
      const groups = names(flat).flatMap((id) => ancestors(nested, id));
      expect(new Set(reached(nested, "n0", direction))).toEqual(
        new Set([...names(flat), ...groups]),
      );
    }
    const readers = names(edges.filter(([from]) => from === 0).map(([, to]) => to));
    expect(consumers(nested, "n0", "v0").sort()).toEqual(readers);
    for (const id of readers) expect(producers(nested, id, "v0")).toEqual(["n0"]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

const CALL = level(
  "",
  [box("a"), box("b"), group("f", { reach: [["x", ["p"]]] }), box("c"), box("d")],
  [
    link("a", "f", "va", { targetPort: "x" }),
    link("b", "f", "vb", { targetPort: "y" }),
    link("f", "c", "vc", { sourcePort: "p" }),
    link("f", "d", "vd", { sourcePort: "q" }),
  ],
);
const BODY = level(
  "f",
  [box("add")],
  [
    link("", "add", "x"),
    link("", "add", "y"),
    link("add", "", "p"),
    link("", "", "y", { targetPort: "q" }),
  ],
);

test("a level that is not held is crossed by its reach, with the same result", () => {
  for (const held of [scene(CALL), scene(CALL, BODY)]) {
    const outer = (start: string, direction: TraceDirection) =>
      reached(held, start, direction).filter((id) => id !== "add");
    expect(outer("a", "downstream")).toEqual(["a", "c", "f"]);
    expect(outer("b", "downstream")).toEqual(["b", "c", "d", "f"]);
    expect(outer("d", "upstream")).toEqual(["b", "d", "f"]);
  }
});

test("a traced group includes its inside", () => {
  expect(reached(scene(CALL, BODY), "f", "upstream")).toEqual(["a", "add", "b", "f"]);
});

test("links join through renamed ports, and end at a level that is not held", () => {
  expect(producers(scene(CALL, BODY), "d", "vd")).toEqual(["b"]);
  expect(producers(scene(CALL), "d", "vd")).toEqual(["f"]);
  expect(segmentsAround(scene(CALL, BODY), ["a"])).toEqual(
    new Map([
      ["", new Set(["a>f:va"])],
      ["f", new Set([">add:x"])],
    ]),
  );
});

test("a condition affects everything that it steers", () => {
  const held = scene(
    level(
      "",
      [box("cond"), group("if", { kind: "branch" }), box("out")],
      [link("cond", "if", "c", { steers: true }), link("if", "out", "y")],
    ),
    level("if", [group("then")], [link("then", "", "y")]),
    level("then", [box("one")], [link("one", "", "y")]),
  );
  expect(reached(held, "cond", "downstream")).toEqual(["cond", "if", "one", "out", "then"]);
  expect(reached(held, "one", "upstream")).toEqual(["cond", "if", "one", "then"]);
  expect(consumers(held, "cond", "c")).toEqual(["if"]);
});

test("a long chain with a back edge is traced without recursion", () => {
  const boxes = Array.from({ length: 30_000 }, (_, i) => box(`n${i}`));
  const links = boxes.map(({ id }, i) => link(id, `n${(i + 1) % boxes.length}`, id));
  expect(reached(scene(level("", boxes, links)), "n7", "upstream")).toHaveLength(boxes.length);
});
