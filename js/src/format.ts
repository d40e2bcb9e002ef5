import type { ValueInfo, WireBox } from "./wire";

const UNITS = ["", " k", " M", " B", " T"];

/** Three significant digits: "384", "443 k", "1.77 M". */
export function formatCount(count: number): string {
  let scaled = count;
  let unit = 0;
  while (Math.abs(scaled) >= 999.5 && unit < UNITS.length - 1) {
    scaled /= 1000;
    unit += 1;
  }
  return `${Number(scaled.toPrecision(3))}${UNITS[unit]}`;
}

/** "6,423.5". It does without `Intl`, which the kernel's JavaScript engine lacks. */
export function withCommas(amount: number): string {
  return String(amount).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/** "1 operator", "6,423 operators". */
export function countOf(count: number, one: string, many = `${one}s`): string {
  return `${withCommas(count)} ${count === 1 ? one : many}`;
}

/** The heading that is drawn on a box. */
export function titleOf(box: WireBox): string {
  return box.title ?? box.label;
}

/** Empty for an inferred group, whose label is ours. */
export function authoredLabel(box: WireBox): string {
  return box.inferred ? "" : box.label;
}

/** What the author calls a box, where its title does not say so: its label, and its whole name. */
export function namesOf(box: WireBox): string[] {
  const label = authoredLabel(box);
  const name = box.name ?? label;
  const endsInLabel = [".", "/"].some((separator) => name.endsWith(separator + label));
  return [...new Set(endsInLabel ? [name] : [label, name])].filter((n) => n && n !== titleOf(box));
}

/** "B×S×384", "scalar", or the empty string for an unknown rank. */
export function shapeText(value: ValueInfo | undefined): string {
  if (!value?.shape) return "";
  // Without brackets, B×S+1 would read as a sum.
  const many = value.shape.length > 1;
  const dimensions = value.shape.map((size) => (many && /.[-+ ]/.test(size) ? `(${size})` : size));
  return dimensions.join("×") || "scalar";
}

/** "f32[B,S,384]", with whatever is unknown left out. */
export function typeText(value: ValueInfo | undefined): string {
  if (!value) return "";
  return (
    value.container ?? `${value.dtype ?? ""}${value.shape ? `[${value.shape.join(",")}]` : ""}`
  );
}

/** Control characters, line and direction controls, and what XML cannot hold. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu;
const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Spells out the characters that cannot be drawn, as Python does: `\n`, `\x1b`, `\u202e`. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (letter) => {
    const code = letter.charCodeAt(0).toString(16);
    return ESCAPES[letter] ?? (code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`);
  });
}
