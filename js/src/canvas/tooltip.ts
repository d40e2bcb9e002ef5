import type { ReadonlySignal } from "@preact/signals";
import { pointer } from "d3-selection";
import { countOf, namesOf, titleOf } from "../format";
import type { WireBox } from "../wire";
import { kindOf } from "./box";
import type { Controls } from "./controls";
import { clamp } from "./geometry";
import type { Marks } from "./marks";
import { spotUnder } from "./pointer";
import { plainText } from "./prose";

const DELAY = 450;
const NOTICE_TIME = 3000;
/** Below this much of an open frame's top, the pointer is only passing over it. */
const TITLE_HEIGHT = 34;

function describe(box: WireBox, { coloring, badges, notes, notesHeld }: Marks): string[] {
  const amount = coloring.paint(box)?.text;
  const held = badges.get(box.id)?.reduce((sum, { count }) => sum + count, 0);
  const note = notes.get(box.id);
  const noted = notesHeld.get(box.id);
  const drawn = [box.detail, box.note].flatMap((line) => line?.split(" · ") ?? []);
  const details = [...new Set([...drawn, ...(box.settings ?? [])])].filter((d) => d !== box.label);
  return [
    titleOf(box),
    ...namesOf(box),
    [box.op !== box.label && box.op, box.kind !== "op" && kindOf(box), ...details]
      .filter(Boolean)
      .join(" · "),
    box.shapes,
    amount && `${coloring.title}: ${amount}`,
    held && `${held} highlighted inside`,
    noted && `${countOf(noted, "note")} inside`,
    note && `Note: ${plainText(note)}`,
  ].filter((line): line is string => Boolean(line));
}

/** Shows a box's whole name under a resting pointer. Returns a function that shows a notice. */
export function createTooltip(
  element: HTMLElement,
  controls: Controls,
  marks: ReadonlySignal<Marks>,
): (message: string) => void {
  const { surface, camera, signal } = controls;
  let timer = 0;

  function hide(): void {
    clearTimeout(timer);
    element.hidden = true;
    element.textContent = "";
  }

  function show(text: string, x: number, y: number): void {
    const { width, height } = camera.size.peek();
    element.textContent = text;
    element.style.left = "0";
    element.hidden = false;
    const { offsetWidth, offsetHeight } = element;
    const top = y + 20 + offsetHeight < height ? y + 20 : y - 12 - offsetHeight;
    element.style.left = `${clamp(x - offsetWidth / 2, 4, width - offsetWidth - 4)}px`;
    element.style.top = `${Math.max(4, top)}px`;
  }

  function hover(event: PointerEvent): void {
    hide();
    const spot = event.buttons ? undefined : spotUnder(event, controls);
    if (!spot || (event.target as Element).closest(".gv-exhibit")) return;
    const [x, y] = pointer(event, surface);
    const view = camera.view.peek();
    const open = (event.target as Element).closest(".gv-open");
    if (open && (y - view.y) / view.k > spot.y + TITLE_HEIGHT) return;
    const text = describe(spot.placed.box, marks.peek()).join("\n");
    timer = window.setTimeout(() => show(text, x, y), DELAY);
  }

  surface.addEventListener("pointermove", hover, { signal });
  for (const type of ["pointerleave", "pointerdown", "wheel", "keydown"]) {
    surface.addEventListener(type, hide, { signal, passive: true });
  }
  signal.addEventListener("abort", hide);
  hide();
  return (message) => {
    hide();
    show(message, camera.size.peek().width / 2, 0);
    timer = window.setTimeout(hide, NOTICE_TIME);
  };
}
