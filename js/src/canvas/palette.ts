import { formatCount, withCommas } from "../format";
import type { Scene } from "../store/types";
import type { Category, Decorations, Overlay, ValueInfo, WireBox } from "../wire";

export type Legend =
  | { title: string; entries: { label: string; color: string }[] }
  | { title: string; ramp: string[]; low: string; high: string };

/** How one box is coloured. */
export interface Paint {
  /** Any CSS colour. A box is outlined and tinted with it, or filled with it if `solid`. */
  readonly color: string;
  readonly solid?: boolean;
  /** The value in words, so that colour is not the only cue. */
  readonly text?: string;
  /** The text says what is wrong. */
  readonly isAlarm?: boolean;
}

export interface Coloring {
  readonly title: string;
  /** Undefined for a box that has no value. */
  paint(box: WireBox): Paint | undefined;
  legend(): Legend;
}

const CATEGORIES: Record<Category, string> = {
  linear: "Linear",
  conv: "Convolution",
  attention: "Attention",
  recurrent: "Recurrent",
  embedding: "Embedding",
  activation: "Activation",
  norm: "Normalisation",
  pool: "Pooling",
  reduce: "Reduction",
  math: "Arithmetic",
  layout: "Shape and layout",
  quantize: "Quantisation",
  control: "Control flow",
  constant: "Constant",
  other: "Other",
};

const LINK_TONES = {
  float: "Edge: float or other",
  half: "Edge: half precision",
  integer: "Edge: integer",
  quantized: "Edge: 8 bits or fewer",
  bool: "Edge: boolean",
};

const CLASS_TONES: Category[] = [
  "linear",
  "activation",
  "norm",
  "math",
  "attention",
  "pool",
  "embedding",
  "quantize",
  "conv",
  "reduce",
];

const toneOf = (category: Category) => `var(--gv-tone-${category})`;

const rampAt = (share: number) =>
  `color-mix(in oklab, var(--gv-ramp-high) ${Math.round(share * 100)}%, var(--gv-ramp-low))`;

export function linkTone(value: ValueInfo | undefined): keyof typeof LINK_TONES {
  const dtype = value?.dtype ?? "";
  if (dtype === "bool") return "bool";
  if (/^b?f16$/.test(dtype)) return "half";
  if (/^(q|[iuf][1-8](?!\d))/.test(dtype)) return "quantized";
  return /^[iu]\d/.test(dtype) ? "integer" : "float";
}

/** Inputs, outputs and tensors are told by their outline, and have no category's colour. */
export function isData({ kind }: WireBox): boolean {
  return kind === "input" || kind === "output" || kind === "tensor";
}

function* boxesOf(scene: Scene | null): Iterable<WireBox> {
  for (const level of scene?.levels.values() ?? []) yield* level.boxes.values();
}

function byCategory(scene: Scene | null): Coloring {
  const title = "Kind";
  return {
    title,
    paint: (box) => (isData(box) || box.idle ? undefined : { color: toneOf(box.category) }),
    legend() {
      const present = new Set<string>();
      for (const box of boxesOf(scene)) if (!isData(box) && !box.idle) present.add(box.category);
      for (const { links, values } of scene?.levels.values() ?? []) {
        for (const link of links.values()) present.add(linkTone(values.get(link.port)));
      }
      const entries = (labels: Record<string, string>, family: string) =>
        Object.entries(labels)
          .filter(([name]) => present.has(name))
          .map(([name, label]) => ({ label, color: `var(--gv-${family}-${name})` }));
      return { title, entries: [...entries(CATEGORIES, "tone"), ...entries(LINK_TONES, "link")] };
    },
  };
}

function byClass({ title, classes = [], values }: Overlay): Coloring {
  const entries = classes.map(({ label, color }, index) => ({
    label,
    color: color ?? toneOf(CLASS_TONES[index % CLASS_TONES.length] ?? "other"),
  }));
  const indexes = new Map(values);
  return {
    title,
    paint(box) {
      const entry = entries[indexes.get(box.id) ?? -1];
      return entry && { color: entry.color, text: entry.label };
    },
    legend: () => ({ title, entries }),
  };
}

/** Units that take a prefix: the size of the first, the step, and their names. */
const PREFIXED: Record<string, [number, number, string[]]> = {
  FLOP: [1, 1000, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"]],
  B: [1, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]],
  s: [1e-6, 1000, ["µs", "ms", "s"]],
};

export function amountText(amount: number, unit: string | undefined): string {
  const prefixed = PREFIXED[unit ?? ""];
  if (prefixed) {
    const [first, step, names] = prefixed;
    let [scaled, index] = [amount / first, 0];
    for (; scaled >= 999.5 && index < names.length - 1; index++) scaled /= step;
    return `${Number(scaled.toPrecision(3))} ${names[index]}`;
  }
  const size = Math.abs(amount);
  const extreme = size >= 1e15 || (size > 0 && size < 1e-3);
  if (!unit) return extreme ? amount.toExponential(2) : formatCount(amount);
  // "1.5 k ms" would be hard to read.
  const plain = withCommas(Number(amount.toPrecision(3)));
  const number = extreme || size >= 1e9 ? amount.toExponential(2) : plain;
  return unit === "%" ? `${number}%` : `${number} ${unit}`;
}

/** For sizes that span many powers of ten: "0.21", "4e-5". */
export function roughText(amount: number): string {
  const size = Math.abs(amount);
  if (size === 0 || (size >= 0.01 && size < 999.5))
    return `${Number(amount.toPrecision(size < 10 ? 2 : 3))}`;
  return amount.toExponential(0).replace("+", "");
}

export function overlayText({ stacks, unit }: Overlay, amount: number): string {
  return stacks ? `${roughText(amount)}${unit ?? ""}` : amountText(amount, unit);
}

function byScale(overlay: Overlay): Coloring {
  const { title, values, stacks, floor = 0 } = overlay;
  const colorAt = (share: number) => rampAt(floor + (1 - floor) * share);
  const amounts = new Map(values);
  const [flagged, alarms] = [new Map(overlay.flags), new Map(overlay.alarms)];
  const members = new Map(stacks);
  const textOf = (id: string, amount: number) => {
    const own = (members.get(id) ?? []).flatMap((member) => amounts.get(member) ?? []);
    const [first, last] = [own[0], own.at(-1)];
    if (first === undefined || last === undefined || own.length < 2)
      return overlayText(overlay, amount);
    return `${roughText(first)} … ${overlayText(overlay, last)}`;
  };
  let [low, high, leastPositive] = [Infinity, -Infinity, Infinity];
  for (const amount of amounts.values()) {
    low = Math.min(low, amount);
    high = Math.max(high, amount);
    if (amount > 0) leastPositive = Math.min(leastPositive, amount);
  }
  const logarithmic = low >= 0 && high / leastPositive > (stacks ? 10 : 100);
  const warp = (amount: number) => (logarithmic ? Math.log1p(amount / leastPositive) : amount);
  const share = (amount: number) =>
    high > low ? (warp(amount) - warp(low)) / (warp(high) - warp(low)) : 0.5;
  return {
    title,
    paint(box) {
      const amount = amounts.get(box.id);
      const [flag, alarm] = [flagged.get(box.id), alarms.get(box.id)];
      if (alarm) return { color: "var(--gv-failure)", text: alarm, isAlarm: true };
      if (amount === undefined) return flag ? { color: toneOf("other"), text: flag } : undefined;
      const text = `${flag ? "≥ " : ""}${textOf(box.id, amount)}`;
      return { color: colorAt(share(amount)), solid: true, text };
    },
    legend: () =>
      amounts.size
        ? {
            title: logarithmic ? `${title} (log scale)` : title,
            ramp: (high > low ? [0, 0.25, 0.5, 0.75, 1] : [0.5, 0.5]).map(colorAt),
            low: overlayText(overlay, low),
            high: overlayText(overlay, high),
          }
        : { title: `${title} (none)`, entries: [] },
  };
}

/** A name that is not known colours by category. */
export function coloringOf(scene: Scene | null, decorations: Decorations, name: string): Coloring {
  const overlay = decorations.overlays.find((candidate) => candidate.name === name);
  if (overlay?.classes) return byClass(overlay);
  const amounts = amountsOf(scene, decorations, name);
  return amounts ? byScale(amounts) : byCategory(scene);
}

/** The numbers behind a colouring, if it has any. */
export function amountsOf(scene: Scene | null, decorations: Decorations, name: string) {
  const overlay = decorations.overlays.find((candidate) => candidate.name === name);
  if (overlay || name !== "parameters") return overlay?.classes ? undefined : overlay;
  const total = scene?.summary.parameters ?? 0;
  const counts: Overlay = { name, title: "Parameters", values: [], total };
  for (const box of boxesOf(scene))
    if (box.parameters) counts.values.push([box.id, box.parameters]);
  return counts;
}

/** Its colours are CSS values that resolve anywhere inside the widget. */
export function legendOf(scene: Scene | null, decorations: Decorations, colorName: string): Legend {
  return coloringOf(scene, decorations, colorName).legend();
}
