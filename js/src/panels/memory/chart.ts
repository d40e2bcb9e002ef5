import type { MemoryChart, MemoryTensor } from "../../wire";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/** "384 B", "21 KiB", "1.53 MiB". */
export function bytesText(bytes: number): string {
  const unit = Math.min(Math.floor(Math.log2(bytes || 1) / 10), UNITS.length - 1);
  const scaled = bytes / 1024 ** unit;
  return `${scaled >= 100 ? Math.round(scaled) : Number(scaled.toPrecision(3))} ${UNITS[unit]}`;
}

/** A long name keeps its end, which is what tells it from its neighbours. */
export function tail(name: string, length: number): string {
  return name.length > length ? `…${name.slice(1 - length)}` : name;
}

/** The multiples of `stride` from 0 to `end`. */
export function ticks(end: number, stride: number): number[] {
  return Array.from({ length: Math.floor(end / stride) + 1 }, (_, index) => index * stride);
}

/** A round stride that labels at most seven steps. */
export function stepStride(steps: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(steps / 7)));
  return power * ([1, 2, 5].find((factor) => steps / (power * factor) <= 7) ?? 10);
}

/** The ids of a box and of the frames around it, outermost first. */
export function pathTo(chart: MemoryChart, box: number): string[] {
  const row = chart.boxes[box];
  return row ? [...pathTo(chart, row[1]), row[0]] : [];
}

/** For each of the chart's boxes, whether it or a frame around it is selected. */
export function selectedBoxes(chart: MemoryChart, selection: readonly string[]): boolean[] {
  const ids = new Set(selection);
  const selected: boolean[] = [];
  for (const [id, parent] of chart.boxes) selected.push(ids.has(id) || selected[parent] === true);
  return selected;
}

export function isAlive(tensor: MemoryTensor, step: number): boolean {
  return tensor.first <= step && step <= tensor.last;
}

export function detailsOf(chart: MemoryChart, tensor: MemoryTensor): string {
  const { type, size, offset, first, last } = tensor;
  const host = chart.tensors[tensor.shares];
  const place = `${bytesText(size)} at byte ${offset.toLocaleString("en-US")}`;
  return `${type} · ${place} · steps ${first}–${last}${host ? ` · within ${tail(host.name, 40)}` : ""}`;
}
