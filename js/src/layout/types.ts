import type { Scene } from "../store/types";
import type { Direction, Segment, ValueInfo, WireBox } from "../wire";

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** By its top left corner. */
export interface Rect extends Point {
  readonly width: number;
  readonly height: number;
}

/** Text that fits its place, shortened if need be. `y` is the middle of the line. */
export interface PlacedText extends Point {
  readonly text: string;
  readonly anchor: "start" | "middle" | "end";
}

/** Relative to the corner of the frame around it. Its texts are relative to its own corner. */
export interface PlacedBox extends Rect {
  readonly box: WireBox;
  /** Centred on a closed box, and in the title of an open one. */
  readonly label: PlacedText;
  readonly detail?: PlacedText;
  /** The last line of a closed box. */
  readonly shapes?: PlacedText;
  /** The middle of the triangle that opens or closes it. */
  readonly toggle?: Point;
  /** Present when it is open. It has the box's size. */
  readonly inside?: PlacedLevel;
}

export interface PlacedSegment {
  readonly segment: Segment;
  /** All that the line stands for, starting with `segment`. More than one make a bundle. */
  readonly segments: readonly Segment[];
  readonly value?: ValueInfo;
  /** SVG path data, from source to target. */
  readonly path: string;
  readonly bounds: Rect;
  /** The tip of its arrow, and the angle in degrees. Absent where the link goes on. */
  readonly arrow?: Point & { readonly angle: number };
  /** The shape, the argument's name and a stub's name, where they are shown. */
  readonly texts: readonly PlacedText[];
}

/** The same object is returned for as long as nothing in it changes. */
export interface PlacedLevel {
  readonly id: string;
  readonly width: number;
  readonly height: number;
  readonly boxes: readonly PlacedBox[];
  readonly segments: readonly PlacedSegment[];
  /** Where links cross the frame. */
  readonly ports: readonly Point[];
}

export interface Layouter {
  /** Lays out the top level and all that is open. Null if a later call has superseded it. */
  layout(
    scene: Scene,
    expanded: ReadonlySet<string>,
    direction: Direction,
  ): Promise<PlacedLevel | null>;
  dispose(): void;
}
