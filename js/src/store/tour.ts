import type { Tour } from "../wire";

/** What is open at a step. The kernel follows the same rule, in view/teaching.py. */
export function expandedAt(tour: Tour, index: number, expanded: Iterable<string>): string[] {
  const closing = new Set(tour.closes);
  const staying = [...expanded].filter((id) => !closing.has(id));
  return [...new Set([...staying, ...(tour.steps[index]?.open ?? [])])];
}
