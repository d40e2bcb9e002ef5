import { batch, type ReadonlySignal, signal } from "@preact/signals";
import type { Controls } from "./controls";
import { areaOf, home } from "./framing";
import { contains, locate } from "./geometry";
import { DOUBLE_CLICK } from "./pointer";

/** Follows the size of the surface. The result is true while a move of the camera is put off. */
export function followSize(controls: Controls): ReadonlySignal<boolean> {
  const { surface, session, camera, director } = controls;
  const waiting = signal(false);
  let pressed = Number.NEGATIVE_INFINITY;
  let timer = 0;

  /** The latest selected box, unless it is an open frame. */
  function selected() {
    const picture = director.picture.peek();
    const id = session.selection.peek().at(-1);
    const spot = picture && id ? locate(picture, id) : undefined;
    return spot?.placed.inside ? undefined : spot;
  }

  function uncover(): void {
    const spot = selected();
    if (spot) director.show(spot);
    waiting.value = false;
  }

  function measure(): void {
    const size = { width: surface.clientWidth, height: surface.clientHeight };
    const old = camera.size.peek();
    if (!size.width || !size.height) return;
    if (size.width === old.width && size.height === old.height) return;
    camera.size.value = size;
    const picture = director.picture.peek();
    if (!picture) return;
    camera.limitTo(picture.root);
    // A click may open the inspector, and the next one must find the box where it was.
    const wait = pressed + DOUBLE_CLICK - performance.now();
    if (wait <= 0 && !camera.moved) {
      camera.jump(home(picture, size));
      return;
    }
    const spot = selected();
    const shows = (room: typeof size) => spot && contains(areaOf(camera.target, room), spot);
    if (shows(old) && !shows(size)) {
      waiting.value = true;
      clearTimeout(timer);
      timer = window.setTimeout(uncover, wait);
    }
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
