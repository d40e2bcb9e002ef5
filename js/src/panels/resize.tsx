import type { Signal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { useView } from "./view";

const SHORTEST = 200;
const TALLEST = 4000;
const STEPS = new Map([
  ["ArrowUp", -20],
  ["ArrowDown", 20],
  ["PageUp", -200],
  ["PageDown", 200],
]);

const clamp = (pixels: number) => Math.round(Math.min(Math.max(pixels, SHORTEST), TALLEST));

/** A drag only sets `draft`, so that the kernel hears one height, at its end. */
export function ResizeHandle({ draft }: { draft: Signal<number | null> }) {
  const { session } = useView();
  const offset = useRef(0);
  const height = draft.value ?? session.height.value;
  return (
    <hr
      class="gvp-resize"
      tabIndex={0}
      title="Drag to change the height"
      aria-label="Height of the view"
      aria-valuenow={height}
      aria-valuemin={Math.min(SHORTEST, height)}
      aria-valuemax={Math.max(TALLEST, height)}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        offset.current = height - event.clientY;
        draft.value = height;
      }}
      onPointerMove={(event) => {
        if (draft.value !== null) draft.value = clamp(offset.current + event.clientY);
      }}
      onLostPointerCapture={() => {
        if (draft.value !== null) session.setHeight(draft.value);
        draft.value = null;
      }}
      onKeyDown={(event) => {
        const step = STEPS.get(event.key);
        if (!step) return;
        event.preventDefault();
        session.setHeight(clamp(session.height.value + step));
      }}
    />
  );
}
