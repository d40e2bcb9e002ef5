import type { HeatMap, Plane } from "../wire";

const MAX_CELLS = 128;

/** Another plane of a tensor that a page holds, reduced as in scene/heat.py. */
export function planeOf(first: HeatMap, elements: string, plane: Plane): HeatMap {
  const data = new Float64Array(Uint8Array.from(atob(elements), (c) => c.charCodeAt(0)).buffer);
  const { shape } = first;
  const { axes, index } = plane;
  const stride = (axis: number) => shape.slice(axis + 1).reduce((a, b) => a * b, 1);
  const start = index.reduce(
    (sum, i, axis) => sum + (axes.includes(axis) ? 0 : i * stride(axis)),
    0,
  );
  const [rows, columns] = [shape[axes[0]] ?? 1, shape[axes[1]] ?? 1];
  const [down, across] = [stride(axes[0]), stride(axes[1])];
  const [tall, wide] = [Math.ceil(rows / MAX_CELLS), Math.ceil(columns / MAX_CELLS)];
  const width = Math.ceil(columns / wide);
  const cells = new Float64Array(Math.ceil(rows / tall) * width);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const element = data[start + row * down + column * across] ?? 0;
      const at = Math.floor(row / tall) * width + Math.floor(column / wide);
      if (Number.isNaN(element) || Math.abs(element) > Math.abs(cells[at] ?? 0))
        cells[at] = element;
    }
  }
  const bytes = Array.from(new Uint8Array(cells.buffer), (byte) => String.fromCharCode(byte));
  return { ...first, plane, block: [tall, wide], cells: btoa(bytes.join("")) };
}
