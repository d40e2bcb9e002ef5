// Lays a level with mirrored skips out as a U: down on the left, and up again on the right.
import { FRAME, type HeldLevel } from "../../store/types";
import type { Segment } from "../../wire";
import { type Frame, faceOf, isCircle, stackDepth } from "../boxes";
import { maxOf } from "../collections";
import { shifted } from "../shifting";
import { spineOf } from "../spine";
import type { PlacedBox } from "../types";
import { type Arms, drawLinks } from "./links";
import { BESIDE, bottom, middle, ROW_GAP, right, type Stop } from "./stops";

/** How far each row of an arm stands further in than the one above it. */
const STEP = 14;
/** The shortest skip has room for its label, and the turn at the bottom for two corners. */
const LEAST_SKIP = 96;
const TURN_ROOM = 44;
const PADDING = 12;
/** More boxes off the main path than this make the level a graph, not a figure. */
const MOST_EXTRAS = 5;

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
    const segments = drawLinks(this.level, this.arrange());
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

  private arrange(): Arms {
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
    const stopsOf = (arm: number[]) => arm.map((at) => this.stop(at));
    return { stops: this.stops, down: stopsOf(leftArm), up: stopsOf(rightArm), extras };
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
}

/** The level as a U, if it has mirrored skips and little else. Its boxes must all be closed. */
export function drawAsU(level: HeldLevel): Frame | undefined {
  const skips = [...level.links.values()].filter((link) => link.skip);
  const shape = skips.length > 1 ? new U(level, mainPath(level, skips), skips) : undefined;
  return shape?.isDrawable ? shape.frame() : undefined;
}
