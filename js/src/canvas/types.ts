import type { ReadonlySignal } from "@preact/signals";

/** One view's picture and camera. */
export interface Canvas {
  /** `ready` once the session's current state is drawn and nothing moves. */
  readonly state: ReadonlySignal<"busy" | "ready" | "error">;
  readonly error: ReadonlySignal<string | null>;
  /** The innermost open frame that fills the view, or the empty string. */
  readonly framed: ReadonlySignal<string>;
  /** The insets that it has room for. */
  readonly shownInsets: ReadonlySignal<readonly string[]>;
  /** Gives a box an inset and brings that into view, or closes the one that shows. */
  toggleInset(id: string): void;
  fit(): void;
  zoomBy(factor: number): void;
  /** Moves the camera to the boxes, as soon as they are laid out. */
  reveal(ids: readonly string[]): void;
  /** Takes the keyboard. */
  focus(): void;
  dispose(): void;
}
