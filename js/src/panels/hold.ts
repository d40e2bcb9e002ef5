import type { Signal } from "@preact/signals";
import type { View } from "./view";

const DOUBLE_CLICK_MS = 500;
/** The pointer may drift this far between the two clicks. */
const MARGIN = 8;

/**
 * Keeps the inspector from appearing under the pointer between the clicks of a double click.
 * `ghost` lies where the panel will. Returns a function that stops.
 */
export function holdInspector(
  view: View,
  stage: HTMLElement,
  ghost: HTMLElement,
  held: Signal<boolean>,
): () => void {
  const { root, page, inspectorClosed } = view;
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  let timer: ReturnType<typeof setTimeout> | undefined;

  const release = () => {
    held.value = false;
  };
  const onPress = (event: PointerEvent) => {
    clearTimeout(timer);
    if (root.querySelector(".gvp-side")) return;
    const { left, top } = ghost.getBoundingClientRect();
    held.value = event.clientX > left - MARGIN && event.clientY > top - MARGIN;
  };
  const onLift = () => {
    clearTimeout(timer);
    if (held.peek()) timer = setTimeout(release, DOUBLE_CLICK_MS);
  };
  const onClick = (event: MouseEvent) => {
    // Clicking the selected box again changes no selection, but asks for its inspector.
    if (!(event.target as Element).closest("[data-id]")) return;
    page.value = null;
    inspectorClosed.value = false;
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
