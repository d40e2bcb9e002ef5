import { isCircle } from "../../src/layout/boxes";
import { type Font, measure } from "../../src/layout/text";
import type { PlacedBox, PlacedLevel, PlacedText, Point, Rect } from "../../src/layout/types";

export function at<T>(items: readonly T[], index: number): T {
  const item = items.at(index);
  if (item === undefined) throw new RangeError(`No item ${index} among ${items.length}`);
  return item;
}

/** Points along SVG path data, close enough together that none steps over a label. */
export function trace(path: string): Point[] {
  const points: Point[] = [];
  for (const [, command, data = ""] of path.matchAll(/([MLC])([^MLC]+)/g)) {
    const numbers = data.split(" ").map(Number);
    const given = numbers.flatMap((x, i) => (i % 2 ? [] : [{ x, y: at(numbers, i + 1) }]));
    if (command !== "M") {
      const hull = [at(points, -1), ...given];
      const end = at(given, -1);
      const steps = Math.hypot(end.x - at(hull, 0).x, end.y - at(hull, 0).y) / 8 + 4;
      for (let step = 1; step < steps; step++) points.push(blend(hull, step / steps));
    }
    points.push(at(given, -1));
  }
  return points;
}

function blend(hull: Point[], t: number): Point {
  if (hull.length === 1) return at(hull, 0);
  const mix = (a: Point, b: Point) => ({ x: a.x + (b.x - a.x) * t, y: a.y + (b.y - a.y) * t });
  return blend(
    hull.slice(1).map((point, index) => mix(at(hull, index), point)),
    t,
  );
}

function rectOf({ text, x, y, anchor }: PlacedText, font: Font): Rect {
  const width = measure(text, font);
  return { x: x - width * { start: 0, middle: 0.5, end: 1 }[anchor], y: y - 6, width, height: 12 };
}

const SLACK = 0.2;
const dot = (point: Point): Rect => ({ ...point, width: 0, height: 0 });

const overlap = (a: Rect, b: Rect) =>
  a.x + SLACK < b.x + b.width &&
  b.x + SLACK < a.x + a.width &&
  a.y + SLACK < b.y + b.height &&
  b.y + SLACK < a.y + a.height;

const within = (rect: Rect, { width, height }: PlacedLevel | PlacedBox) =>
  Math.min(rect.x, rect.y, width - rect.x - rect.width, height - rect.y - rect.height) >= -SLACK;

const textsOf = (box: PlacedBox) =>
  isCircle(box)
    ? []
    : [rectOf(box.label, "label"), ...(box.detail ? [rectOf(box.detail, "detail")] : [])];

/** Everything wrong with a level and those open inside it. */
export function faults(level: PlacedLevel, frame?: PlacedBox): string[] {
  const found = new Set<string>();
  const report = (fault: string) => found.add(`${fault} in "${level.id}"`);
  const solids = [
    ...level.boxes,
    ...level.segments.flatMap(({ texts }) => texts.map((text) => rectOf(text, "link"))),
    ...(frame ? textsOf(frame) : []),
  ];
  for (const [index, solid] of solids.entries()) {
    if (!within(solid, level)) report("a box or text is outside its frame");
    if (solids.slice(index + 1).some((other) => overlap(solid, other))) report("an overlap");
  }

  for (const { segment, path, arrow } of level.segments) {
    const points = trace(path);
    for (const point of points) {
      if (!within(dot(point), level)) report("a link leaves its frame");
      if (solids.some((solid) => overlap(solid, dot(point)))) report("a link hits a box or text");
    }
    for (const [side, point] of [
      ["source", at(points, 0)],
      ["target", at(points, -1)],
    ] as const) {
      const box = level.boxes.find((each) => each.box.id === segment[side] && !each.inset);
      if (!box) {
        const isPort = level.ports.some((port) => port.x === point.x && port.y === point.y);
        if (!isPort && !frame?.inset) report("a link misses its frame's port");
        continue;
      }
      const grown = { x: box.x - 9, y: box.y - 9, width: box.width + 18, height: box.height + 18 };
      if (!overlap(grown, dot(point))) report("a link misses its box");
      const other = side === "source" ? "target" : "source";
      const inner = box.inside?.segments.find(
        ({ segment: each }) =>
          each[other] === "" &&
          (each[`${other}Port`] ?? each.port) === (segment[`${side}Port`] ?? segment.port),
      );
      if (side === "target" && !inner !== !!arrow) report("an arrow is missing or in excess");
      const joint = inner && trace(inner.path).at(side === "source" ? -1 : 0);
      if (joint && (joint.x + box.x !== point.x || joint.y + box.y !== point.y)) {
        report("segments do not meet");
      }
    }
  }

  for (const box of level.boxes) {
    if (!textsOf(box).every((text) => within(text, box))) report("a text is outside its box");
    for (const fault of box.inside ? faults(box.inside, box) : []) found.add(fault);
  }
  return [...found];
}
