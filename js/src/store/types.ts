import type { ReadonlySignal } from "@preact/signals";
import type {
  Bookmark,
  Captured,
  Decorations,
  Direction,
  ExportFormat,
  Focus,
  HeatMap,
  MemoryChart,
  ModuleBoxes,
  ParameterGradient,
  Plane,
  Segment,
  Summary,
  TensorStats,
  TourStep,
  Trace,
  ValueInfo,
  WireBox,
} from "../wire";
import type { Editing } from "./editing";
import type { Exploring } from "./exploring";
import type { ExportedPage } from "./host";
import type { Insets } from "./inset-actions";
import type { KernelStatus } from "./requests";
import type { Stepper } from "./versions";
import type { Watch } from "./watch";

/** The id of the top level, and of a segment's end that lies on its level's frame. */
export const FRAME = "";

/** Immutable: a change makes a new object, so identity is a valid cache key. */
export interface HeldLevel {
  readonly id: string;
  /** In reading order. */
  readonly boxes: ReadonlyMap<string, WireBox>;
  readonly links: ReadonlyMap<string, Segment>;
  readonly values: ReadonlyMap<string, ValueInfo>;
}

/** The levels that the browser holds, at one revision. Immutable. */
export interface Scene {
  readonly summary: Summary;
  readonly levels: ReadonlyMap<string, HeldLevel>;
  /** The level that holds each box. Its id is the box's parent. */
  readonly homes: ReadonlyMap<string, HeldLevel>;
}

/** Boxes, and the segments between them by level id. */
export interface Subset {
  readonly boxes: ReadonlySet<string>;
  readonly segments: ReadonlyMap<string, ReadonlySet<string>>;
}

export interface SearchHit {
  readonly box: string;
  readonly label: string;
  /** What matched, such as a node's name or `axis = 3`. */
  readonly match: string;
  /** The boxes to open, outermost first. */
  readonly path: readonly string[];
  /** Set if it stands for a module, of which `box` is the largest box. */
  readonly module?: ModuleBoxes;
}

export interface SearchResult {
  /** Best first, and at most a few hundred. */
  readonly hits: readonly SearchHit[];
  readonly total: number;
  /** Some levels were not searched. */
  readonly partial: boolean;
}

/** One of a box's values in a run, or the gradient at it. */
export interface RunTensor {
  readonly box: string;
  readonly value: string;
  readonly isGradient?: boolean;
}

/** What all views of one widget share. Actions apply at once, then tell the host. */
export interface Session {
  readonly page?: ExportedPage | undefined;
  readonly scene: ReadonlySignal<Scene | null>;
  /** Set when the scene cannot be read. */
  readonly error: ReadonlySignal<string | null>;
  /** What the kernel is still working on, or the empty string. */
  readonly progress: ReadonlySignal<string>;
  /** A message was lost, and the kernel has been asked to send its state again. */
  readonly stale: ReadonlySignal<boolean>;
  readonly kernel: ReadonlySignal<KernelStatus>;
  /** A request is overdue, or the kernel is gone. */
  readonly unanswered: ReadonlySignal<boolean>;
  /** A box is open when it and all its ancestors are listed, and its level is held. */
  readonly expanded: ReadonlySignal<ReadonlySet<string>>;
  readonly insets: Insets;
  /** Boxes that should be open to view, but whose levels have not arrived. */
  readonly awaited: ReadonlySignal<ReadonlySet<string>>;
  readonly selection: ReadonlySignal<readonly string[]>;
  /** The segments that lead to and from the selection, joined through frames. */
  readonly selectedSegments: ReadonlySignal<Subset["segments"]>;
  readonly trace: ReadonlySignal<Trace | null>;
  /** What the trace reaches, with the groups around it. Null without a trace. */
  readonly traced: ReadonlySignal<Subset | null>;
  readonly decorations: ReadonlySignal<Decorations>;
  readonly color: ReadonlySignal<string>;
  readonly focus: ReadonlySignal<Focus | null>;
  /** Where a new view of this widget starts, such as the one after a reload. */
  readonly bookmark: ReadonlySignal<Bookmark | null>;
  readonly height: ReadonlySignal<number>;
  readonly direction: ReadonlySignal<Direction>;
  readonly plumbing: ReadonlySignal<boolean>;
  readonly step: ReadonlySignal<number | null>;
  /** The step that `step` counts to, while a tour is running. */
  readonly tourStep: ReadonlySignal<TourStep | undefined>;
  readonly versions: Stepper;
  readonly editing: Editing;
  readonly watch: Watch;
  readonly exploring: Exploring;
  readonly memory: ReadonlySignal<MemoryChart | null>;

  open(ids: readonly string[]): void;
  close(ids: readonly string[]): void;
  /** Opens every held level. False, with nothing changed, if that passes the limit of boxes. */
  openAll(): boolean;
  closeAll(): void;
  select(ids: readonly string[]): void;
  setTrace(trace: Trace | null): void;
  setBookmark(bookmark: Bookmark): void;
  setColor(name: string): void;
  setHeight(pixels: number): void;
  setDirection(direction: Direction): void;
  setPlumbing(shown: boolean): void;
  /** Opens what the step shows. Null closes the tour, and leaves the picture as it is. */
  setStep(index: number | null): void;

  /** Searches the held levels, closed ones too. */
  search(query: string): SearchResult;
  /** These ask the kernel, and stay pending while it is busy. They reject if it is gone. */
  searchRest(query: string): Promise<readonly SearchHit[]>;
  doc(box: string): Promise<string | null>;
  tensor(box: string, value: string): Promise<TensorStats>;
  captured(tensor: RunTensor): Promise<Captured | null>;
  heatMap(tensor: RunTensor, plane: Plane | null): Promise<HeatMap>;
  gradients(box: string): Promise<ParameterGradient[]>;
  export(format: ExportFormat, focus?: readonly string[]): Promise<Uint8Array<ArrayBuffer>>;
}
