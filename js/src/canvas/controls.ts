import type { Signal } from "@preact/signals";
import type { Session } from "../store/types";
import type { Camera } from "./camera";
import type { Director } from "./director";
import { holdersOf, insetsIn, type Spot } from "./geometry";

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

/** Steps the nearest inset of a stack, among a box and the insets that lead to it. */
export function stepInset({ session, director }: Controls, spot: Spot, way: "previous" | "next") {
  const picture = director.picture.peek();
  const ids = picture ? [spot.placed.box.id, ...holdersOf(picture.scene, spot.placed.box.id)] : [];
  const insets = picture
    ? [...insetsIn(picture.root).values()].map(({ placed }) => placed.inset)
    : [];
  const inset = ids
    .map((id) => insets.find((each) => each?.stepping && [each.box.id, each.anchor].includes(id)))
    .find(Boolean);
  const to = inset?.stepping?.[way];
  if (inset && to !== undefined) session.insets.step(inset.box.id, to);
}

export function toggleSelected(session: Session, id: string): void {
  const selection = session.selection.peek();
  session.select(
    selection.includes(id) ? selection.filter((other) => other !== id) : [...selection, id],
  );
}
