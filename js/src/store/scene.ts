import type { Delta, Level, LevelDelta, Snapshot, Summary } from "../wire";
import type { HeldLevel, Scene } from "./types";

/** Levels that equal those of `previous` keep their identity, and so their layouts. */
export function sceneOf(snapshot: Snapshot, previous: Scene | null = null): Scene {
  const levels = new Map<string, HeldLevel>();
  for (const level of snapshot.levels) {
    const old = previous?.levels.get(level.id);
    levels.set(level.id, old && isUnchanged(old, level) ? old : hold(level));
  }
  return assemble(snapshot.summary, levels);
}

export function applyDeltas(scene: Scene, deltas: readonly Delta[]): Scene {
  let summary = scene.summary;
  const levels = new Map(scene.levels);
  for (const delta of deltas) {
    summary = delta.summary ?? summary;
    for (const id of delta.removedLevels ?? []) levels.delete(id);
    for (const change of delta.levels ?? []) {
      levels.set(change.id, patchLevel(levels.get(change.id), change));
    }
  }
  return assemble(summary, levels);
}

function assemble(summary: Summary, levels: ReadonlyMap<string, HeldLevel>): Scene {
  const homes = new Map<string, HeldLevel>();
  for (const level of levels.values()) {
    for (const id of level.boxes.keys()) homes.set(id, level);
  }
  return { summary, levels, homes };
}

function hold(level: Level): HeldLevel {
  return patchLevel(undefined, level);
}

function patchLevel(old: HeldLevel | undefined, change: LevelDelta): HeldLevel {
  const boxes = patch(old?.boxes, change.removedBoxes, change.boxes);
  return {
    id: change.id,
    boxes: change.order ? reorder(boxes, change.order) : boxes,
    links: patch(old?.links, change.removedLinks, change.links),
    values: patch(old?.values, change.removedValues, change.values),
  };
}

function patch<T extends { id: string }>(
  old: ReadonlyMap<string, T> | undefined,
  removed: readonly string[] = [],
  written: readonly T[] = [],
): ReadonlyMap<string, T> {
  if (old && !removed.length && !written.length) return old;
  const items = new Map(old);
  for (const id of removed) items.delete(id);
  for (const item of written) items.set(item.id, item);
  return items;
}

function reorder<T>(items: ReadonlyMap<string, T>, order: readonly string[]): Map<string, T> {
  return new Map(
    order.map((id) => {
      const item = items.get(id);
      if (!item) throw new Error(`a change refers to the unknown box "${id}"`);
      return [id, item];
    }),
  );
}

function isUnchanged(old: HeldLevel, level: Level): boolean {
  return (
    holdsExactly(old.boxes, level.boxes) &&
    holdsExactly(old.links, level.links) &&
    holdsExactly(old.values, level.values) &&
    [...old.boxes.keys()].every((id, index) => id === level.boxes[index]?.id)
  );
}

function holdsExactly<T extends { id: string }>(held: ReadonlyMap<string, T>, items: T[]): boolean {
  return (
    held.size === items.length &&
    items.every((item) => JSON.stringify(item) === JSON.stringify(held.get(item.id)))
  );
}
