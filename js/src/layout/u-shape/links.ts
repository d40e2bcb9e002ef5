// Draws the links of a U: the steps of its path, its skips, and the arrows from a side branch.
import { shapeText } from "../../format";
import type { HeldLevel } from "../../store/types";
import type { Segment } from "../../wire";
import { isCircle } from "../boxes";
import type { Bundle } from "../bundles";
import { append, maxOf } from "../collections";
import { Projection } from "../flow";
import { type Pair, Pen } from "../pen";
import { fitText, measure } from "../text";
import type { PlacedSegment, PlacedText } from "../types";
import { BESIDE, bottom, middle, ROW_GAP, right, type Stop } from "./stops";

/** The boxes of a U in their places, and the part of it that each is in. */
export interface Arms {
  readonly stops: ReadonlyMap<string, Stop>;
  readonly down: readonly Stop[];
  readonly up: readonly Stop[];
  /** Those off the path. */
  readonly extras: readonly Stop[];
}

/** The arrow by which a box reads a side branch, such as the embedding of a time step. */
const TAP = 18;
/** Between a skip that changes its row and the way up. */
const DETOUR = 18;
const IDENTITY = new Projection({ x: 0, y: 0, width: 0, height: 0 }, "down");

/** The corners of a link between neighbours on the path. */
function step(from: Stop, to: Stop): Pair[] {
  const [[fromX, fromY], [toX, toY]] = [middle(from), middle(to)];
  const [low, high] = [Math.max(from.x, to.x), Math.min(from.x + from.width, to.x + to.width)];
  if (Math.abs(fromY - toY) < 1 && to.x > from.x && to.x - right(from) <= BESIDE) {
    return [
      [right(from), toY],
      [to.x, toY],
    ];
  }
  if (high - low >= 16) {
    const x = isCircle(from) ? fromX : isCircle(to) ? toX : Math.round((low + high) / 2);
    return toY > fromY
      ? [
          [x, bottom(from)],
          [x, to.y],
        ]
      : [
          [x, from.y],
          [x, bottom(to)],
        ];
  }
  if (to.y > bottom(from))
    return [
      [fromX, bottom(from)],
      [fromX, toY],
      [to.x, toY],
    ];
  if (from.y > bottom(to))
    return [
      [right(from), fromY],
      [toX, fromY],
      [toX, bottom(to)],
    ];
  const y = Math.max(bottom(from), bottom(to)) + ROW_GAP;
  return [
    [fromX, bottom(from)],
    [fromX, y],
    [toX, y],
    [toX, bottom(to)],
  ];
}

/** A short arrow into the outer side of a box. A line from afar would cross every skip. */
function tap(to: Stop, { down, up }: Arms): Pair[] {
  const [x, y] = middle(to);
  if (down.includes(to))
    return [
      [to.x - TAP, y],
      [to.x, y],
    ];
  if (up.includes(to))
    return [
      [right(to) + TAP, y],
      [right(to), y],
    ];
  return [
    [x, bottom(to) + TAP],
    [x, bottom(to)],
  ];
}

/** Straight across. One that starts higher comes down just before its target. */
function skip(from: Stop, to: Stop, { up }: Arms): Pair[] {
  const [y, level] = [middle(from)[1], middle(to)[1]];
  if (Math.abs(y - level) < 1)
    return [
      [right(from), level],
      [to.x, level],
    ];
  const end = level + Math.sign(y - level) * Math.min(to.height / 4, 10);
  const [high, low] = [Math.min(y, level) - ROW_GAP, Math.max(y, level) + ROW_GAP];
  const passed = up.filter((stop) => bottom(stop) > high && stop.y < low);
  const x = -maxOf(passed, (stop) => -stop.x, -Infinity) - DETOUR;
  return [
    [right(from), y],
    [x, y],
    [x, end],
    [to.x, end],
  ];
}

/** The name of the side branch, at the far end of its arrow. */
function tapName(from: Stop, [x, y]: Pair, [tipX, tipY]: Pair): PlacedText {
  const { text, width } = fitText(from.box.name?.split("/").at(-1) ?? from.label.text, "link", 96);
  const [across, along] = [Math.sign(x - tipX), Math.sign(y - tipY)];
  return { text, x: x + across * (4 + width / 2), y: y + along * 7, anchor: "middle" };
}

/** `skip`, with the tensor's shape if there is room. */
function skipName(level: HeldLevel, segments: Bundle, [x, y]: Pair, room: number): PlacedText {
  const count = new Set(segments.map(({ port }) => port)).size;
  const shape = shapeText(level.values.get(segments[0].port));
  const known = shape && !shape.includes("?") ? `skip · ${shape}` : "skip";
  const full = count > 1 ? `${count} skips` : known;
  const text = measure(full, "link") + 16 <= room ? full : "skip";
  return { text, x: x + room / 2, y: y - 9, anchor: "middle" };
}

function drawLink(level: HeldLevel, segments: Bundle, arms: Arms, named: Set<Stop>): PlacedSegment {
  const [segment] = segments;
  const [from, to] = [segment.source, segment.target].map((id) => arms.stops.get(id)) as [
    Stop,
    Stop,
  ];
  const isTap = arms.extras.includes(from) && !arms.extras.includes(to);
  const isSkip = segments.some((each) => each.skip);
  const points = isTap ? tap(to, arms) : isSkip ? skip(from, to, arms) : step(from, to);
  const [first, second] = points as [Pair, Pair];
  const [before, last] = points.slice(-2) as [Pair, Pair];
  const pen = new Pen(IDENTITY);
  const texts: PlacedText[] = [];
  if (isTap) {
    pen.draw("M", [middle(from)[0], bottom(from)]);
    pen.draw("L", [middle(from)[0], bottom(from) + TAP / 2]);
    texts.push(tapName(from, first, last));
  } else if (isSkip && !named.has(from)) {
    named.add(from);
    texts.push(skipName(level, segments, first, second[0] - first[0]));
  }
  pen.draw("M", first);
  pen.turn(...points);
  pen.draw("L", last);
  for (const { text, x, y } of texts) {
    for (const side of [-1, 1]) pen.cover(x + (side * measure(text, "link")) / 2, y + side * 6);
  }
  const angle = Math.round((Math.atan2(last[1] - before[1], last[0] - before[0]) * 180) / Math.PI);
  const value = level.values.get(segment.port);
  const arrow = { x: last[0], y: last[1], angle };
  return { segment, segments, path: pen.path, bounds: pen.bounds(), texts, arrow, value };
}

/** One line for all the links between two boxes. */
export function drawLinks(level: HeldLevel, arms: Arms): PlacedSegment[] {
  const parallel = new Map<string, Segment[]>();
  for (const link of level.links.values()) {
    append(parallel, JSON.stringify([link.source, link.target]), link);
  }
  const drop = ([link]: Segment[]) =>
    Math.abs(
      (arms.stops.get(link?.source ?? "")?.y ?? 0) - (arms.stops.get(link?.target ?? "")?.y ?? 0),
    );
  // The skips from one box share a line, and the straightest of them carries the label.
  const named = new Set<Stop>();
  return [...parallel.values()]
    .sort((a, b) => drop(a) - drop(b))
    .flatMap(([first, ...rest]) => (first ? drawLink(level, [first, ...rest], arms, named) : []));
}
