import { signal } from "@preact/signals";
import { pointer, select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import type { Point, Rect } from "../layout/types";
import { areaOf, fitScale, pinned, type Size, toScreen, type View } from "./framing";
import { boundsOf, centre, clamp } from "./geometry";
import { DURATION, prefersStillness } from "./motion";

const LARGEST_SCALE = 4;
/** A pause this long, in milliseconds, ends a run of wheel events. */
const WHEEL_PAUSE = 250;

/** One view's position and scale, and the gestures that change them. */
export class Camera {
  readonly view = signal<View>({ x: 0, y: 0, k: 1 });
  /** A guess, until the element has a size. */
  readonly size = signal<Size>({ width: 800, height: 500 });
  readonly gliding = signal(false);
  /** It has left the first view, by a gesture or to show something. */
  moved = false;
  /** Counts the user's own pans and zooms. */
  gestures = 0;

  private readonly behavior = zoom<HTMLElement, unknown>();
  private destination: View | undefined;
  private frame = 0;
  /** d3 reports our own moves too, and during a drag it credits them to the pointer. */
  private placing = false;
  private lastWheel = { time: Number.NEGATIVE_INFINITY, notched: false };

  constructor(
    private readonly surface: HTMLElement,
    signal: AbortSignal,
  ) {
    this.behavior
      .clickDistance(4)
      .filter((event: MouseEvent | TouchEvent) =>
        "touches" in event ? this.focused() || event.touches.length > 1 : event.button < 2,
      )
      .on("zoom", ({ transform, sourceEvent }: D3ZoomEvent<HTMLElement, unknown>) => {
        if (sourceEvent && !this.placing) this.takeOver();
        this.view.value = transform;
      });
    select(surface).call(this.behavior).on("dblclick.zoom", null).on("wheel.zoom", null);
    surface.addEventListener("wheel", (event) => this.wheel(event), { passive: false, signal });
    signal.addEventListener("abort", () => {
      this.stop();
      select(surface).on(".zoom", null);
    });
  }

  /** Where it is, or where it will be when it stops. */
  get target(): View {
    return this.destination ?? this.view.peek();
  }

  get area(): Rect {
    return areaOf(this.view.peek(), this.size.peek());
  }

  /** `size` follows the page a frame late, and this does not. */
  get sizeNow(): Size {
    const { clientWidth: width, clientHeight: height } = this.surface;
    return width && height ? { width, height } : this.size.peek();
  }

  /** The size of the whole view, with its panels. It is zero while the view is not in the page. */
  get outerSize(): Size {
    const view = this.surface.closest(".graphview") ?? this.surface;
    return { width: view.clientWidth, height: view.clientHeight };
  }

  /** Lets the user zoom out a little beyond all of the content. */
  limitTo(content: Size): void {
    const smallest = Math.min(0.25, fitScale(content, this.size.peek()) / 2);
    this.behavior.scaleExtent([smallest, LARGEST_SCALE]);
  }

  jump(view: View): void {
    this.place(view);
    this.stop();
  }

  glide(to: View): void {
    const from = this.view.peek();
    const still = Math.hypot(to.x - from.x, to.y - from.y) < 0.5 && to.k === from.k;
    if (still || prefersStillness()) {
      this.jump(to);
      return;
    }
    cancelAnimationFrame(this.frame);
    this.destination = to;
    this.gliding.value = true;
    const start = performance.now();
    const step = () => {
      const time = (performance.now() - start) / DURATION;
      if (time >= 1) return this.jump(to);
      const eased = time * time * (3 - 2 * time);
      const mix = (key: keyof View) => from[key] + (to[key] - from[key]) * eased;
      this.place({ x: mix("x"), y: mix("y"), k: mix("k") });
      this.frame = requestAnimationFrame(step);
    };
    this.frame = requestAnimationFrame(step);
  }

  panBy(x: number, y: number): void {
    const view = this.view.peek();
    this.noteGesture();
    this.jump({ x: view.x + x, y: view.y + y, k: view.k });
  }

  /** Keeps the middle of the view where it was before the view changed its size. */
  keepCentre(old: Size, size: Size): void {
    const [dx, dy] = [(size.width - old.width) / 2, (size.height - old.height) / 2];
    const { x, y, k } = this.target;
    this.jump({ x: x + dx, y: y + dy, k });
  }

  centreOn(point: Point): void {
    const from = toScreen(this.view.peek(), point);
    const to = centre(boundsOf(this.size.peek()));
    this.panBy(to.x - from.x, to.y - from.y);
  }

  zoomBy(factor: number): void {
    this.noteGesture();
    this.glide(this.zoomed(this.target, factor, centre(boundsOf(this.size.peek()))));
  }

  private zoomed(view: View, factor: number, around: Point): View {
    const point = { x: (around.x - view.x) / view.k, y: (around.y - view.y) / view.k };
    return pinned(point, around, clamp(view.k * factor, ...this.behavior.scaleExtent()));
  }

  private place({ x, y, k }: View): void {
    this.placing = true;
    this.behavior.transform(select(this.surface), zoomIdentity.translate(x, y).scale(k));
    this.placing = false;
  }

  private stop(): void {
    cancelAnimationFrame(this.frame);
    this.destination = undefined;
    this.gliding.value = false;
  }

  private noteGesture(): void {
    this.moved = true;
    this.gestures++;
  }

  private takeOver(): void {
    this.noteGesture();
    this.stop();
  }

  private focused(): boolean {
    return this.surface.matches(":focus-within");
  }

  /** A pinch or a mouse's wheel zooms, and two fingers pan. */
  private wheel(event: WheelEvent): void {
    const pinch = event.ctrlKey || event.metaKey;
    if (!pinch && !this.focused()) return;
    event.preventDefault();
    event.stopPropagation();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    // A trackpad starts gently, while a wheel starts with a whole notch.
    const notched =
      event.timeStamp - this.lastWheel.time < WHEEL_PAUSE
        ? this.lastWheel.notched
        : dx === 0 && Math.abs(dy) >= 50;
    this.lastWheel = { time: event.timeStamp, notched };
    if (event.shiftKey && !pinch) this.panBy(-(dx || dy), 0);
    else if (pinch || notched) {
      const [x, y] = pointer(event, this.surface);
      const factor = 2 ** clamp(-dy * (notched ? 0.0025 : 0.015), -1, 1);
      this.noteGesture();
      this.jump(this.zoomed(this.view.peek(), factor, { x, y }));
    } else this.panBy(-dx, -dy);
  }
}
