import type { ValueInfo } from "./wire";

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

/** "1 operator", "6,423 operators". */
export function countOf(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? one : many}`;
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
