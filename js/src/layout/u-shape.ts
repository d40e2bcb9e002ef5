// Lays a level with mirrored skips out as a U: down on the left, and up again on the right.
import { shapeText } from "../format";
import { FRAME, type HeldLevel } from "../store/types";
import type { Segment } from "../wire";
import { type Face, type Frame, faceOf, isCircle, stackDepth } from "./boxes";
import type { Bundle } from "./bundles";
import { append, maxOf } from "./collections";
import { Projection } from "./flow";
import { type Pair, Pen } from "./pen";
import { shifted } from "./shifting";
import { spineOf } from "./spine";
import { fitText, measure } from "./text";
import type { PlacedBox, PlacedSegment, PlacedText, Rect } from "./types";

const ROW_GAP = 16;
/** How far each row of an arm stands further in than the one above it. */
const STEP = 14;
/** The link from a circle to the box beside it. */
const BESIDE = 18;
/** The shortest skip has room for its label, and the turn at the bottom for two corners. */
const LEAST_SKIP = 96;
const TURN_ROOM = 44;
const PADDING = 12;
/** The arrow by which a box reads a side branch, such as the embedding of a time step. */
const TAP = 18;
/** More boxes off the main path than this make the level a graph, not a figure. */
const MOST_EXTRAS = 5;

interface Stop extends Face {
  x: number;
  y: number;
}

const middle = (rect: Rect): Pair => [rect.x + rect.width / 2, rect.y + rect.height / 2];
const right = (stop: Stop) => stop.x + stop.width + stackDepth(stop);
const bottom = (stop: Stop) => stop.y + stop.height + stackDepth(stop);
const IDENTITY = new Projection({ x: 0, y: 0, width: 0, height: 0 }, "down");

/** A level's links by their two boxes. */
function bundlesOf(level: HeldLevel): Bundle[] {
  const parallel = new Map<string, Segment[]>();
  for (const link of level.links.values()) {
    append(parallel, JSON.stringify([link.source, link.target]), link);
  }
  return [...parallel.values()] as unknown as Bundle[];
}

/** The image's way through the level. A conditioning branch can be longer where it starts. */
function mainPath(level: HeldLevel, skips: readonly Segment[]): string[] {
  const rank = (link: Segment) => level.values.get(link.port)?.shape?.length;
  const least = Math.min(...skips.map((link) => rank(link) ?? 0));
  const links = [...level.links].filter(([, link]) => (rank(link) ?? least) >= least);
  return spineOf({ ...level, links: new Map(links) }).paths.flat();
}

class U {
  private readonly stops = new Map<string, Stop>();
  private readonly order: ReadonlyMap<string, number>;
  /** The last box of the way down, and the first of the way up. */
  private readonly lastDown: number;
  private readonly firstUp: number;
  /** Places on the path that share a row, outermost first. */
  private readonly rungs: [number, number][] = [];
  private readonly extras: string[];

  constructor(
    private readonly level: HeldLevel,
    private readonly path: readonly string[],
    skips: readonly Segment[],
  ) {
    for (const box of level.boxes.values()) this.stops.set(box.id, { ...faceOf(box), x: 0, y: 0 });
    this.order = new Map(path.map((id, at) => [id, at]));
    this.extras = [...level.boxes.keys()].filter((id) => !this.order.has(id));
    const ends = skips.map(({ source, target }) => [this.at(source), this.at(target)] as const);
    // A box with several skips is level with the one that starts lowest.
    for (const [from, to] of ends.sort((a, b) => b[1] - a[1] || b[0] - a[0])) {
      const [lastFrom, lastTo] = this.rungs.at(-1) ?? [-1, Infinity];
      if (from > lastFrom && to < lastTo) this.rungs.push([from, to]);
    }
    this.lastDown = maxOf(ends, ([from]) => from);
    this.firstUp = -maxOf(ends, ([, to]) => -to, -Infinity);
  }

  /** Whether every link is a step of the path, a skip, or part of one short side branch. */
  get isDrawable(): boolean {
    const isKnown = ({ source, target, skip, back }: Segment) => {
      if (back || source === FRAME || target === FRAME) return false;
      const step = this.extras.indexOf(source);
      if (step >= 0) return this.order.has(target) || this.extras[step + 1] === target;
      return this.order.has(target) && (skip || this.at(target) === this.at(source) + 1);
    };
    const { rungs, extras, level } = this;
    const isNested = rungs.length > 1 && this.lastDown < this.firstUp;
    return isNested && extras.length <= MOST_EXTRAS && [...level.links.values()].every(isKnown);
  }

  frame(): Frame {
    this.arrange();
    const segments = bundlesOf(this.level).map((segments) => this.segment(segments));
    const boxes: PlacedBox[] = [...this.stops.values()];
    const rects = [...boxes, ...segments.map(({ bounds }) => bounds)];
    const by = {
      x: PADDING + maxOf(rects, ({ x }) => -x),
      y: PADDING + maxOf(rects, ({ y }) => -y),
    };
    const width = by.x + maxOf(rects, (rect) => rect.x + rect.width) + PADDING;
    const height = by.y + maxOf(rects, (rect) => rect.y + rect.height) + PADDING;
    const level = shifted({ id: this.level.id, width, height, boxes, segments, ports: [] }, by);
    return { level, title: undefined, inlets: new Map(), outlets: new Map() };
  }

  private at(id: string): number {
    return this.order.get(id) ?? -1;
  }

  private stop(at: number): Stop {
    return this.stops.get(this.path[at] ?? FRAME) as Stop;
  }

  /** Whether a box of the way up stands beside the one before it, which is a circle on a rung. */
  private isBeside(at: number): boolean {
    const isRung = (place: number) => this.rungs.some(([, to]) => to === place);
    return isRung(at - 1) && !isRung(at) && isCircle(this.stop(at - 1));
  }

  private arrange(): void {
    const [leftArm, rightArm] = [this.range(0, this.lastDown), this.range(this.firstUp)];
    const between = this.range(this.lastDown + 1, this.firstUp - 1);
    // The middle box lies in the turn, and those before and after it continue the arms.
    const half = Math.floor(between.length / 2);
    const turn = between.length % 2 ? between[half] : undefined;
    leftArm.push(...between.slice(0, half));
    rightArm.unshift(...between.slice(between.length - half));
    const floor = this.setRows(leftArm, rightArm);
    for (const [row, at] of leftArm.entries()) this.centre(at, row * STEP);
    let x = 0;
    for (const at of rightArm) {
      const stop = this.stop(at);
      if (this.isBeside(at)) x = right(this.stop(at - 1)) + BESIDE + stop.width / 2;
      else if (at > (rightArm[0] ?? 0)) x = this.above(this.stop(at - 1), stop);
      this.centre(at, x);
    }
    const extras = this.stackExtras();
    const by = this.distanceApart(leftArm, rightArm, turn, extras);
    for (const at of rightArm) this.stop(at).x += by;
    const [left = 0, up = 0] = [leftArm.at(-1), rightArm[0]].map(
      (at) => middle(this.stop(at ?? 0))[0],
    );
    if (turn !== undefined) {
      this.centre(turn, (left + up) / 2);
      this.stop(turn).y = floor;
    }
    const inner = maxOf(leftArm.slice(0, (this.rungs[0]?.[0] ?? 0) + 1), (at) =>
      right(this.stop(at)),
    );
    for (const extra of extras) extra.x += inner + TURN_ROOM / 2;
  }

  private range(first: number, last = this.path.length - 1): number[] {
    return Array.from({ length: Math.max(0, last - first + 1) }, (_, step) => first + step);
  }

  private centre(at: number, x: number): void {
    this.stop(at).x = Math.round(x - this.stop(at).width / 2);
  }

  /** The middle of a box that stands above another. A narrow one keeps to the inner side. */
  private above(lower: Stop, upper: Stop): number {
    const [x] = middle(lower);
    const leadsToCircle = upper.width < lower.width;
    return leadsToCircle && !isCircle(upper)
      ? x - (lower.width - upper.width) / 2
      : x + (isCircle(upper) ? 0 : STEP);
  }

  /** Gives both arms their heights, so that each rung is level. Returns the height below them. */
  private setRows(leftArm: readonly number[], rightArm: readonly number[]): number {
    const rows = [leftArm.map((at) => [at]), [] as number[][]] as const;
    for (const at of rightArm) {
      if (this.isBeside(at)) rows[1][0]?.push(at);
      else rows[1].unshift([at]);
    }
    const heightOf = (row: number[]) => maxOf(row, (at) => this.stop(at).height);
    const roomOf = (row: number[]) =>
      heightOf(row) + maxOf(row, (at) => stackDepth(this.stop(at))) + ROW_GAP;
    const put = (row: number[], y: number) => {
      for (const at of row)
        this.stop(at).y = Math.round(y + (heightOf(row) - this.stop(at).height) / 2);
    };
    const floors = [0, 0];
    for (const [nth, rung] of [...this.rungs, [-1, -1]].entries()) {
      const runs = rows.map((arm, side) => {
        const end = arm.findIndex((row) => row.includes(rung[side] ?? -1));
        return { before: arm.splice(0, end < 0 ? arm.length : end), own: arm.shift() ?? [] };
      });
      const needs = runs.map(({ before }) => before.reduce((sum, row) => sum + roomOf(row), 0));
      const level = maxOf(
        runs.entries(),
        ([side, { own }]) => (floors[side] ?? 0) + (needs[side] ?? 0) + heightOf(own) / 2,
      );
      for (const [side, { before, own }] of runs.entries()) {
        const top = level - heightOf(own) / 2;
        const slack = top - (floors[side] ?? 0) - (needs[side] ?? 0);
        // What lies above the first rung keeps close to it, and the rest is centred.
        let y = (floors[side] ?? 0) + (nth ? slack / 2 : slack);
        for (const row of before) {
          put(row, y);
          y += roomOf(row);
        }
        put(own, top);
        floors[side] = own.length ? top + roomOf(own) : level;
      }
    }
    return Math.round(Math.max(...floors));
  }

  /** Stands the side branch in a column that ends above the first skip. */
  private stackExtras(): Stop[] {
    const extras = this.extras.map((id) => this.stops.get(id) as Stop);
    const width = maxOf(extras, (stop) => stop.width);
    const first = Math.min(...this.skipSources().map((stop) => middle(stop)[1]));
    let y = first - 2 * ROW_GAP - 6;
    for (const stop of extras.toReversed()) {
      stop.y = y - stop.height - stackDepth(stop);
      stop.x = (width - stop.width) / 2;
      y = stop.y - ROW_GAP;
    }
    return extras;
  }

  private skipSources(): Stop[] {
    const skips = [...this.level.links.values()].filter((link) => link.skip);
    return skips.map(({ source }) => this.stop(this.at(source)));
  }

  /** How far the way up must move right, to clear the way down and what lies between them. */
  private distanceApart(
    leftArm: number[],
    rightArm: number[],
    turn: number | undefined,
    extras: Stop[],
  ) {
    const [lefts, rights] = [leftArm, rightArm].map((arm) => arm.map((at) => this.stop(at))) as [
      Stop[],
      Stop[],
    ];
    const extraWidth = maxOf(extras, (stop) => stop.width + TURN_ROOM);
    const extraEnd = maxOf(extras, bottom, -Infinity);
    const inner = maxOf(lefts.slice(0, (this.rungs[0]?.[0] ?? 0) + 1), right);
    const clear = maxOf(rights, (up) => {
      const isLevel = (down: Stop) =>
        down.y < bottom(up) + ROW_GAP && up.y < bottom(down) + ROW_GAP;
      const edge = maxOf(lefts.filter(isLevel), right) + LEAST_SKIP;
      return Math.max(edge, up.y < extraEnd ? inner + extraWidth : 0) - up.x;
    });
    const span =
      turn === undefined ? 0 : this.stop(turn).width + stackDepth(this.stop(turn)) + TURN_ROOM;
    const ends = middle(lefts.at(-1) as Stop)[0] - middle(rights[0] as Stop)[0];
    return Math.round(Math.max(clear, ends + span));
  }

  private segment(segments: Bundle): PlacedSegment {
    const [segment] = segments;
    const [from, to] = [segment.source, segment.target].map((id) => this.stops.get(id)) as [
      Stop,
      Stop,
    ];
    const isTap = !this.order.has(segment.source) && this.order.has(segment.target);
    const isSkip = segments.some(({ skip }) => skip);
    const points = isTap ? this.tap(to) : isSkip ? this.skip(from, to) : step(from, to);
    const [first, last, before] = [points[0], points.at(-1), points.at(-2)] as [Pair, Pair, Pair];
    const pen = new Pen(IDENTITY);
    if (isTap) {
      pen.draw("M", [middle(from)[0], bottom(from)]);
      pen.draw("L", [middle(from)[0], bottom(from) + 8]);
    }
    pen.draw("M", first);
    pen.turn(...points);
    pen.draw("L", last);
    const texts: PlacedText[] = [];
    if (isTap) {
      const { text } = fitText(from.box.name?.split("/").at(-1) ?? from.label.text, "link", 96);
      const outward = Math.sign(first[0] - last[0]);
      texts.push({
        text,
        x: first[0] + outward * (4 + measure(text, "link") / 2),
        y: first[1],
        anchor: "middle",
      });
      pen.cover(first[0] + outward * (4 + measure(text, "link")), first[1]);
    } else if (
      isSkip &&
      (points.length === 2 || !this.rungs.some(([at]) => this.stop(at) === from))
    ) {
      const count = new Set(segments.map(({ port }) => port)).size;
      const shape = count === 1 ? shapeText(this.level.values.get(segment.port)) : "";
      const room = (points[1]?.[0] ?? 0) - first[0];
      const full =
        count > 1 ? `${count} skips` : shape && !shape.includes("?") ? `skip · ${shape}` : "skip";
      const text = measure(full, "link") + 16 <= room ? full : "skip";
      texts.push({ text, x: first[0] + room / 2, y: first[1] - 9, anchor: "middle" });
    }
    const angle = Math.round(
      (Math.atan2(last[1] - before[1], last[0] - before[0]) * 180) / Math.PI,
    );
    const value = this.level.values.get(segment.port);
    const arrow = { x: last[0], y: last[1], angle };
    return {
      segment,
      segments,
      path: pen.path,
      bounds: pen.bounds(),
      texts,
      arrow,
      ...(value && { value }),
    };
  }

  /** A short arrow into the outer side of a box. A line from afar would cross every skip. */
  private tap(to: Stop): Pair[] {
    const at = this.at(to.box.id);
    const [x, y] = middle(to);
    if (at > this.lastDown && at < this.firstUp && this.isInTurn(to)) {
      return [
        [x, bottom(to) + TAP],
        [x, bottom(to)],
      ];
    }
    const isUp = x > middle(this.stop(this.lastDown))[0];
    return isUp
      ? [
          [right(to) + TAP, y],
          [right(to), y],
        ]
      : [
          [to.x - TAP, y],
          [to.x, y],
        ];
  }

  private isInTurn(stop: Stop): boolean {
    return [...this.stops.values()].every((other) => other === stop || bottom(other) < stop.y);
  }

  /** Straight across. One that starts higher comes down just before its target. */
  private skip(from: Stop, to: Stop): Pair[] {
    const [y, level] = [middle(from)[1], middle(to)[1]];
    if (Math.abs(y - level) < 1)
      return [
        [right(from), level],
        [to.x, level],
      ];
    const end = level + Math.sign(y - level) * Math.min(to.height / 4, 10);
    const rows = Math.abs(y - level) / 60;
    const inner = -maxOf(
      [...this.stops.values()].filter(
        (stop) =>
          this.at(stop.box.id) >= this.firstUp &&
          bottom(stop) > Math.min(y, level) - ROW_GAP &&
          stop.y < Math.max(y, level) + ROW_GAP,
      ),
      (stop) => -stop.x,
      -Infinity,
    );
    const x = Math.round(inner - 14 - 4 * rows);
    return [
      [right(from), y],
      [x, y],
      [x, end],
      [to.x, end],
    ];
  }
}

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

/** The level as a U, if it has mirrored skips and little else. Its boxes must all be closed. */
export function drawAsU(level: HeldLevel): Frame | undefined {
  const skips = [...level.links.values()].filter((link) => link.skip);
  const shape = skips.length > 1 ? new U(level, mainPath(level, skips), skips) : undefined;
  return shape?.isDrawable ? shape.frame() : undefined;
}
