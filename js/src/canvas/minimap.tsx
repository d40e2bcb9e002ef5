import { computed, effect, type ReadonlySignal } from "@preact/signals";
import { render } from "preact";
import type { Rect } from "../layout/types";
import type { Controls } from "./controls";
import { areaOf, minimapSize, type Size } from "./framing";
import { boundsOf, clamp, contains, grow, locate, type Picture, spotOf } from "./geometry";
import type { Marks } from "./marks";
import { outline } from "./visible";

const MOST_BOXES = 2500;
const MOST_DOTS = 200;

/** The whole picture as two paths, in the minimap's pixels. */
function miniature({ root }: Picture, view: Size) {
  const { width, height } = minimapSize(root, view);
  const [kx, ky] = [width / Math.max(root.width, 1), height / Math.max(root.height, 1)];
  const shrink = (rect: Rect): Rect => ({
    x: rect.x * kx,
    y: rect.y * ky,
    width: rect.width * kx,
    height: rect.height * ky,
  });
  let [frames, boxes] = ["", ""];
  const queue = root.boxes.map((placed) => spotOf(placed, undefined));
  for (const spot of queue) {
    const rect = shrink(spot);
    const inside = spot.placed.inside?.boxes;
    if (
      inside &&
      Math.min(rect.width, rect.height) > 3 &&
      queue.length + inside.length < MOST_BOXES
    ) {
      frames += outline(rect);
      queue.push(...inside.map((placed) => spotOf(placed, spot)));
    } else boxes += outline(rect);
  }
  return { width, height, kx, ky, shrink, frames, boxes };
}

/** Shows where the view is, whenever the picture does not fit. */
export function createMinimap(
  element: HTMLElement,
  { surface, camera, director, signal }: Controls,
  marks: ReadonlySignal<Marks>,
): void {
  const map = computed(
    () => director.picture.value && miniature(director.picture.value, camera.size.value),
  );
  const dots = computed(() => {
    const picture = director.picture.value;
    const { highlighted, selected } = marks.value;
    const marked = [...highlighted].slice(0, MOST_DOTS);
    for (const id of [...selected].slice(0, MOST_DOTS)) marked.push([id, "var(--gv-select)"]);
    return marked.map(([id, color]) => {
      const spot = picture && locate(picture, id);
      const rect = spot && !spot.placed.inside ? map.value?.shrink(spot) : undefined;
      const [cx, cy] = rect ? [rect.x + rect.width / 2, rect.y + rect.height / 2] : [];
      return rect && <circle key={`${color} ${id}`} cx={cx} cy={cy} r={2.5} style={{ color }} />;
    });
  });

  const stop = effect(() => {
    const picture = director.picture.value;
    const area = areaOf(camera.view.value, camera.size.value);
    const shown = picture && !contains(grow(area, 12), boundsOf(picture.root)) && map.value;
    element.hidden = !shown;
    if (!shown) return;
    const { width, height, shrink, frames, boxes } = shown;
    const seen = shrink(area);
    const [x, y] = [clamp(seen.x, 0, width - 3), clamp(seen.y, 0, height - 3)];
    render(
      <svg width={width} height={height} aria-hidden="true">
        <path class="gv-minimap-frames" d={frames} />
        <path class="gv-minimap-boxes" d={boxes} />
        <g>{dots.value}</g>
        <rect
          x={x}
          y={y}
          width={clamp(seen.x + seen.width - x, 3, width - x)}
          height={clamp(seen.y + seen.height - y, 3, height - y)}
        />
      </svg>,
      element,
    );
  });

  function steer(event: PointerEvent): void {
    const shown = map.peek();
    const corner = element.firstElementChild?.getBoundingClientRect();
    if (!shown || !corner || !element.hasPointerCapture(event.pointerId)) return;
    camera.centreOn({
      x: clamp(event.clientX - corner.x, 0, shown.width) / shown.kx,
      y: clamp(event.clientY - corner.y, 0, shown.height) / shown.ky,
    });
  }

  function grab(event: PointerEvent): void {
    event.preventDefault();
    element.setPointerCapture(event.pointerId);
    surface.classList.add("gv-pointing");
    surface.focus({ preventScroll: true });
    steer(event);
  }

  element.addEventListener("pointerdown", grab, { signal });
  element.addEventListener("pointermove", steer, { signal });
  signal.addEventListener("abort", () => {
    stop();
    render(null, element);
  });
}
