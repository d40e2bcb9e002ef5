// The steps of a watched training loop. The page colours any of them without the kernel, which is
// busy with the loop. scene/watched.py does the same for images.
import { computed, type ReadonlySignal, signal } from "@preact/signals";
import type { Decorations, Overlay, WatchedBox, WatchedStep, WatchLog } from "../wire";
import type { Host } from "./host";
import type { SharedTrait } from "./shared";
import { unpack } from "./unpack";

const NONE = -1;
const NOT_FINITE = -2;

export interface Watch {
  /** Null while no loop is on show. */
  readonly log: ReadonlySignal<WatchLog | null>;
  /** The step on show. */
  readonly step: ReadonlySignal<WatchedStep | undefined>;
  readonly isFollowing: ReadonlySignal<boolean>;
  /** Null follows the latest. */
  choose(number: number | null): void;
  pull(): void;
}

export function createWatch(host: Host, chosen: SharedTrait<"_watch_step">): Watch {
  const [packed, packedTail] = [signal(""), signal("")];
  const settled = computed(() => (packed.value ? unpack<WatchLog>(packed.value) : null));
  const log = computed(() => {
    if (!settled.value) return null;
    const last = settled.value.steps.at(-1)?.number ?? -1;
    const tail = packedTail.value ? unpack<WatchedStep[]>(packedTail.value) : [];
    const newer = tail.filter(({ number }) => number > last);
    return { ...settled.value, steps: [...settled.value.steps, ...newer] };
  });
  return {
    log,
    step: computed(() => {
      const [steps, wanted] = [log.value?.steps ?? [], chosen.value.value];
      return steps.findLast(({ number }) => wanted === null || number <= wanted) ?? steps[0];
    }),
    isFollowing: computed(() => chosen.value.value === null),
    choose: (number) => chosen.write(number),
    pull() {
      packed.value = host.get("_watch");
      packedTail.value = host.get("_watch_tail");
    },
  };
}

/** The norm of several tensors together: NaN if one is not finite, and undefined without any. */
function normOf(norms: readonly number[], indices: readonly number[]): number | undefined {
  const known = indices.map((at) => norms[at] ?? NONE).filter((norm) => norm !== NONE);
  if (known.includes(NOT_FINITE)) return Number.NaN;
  return known.length ? Math.hypot(...known) : undefined;
}

/** A box's value in one of the loop's colourings. */
export function valueAt(name: string, box: WatchedBox, step: WatchedStep, log: WatchLog) {
  const own = (norms: readonly number[]) => normOf(norms, box.parameters);
  const percent = (moved: number | undefined, size: number | undefined) =>
    moved === undefined ? undefined : size === 0 ? 0 : (100 * moved) / (size ?? 1);
  switch (name) {
    case "gradient":
      return step.skipped ? undefined : own(step.gradients);
    case "update":
      return percent(own(step.updates), own(step.weights));
    case "change":
      return percent(own(step.changes), own(log.firstWeights) || own(step.weights));
    default:
      return box.result === undefined ? undefined : normOf(step.activations, [box.result]);
  }
}

export const WATCH_COLORS = ["gradient", "update", "change", "activation"];

/** The decorations, with the loop's overlays as they were at that step. */
export function atStep(decorations: Decorations, log: WatchLog, step: WatchedStep): Decorations {
  const { watched, overlays } = decorations;
  if (!watched) return decorations;
  const recolored = (overlay: Overlay): Overlay => {
    const [values, alarms]: [Overlay["values"], [string, string][]] = [[], []];
    const isGradient = overlay.name === "gradient" && !step.skipped;
    for (const box of watched) {
      const value = valueAt(overlay.name, box, step, log);
      const isStarved = isGradient && value === undefined && box.parameters.length > 0;
      const alarm = Number.isNaN(value) ? "not finite" : isStarved && "no gradient";
      const isCurrent = step.number >= (log.firstFault ?? 0);
      const tag = (isGradient && isCurrent && box.alarm) || alarm;
      if (tag) alarms.push([box.id, tag]);
      if (value !== undefined && !Number.isNaN(value)) values.push([box.id, value]);
    }
    return { ...overlay, values, alarms };
  };
  return {
    ...decorations,
    overlays: overlays.map((each) => (WATCH_COLORS.includes(each.name) ? recolored(each) : each)),
  };
}
