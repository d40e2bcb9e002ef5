import type { Inset } from "../store/insets";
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
  /** The room of what a closed box shows of a run. */
  readonly exhibitAt?: Rect;
  /** The middle of the triangle that opens or closes it. */
  readonly toggle?: Point;
  /** Present when it is open. It has the box's size. */
  readonly inside?: PlacedLevel;
  /** Present on the frame of an inset, which is a box of the top level. `from` is its anchor. */
  readonly inset?: Inset & { readonly from: Rect };
  /** The middle of an inset's member number, and how far from it the arrows lie. */
  readonly stepper?: Point & { readonly reach: number };
}

/** A tensor as a solid. The rectangle is its near side, whose width stands for the channels. */
export interface PlacedSlab extends Rect {
  /** The box whose result it is. */
  readonly id: string;
  /** How far its far side lies to the right and above. */
  readonly depth: Point;
  /** How many feature maps take its place. With 0, it has only its label. */
  readonly maps?: number;
  readonly label: PlacedText;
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
  readonly slabs?: readonly PlacedSlab[];
}

/** Chooses the insets to show. `compose` gives the picture that a choice would make. */
export type InsetChooser = (
  insets: readonly Inset[],
  compose: (chosen: readonly Inset[]) => PlacedLevel,
) => readonly Inset[];

export interface Layouter {
  /** Lays out the top level, all that is open, and the insets. Null if a later call has superseded it. */
  layout(
    scene: Scene,
    expanded: ReadonlySet<string>,
    direction: Direction,
    insets?: readonly string[],
    choose?: InsetChooser,
  ): Promise<PlacedLevel | null>;
  dispose(): void;
}
