import type { Inset } from "../store/insets";
import type { WireBox } from "../wire";
import type { Frame } from "./boxes";
import { fitText, fitWords, measure } from "./text";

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

/** A wrapper has no title, because it has no frame. */
export const NO_TITLE: Frame["title"] = { label: { text: "", x: 0, y: 0, anchor: "start" } };

const INSET_MARGIN = 10;
/** The room of the button that closes an inset, at the right end of its title. */
export const CLOSE_ROOM = 24;
const ARROW_ROOM = 14;
const SECOND_LINE = 15;
/** An inset grows to this width for its title, which then takes a second line. */
const WIDEST_INSET_TITLE = 236;

/** Lays out an inset's title for contents of that width. Returns the width and height it needs. */
export function placeInsetTitle({ box, stepping }: Inset, contentWidth: number) {
  const label = fitText(box.title ?? box.label, "label", 240);
  const name = (stepping?.stack ?? box).name?.split("/").at(-1);
  const steps = stepping?.next !== undefined;
  const isTelling = name !== label.text && /\D/.test(name ?? "");
  const text = [!steps && isTelling && name, stepping?.text].filter(Boolean).join(" · ");
  const detail = fitText(text, "detail", 220);
  // As wide as the last member's number needs, so that the arrows stay put while stepping.
  const stepper = steps ? measure(`${stepping.stack.repeat}`, "detail") + 2 * ARROW_ROOM + 6 : 0;
  const first = INSET_MARGIN + label.width + CLEARANCE + stepper + CLOSE_ROOM;
  const isOneLine =
    detail.width <= stepper || first + detail.width <= Math.max(contentWidth, WIDEST_INSET_TITLE);
  const needed = isOneLine
    ? first + detail.width
    : Math.max(first, detail.width + 2 * INSET_MARGIN);
  const width = Math.max(contentWidth, 2 * Math.ceil(needed / 2));
  const end = width - CLOSE_ROOM;
  const place = isOneLine
    ? ({ x: end, y: MIDDLE, anchor: "end" } as const)
    : ({ x: INSET_MARGIN, y: MIDDLE + SECOND_LINE, anchor: "start" } as const);
  const x = end - (isOneLine ? detail.width : 0) - stepper / 2;
  const title: Frame["title"] = {
    label: { text: label.text, x: INSET_MARGIN, y: MIDDLE, anchor: "start" },
    ...(text && { detail: { text: detail.text, ...place } }),
    ...(steps && { stepper: { x, y: MIDDLE, reach: (stepper - ARROW_ROOM) / 2 - 1 } }),
  };
  return { title, width, height: TITLE_HEIGHT + 2 + (isOneLine ? 0 : SECOND_LINE) };
}
