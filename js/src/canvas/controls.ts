import type { Signal } from "@preact/signals";
import type { Session } from "../store/types";
import type { Camera } from "./camera";
import type { Director } from "./director";

/** What the pointer and the keyboard act on. */
export interface Controls {
  readonly surface: HTMLElement;
  readonly session: Session;
  readonly camera: Camera;
  readonly director: Director;
  /** The box that the keyboard is on. */
  readonly cursor: Signal<string | undefined>;
  /** Removes the listeners. */
  readonly signal: AbortSignal;
}

export function toggleSelected(session: Session, id: string): void {
  const selection = session.selection.peek();
  session.select(
    selection.includes(id) ? selection.filter((other) => other !== id) : [...selection, id],
  );
}
