// Measures text by a table, not by a canvas, so that the page and the kernel lay out alike.
import { printable } from "../format";
import { RecentMap } from "./collections";
import { BOLD, REGULAR } from "./widths";

export interface Text {
  readonly text: string;
  readonly width: number;
}

export const LINE_HEIGHT = 12;
/** More characters than fit any width that is asked for. */
const LONGEST = 160;

function byLetter(table: Record<number, string>): ReadonlyMap<string, number> {
  const letters = new Map<string, number>();
  for (const [width, group] of Object.entries(table)) {
    for (const letter of group) letters.set(letter, Number(width));
  }
  return letters;
}

const [regular, bold] = [byLetter(REGULAR), byLetter(BOLD)];

/** The sizes in pixels and the weights that canvas/styles draws each kind of text in. */
const FONTS = {
  label: { size: 12, letters: bold },
  detail: { size: 11, letters: regular },
  shapes: { size: 10, letters: regular },
  link: { size: 11, letters: regular },
  tag: { size: 10, letters: bold },
};

export type Font = keyof typeof FONTS;

/** The width of a letter that the table lacks. Some other font draws it, so this errs wide. */
function estimate(letter: string, letters: ReadonlyMap<string, number>): number {
  if (/[\p{Mn}\p{Cf}]/u.test(letter)) return 0;
  if (/\p{Extended_Pictographic}/u.test(letter)) return 130;
  const unaccented = letters.get(letter.normalize("NFD").charAt(0));
  // The scripts before Devanagari are narrow. Chinese, Japanese and Korean take a whole em.
  return unaccented ?? (letter < "\u0900" ? 75 : 100);
}

const widths = new RecentMap<number>(20_000);

/** The width of a line of text, in whole pixels. */
export function measure(text: string, font: Font): number {
  const key = `${font} ${text}`;
  let width = widths.get(key);
  if (width === undefined) {
    const { size, letters } = FONTS[font];
    let hundredths = 0;
    for (const letter of text) hundredths += letters.get(letter) ?? estimate(letter, letters);
    width = Math.ceil((hundredths * size) / 100);
    widths.set(key, width);
  }
  return width;
}

/** Shortens in the middle, because names tend to differ at their ends. */
export function fitText(raw: string, font: Font, limit: number): Text {
  const text = printable(raw);
  const width = text.length <= LONGEST ? measure(text, font) : Infinity;
  if (width <= limit) return { text, width };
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
export function fitWords(raw: string, font: Font, limit: number): Text {
  const text = printable(raw);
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
