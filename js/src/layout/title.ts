import type { WireBox } from "../wire";
import type { Frame } from "./boxes";
import { fitText, fitWords } from "./text";

export const TITLE_HEIGHT = 26;
const MIDDLE = 15;
const LABEL_START = 24;
const CLEARANCE = 10;

/**
 * Lays a frame's title along its top, between the links that cross it at `crossings`.
 * The frame, from `left` to `right`, grows where the title needs it to.
 */
export function placeTitle(box: WireBox, left: number, right: number, crossings: number[]) {
  const lines = crossings.toSorted((a, b) => a - b);
  const label = fitText(box.title ?? box.label, "label", 240);
  const labelEnd = LABEL_START + label.width + CLEARANCE;
  const start = Math.min(left, Math.floor((lines[0] ?? Infinity) - labelEnd));
  let end = start + labelEnd;
  let title: Frame["title"] = {
    label: { text: label.text, x: LABEL_START, y: MIDDLE, anchor: "start" },
    toggle: { x: 13, y: MIDDLE },
  };
  if (box.detail) {
    const detail = fitWords(box.detail, "detail", 320);
    for (const line of lines) {
      if (line < end + detail.width + CLEARANCE) end = line + CLEARANCE;
    }
    title = { ...title, detail: { text: detail.text, x: end - start, y: MIDDLE, anchor: "start" } };
    end += detail.width + CLEARANCE;
  }
  return { title, left: start, right: Math.max(right, end) };
}
