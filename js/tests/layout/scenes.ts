import type { HeldLevel, Scene } from "../../src/store/types";
import type { Segment, WireBox } from "../../src/wire";

export const box = (id: string, parts: Partial<WireBox> = {}): WireBox => ({
  id,
  kind: "op",
  label: id,
  category: "other",
  inputs: [],
  outputs: [],
  ...parts,
});

let serial = 0;

export const link = (source: string, target: string, parts: Partial<Segment> = {}): Segment => ({
  id: `link ${serial++}`,
  source,
  target,
  port: source,
  ...parts,
});

export function level(
  id: string,
  boxes: WireBox[],
  links: Segment[],
  shapeOf: (port: string) => string[] | undefined = () => undefined,
): HeldLevel {
  return {
    id,
    boxes: new Map(boxes.map((each) => [each.id, each])),
    links: new Map(links.map((each) => [each.id, each])),
    values: new Map(links.map(({ port }) => [port, { id: port, shape: shapeOf(port) }])),
  };
}

export function sceneOf(levels: HeldLevel[]): Scene {
  return {
    summary: { name: "", description: "", ops: 0, parameters: 0, symbols: [], warnings: [] },
    levels: new Map(levels.map((each) => [each.id, each])),
    homes: new Map(levels.flatMap((each) => [...each.boxes.keys()].map((id) => [id, each]))),
  };
}

/** Nested levels with every kind of box and link, in tangles that no model would have.
 * `asFigure` adds circles and side inputs. */
export function randomScene(seed: number, asFigure = false): Scene {
  let state = seed * 7919 + 1;
  const below = (limit: number) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  const levels: HeldLevel[] = [];
  const fill = (id: string, depth: number) => {
    const boxes = Array.from({ length: below(9) }, (_, index) =>
      box(`${id}/"层${index}`, {
        label: "<b>".repeat(1 + below(below(6) ? 4 : 40)),
        detail: below(2) ? "detail ".repeat(1 + below(4)) : undefined,
        kind: below(6) ? "op" : below(2) ? "input" : "output",
        canOpen: depth < 2 && !below(3) ? true : undefined,
        repeat: below(8) ? undefined : 3,
        glyph: asFigure && !below(4) ? "sum" : undefined,
      }),
    );
    const ends = ["", ...boxes.map((each) => each.id), ""];
    const links = Array.from({ length: below(2 * ends.length) }, () => {
      const [first = 0, second = 0] = [below(ends.length), below(ends.length)].sort(
        (a, b) => a - b,
      );
      const back = !below(12);
      const [source = "", target = ""] = back
        ? [ends[second], ends[first]]
        : [ends[first], ends[second]];
      const port = `p${below(3)}`;
      return link(source, target, {
        port: `${source} ${port}`,
        sourcePort: port,
        targetPort: `p${below(4)}`,
        back: back && below(2) ? true : undefined,
        stub: below(12) ? undefined : true,
        argument: below(6) ? undefined : "value",
        side: asFigure && !below(5) ? (below(3) ? "mask" : "encoder") : undefined,
      });
    }).filter((each) => id || (each.source && each.target));
    levels.push(level(id, boxes, links, () => ["B", `${below(2000)}`]));
    for (const each of boxes) if (each.canOpen) fill(each.id, depth + 1);
  };
  fill("", 0);
  return sceneOf(levels);
}
