import { fromBase64 } from "../../store/unpack";
import type { HeadMap, HeadSide } from "../../wire";

const MOST = 0xffff;

export const countOf = ({ size, block }: HeadSide) => Math.ceil(size / block);

/** One head's weights, a row for each query or block of queries. */
export function rowsOf({ cells, queries, keys }: HeadMap): number[][] {
  const data = new DataView(fromBase64(cells).buffer);
  const columns = countOf(keys);
  return Array.from({ length: countOf(queries) }, (_, row) =>
    Array.from(
      { length: columns },
      (_, at) => data.getUint16(2 * (row * columns + at), true) / MOST,
    ),
  );
}

/** The tokens of a row or column, or else its positions. */
export function nameOf({ tokens, block, size }: HeadSide, cell: number): string {
  const [start, end] = [cell * block, Math.min((cell + 1) * block, size)];
  if (tokens) return tokens.slice(start, end).join(" ");
  return end - start > 1 ? `${start}–${end - 1}` : `${start}`;
}

/** How dark a weight is drawn. As in the small maps, a root lets the lesser ones show. */
export const strengthOf = (weight: number, most: number) => Math.sqrt(weight / (most || 1));

/** Paints one pixel for each cell, in a colour whose opacity `alphaOf` gives from 0 to 1. */
export function paintCells(
  canvas: HTMLCanvasElement | null,
  [rows, columns]: readonly [number, number],
  color: readonly number[],
  alphaOf: (row: number, column: number) => number,
): void {
  if (!canvas) return;
  [canvas.width, canvas.height] = [columns, rows];
  const image = new ImageData(columns, rows);
  for (let at = 0; at < rows * columns; at++) {
    image.data.set(color, 4 * at);
    image.data[4 * at + 3] = 255 * alphaOf(Math.floor(at / columns), at % columns);
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}
