import type { Tour } from "../wire";

/**
 * What is open at a step, or null if that is no change or there is no such step.
 * The kernel follows the same rule, in view/features/teaching.py.
 */
export function expandedAt(
  tour: Tour | undefined,
  index: number | null,
  expanded: ReadonlySet<string>,
): string[] | null {
  const step = tour?.steps[index ?? -1];
  if (!tour || !step) return null;
  const closing = new Set(tour.closes);
  const staying = [...expanded].filter((id) => !closing.has(id));
  const groups = [...new Set([...staying, ...step.open])];
  return groups.length === expanded.size && groups.every((id) => expanded.has(id)) ? null : groups;
}
