import { fromBase64 } from "../../store/unpack";
import type { HeatMap } from "../../wire";

type Rgb = readonly [number, number, number];

const ONE_SIDED: readonly Rgb[] = [
  [16, 24, 64],
  [38, 92, 150],
  [44, 165, 150],
  [150, 214, 100],
  [252, 244, 170],
];
/** Blue is positive and orange negative, as in the feature maps. */
const TWO_SIDED: readonly Rgb[] = [
  [150, 66, 8],
  [240, 164, 84],
  [246, 246, 244],
  [104, 164, 214],
  [20, 66, 140],
];
/** Neither ramp comes near these. */
export const NAN_COLOR = "#ff1fbf";
export const INFINITY_COLOR = "#000";

export interface Shades {
  readonly cells: Float64Array;
  readonly rows: number;
  readonly columns: number;
  /** The ends of the scale, which has zero in its middle if both signs occur. */
  readonly low: number;
  readonly high: number;
  readonly ramp: readonly string[];
  colorOf(value: number): string;
}

export function shadesOf({ cells: packed, shape, plane, block }: HeatMap): Shades {
  const cells = new Float64Array(fromBase64(packed).buffer);
  const columns = Math.ceil((shape[plane.axes[1]] ?? 1) / block[1]);
  let [low, high] = [Infinity, -Infinity];
  for (const cell of cells.filter(Number.isFinite)) {
    low = Math.min(low, cell);
    high = Math.max(high, cell);
  }
  const isSigned = low < 0 && high > 0;
  if (isSigned) {
    high = Math.max(high, -low);
    low = -high;
  }
  const stops = isSigned ? TWO_SIDED : ONE_SIDED;
  const last = stops.length - 1;
  return {
    cells,
    rows: cells.length / columns,
    columns,
    low,
    high,
    ramp: stops.map((stop) => `rgb(${stop})`),
    colorOf(value) {
      if (!Number.isFinite(value)) return Number.isNaN(value) ? NAN_COLOR : INFINITY_COLOR;
      // Halved, so that the span of huge values stays finite.
      const at = last * ((value / 2 - low / 2) / (high / 2 - low / 2) || 0);
      const index = Math.min(Math.floor(at), last - 1);
      const mixed = stops[index]?.map(
        (from, channel) => from + ((stops[index + 1]?.[channel] ?? 0) - from) * (at - index),
      );
      return `rgb(${mixed?.map(Math.round)})`;
    },
  };
}

export function numberText(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  const size = Math.abs(value);
  return size < 1e-3 || size >= 1e6 ? value.toExponential(3) : String(+value.toPrecision(4));
}
