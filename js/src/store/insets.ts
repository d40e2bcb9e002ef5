// Which insets are drawn, and how they step through a stack. The kernel's rule is in scene/insets.py.
import type { StackVariant, WireBox } from "../wire";
import { ancestors, boxOf } from "./links";
import { FRAME, type Scene } from "./types";

export interface Inset {
  readonly box: WireBox;
  /** The closed box that it opens out from: its own, or else the nearest that holds it. */
  readonly anchor: string;
  /** The inset in which the anchor is drawn. Absent for the overview. */
  readonly parent?: string | undefined;
  readonly stepping?: Stepping | undefined;
}

/** An inset's place among the members of its stack. */
export interface Stepping {
  readonly stack: WireBox;
  /** The member's number in the stack. */
  readonly number: number;
  /** Which members it stands for, such as `of 32` or `the other 5`. */
  readonly text: string;
  /** The members that its arrows lead to. Absent if it stands for one alone. */
  readonly previous?: string | undefined;
  readonly next?: string | undefined;
}

const holds = (variant: StackVariant, id: string) => variant.members.some(([, own]) => own === id);

/** The stack that a box is a member of. A long stack has ranges between it and its members. */
function stackOf(scene: Scene, id: string): WireBox | undefined {
  const around = ancestors(scene, id).map((each) => boxOf(scene, each));
  return around.findLast((box) => box?.variants?.some((variant) => holds(variant, id)));
}

function steppingOf(scene: Scene, id: string, insets: readonly string[]): Stepping | undefined {
  const stack = stackOf(scene, id);
  const variants = stack?.variants ?? [];
  const own = variants.find((variant) => holds(variant, id));
  if (!stack || !own) return undefined;
  const others = insets.filter((other) => other !== id);
  // It leaves out the members that another inset shows, or stands for.
  const members = variants
    .filter((variant) => variant === own || !others.some((other) => holds(variant, other)))
    .flatMap((variant) => variant.members)
    .filter(([, member]) => !others.includes(member))
    .sort(([a], [b]) => a - b);
  const at = members.findIndex(([, member]) => member === id);
  const beside = (by: number) => members.at((at + by) % members.length)?.[1];
  return {
    stack,
    number: members[at]?.[0] ?? 0,
    text: own.text || `of ${stack.repeat}`,
    ...(members.length > 1 && { previous: beside(-1), next: beside(1) }),
  };
}

/** The insets whose levels are held and whose boxes are not open in place, outermost first. */
export function drawnInsets(
  scene: Scene,
  expanded: ReadonlySet<string>,
  insets: readonly string[],
): Inset[] {
  const ways = insets
    .filter((id) => scene.levels.has(id) && boxOf(scene, id)?.canOpen)
    .map((id) => [...ancestors(scene, id), id])
    .sort((a, b) => a.length - b.length);
  const drawn = new Map<string, Inset>();
  for (const way of ways) {
    const start = way.findLastIndex((id) => drawn.has(id));
    const anchor = way.slice(start + 1).find((id) => !expanded.has(id));
    const box = boxOf(scene, way.at(-1) ?? FRAME);
    if (anchor === undefined || !box) continue;
    const stepping = steppingOf(scene, box.id, insets);
    drawn.set(box.id, { box, anchor, parent: way[start], stepping });
  }
  return [...drawn.values()];
}

/** The box whose inside an inset of `id` shows. For a stack, that is its first member. */
export function shownFor(scene: Scene, id: string): string {
  return boxOf(scene, id)?.variants?.[0]?.members[0]?.[1] ?? id;
}

/** The insets that show a box: its own, or those of a stack's members. */
export function insetsOf(scene: Scene, insets: readonly string[], id: string): string[] {
  const variants = boxOf(scene, id)?.variants ?? [];
  return insets.filter((inset) => inset === id || variants.some((each) => holds(each, inset)));
}

/** The box of `to` that stands where `id` stands in `from`, as far as levels are held. */
export function counterpart(scene: Scene, id: string, from: string, to: string) {
  const way = [...ancestors(scene, id), id];
  let twin: string | undefined = to;
  for (const step of way.slice(way.indexOf(from) + 1)) {
    const box = boxOf(scene, step);
    const alike = (level: string) =>
      [...(scene.levels.get(level)?.boxes.values() ?? [])]
        .filter((other) => other.category === box?.category && other.canOpen === box.canOpen)
        .map((other) => other.id);
    const nth = alike(scene.homes.get(step)?.id ?? FRAME).indexOf(step);
    twin = twin === undefined ? undefined : alike(twin)[nth];
  }
  return twin;
}

/** The ids, with those that lie in the member `from` moved to their counterparts in `to`. */
export function carriedOver(scene: Scene, ids: Iterable<string>, from: string, to: string) {
  const moved = [...ids].flatMap((id) =>
    ancestors(scene, id).includes(from) ? (counterpart(scene, id, from, to) ?? []) : id,
  );
  return [...new Set(moved)];
}

/** The step that brings one of the insets to a group on the way, if one is needed and can. */
export function stepToward(scene: Scene, insets: readonly string[], way: readonly string[]) {
  for (const [at, id] of way.entries()) {
    const own = insetsOf(scene, insets, id).filter((inset) => inset !== id);
    if (own.some((inset) => way.includes(inset))) continue;
    for (const variant of own.length ? (boxOf(scene, id)?.variants ?? []) : []) {
      const to = way.slice(at + 1).find((member) => holds(variant, member));
      const from = own.find((inset) => holds(variant, inset)) ?? own[0];
      if (to !== undefined && from !== undefined) return { from, to };
    }
  }
  return undefined;
}

/** A box and the groups around it, as far out as the nearest of the insets that holds it. */
export function wayToOpen(scene: Scene, insets: readonly string[], id: string): string[] {
  const holders = ancestors(scene, id);
  return [...holders.slice(holders.findLastIndex((holder) => insets.includes(holder)) + 1), id];
}
