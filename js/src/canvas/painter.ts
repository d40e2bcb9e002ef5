import { computed, effect, type ReadonlySignal } from "@preact/signals";
import { render } from "preact";
import type { Rect } from "../layout/types";
import type { Controls } from "./controls";
import { drawPicture } from "./drawing";
import { areaOf } from "./framing";
import { contains, grow, locate } from "./geometry";
import type { Marks } from "./marks";
import { DETAIL_SCALE, findVisible, TEXT_SCALE } from "./visible";

/** Pixels drawn beyond the view, so that a pan seldom draws again. Fewer when zoomed out. */
const MARGIN = 240;
/** Zooming by more than this factor draws again. */
const ZOOM_SLACK = 1.15;

const detailAt = (scale: number) => Number(scale >= TEXT_SCALE) + Number(scale >= DETAIL_SCALE);

/** Keeps the SVG in step with the picture, the camera and the marks. */
export function paint(
  { surface, camera, director, cursor, signal }: Controls,
  marks: ReadonlySignal<Marks>,
  fail: (cause: unknown) => void,
): SVGGElement {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const world = svg.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "g"));
  svg.setAttribute("role", "none");
  surface.append(svg);
  // Random, because each widget on a page has its own copy of this module.
  const prefix = `gv-${Math.random().toString(36).slice(2)}`;
  let moves = 0;

  let last: { area: Rect; scale: number } | undefined;
  const covered = computed(() => {
    const { k } = camera.view.value;
    const area = areaOf(camera.view.value, camera.size.value);
    if (
      !last ||
      !contains(last.area, area) ||
      Math.max(k / last.scale, last.scale / k) > ZOOM_SLACK ||
      detailAt(k) !== detailAt(last.scale)
    ) {
      last = { area: grow(area, MARGIN / Math.max(k, Math.sqrt(k))), scale: k };
    }
    return last;
  });
  const visible = computed(() => {
    const picture = director.picture.value;
    return picture && findVisible(picture.root, covered.value.area, covered.value.scale);
  });
  const cursorBox = computed(() => {
    const picture = director.picture.value;
    return picture && cursor.value ? locate(picture, cursor.value)?.placed.box.id : undefined;
  });
  // A screen reader announces a move only if the id changes.
  const drawnCursor = computed(() => ({ box: cursorBox.value, elementId: `${prefix}-${moves++}` }));

  const stopMoving = effect(() => {
    const { x, y, k } = camera.view.value;
    world.setAttribute("transform", `translate(${x} ${y}) scale(${k})`);
  });
  const stopDrawing = effect(() => {
    try {
      if (!visible.value) return;
      const { elementId } = drawnCursor.value;
      render(
        drawPicture(visible.value, covered.value.scale, marks.value, drawnCursor.value),
        world,
      );
      if (svg.getElementById(elementId)) surface.setAttribute("aria-activedescendant", elementId);
      else surface.removeAttribute("aria-activedescendant");
    } catch (cause) {
      fail(cause);
    }
  });
  signal.addEventListener("abort", () => {
    stopMoving();
    stopDrawing();
    render(null, world);
  });
  return world;
}
