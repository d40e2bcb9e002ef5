import type { Segment, WireBox } from "../wire";
import { FRAME, type HeldLevel, type Scene, type Subset } from "./types";

/** The two ends of a segment, as met by a walk with or against its arrow. */
export interface Way {
  readonly near: "source" | "target";
  readonly far: "source" | "target";
}

export const DOWNSTREAM: Way = { near: "source", far: "target" };
export const UPSTREAM: Way = { near: "target", far: "source" };

/** A segment in its level. */
export type Step = readonly [HeldLevel, Segment];

type ByBoxAndPort = Map<string, Map<string, Step[]>>;

const indexes = {
  source: new WeakMap<HeldLevel, ByBoxAndPort>(),
  target: new WeakMap<HeldLevel, ByBoxAndPort>(),
};

export function boxOf(scene: Scene, id: string): WireBox | undefined {
  return scene.homes.get(id)?.boxes.get(id);
}

/** The groups around a box, outermost first. */
export function ancestors(scene: Scene, boxId: string): string[] {
  const path: string[] = [];
  for (let home = scene.homes.get(boxId); home?.id; home = scene.homes.get(home.id)) {
    path.push(home.id);
  }
  return path.reverse();
}

/** The boxes that compute one of a box's arguments, as deep as levels are held. */
export function producers(scene: Scene, boxId: string, valueId: string): string[] {
  return farEnds(scene, boxId, valueId, UPSTREAM);
}

/** The boxes that read one of a box's results, as deep as levels are held. */
export function consumers(scene: Scene, boxId: string, valueId: string): string[] {
  return farEnds(scene, boxId, valueId, DOWNSTREAM);
}

/** The segments of every link that starts or ends at one of the boxes. */
export function segmentsAround(scene: Scene, boxIds: readonly string[]): Subset["segments"] {
  const segments = new Map<string, Set<string>>();
  for (const way of [UPSTREAM, DOWNSTREAM]) {
    const starts = boxIds.flatMap((id) => stepsFrom(scene.homes.get(id), id, way));
    for (const step of join(scene, starts, way)) addSegment(segments, step);
  }
  return segments;
}

export function addSegment(segments: Map<string, Set<string>>, [level, segment]: Step): void {
  segments.set(level.id, (segments.get(level.id) ?? new Set<string>()).add(segment.id));
}

export function portAt(segment: Segment, end: "source" | "target"): string {
  return (end === "source" ? segment.sourcePort : segment.targetPort) ?? segment.port;
}

/** The segments by which a walk leaves a box or the frame: at one port, or at all of them. */
export function stepsFrom(
  level: HeldLevel | undefined,
  boxId: string,
  way: Way,
  port?: string,
): readonly Step[] {
  const ports = level && indexOf(level, way.near).get(boxId);
  if (!ports) return [];
  return port === undefined ? [...ports.values()].flat() : (ports.get(port) ?? []);
}

/** The segments that carry a link on, across the frame that this one ends at. */
export function continuations(scene: Scene, [level, segment]: Step, way: Way): readonly Step[] {
  const end = segment[way.far];
  const port = portAt(segment, way.far);
  return end === FRAME
    ? stepsFrom(scene.homes.get(level.id), level.id, way, port)
    : stepsFrom(scene.levels.get(end), FRAME, way, port);
}

function join(scene: Scene, starts: readonly Step[], way: Way): Set<Step> {
  const steps = new Set(starts);
  for (const step of steps) {
    for (const next of continuations(scene, step, way)) steps.add(next);
  }
  return steps;
}

function farEnds(scene: Scene, boxId: string, valueId: string, way: Way): string[] {
  const starts = stepsFrom(scene.homes.get(boxId), boxId, way).filter(
    ([, segment]) => segment.port === valueId,
  );
  const ends = new Set<string>();
  for (const step of join(scene, starts, way)) {
    const [, segment] = step;
    const steersEnd = way === DOWNSTREAM && segment.steers;
    if (steersEnd || !continuations(scene, step, way).length) ends.add(segment[way.far]);
  }
  ends.delete(FRAME);
  return [...ends];
}

function indexOf(level: HeldLevel, end: "source" | "target"): ByBoxAndPort {
  let index = indexes[end].get(level);
  if (index) return index;
  index = new Map();
  for (const segment of level.links.values()) {
    const port = portAt(segment, end);
    const ports = index.get(segment[end]) ?? new Map<string, Step[]>();
    const steps = ports.get(port) ?? [];
    steps.push([level, segment]);
    index.set(segment[end], ports.set(port, steps));
  }
  indexes[end].set(level, index);
  return index;
}
