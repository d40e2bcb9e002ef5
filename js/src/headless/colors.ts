// Computes the CSS colours that the style sheets use, which few SVG readers could.
import {
  useMode as converterTo,
  modeHsl,
  modeOklab,
  modeOklch,
  modeRgb,
  parse,
  type Rgb,
} from "culori/fn";
import { splitOutside } from "./rules";

const toRgb = converterTo(modeRgb);
const toOklab = converterTo(modeOklab);
const toOklch = converterTo(modeOklch);
converterTo(modeHsl);

/** The colour that a value without `var()` stands for, or undefined if it is none. */
export function computeColor(value: string, current: Rgb | undefined): Rgb | undefined {
  const text = value.toLowerCase();
  if (text === "currentcolor") return current;
  const inside = text.slice(text.indexOf("(") + 1, -1).trim();
  if (text.startsWith("color-mix(")) return mix(splitOutside(inside, ","), current);
  if (text.startsWith("oklch(") && inside.startsWith("from")) {
    return derive(splitOutside(inside, " "), current);
  }
  const color = toRgb(parse(text));
  const limit = (channel: number) => Math.max(0, Math.min(1, channel));
  return color && { ...color, r: limit(color.r), g: limit(color.g), b: limit(color.b) };
}

/** `color-mix(in srgb, A 30%, B)`, or the same in oklab. */
function mix([space, first = "", second = ""]: string[], current: Rgb | undefined) {
  const [, color = first, percent = "50"] = first.match(/^(.*?) ?([\d.]+)%$/) ?? [];
  const [from, to] = [computeColor(color, current), computeColor(second, current)];
  if (!from || !to) return undefined;
  const share = Number(percent) / 100;
  const weight = share * (from.alpha ?? 1);
  const alpha = weight + (1 - share) * (to.alpha ?? 1);
  const blend = (a: number, b: number) => b + (a - b) * (alpha ? weight / alpha : 0);
  if (space === "in srgb") {
    return { ...to, r: blend(from.r, to.r), g: blend(from.g, to.g), b: blend(from.b, to.b), alpha };
  }
  if (space !== "in oklab") throw new Error(`An image cannot mix colours ${space}.`);
  const [p, q] = [toOklab(from), toOklab(to)];
  return toRgb({ ...q, l: blend(p.l, q.l), a: blend(p.a, q.a), b: blend(p.b, q.b), alpha });
}

/** `oklch(from A L C H)`, where each channel is a formula of A's own. */
function derive([, origin = "", ...formulas]: string[], current: Rgb | undefined) {
  const base = toOklch(computeColor(origin, current));
  if (!base) return undefined;
  const names = { l: base.l, c: base.c, h: base.h ?? 0 };
  const [l = 0, c = 0, h = 0] = formulas.map((formula) => calculate(formula, names));
  return toRgb({ ...base, l, c, h });
}

/** The value of a `calc()` of sums, products and sines. */
function calculate(formula: string, names: Record<string, number>): number {
  const tokens: string[] = formula.match(/[\d.]+(?:deg)?|[a-z]*\(|[a-z]+|\S/g) ?? [];
  const takes = (token: string) => tokens[0] === token && tokens.shift();
  const sum = (): number => product() + (takes("+") ? sum() : 0);
  const product = (): number => factor() * (takes("*") ? product() : 1);
  const factor = (): number => {
    const token = tokens.shift() ?? "";
    if (!["(", "calc(", "sin("].includes(token)) {
      const unit = token.endsWith("deg") ? Math.PI / 180 : 1;
      return names[token] ?? Number.parseFloat(token) * unit;
    }
    const inner = sum();
    return takes(")") ? (token === "sin(" ? Math.sin(inner) : inner) : Number.NaN;
  };
  const result = sum();
  if (tokens.length || Number.isNaN(result)) throw new Error(`An image cannot compute ${formula}.`);
  return result;
}
