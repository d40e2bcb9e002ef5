import { batch, effect, type ReadonlySignal, untracked } from "@preact/signals";
import { carriedOver, insetsOf, shownFor, stepToward } from "./insets";
import { ancestors } from "./links";
import type { SharedTrait } from "./shared";
import type { Scene } from "./types";

/** The boxes whose insides are drawn beside the overview, and what changes them. */
export interface Insets {
  readonly ids: ReadonlySignal<readonly string[]>;
  /** Gives a box an inset, and closes it if it was open in place. Returns the inset's id. */
  add(id: string): string;
  /** Closes a box's inset or those of a stack's members, with the insets that they lead to. */
  remove(id: string): void;
  /** Shows another member of the stack. What was open, selected or inset in it follows. */
  step(from: string, to: string): void;
  /** Opens the groups on a way, except those that one of the `shown` insets can stand for. */
  openWay(way: readonly string[], shown: readonly string[]): void;
  dispose(): void;
}

interface Traits {
  readonly insets: SharedTrait<"insets">;
  readonly expanded: SharedTrait<"expanded">;
  readonly selection: SharedTrait<"selection">;
}

export function createInsets(scene: ReadonlySignal<Scene | null>, traits: Traits): Insets {
  const { insets, expanded, selection } = traits;
  let stopWaiting = () => {};

  function step(from: string, to: string): void {
    const held = scene.peek();
    if (!held) return;
    stopWaiting();
    const ids = insets.value.peek().map((id) => (id === from ? to : id));
    const carry = (now: Scene) =>
      batch(() => {
        insets.write(carriedOver(now, ids, from, to));
        expanded.write(carriedOver(now, expanded.value.peek(), from, to));
        const selected = selection.value.peek().map((id) => (id === from ? to : id));
        selection.write(carriedOver(now, selected, from, to));
      });
    if (held.levels.has(to)) {
      carry(held);
      return;
    }
    // The kernel sends the member's level once it is listed, and its parts are known only then.
    insets.write(ids.filter((id) => !ancestors(held, id).includes(from)));
    let isWaiting = true;
    stopWaiting = effect(() => {
      const now = scene.value;
      if (!isWaiting || !now?.levels.has(to)) return;
      isWaiting = false;
      if (insets.value.peek().includes(to)) untracked(() => carry(now));
    });
  }

  return {
    ids: insets.value,
    add(id) {
      const held = scene.peek();
      const shown = held ? (insetsOf(held, insets.value.peek(), id)[0] ?? shownFor(held, id)) : id;
      batch(() => {
        insets.write([...new Set([...insets.value.peek(), shown])]);
        expanded.write(expanded.value.peek().filter((open) => open !== id && open !== shown));
      });
      return shown;
    },
    remove(id) {
      const held = scene.peek();
      if (!held) return;
      const closing = insetsOf(held, insets.value.peek(), id);
      const goes = (inset: string) =>
        [inset, ...ancestors(held, inset)].some((each) => closing.includes(each));
      insets.write(insets.value.peek().filter((inset) => !goes(inset)));
    },
    step,
    openWay(way, shown) {
      const held = scene.peek();
      const move = held && stepToward(held, shown, way);
      const hidden = insets.value.peek().filter((id) => !shown.includes(id));
      batch(() => {
        if (move) step(move.from, move.to);
        const unseen = held && move ? carriedOver(held, hidden, move.from, move.to) : hidden;
        const ids = insets.value.peek().filter((id) => !unseen.includes(id));
        const reached = way.filter((id) => ids.includes(id));
        const spared = reached.flatMap((id) => [id, ...(held ? ancestors(held, id) : [])]);
        const rest = way.filter((id) => !spared.includes(id));
        expanded.write([...new Set([...expanded.value.peek(), ...rest])]);
      });
    },
    dispose: () => stopWaiting(),
  };
}
