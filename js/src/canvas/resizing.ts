import { batch, type ReadonlySignal, signal } from "@preact/signals";
import type { Controls } from "./controls";
import { areaOf } from "./framing";
import { contains, locate } from "./geometry";

/** The longest wait for the second click of a double click, in milliseconds. */
const DOUBLE_CLICK = 500;
/** A change of size this soon after a click is taken to be its inspector. */
const AFTER_CLICK = 1000;

/** Follows the size of the surface. The result is true while a move of the camera is put off. */
export function followSize(controls: Controls): ReadonlySignal<boolean> {
  const { surface, session, camera, director } = controls;
  const waiting = signal(false);
  let pressed = Number.NEGATIVE_INFINITY;
  let timer = 0;
  let measured = false;

  function selected() {
    const picture = director.picture.peek();
    const id = session.selection.peek().at(-1);
    return picture && id ? locate(picture, id) : undefined;
  }

  function settle(): void {
    surface.classList.remove("gv-settling");
    const spot = selected();
    if (spot && waiting.peek()) director.show(spot);
    waiting.value = false;
  }

  function measure(): void {
    const size = { width: surface.clientWidth, height: surface.clientHeight };
    const old = camera.size.peek();
    if (!size.width || !size.height) return;
    const guessed = !measured;
    measured = true;
    if (size.width === old.width && size.height === old.height) return;
    camera.size.value = size;
    const picture = director.picture.peek();
    if (!picture) return;
    camera.limitTo(picture.root);
    const elapsed = performance.now() - pressed;
    if (elapsed > AFTER_CLICK && !camera.moved) {
      director.start(picture);
      return;
    }
    const spot = selected();
    if (guessed) {
      camera.panBy((size.width - old.width) / 2, (size.height - old.height) / 2);
      if (spot) director.show(spot, false);
      return;
    }
    const shows = (room: typeof size) => spot && contains(areaOf(camera.target, room), spot);
    if (shows(old) && !shows(size)) waiting.value = true;
    // A second click must find the box where it was, and no minimap in its way.
    surface.classList.add("gv-settling");
    clearTimeout(timer);
    timer = window.setTimeout(settle, DOUBLE_CLICK - elapsed);
  }

  const observer = new ResizeObserver(() => batch(measure));
  observer.observe(surface);
  measure();
  surface.addEventListener(
    "pointerup",
    () => {
      pressed = performance.now();
    },
    { signal: controls.signal },
  );
  controls.signal.addEventListener("abort", () => {
    observer.disconnect();
    clearTimeout(timer);
  });
  return waiting;
}
