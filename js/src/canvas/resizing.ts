import { batch, type ReadonlySignal, signal } from "@preact/signals";
import type { Controls } from "./controls";
import { areaOf, type Size } from "./framing";
import { contains, type Picture, spotsOf } from "./geometry";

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
  let outerWidth = 0;

  const selected = (picture: Picture) => spotsOf(picture, session.selection.peek());

  function settle(): void {
    surface.classList.remove("gv-settling");
    const picture = director.picture.peek();
    if (picture && waiting.peek()) director.panTo(selected(picture), true);
    waiting.value = false;
  }

  /** Whether the smaller size cuts off the box selected last, or hides all of the selection. */
  function hidesSelection(picture: Picture, old: Size, size: Size): boolean {
    const spots = selected(picture);
    const last = spots.at(-1);
    const isWhole = (room: Size) => last && contains(areaOf(camera.target, room), last);
    if (isWhole(old) && !isWhole(size)) return true;
    return director.showsAny(spots, old) && !director.showsAny(spots, size);
  }

  /** A panel came or went, or the height changed. The picture stays, unless that hides the selection. */
  function makeRoom(picture: Picture, old: Size, size: Size, sinceClick: number): void {
    if (hidesSelection(picture, old, size)) waiting.value = true;
    // A second click must find the box where it was, and no minimap in its way.
    surface.classList.add("gv-settling");
    clearTimeout(timer);
    timer = window.setTimeout(settle, DOUBLE_CLICK - sinceClick);
  }

  function measure(): void {
    const size = { width: surface.clientWidth, height: surface.clientHeight };
    const old = camera.size.peek();
    if (!size.width || !size.height) return;
    const wasGuessed = outerWidth === 0;
    const isNewWidth = outerWidth !== camera.outerSize.width;
    outerWidth = camera.outerSize.width;
    if (!wasGuessed && size.width === old.width && size.height === old.height) return;
    camera.size.value = size;
    const picture = director.picture.peek();
    if (!picture) return;
    camera.limitTo(picture.root);
    const sinceClick = performance.now() - pressed;
    const isPanel = !isNewWidth && (sinceClick < AFTER_CLICK || director.isWanting);
    if (director.isCentred && camera.moved && !isPanel) director.recentre(picture);
    else if (!camera.moved && !isPanel) director.start(picture);
    else if (isNewWidth) camera.keepCentre(old, size);
    else makeRoom(picture, old, size, sinceClick);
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
