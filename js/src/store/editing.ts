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

  /** Steps of undo and redo that wait for the edit under way. */
  let queued: EditAction[] = [];

  const ask = <T>(action: EditAction, serial = state.peek().serial) =>
    requests.ask<T>({ method: "edit", serial, action });

  /**
   * Sends one edit at a time. Undo and redo wait for their turn. Any other edit is dropped
   * meanwhile, since it names boxes of a model that is about to change.
   */
  function act(action: EditAction): void {
    if (!pending.peek()) send(action);
    else if (action.kind === "undo" || action.kind === "redo") queued.push(action);
  }

  function send(action: EditAction, serial?: number): void {
    batch(() => {
      source.value = null;
      refusal.value = "";
      pending.value = true;
    });
    // The reply has the new serial, because it may overtake the trait.
    ask<number>(action, serial).then(
      (latest) => {
        const next = queued.shift();
        if (next) send(next, latest);
        else pending.value = false;
      },
      (error: Error) => {
        queued = [];
        batch(() => {
          refusal.value = error.message;
          pending.value = false;
        });
      },
    );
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
      queued = [];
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
