import type { WireBox } from "../wire";
import { sizeOf } from "./exhibits";
import { fitText, fitWords } from "./text";
import type { PlacedBox, PlacedLevel } from "./types";

/** A box with its size and texts, but no place yet. */
export type Face = Omit<PlacedBox, "x" | "y">;

/** A finished level, with what its parent needs to draw it as an open box. */
export interface Frame {
  readonly level: PlacedLevel;
  readonly title: Pick<PlacedBox, "label" | "detail" | "toggle" | "stepper"> | undefined;
  /** How far across the flow each port lies. */
  readonly inlets: ReadonlyMap<string, number>;
  readonly outlets: ReadonlyMap<string, number>;
}

const MIN_WIDTH = 80;
const WIDTH_STEP = 8;
const MAX_TEXT = 240;
const MARGIN = 9;
const TOGGLE_MARGIN = 20;
const CIRCLE = 20;
/** A box with at least this share of its column's width takes all of it, for an even column. */
const NEARLY_AS_WIDE = 0.6;

/** How far a stack's rear cards reach to the right and below. */
export const stackDepth = (face: Face) => (!face.inside && (face.box.repeat ?? 1) > 1 ? 8 : 0);

export const isCircle = (face: Face) => face.box.glyph !== undefined && !face.inside;

/** What the level around a closed box asks of it. */
export interface Setting {
  /** That of the widest closed box that it stands in line with. */
  readonly columnWidth?: number;
  /** The level is tall, so a block leaves its third line to the inspector. */
  readonly isTall?: boolean;
}

export function faceOf(box: WireBox, frame?: Frame, setting: Setting = {}): Face {
  const { columnWidth = 0, isTall = false } = setting;
  if (frame?.title) {
    const { width, height } = frame.level;
    return { box, width, height, ...frame.title, inside: frame.level };
  }
  const { exhibit } = box;
  const heading = exhibit?.kind === "prediction" ? exhibit.heading : (box.title ?? box.label);
  const label = fitText(heading, "label", MAX_TEXT);
  if (box.glyph) {
    const middle = { x: CIRCLE / 2, y: CIRCLE / 2, anchor: "middle" } as const;
    return { box, width: CIRCLE, height: CIRCLE, label: { text: label.text, ...middle } };
  }
  const second = (!exhibit || exhibit.kind === "heads") && box.detail;
  const detail = second ? fitWords(second, "detail", MAX_TEXT) : undefined;
  const shown = exhibit && sizeOf(exhibit);
  const third = !exhibit && !(isTall && box.canOpen) && (box.note ?? (!box.slab && box.shapes));
  const shapes = third ? fitWords(third, "shapes", MAX_TEXT) : undefined;
  const lines = 26 + (detail ? 12 : 0) + (shapes ? 13 : 0);
  const height = lines + (shown ? shown.height + MARGIN : 0);
  const needed = Math.max(
    MIN_WIDTH,
    label.width + 2 * (box.canOpen ? TOGGLE_MARGIN : MARGIN),
    (detail?.width ?? 0) + 2 * MARGIN,
    (shapes?.width ?? 0) + 2 * MARGIN,
    (shown?.width ?? 0) + 2 * MARGIN,
  );
  const own = Math.ceil(needed / WIDTH_STEP) * WIDTH_STEP;
  const width = own >= NEARLY_AS_WIDE * columnWidth ? Math.max(own, columnWidth) : own;
  return {
    box,
    width,
    height,
    label: { text: label.text, x: width / 2, y: 13, anchor: "middle" },
    ...(detail && { detail: { text: detail.text, x: width / 2, y: 27, anchor: "middle" } }),
    ...(shapes && {
      shapes: { text: shapes.text, x: width / 2, y: height - 11, anchor: "middle" },
    }),
    ...(shown && {
      exhibitAt: {
        x: Math.round((width - shown.width) / 2),
        y: lines,
        width: shown.width,
        height: shown.height,
      },
    }),
    ...(box.canOpen && { toggle: { x: 11, y: 13 } }),
  };
}
