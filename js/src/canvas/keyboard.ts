import { isNotebookKey } from "../notebook-keys";
import type { Direction, TraceDirection } from "../wire";
import { type Controls, stepInset, toggleSelected } from "./controls";
import { contains, insetsIn, locate, overlaps, type Spot } from "./geometry";
import { firstIn, nearest, step } from "./navigation";
import { findVisible } from "./visible";

export const SHORTCUTS: { keys: string; action: string }[] = [
  { keys: "Arrows", action: "Move between boxes" },
  { keys: "Enter", action: "Open or close the group" },
  { keys: "S", action: "Show the group in an inset, or close its inset" },
  { keys: "< / >", action: "Step an inset through its stack" },
  { keys: "Backspace", action: "Go to the group around, then close it" },
  { keys: "Space", action: "Add to the selection, or remove from it" },
  { keys: "Shift + arrows", action: "Pan" },
  { keys: "+ / -", action: "Zoom in or out" },
  { keys: "F / 0", action: "Fit" },
  { keys: "U / D", action: "Trace upstream or downstream" },
  { keys: "[ / ]", action: "Close or open all groups" },
  { keys: "Esc", action: "Clear the trace, then the selection, then leave" },
];

const PAN = 80;
const ZOOM = 1.3;

export function listenToKeys(controls: Controls, notify: (message: string) => void): void {
  const { surface, session, camera, director, cursor, signal } = controls;
  /** The selection follows the arrows, except while Space is collecting boxes. */
  let collecting = false;
  /** The box that is selected only because an arrow landed on it. */
  let passing: string | undefined;

  function current(): Spot | undefined {
    const picture = director.picture.peek();
    const id = cursor.peek();
    return picture && id !== undefined ? locate(picture, id) : undefined;
  }

  function goTo(spot: Spot | undefined): void {
    if (!spot) return;
    const { id } = spot.placed.box;
    collecting &&= session.selection.peek().length > 0;
    passing = collecting ? undefined : id;
    if (!collecting) session.select([id]);
    cursor.value = id;
    director.show(spot);
  }

  function arrow(direction: Direction, x: number, y: number, pans: boolean): void {
    const picture = director.picture.peek();
    const from = current();
    if (pans) camera.panBy(-x * PAN, -y * PAN);
    else if (picture && from) goTo(step(picture, from, direction));
    else if (picture) {
      const { area } = camera;
      const first = firstIn(picture, undefined, picture.direction);
      const { boxes } = findVisible(picture.root, area, camera.view.peek().k);
      goTo(first && overlaps(first, area) ? first : (nearest(boxes, area) ?? first));
    }
  }

  function openOrClose(): void {
    const spot = current();
    if (spot?.placed.inset) goTo(firstInside(spot));
    else if (spot?.placed.box.canOpen) director.toggle(spot.placed.box.id);
    else goTo(spot);
  }

  function goOut(): void {
    const spot = current();
    if (spot?.placed.inset) director.toggleInset(spot.placed.box.id);
    else if (spot?.placed.inside) director.toggle(spot.placed.box.id);
    else goTo(spot?.parent);
  }

  function firstInside(frame: Spot): Spot | undefined {
    const picture = director.picture.peek();
    return picture ? firstIn(picture, frame, picture.direction) : undefined;
  }

  function toggleInset(): void {
    const spot = current();
    if (spot?.placed.box.canOpen) director.toggleInset(spot.placed.box.id);
    else notify("Select a box that can open, to show it in an inset.");
  }

  function stepThrough(way: "previous" | "next"): void {
    const picture = director.picture.peek();
    const spot = current() ?? (picture && [...insetsIn(picture.root).values()][0]);
    if (spot) stepInset(controls, spot, way);
  }

  function collect(): void {
    const spot = current();
    if (!spot) return;
    const { id } = spot.placed.box;
    if (passing !== id || !session.selection.peek().includes(id)) toggleSelected(session, id);
    passing = undefined;
    collecting = true;
    cursor.value = id;
    if (!contains(camera.area, spot)) director.show(spot);
  }

  function trace(direction: TraceDirection): void {
    const boxes = [...session.selection.peek()];
    const active = session.trace.peek();
    const same = active?.direction === direction && `${active.boxes}` === `${boxes}`;
    if (boxes.length) session.setTrace(same ? null : { boxes, direction });
    else notify("Select a box to trace from.");
  }

  function dismiss(): void {
    if (session.trace.peek()) session.setTrace(null);
    else if (session.selection.peek().length) session.select([]);
    else {
      surface.blur();
      // A notebook's own shortcuts work only while its cell has the focus.
      const outside = surface.closest(".graphview")?.parentElement;
      outside?.closest<HTMLElement>("[tabindex]")?.focus({ preventScroll: true });
    }
  }

  function openAll(): void {
    if (!session.openAll()) notify("Too many boxes to open at once. Open one group at a time.");
  }

  const actions = new Map<string, (shift: boolean) => void>([
    ["arrowdown", (shift) => arrow("down", 0, 1, shift)],
    ["arrowup", (shift) => arrow("up", 0, -1, shift)],
    ["arrowleft", (shift) => arrow("left", -1, 0, shift)],
    ["arrowright", (shift) => arrow("right", 1, 0, shift)],
    ["enter", openOrClose],
    ["s", toggleInset],
    ["<", () => stepThrough("previous")],
    [">", () => stepThrough("next")],
    ["backspace", goOut],
    [" ", collect],
    ["escape", dismiss],
    ["+", () => camera.zoomBy(ZOOM)],
    ["=", () => camera.zoomBy(ZOOM)],
    ["-", () => camera.zoomBy(1 / ZOOM)],
    ["f", () => director.fit()],
    ["0", () => director.fit()],
    ["u", () => trace("upstream")],
    ["d", () => trace("downstream")],
    ["[", () => session.closeAll()],
    ["]", openAll],
  ]);

  surface.addEventListener(
    "keydown",
    (event) => {
      const action = actions.get(event.key.toLowerCase());
      if (!action || isNotebookKey(event)) return;
      event.preventDefault();
      event.stopPropagation();
      surface.classList.remove("gv-pointing");
      action(event.shiftKey);
    },
    { signal },
  );
  surface.addEventListener(
    "click",
    () => {
      collecting = false;
      passing = undefined;
    },
    { signal },
  );
}
