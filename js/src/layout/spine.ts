// Finds a level's main path, which is drawn straight, and the side on which the rest stands.
import { FRAME, type HeldLevel } from "../store/types";
import type { Segment } from "../wire";
import { append } from "./collections";

export const [LEFT, MIDDLE, RIGHT] = [-1, 0, 1];

export interface Spine {
  /** The boxes of the main path, in order. An encoder and a decoder have one each. */
  readonly paths: readonly (readonly string[])[];
  /** The links that should be straight. Those into and out of equal branches are not. */
  readonly straight: ReadonlySet<Segment>;
  /** Where equal branches part and meet again. The second should stand below the first. */
  readonly forks: readonly (readonly [string, string])[];
  /** The side of each box and each link that is off the main path, where it has one. */
  readonly sides: ReadonlyMap<string | Segment, number>;
}

/** A larger level has no one main path that a reader could follow. */
const MOST_BOXES = 80;
/** The frame as the target of links. Box ids never begin with this character. */
const EXIT = ">";
/** Further out than anything that stands beside a tower's own path. */
const TOWER_SIDE = 3;
/** The main path starts at an input rather than at a table of positions. */
const INPUT_WEIGHT = 3;
const SIDE_OF_LETTER: Record<string, number> = { Q: LEFT, K: MIDDLE, V: RIGHT };
const NO_SPINE: Spine = { paths: [], straight: new Set(), forks: [], sides: new Map() };

const targetOf = (link: Segment) => (link.target === FRAME ? EXIT : link.target);

/** Whether it brings a whole other sequence, such as an encoder's, rather than a mask. */
export const isSecondStream = ({ side }: Segment) => side === "encoder" || side === "context";

class Finder {
  private readonly order: string[];
  private readonly arriving = new Map<string, Segment[]>();
  private readonly leaving = new Map<string, Segment[]>();
  private readonly places: ReadonlyMap<string, number>;
  readonly path: string[];
  readonly sides = new Map<string | Segment, number>();
  readonly forks: [string, string][] = [];
  /** The boxes at which equal branches part, and those at which they meet. */
  private readonly parting = new Set<string>();
  private readonly meeting = new Set<string>();

  constructor(
    private readonly level: HeldLevel,
    boxes: readonly string[],
    /** Where a branch stands that is added to the path and is no shortcut. */
    private readonly addedSide: number,
  ) {
    this.order = [FRAME, ...boxes, EXIT];
    const index = new Map(this.order.map((id, at) => [id, at]));
    for (const link of level.links.values()) {
      const isForward = (index.get(link.source) ?? Infinity) < (index.get(targetOf(link)) ?? 0);
      if (!isForward || link.back || link.control || link.side || link.ghost) continue;
      append(this.arriving, targetOf(link), link);
      append(this.leaving, link.source, link);
    }
    this.path = this.heaviestPath();
    this.places = new Map(this.path.map((id, at) => [id, at]));
    for (const [at, id] of this.path.entries()) this.sortBranchesInto(id, this.path[at - 1]);
    this.placeSideInputs();
  }

  straight(): Set<Segment> {
    const links = this.path.flatMap((id, at) => {
      const source = this.path[at - 1] ?? EXIT;
      if (this.parting.has(source) || this.meeting.has(id)) return [];
      return this.arriving.get(id)?.find((link) => link.source === source) ?? [];
    });
    return new Set(links);
  }

  private heaviestPath(): string[] {
    const best = new Map<string, { weight: number; from: string | undefined }>();
    let end = FRAME;
    for (const id of this.order) {
      const box = this.level.boxes.get(id);
      let [weight, from] = [0, undefined as string | undefined];
      for (const { source } of this.arriving.get(id) ?? []) {
        const before = best.get(source)?.weight ?? 0;
        if (before > weight) [weight, from] = [before, source];
      }
      // A box of many operators outweighs a few small ones, but not a whole branch of layers.
      weight += 1 + Math.log2(box?.ops ?? 1) / 2;
      if ((id === FRAME || box?.kind === "input") && this.leaving.has(id)) weight += INPUT_WEIGHT;
      best.set(id, { weight, from });
      if (weight > (best.get(end)?.weight ?? 0)) end = id;
    }
    const path: string[] = [];
    for (let id: string | undefined = end; id !== undefined; id = best.get(id)?.from) path.push(id);
    return path.reverse();
  }

  /** What leads to a link without touching the main path, and the last box of that path before it. */
  private branchOf(link: Segment): { parts: (string | Segment)[]; start: string | undefined } {
    const links = new Set([link]);
    const boxes = new Set<string>();
    let latest = -1;
    for (const { source } of links) {
      const place = this.places.get(source);
      if (place === undefined) {
        boxes.add(source);
        for (const earlier of this.arriving.get(source) ?? []) links.add(earlier);
      } else latest = Math.max(latest, place);
    }
    return { parts: [...links, ...boxes], start: this.path[latest] };
  }

  /** Shortcuts go to the left. Branches that are no shortcuts are as good as the main one. */
  private sortBranchesInto(id: string, previous: string | undefined): void {
    const box = this.level.boxes.get(id);
    const isSum = box?.glyph === "sum" || box?.topic === "sum";
    const links = this.arriving.get(id) ?? [];
    for (const link of links) {
      const letter = SIDE_OF_LETTER[link.argument ?? ""];
      if (link.source === previous || id === EXIT) continue;
      const { parts, start } = this.branchOf(link);
      const isShortcut = start !== undefined && (isSum || start === link.source);
      if (isShortcut && letter === undefined) this.place(parts, LEFT);
      else if (isSum) this.place(parts, this.addedSide);
      else {
        this.meeting.add(id);
        if (start !== undefined) this.parting.add(start);
        if (start !== undefined) this.forks.push([start, id]);
      }
    }
    for (const link of links) this.placeByLetter(link);
  }

  /** Queries, keys and values stand in that order, back to where they part. */
  private placeByLetter(link: Segment): void {
    const side = SIDE_OF_LETTER[link.argument ?? ""];
    let step: Segment | undefined = link;
    while (side !== undefined && step) {
      this.sides.set(step, side);
      if (step.source === FRAME || (this.leaving.get(step.source)?.length ?? 0) > 1) break;
      this.sides.set(step.source, side);
      step = this.arriving.get(step.source)?.[0];
    }
  }

  /** Masks and the like flank the path, the first on the right. */
  private placeSideInputs(): void {
    const sources = new Map<string, number>();
    for (const link of this.level.links.values()) {
      if (!link.side || !this.order.includes(link.source)) continue;
      if (link.source !== FRAME && !sources.has(link.source))
        sources.set(link.source, sources.size);
      this.place(this.branchOf(link).parts, (sources.get(link.source) ?? 0) % 2 ? LEFT : RIGHT);
    }
  }

  private place(parts: readonly (string | Segment)[], side: number): void {
    for (const part of parts) if (!this.sides.has(part)) this.sides.set(part, side);
  }
}

/** The boxes that make an encoder's result or use it alone, and then the rest. */
function towersOf(level: HeldLevel): string[][] {
  const links = [...level.links.values()].filter((link) => link.source && link.target);
  const between = links.filter((link) => link.side === "encoder");
  const encoder = new Set(between.map((link) => link.source));
  const spread = (near: "source" | "target", far: "source" | "target") => {
    for (const id of encoder) {
      for (const link of links)
        if (link[near] === id && link.side !== "encoder") encoder.add(link[far]);
    }
  };
  spread("source", "target");
  // An encoder that also feeds the decoder's own path is no tower beside it.
  if (between.some((link) => encoder.has(link.target))) encoder.clear();
  spread("target", "source");
  const ids = [...level.boxes.keys()];
  const towers = [ids.filter((id) => encoder.has(id)), ids.filter((id) => !encoder.has(id))];
  return towers.filter((tower) => tower.length);
}

function findSpine(level: HeldLevel): Spine {
  const towers = towersOf(level);
  const finders = towers.map((boxes, nth) => new Finder(level, boxes, nth ? LEFT : RIGHT));
  const sides = new Map(finders.flatMap((finder) => [...finder.sides]));
  for (const [nth, tower] of towers.length > 1 ? towers.entries() : []) {
    const own = ({ source, target }: Segment) => tower.includes(source) && tower.includes(target);
    for (const part of [...tower, ...[...level.links.values()].filter(own)]) {
      sides.set(part, (nth ? TOWER_SIDE : -TOWER_SIDE) + (sides.get(part) ?? MIDDLE));
    }
  }
  return {
    paths: finders.map(({ path }) => path.filter((id) => level.boxes.has(id))),
    straight: new Set(finders.flatMap((finder) => [...finder.straight()])),
    forks: finders.flatMap((finder) => finder.forks),
    sides,
  };
}

const spines = new WeakMap<HeldLevel, Spine>();

export function spineOf(level: HeldLevel): Spine {
  if (level.boxes.size > MOST_BOXES) return NO_SPINE;
  if (!spines.has(level)) spines.set(level, findSpine(level));
  return spines.get(level) ?? NO_SPINE;
}
