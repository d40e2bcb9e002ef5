import { drawnInsets, type Inset } from "../store/insets";
import { FRAME, type HeldLevel, type Scene } from "../store/types";
import type { Direction, WireBox } from "../wire";
import { Arranger } from "./arrange";
import { type Frame, faceOf } from "./boxes";
import { append } from "./collections";
import { drawLevel } from "./draw";
import type { Engine } from "./engine";
import { buildGrid } from "./grid";
import { partIdle, withIdle } from "./idle";
import { withInsets } from "./insets";
import type { InsetChooser, Layouter, PlacedLevel } from "./types";
import { drawAsU } from "./u-shape";

/** A level that is open to view. */
interface Task {
  readonly level: HeldLevel;
  readonly box?: WireBox;
  readonly parent?: Task;
  readonly inset?: Inset;
  /** The open boxes in it, filled in as they are finished. */
  readonly frames: Map<string, Frame>;
  /** How many levels are open below it, at the deepest. */
  depth: number;
}

interface Finished extends Pick<Task, "level" | "box" | "inset" | "frames"> {
  readonly direction: Direction;
  readonly frame: Frame;
}

const BATCH_BOXES = 4000;
const REHEARSED_BOXES = 300;
/** How long the main thread works before it lets the page respond. */
const SLICE_MS = 50;

const NOTHING: HeldLevel = { id: FRAME, boxes: new Map(), links: new Map(), values: new Map() };

/** The open levels in batches. A level comes in a later batch than those inside it. */
function plan(scene: Scene, expanded: ReadonlySet<string>, insets: readonly Inset[]): Task[][] {
  const { graph, idle } = partIdle(scene.levels.get(FRAME) ?? NOTHING);
  const tasks: Task[] = [{ level: graph, frames: new Map(), depth: 0 }];
  const apart = idle && expanded.has(idle.id) && scene.levels.get(idle.id);
  if (apart) tasks.push({ level: apart, box: idle, frames: new Map(), depth: 0 });
  for (const inset of insets) {
    const level = scene.levels.get(inset.box.id) ?? NOTHING;
    tasks.push({ level, box: inset.box, inset, frames: new Map(), depth: 0 });
  }
  const seen = new Set(tasks.map((task) => task.level.id));
  for (const parent of tasks) {
    for (const box of parent.level.boxes.values()) {
      const level = box.canOpen && expanded.has(box.id) ? scene.levels.get(box.id) : undefined;
      if (!level || seen.has(box.id)) continue;
      seen.add(box.id);
      tasks.push({ level, box, parent, frames: new Map(), depth: 0 });
    }
  }
  const byDepth = new Map<number, Task[]>();
  for (const task of tasks.reverse()) {
    if (task.parent) task.parent.depth = Math.max(task.parent.depth, task.depth + 1);
    append(byDepth, task.depth, task);
  }
  const batches: Task[][] = [];
  for (let depth = 0; depth < byDepth.size; depth++) {
    let boxes = Infinity;
    for (const task of byDepth.get(depth) ?? []) {
      if (boxes > BATCH_BOXES) {
        batches.push([]);
        boxes = 0;
      }
      batches.at(-1)?.push(task);
      boxes += task.level.boxes.size;
    }
  }
  return batches;
}

/**
 * The levels that open together with levels inside them, outermost first. Each is first arranged
 * with its boxes closed, as if opened by hand, which tells those inside how their links arrive.
 */
function newParents(tasks: readonly Task[], finished: ReadonlyMap<string, Finished>): Task[] {
  const parents = tasks.filter((task) => task.depth > 0 && !finished.has(task.level.id));
  const boxes = parents.reduce((sum, task) => sum + task.level.boxes.size, 0);
  return boxes <= REHEARSED_BOXES ? parents.reverse() : [];
}

/** All that an inset's frame depends on, beside its box. */
const insetKey = (inset: Inset | undefined) =>
  inset && JSON.stringify([inset.parent, inset.stepping?.text, inset.stepping?.next === undefined]);

function isCurrent(done: Finished, task: Task, direction: Direction): boolean {
  return (
    done.level === task.level &&
    done.direction === direction &&
    done.box?.label === task.box?.label &&
    done.box?.title === task.box?.title &&
    done.box?.detail === task.box?.detail &&
    done.box?.wrapper === task.box?.wrapper &&
    insetKey(done.inset) === insetKey(task.inset) &&
    done.frames.size === task.frames.size &&
    [...task.frames].every(([id, frame]) => done.frames.get(id) === frame)
  );
}

export function createLayouter(engine: Engine): Layouter {
  const arranger = new Arranger(engine);
  const finished = new Map<string, Finished>();
  let latest = 0;
  let disposed = false;

  async function layout(
    scene: Scene,
    expanded: ReadonlySet<string>,
    direction: Direction,
    insetIds: readonly string[] = [],
    choose: InsetChooser = (all) => all,
  ): Promise<PlacedLevel | null> {
    const call = ++latest;
    const insets = drawnInsets(scene, expanded, insetIds);
    const batches = plan(scene, expanded, insets);
    for (const task of newParents(batches.flat(), finished)) {
      const { level } = task;
      await arranger.arrange(new Map([[level.id, buildGrid(level, new Map(), direction, task)]]));
      if (disposed || call !== latest) return null;
    }
    let rested = performance.now();
    for (const batch of batches) {
      if (performance.now() - rested > SLICE_MS) {
        await new Promise((resolve) => setTimeout(resolve));
        rested = performance.now();
      }
      if (disposed || call !== latest) return null;
      const stale = batch.flatMap((task) => {
        const { level, box, frames } = task;
        const done = finished.get(level.id);
        if (done && isCurrent(done, task, direction)) return [];
        const frame = !box && !frames.size && direction === "down" ? drawAsU(level) : undefined;
        if (frame) finished.set(level.id, { level, frames, direction, frame });
        return frame ? [] : { ...task, grid: buildGrid(level, frames, direction, task) };
      });
      await arranger.arrange(new Map(stale.map(({ level, grid }) => [level.id, grid])));
      if (disposed || call !== latest) return null;
      for (const { level, box, inset, frames, grid } of stale) {
        const frame = drawLevel(level, box, grid, direction);
        finished.set(level.id, { level, box, inset, frames, direction, frame });
      }
      for (const { level, parent } of batch) {
        const done = finished.get(level.id);
        if (done) parent?.frames.set(level.id, done.frame);
      }
    }
    const open = new Set(batches.flat().map((task) => task.level.id));
    for (const id of finished.keys()) if (!open.has(id)) finished.delete(id);
    const graph = finished.get(FRAME)?.frame.level;
    const { idle } = partIdle(scene.levels.get(FRAME) ?? NOTHING);
    const apart =
      idle && faceOf(idle, expanded.has(idle.id) ? finished.get(idle.id)?.frame : undefined);
    const top = graph && apart ? withIdle(graph, apart, direction) : graph;
    if (!top || !insets.length) return top ?? null;
    const frames = new Map(Array.from(finished, ([id, { frame }]) => [id, frame]));
    const compose = (chosen: readonly Inset[]) => withInsets(top, chosen, frames, direction);
    return compose(choose(insets, compose));
  }

  return {
    layout,
    dispose() {
      if (!disposed) engine.release();
      disposed = true;
      finished.clear();
    },
  };
}
