// Finds what a trace lights. The kernel's answer, in analysis/tracing.py, is the same.
import type { Segment, Trace, UnseenSegment, WireBox } from "../wire";
import {
  addSegment,
  boxOf,
  DOWNSTREAM,
  portAt,
  type Step,
  stepsFrom,
  UPSTREAM,
  type Way,
} from "./links";
import { FRAME, type HeldLevel, type Scene, type Subset } from "./types";

/** The port of `reach` that stands for a box's own operators. */
const OWN = "";

const unseenLevels = { source: new WeakMap(), target: new WeakMap() } as Record<
  Way["near"],
  WeakMap<HeldLevel, HeldLevel>
>;

/** Everything that the traced boxes depend on, or that depends on them, with the groups around. */
export function traceFrom(scene: Scene, trace: Trace): Subset {
  const way = trace.direction === "downstream" ? DOWNSTREAM : UPSTREAM;
  const boxes = new Set<string>();
  const segments = new Map<string, Set<string>>();
  const filled = new Set<string>();
  const crossed = new Map<string, Set<string | undefined>>();
  const holders = new Set<string>();
  // A set visits what is added while it is iterated, so this is the work queue too.
  const steps = new Set<Step>();

  const follow = (next: readonly Step[]) => {
    for (const step of next) if (!step[1].ghost) steps.add(step);
  };
  const stepsIn = (level: HeldLevel | undefined, id: string, port?: string) => [
    ...stepsFrom(level, id, way, port),
    ...stepsFrom(level && unseenIn(level, way), id, way, port),
  ];
  const exits = (id: string, port?: string) => stepsIn(scene.homes.get(id), id, port);
  const around = (id: string) => scene.homes.get(id)?.id ?? FRAME;

  const light = (start: string) => {
    boxes.add(start);
    for (let id = around(start); id !== FRAME && !holders.has(id); id = around(id)) {
      holders.add(id);
      boxes.add(id);
      if (way === UPSTREAM) follow(exits(id).filter(([, segment]) => segment.steers));
    }
  };

  /** Lights all that is inside a call. Where the trace leaves it is a matter of its `reach`. */
  const fill = (start: string) => {
    const pending = [start];
    for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
      const inside = scene.levels.get(id);
      if (!inside || filled.has(id)) continue;
      filled.add(id);
      for (const link of inside.links.values())
        if (!link.ghost) addSegment(segments, [inside, link]);
      for (const box of inside.boxes.values()) {
        if (isRemoved(box)) continue;
        boxes.add(box.id);
        pending.push(box.id);
      }
    }
  };

  /** Leaves a box by the ports that depend on this one, or that it depends on. */
  const cross = (box: WireBox, port: string | undefined) => {
    const known = crossed.get(box.id) ?? new Set();
    const from = box.reach ? port : undefined;
    if (known.has(from) || known.has(undefined)) return;
    crossed.set(box.id, known.add(from));
    const reach = reachOf(box);
    const reaches = (input: string, output: string) => reach.get(input)?.has(output) ?? true;
    follow(
      exits(box.id).filter(([, segment]) => {
        const exit = portAt(segment, way.near);
        return (
          from === undefined || (way === DOWNSTREAM ? reaches(from, exit) : reaches(exit, from))
        );
      }),
    );
  };

  /** A group whose level is held is only a frame: the trace goes by what is in it. */
  const isFrame = ({ id, kind }: WireBox) =>
    (kind === "group" || kind === "repeat") && scene.levels.has(id);

  const starts = trace.boxes.flatMap((id) => boxOf(scene, id) ?? []);
  for (let box = starts.pop(); box; box = starts.pop()) {
    if (isRemoved(box)) continue;
    light(box.id);
    if (isFrame(box)) {
      for (const child of scene.levels.get(box.id)?.boxes.values() ?? []) starts.push(child);
    } else {
      fill(box.id);
      cross(box, way === DOWNSTREAM ? OWN : undefined);
    }
  }

  for (const step of steps) {
    const [level, segment] = step;
    const port = portAt(segment, way.far);
    const box = boxOf(scene, segment[way.far]);
    if (segment.id) addSegment(segments, step);
    if (!box) {
      follow(exits(level.id, port));
      continue;
    }
    light(box.id);
    follow(stepsIn(scene.levels.get(box.id), FRAME, port));
    if (isFrame(box)) continue;
    cross(box, port);
    // What waits for a call to end depends on all of it.
    if (way === DOWNSTREAM ? segment.steers : segment.control) fill(box.id);
  }
  return { boxes, segments };
}

const isRemoved = (box: WireBox) => box.change?.kind === "removed";

const reaches = new WeakMap<WireBox, Map<string, Set<string>>>();

function reachOf(box: WireBox): Map<string, Set<string>> {
  const reach =
    reaches.get(box) ?? new Map(box.reach?.map(([input, outputs]) => [input, new Set(outputs)]));
  reaches.set(box, reach);
  return reach;
}

/** A level with its unseen segments in the place of its links. They have no ids. */
function unseenIn(level: HeldLevel, way: Way): HeldLevel {
  let unseen = unseenLevels[way.near].get(level);
  if (unseen) return unseen;
  const links = [...level.boxes.values()].flatMap(({ id, unseen = [] }) =>
    unseen.filter((one) => way === DOWNSTREAM || !one.onlyForward).map((one) => segmentOf(one, id)),
  );
  unseen = { ...level, links: new Map(links.map((link, index) => [`${index}`, link])) };
  unseenLevels[way.near].set(level, unseen);
  return unseen;
}

function segmentOf(unseen: UnseenSegment, box: string): Segment {
  const { source = FRAME, outerPort = unseen.port, ...rest } = unseen;
  return unseen.leaves
    ? { ...rest, id: "", source: box, target: FRAME, targetPort: outerPort }
    : { ...rest, id: "", source, target: box, sourcePort: outerPort };
}
