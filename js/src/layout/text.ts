import { RecentMap } from "./collections";
import { FONTS } from "./types";

export type Font = keyof typeof FONTS;

export interface Text {
  readonly text: string;
  readonly width: number;
}

export const LINE_HEIGHT = 12;
/** More characters than fit any width that is asked for. */
const LONGEST = 160;

const widths = new RecentMap<number>(20_000);
const contexts = new Map<Font, CanvasRenderingContext2D | null>();

function contextOf(font: Font): CanvasRenderingContext2D | null {
  let context = contexts.get(font);
  if (context === undefined) {
    context = globalThis.document?.createElement("canvas").getContext("2d") ?? null;
    if (context) context.font = FONTS[font];
    contexts.set(font, context);
  }
  return context;
}

export function measure(text: string, font: Font): number {
  const key = `${font} ${text}`;
  let width = widths.get(key);
  if (width === undefined) {
    width = Math.ceil(contextOf(font)?.measureText(text).width ?? text.length * 6.5);
    widths.set(key, width);
  }
  return width;
}

/** Shortens in the middle, because names tend to differ at their ends. */
export function fitText(text: string, font: Font, limit: number): Text {
  if (text.length <= LONGEST && measure(text, font) <= limit) {
    return { text, width: measure(text, font) };
  }
  const letters = Array.from(text);
  const keeping = (count: number) =>
    [
      ...letters.slice(0, Math.ceil(count / 2)),
      "…",
      ...letters.slice(letters.length - Math.floor(count / 2)),
    ].join("");
  let low = 0;
  let high = Math.min(letters.length - 1, LONGEST);
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (measure(keeping(middle), font) <= limit) low = middle;
    else high = middle - 1;
  }
  return { text: keeping(low), width: measure(keeping(low), font) };
}

/** Shortens at the end, and between words or dimensions: part of a number is another number. */
export function fitWords(text: string, font: Font, limit: number): Text {
  const whole = fitText(text, font, limit);
  if (whole.text === text) return whole;
  const breaks = [...text.slice(0, LONGEST).matchAll(/ (?![kMBGT]\b)|×|,(?!\d{3}\b)/g)];
  for (const { index } of breaks.reverse()) {
    const start = `${text.slice(0, index).replace(/[ ·,]+$/, "")}…`;
    const width = measure(start, font);
    if (width <= limit) return width > limit / 3 ? { text: start, width } : whole;
  }
  return whole;
}
