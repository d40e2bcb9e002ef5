import type { Signal } from "@preact/signals";
import type { View } from "./view";

const DOUBLE_CLICK_MS = 500;
/** A box pressed this close to the panel's edge would be largely hidden by it. */
const MARGIN = 24;

/**
 * Keeps the inspector from appearing under the pointer between the clicks of a double click,
 * and then moves the box out from under it. `ghost` lies where the panel will.
 * Returns a function that stops.
 */
export function holdInspector(
  view: View,
  stage: HTMLElement,
  ghost: HTMLElement,
  held: Signal<boolean>,
): () => void {
  const { session, canvas, root, inspectorClosed } = view;
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  let timer: ReturnType<typeof setTimeout> | undefined;
  let pressedBox = false;

  const release = () => {
    held.value = false;
    const selection = session.selection.peek();
    if (pressedBox && selection.length > 0) queueMicrotask(() => canvas.reveal(selection));
  };
  const onPress = (event: PointerEvent) => {
    clearTimeout(timer);
    if (root.querySelector(".gvp-side")) return;
    const { left, top } = ghost.getBoundingClientRect();
    held.value = event.clientX > left - MARGIN && event.clientY > top - MARGIN;
    pressedBox = false;
  };
  const onLift = () => {
    clearTimeout(timer);
    if (held.peek()) timer = setTimeout(release, DOUBLE_CLICK_MS);
  };
  const onClick = (event: MouseEvent) => {
    pressedBox = (event.target as Element).closest("[data-id]") !== null;
    // Clicking the selected box again changes no selection, but asks for its inspector.
    if (pressedBox) inspectorClosed.value = false;
  };
  stage.addEventListener("pointerdown", onPress, options);
  stage.addEventListener("click", onClick, options);
  window.addEventListener("pointerup", onLift, options);
  window.addEventListener("pointercancel", onLift, options);
  return () => {
    clearTimeout(timer);
    listening.abort();
    held.value = false;
  };
}
