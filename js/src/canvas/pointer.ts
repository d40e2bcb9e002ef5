import { pointer } from "d3-selection";
import { type Controls, toggleSelected } from "./controls";
import { contains, locateExactly, type Spot } from "./geometry";

/** The longest wait for the second click of a double click, in milliseconds. */
export const DOUBLE_CLICK = 500;

/** The box whose element an event happened on. */
export function spotUnder(event: Event, { director }: Controls): Spot | undefined {
  const id = (event.target as Element).closest("[data-id]")?.getAttribute("data-id");
  const picture = director.picture.peek();
  return picture && id ? locateExactly(picture, id) : undefined;
}

function within(event: Event, selector: string): boolean {
  return (event.target as Element).closest(selector) !== null;
}

export function listenToPointer(controls: Controls): void {
  const { surface, session, camera, director, cursor, signal } = controls;
  /** The first click opened or closed a group, so a second one must not undo that. */
  let toggled = false;
  let lastClick: { event: MouseEvent; spot: Spot } | undefined;

  function click(event: MouseEvent): void {
    if (event.detail > 1 && toggled) return;
    surface.focus({ preventScroll: true });
    const spot = spotUnder(event, controls);
    const adds = event.shiftKey || event.ctrlKey || event.metaKey;
    toggled = Boolean(spot && !adds && within(event, ".gv-toggle"));
    lastClick = spot && { event, spot };
    // A frame that covers the whole view looks like the background.
    if (!spot || (spot.placed.inside && contains(spot, camera.area))) {
      if (!adds) session.select([]);
      return;
    }
    const { id } = spot.placed.box;
    if (toggled) director.toggle(id, "toggle");
    else if (adds) toggleSelected(session, id);
    else session.select([id]);
    cursor.value = id;
  }

  function doubleClick(event: MouseEvent, spot = spotUnder(event, controls)): void {
    if (toggled || !spot?.placed.box.canOpen || event.shiftKey) return;
    const [x, y] = pointer(event, surface);
    const view = camera.view.peek();
    const grip = { x: (x - view.x) / view.k, y: (y - view.y) / view.k };
    if (within(event, ".gv-shrunk")) director.show(spot);
    else director.toggle(spot.placed.box.id, grip);
  }

  /** The first click may bring the inspector or the minimap over its box. The second is ours. */
  function reclaim(event: MouseEvent): void {
    if (!lastClick || event.composedPath().includes(surface)) return;
    const { event: first, spot } = lastClick;
    const near = Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < 5;
    const second = event.detail === 2 || event.timeStamp - first.timeStamp < DOUBLE_CLICK;
    if (!near || !second) {
      lastClick = undefined;
      return;
    }
    event.preventDefault();
    event.stopPropagation();
    if (event.type === "dblclick") doubleClick(event, spot);
  }

  surface.addEventListener("pointerdown", () => surface.classList.add("gv-pointing"), { signal });
  surface.addEventListener("blur", () => surface.classList.remove("gv-pointing"), { signal });
  surface.addEventListener("click", click, { signal });
  surface.addEventListener("dblclick", doubleClick, { signal });
  for (const type of ["pointerdown", "mousedown", "click", "dblclick"] as const) {
    window.addEventListener(type, reclaim, { signal, capture: true });
  }
}
