import type { HeldLevel } from "../store/types";
import { maxOf } from "./collections";
import { isSecondStream } from "./spine";

interface Vertex {
  readonly kind: string;
  readonly next: Vertex[];
  sources: number;
  seen: boolean;
  /** Its place in an order that every link follows, but those that close a cycle. */
  order: number;
  row: number;
  latest: number;
  /** An input reaches it, so it goes as high as it can. Others go just above their reader. */
  fed: boolean;
  /** It gives a mask, positions or the like. A row of its own keeps the picture narrow. */
  flanks: boolean;
}

/** The most rows that a link may grow by to bring an input to the top or an output to the end. */
const STRETCH = 2;
/** With more inputs than this, a mask's input stands lower, which keeps the picture narrow. */
const MOST_INPUTS_ABREAST = 2;
/** A box with one source moves down to its reader if that is more rows away than this. */
const FAR = 10;

function sorted(vertices: readonly Vertex[]): Vertex[] {
  const finished: Vertex[] = [];
  for (const root of vertices) {
    if (root.seen) continue;
    root.seen = true;
    const stack = [{ vertex: root, rest: root.next.values() }];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const vertex = top.rest.next().value;
      if (!vertex) {
        finished.push(top.vertex);
        stack.pop();
      } else if (!vertex.seen) {
        vertex.seen = true;
        stack.push({ vertex, rest: vertex.next.values() });
      }
    }
  }
  finished.reverse();
  for (const [order, vertex] of finished.entries()) vertex.order = order;
  return finished;
}

/** Boxes without any link, such as a checkpoint's tensors or idle layers, stand in one column. */
export const isList = (level: HeldLevel) => level.links.size === 0;

/** The row of each box, from 1. Row 0 is for the ports of the frame. */
export function rankBoxes(level: HeldLevel): Map<string, number> {
  if (isList(level)) return new Map([...level.boxes.keys()].map((id, at) => [id, at + 1]));
  const vertices = new Map<string, Vertex>();
  for (const { id, kind } of level.boxes.values()) {
    vertices.set(id, {
      kind,
      next: [],
      sources: 0,
      seen: false,
      order: 0,
      row: 1,
      latest: 1,
      fed: false,
      flanks: true,
    });
  }
  for (const link of level.links.values()) {
    const source = vertices.get(link.source);
    const target = vertices.get(link.target);
    if (source && (!link.side || isSecondStream(link))) source.flanks = false;
    // An encoder stands beside its decoder, not above it.
    if (!target || link.back || (source && link.side === "encoder")) continue;
    target.sources++;
    if (source) source.next.push(target);
    else if (!link.stub) target.fed = true;
  }
  for (const [id, vertex] of vertices) {
    const { topic } = level.boxes.get(id) ?? {};
    if (topic === "position_embedding" && !vertex.sources) vertex.flanks = true;
  }
  const downwards = sorted([...vertices.values()]);
  const upwards = downwards.toReversed();
  const below = (vertex: Vertex) => vertex.next.filter((next) => next.order > vertex.order);
  const justAbove = (vertex: Vertex, key: "row" | "latest") => {
    const readers = below(vertex);
    return readers.length ? -maxOf(readers, (next) => -next[key], -Infinity) - 1 : vertex.row;
  };

  const flanked = new Set(downwards.flatMap((each) => (each.flanks && below(each)[0]) || []));
  for (const vertex of downwards) {
    for (const next of below(vertex)) {
      const rows = flanked.has(next) && !vertex.flanks ? 2 : 1;
      next.row = Math.max(next.row, vertex.row + rows);
    }
  }
  for (const vertex of upwards) vertex.latest = justAbove(vertex, "latest");
  const isCrowded = downwards.filter(({ kind }) => kind === "input").length > MOST_INPUTS_ABREAST;
  for (const vertex of downwards) {
    const staysAside = isCrowded && vertex.next.every((next) => next.flanks);
    if (vertex.kind === "input" && vertex.latest <= 1 + STRETCH && !staysAside) vertex.fed = true;
    if (vertex.fed) for (const next of below(vertex)) next.fed = true;
  }
  for (const vertex of upwards) {
    const row = justAbove(vertex, "row");
    const isFar = vertex.sources === 1 && row - vertex.row > FAR;
    if (!vertex.fed || vertex.flanks || isFar) vertex.row = row;
  }

  const last = maxOf(downwards, (vertex) => vertex.row);
  for (const vertex of downwards) {
    const isEnd = vertex.kind === "output" && below(vertex).length === 0;
    if (isEnd && last - vertex.row <= STRETCH) vertex.row = last;
  }
  return new Map(Array.from(vertices, ([id, vertex]) => [id, vertex.row]));
}
