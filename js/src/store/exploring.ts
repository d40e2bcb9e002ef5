import { batch, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import type { HeadMap, RunRequest, Sheet } from "../wire";
import type { Requests } from "./requests";

/** A token in the box of an input. */
export interface TokenSpot {
  readonly box: string;
  readonly at: number;
}

export type RunChange = Omit<RunRequest, "method">;

/** What a reader looks at in a run, and the ways to ask for another. */
export interface Exploring {
  /** The head on show. It stays the same from layer to layer. */
  readonly head: Signal<number>;
  readonly channel: Signal<TokenSpot | null>;
  readonly pointed: Signal<TokenSpot | null>;
  /** By input box, how much the pointed token looks at each of its tokens, from 0 to 1. */
  readonly gaze: Signal<ReadonlyMap<string, readonly number[]>>;
  readonly isRunning: ReadonlySignal<boolean>;
  /** Why the last run was refused, or the empty string. */
  readonly refusal: Signal<string>;
  run(change: RunChange): void;
  headMap(box: string, head: number): Promise<HeadMap | null>;
  sheet(box: string, page: number): Promise<Sheet | null>;
}

export function createExploring(requests: Requests): Exploring {
  const [isRunning, refusal] = [signal(false), signal("")];
  let waiting = 0;
  const settle = (message: string) =>
    batch(() => {
      isRunning.value = --waiting > 0;
      refusal.value = message;
    });
  return {
    head: signal(0),
    channel: signal(null),
    pointed: signal(null),
    gaze: signal(new Map()),
    isRunning,
    refusal,
    run(change) {
      waiting++;
      isRunning.value = true;
      requests.ask({ method: "run", ...change }).then(
        () => settle(""),
        (error: Error) => settle(error.message),
      );
    },
    headMap: (box, head) => requests.ask({ method: "head", box, head }),
    sheet: (box, page) => requests.ask({ method: "sheet", box, page }),
  };
}
