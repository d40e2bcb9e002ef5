// Arranges what a box shows of a run. Places are relative to the exhibit's own corner.
import type { Bar, WireBox } from "../wire";
import { maxOf } from "./collections";
import { fitText, fitWords, measure } from "./text";
import type { Rect } from "./types";

export type Exhibit = NonNullable<WireBox["exhibit"]>;

/** Between maps. scene/exhibits/boxes.py paints them with these sizes. */
export const [MAP_GAP, MAP_SIDE] = [3, 38];
export const ROW = 19;
export const BAR_LENGTH = 64;
const [TOKENS_WIDTH, LONGEST_TOKEN, LONGEST_LABEL] = [210, 110, 130];
const CHIP_MARGIN = 4;

export interface Chip extends Rect {
  readonly at: number;
  readonly text: string;
}

export function chipsOf(tokens: readonly (readonly [number, string])[]): Chip[] {
  let [x, y] = [0, 0];
  return tokens.map(([at, token]) => {
    const { text, width: own } = fitText(token, "detail", LONGEST_TOKEN);
    const width = own + 2 * CHIP_MARGIN;
    if (x > 0 && x + width > TOKENS_WIDTH) [x, y] = [0, y + ROW];
    const chip = { at, text, x, y, width, height: ROW - MAP_GAP };
    x += width + MAP_GAP;
    return chip;
  });
}

export function percent(share: number): string {
  if (share >= 0.9995) return share >= 1 ? "100%" : ">99.9%";
  if (share < 0.0005) return share > 0 ? "<0.1%" : "0%";
  return `${(100 * share).toFixed(share < 0.0995 || share > 0.99 ? 1 : 0)}%`;
}

export const figuresOf = ({ share, before }: Bar) =>
  before === undefined ? percent(share) : `${percent(before)} → ${percent(share)}`;

export const labelOf = ({ label }: Bar) => fitWords(label, "detail", LONGEST_LABEL);

/** Where the bars begin. Their labels end just before. */
export const barsStart = (bars: readonly Bar[]) => maxOf(bars, (bar) => labelOf(bar).width) + 6;

/** The places of `count` square cells in rows. */
export function cellsOf(count: number, columns: number, side: number): Rect[] {
  return Array.from({ length: count }, (_, at) => ({
    x: (at % columns) * (side + MAP_GAP),
    y: Math.floor(at / columns) * (side + MAP_GAP),
    width: side,
    height: side,
  }));
}

export const extentOf = (rects: readonly Rect[]) => ({
  width: maxOf(rects, ({ x, width }) => x + width),
  height: maxOf(rects, ({ y, height }) => y + height),
});

export function sizeOf(exhibit: Exhibit): { width: number; height: number } {
  switch (exhibit.kind) {
    case "tokens":
      return extentOf(chipsOf(exhibit.tokens));
    case "heads":
      return extentOf(cellsOf(exhibit.count, exhibit.columns, exhibit.side));
    case "image":
      return exhibit;
    case "prediction": {
      const { bars } = exhibit;
      const figures = maxOf(bars, (bar) => measure(figuresOf(bar), "detail"));
      return { width: barsStart(bars) + BAR_LENGTH + 5 + figures, height: ROW * bars.length - 3 };
    }
  }
}
