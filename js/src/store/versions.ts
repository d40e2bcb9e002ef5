import { computed, effect, type ReadonlySignal, signal } from "@preact/signals";
import type { VersionList } from "../wire";
import type { SharedTrait } from "./shared";

export interface Stepper {
  readonly list: ReadonlySignal<VersionList | null>;
  /** Where the slider is, which may be ahead of the picture. */
  readonly wanted: ReadonlySignal<number>;
  readonly waiting: ReadonlySignal<boolean>;
  go(index: number): void;
  dispose(): void;
}

/** Asks for one version at a time, so a drag skips those that the kernel had no time for. */
export function createStepper(
  list: ReadonlySignal<VersionList | null>,
  asked: SharedTrait<"version">,
): Stepper {
  const queued = signal<number | null>(null);
  const isAsking = computed(() => list.value !== null && list.value.shown !== asked.value.value);
  const dispose = effect(() => {
    const index = queued.value;
    if (index === null || isAsking.value) return;
    queued.value = null;
    if (index < (list.peek()?.labels.length ?? 0)) asked.write(index);
  });
  return {
    list,
    wanted: computed(() => queued.value ?? asked.value.value),
    waiting: isAsking,
    go(index) {
      if (list.peek()?.labels[index] !== undefined) queued.value = index;
    },
    dispose,
  };
}
