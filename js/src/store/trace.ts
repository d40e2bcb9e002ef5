import type { Trace, WireBox } from "../wire";
import {
  addSegment,
  boxOf,
  continuations,
  DOWNSTREAM,
  portAt,
  type Step,
  stepsFrom,
  UPSTREAM,
} from "./links";
import { FRAME, type Scene, type Subset } from "./types";

/** Everything that the traced boxes depend on, or that depends on them, with the groups around. */
export function traceFrom(scene: Scene, trace: Trace): Subset {
  const way = trace.direction === "downstream" ? DOWNSTREAM : UPSTREAM;
  const boxes = new Set<string>();
  const wholes = new Set<string>();
  // A set visits what is added while it is iterated, so this is the work queue too.
  const steps = new Set<Step>();

  const follow = (next: readonly Step[]) => {
    for (const step of next) if (!step[1].ghost) steps.add(step);
  };
  const exits = (id: string, port?: string) => stepsFrom(scene.homes.get(id), id, way, port);

  const touch = (start: string) => {
    for (let id = start; id !== FRAME && !boxes.has(id); id = scene.homes.get(id)?.id ?? FRAME) {
      boxes.add(id);
      if (way === UPSTREAM) follow(exits(id).filter(([, segment]) => segment.steers));
    }
  };

  const takeWhole = (start: string) => {
    const pending = [start];
    for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
      if (wholes.has(id) || boxOf(scene, id)?.change?.kind === "removed") continue;
      wholes.add(id);
      touch(id);
      follow(exits(id));
      const inside = scene.levels.get(id);
      follow(stepsFrom(inside, FRAME, way));
      for (const child of inside?.boxes.keys() ?? []) pending.push(child);
    }
  };

  const crossUnheld = (box: WireBox, port: string) => {
    const reach = new Map(box.reach);
    const reaches = (input: string, output: string) => reach.get(input)?.includes(output) ?? true;
    follow(
      exits(box.id).filter(([, segment]) => {
        const exit = portAt(segment, way.near);
        return way === DOWNSTREAM ? reaches(port, exit) : reaches(exit, port);
      }),
    );
  };

  for (const id of trace.boxes) if (scene.homes.has(id)) takeWhole(id);

  const segments = new Map<string, Set<string>>();
  for (const step of steps) {
    addSegment(segments, step);
    const [, segment] = step;
    const box = boxOf(scene, segment[way.far]);
    if (box) touch(box.id);
    if (box && way === DOWNSTREAM && segment.steers) takeWhole(box.id);
    else if (!box || scene.levels.has(box.id)) follow(continuations(scene, step, way));
    else if (box.reach) crossUnheld(box, portAt(segment, way.far));
    else takeWhole(box.id);
  }
  return { boxes, segments };
}
