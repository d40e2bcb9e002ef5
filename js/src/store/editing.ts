import { batch, computed, signal } from "@preact/signals";
import type { EditAction, OutputPort, Pin, WireBox } from "../wire";
import type { Host } from "./host";
import type { Requests } from "./requests";
import type { SharedTrait } from "./shared";

/** A box, and the index of one of its inputs. */
export type InputPort = [string, number];
export type Editing = ReturnType<typeof createEditing>;

const isReal = (box: WireBox) => box.change?.kind !== "removed";

export const isOperator = (box: WireBox) => box.op !== undefined && isReal(box);

/** What a body captures is no argument of its operator. */
export const takesLink = (box: WireBox, pin: Pin) =>
  isOperator(box) && !(box.canOpen && pin.name === "captured");

/** The results of one body among several belong to the operator around it. */
export const givesLink = (box: WireBox) =>
  isReal(box) && (box.op !== undefined || (box.kind !== "branch" && box.kind !== "loop"));

/** The edit mode. The kernel makes every edit, and the picture follows by its deltas. */
export function createEditing(host: Host, mode: SharedTrait<"_editing">, requests: Requests) {
  const state = signal(host.get("_edits"));
  const on = computed(() => mode.value.value && !host.page);
  /** Where the connection that is being made starts. */
  const source = signal<(OutputPort & { name: string }) | null>(null);
  const refusal = signal("");
  const pending = signal(false);

  const ask = <T>(action: EditAction) =>
    requests.ask<T>({ method: "edit", serial: state.peek().serial, action });

  /** One at a time, since a second would be made for a model that is about to change. */
  function act(action: EditAction): void {
    if (pending.peek()) return;
    batch(() => {
      source.value = null;
      refusal.value = "";
      pending.value = true;
    });
    ask(action)
      .catch((error: Error) => {
        refusal.value = error.message;
      })
      .finally(() => {
        pending.value = false;
      });
  }

  return {
    on,
    active: computed(() => on.value && !state.value.obstacle),
    state,
    source,
    refusal,
    pending,
    act,
    turn(wanted: boolean): void {
      mode.write(wanted);
      source.value = null;
      pending.value = false;
      if (wanted) act({ kind: "begin" });
    },
    start(box: string, value: string, name: string): void {
      refusal.value = "";
      source.value = { box, value, name };
    },
    connect(target: InputPort): void {
      const from = source.peek();
      source.value = null;
      if (from) act({ kind: "connect", source: from, target });
    },
    probe: (from: OutputPort, targets: InputPort[]) =>
      ask<string[]>({ kind: "probe", source: from, targets }),
    pull(): void {
      const next = host.get("_edits");
      if (next.serial !== state.peek().serial) {
        refusal.value = source.peek() ? "The model changed, which cancelled the connection." : "";
        source.value = null;
      }
      state.value = next;
    },
  };
}
