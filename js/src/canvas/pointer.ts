import { pointer } from "d3-selection";
import { type Controls, stepInset, toggleSelected } from "./controls";
import { clickExhibit, pointAtToken } from "./exhibit-pointer";
import { contains, insetsIn, locateExactly, type Spot } from "./geometry";

/** The box whose element an event happened on. */
export function spotUnder(event: Event, { director }: Controls): Spot | undefined {
  const element = (event.target as Element).closest("[data-id], [data-inset]");
  const [id, inset] = [element?.getAttribute("data-id"), element?.getAttribute("data-inset")];
  const picture = director.picture.peek();
  if (picture && inset) return insetsIn(picture.root).get(inset);
  return picture && id ? locateExactly(picture, id) : undefined;
}

function within(event: Event, selector: string): boolean {
  return (event.target as Element).closest(selector) !== null;
}

export function listenToPointer(controls: Controls): void {
  const { surface, session, camera, director, cursor, signal } = controls;
  /** The first click opened or closed a group, so a second one must not undo that. */
  let toggled = false;

  function click(event: MouseEvent): void {
    const action = (event.target as Element).closest("[data-action]")?.getAttribute("data-action");
    const steps = action === "previous" || action === "next";
    if (event.detail > 1 && toggled && !steps) return;
    surface.focus({ preventScroll: true });
    if (clickExhibit(event, session)) return;
    const spot = spotUnder(event, controls);
    if (spot && action) {
      toggled = true;
      if (steps) stepInset(controls, spot, action);
      else director.toggleInset(spot.placed.box.id);
      return;
    }
    const adds = event.shiftKey || event.ctrlKey || event.metaKey;
    toggled = Boolean(spot && !adds && within(event, ".gv-toggle"));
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

  function doubleClick(event: MouseEvent): void {
    const spot = spotUnder(event, controls);
    if (toggled || !spot?.placed.box.canOpen || spot.placed.inset || event.shiftKey) return;
    const [x, y] = pointer(event, surface);
    const view = camera.view.peek();
    const grip = { x: (x - view.x) / view.k, y: (y - view.y) / view.k };
    if (within(event, ".gv-shrunk")) director.show(spot);
    else director.toggle(spot.placed.box.id, grip);
  }

  surface.addEventListener("pointerdown", () => surface.classList.add("gv-pointing"), { signal });
  surface.addEventListener("blur", () => surface.classList.remove("gv-pointing"), { signal });
  surface.addEventListener("pointerover", (event) => pointAtToken(event, session), { signal });
  surface.addEventListener("pointerleave", (event) => pointAtToken(event, session), { signal });
  surface.addEventListener("click", click, { signal });
  surface.addEventListener("dblclick", doubleClick, { signal });
}
