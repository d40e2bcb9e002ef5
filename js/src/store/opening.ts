import { ancestors, boxOf } from "./links";
import { FRAME, type Scene } from "./types";

/** The most boxes that may be open to view. */
export const MAX_OPEN_BOXES = 200_000;

/** The boxes that should be open to view, but whose levels are not held. */
export function awaitedBoxes(
  scene: Scene,
  expanded: ReadonlySet<string>,
  insets: readonly string[],
): Set<string> {
  const awaited = new Set<string>();
  for (const id of [...expanded, ...insets]) {
    if (scene.levels.has(id) || !boxOf(scene, id)?.canOpen) continue;
    const way = [...ancestors(scene, id), id];
    const inner = way.slice(way.findLastIndex((group) => insets.includes(group)) + 1);
    if (inner.every((group) => expanded.has(group))) awaited.add(id);
  }
  return awaited;
}

/** Every box whose level is held, or null if they would show too many boxes. */
export function heldGroups(scene: Scene): string[] | null {
  if (scene.homes.size > MAX_OPEN_BOXES) return null;
  return [...scene.levels.keys()].filter((id) => id !== FRAME && scene.homes.has(id));
}
