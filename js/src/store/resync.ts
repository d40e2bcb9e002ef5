import { effect, type ReadonlySignal } from "@preact/signals";

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

/** Calls `ask` with growing pauses for as long as `needed` holds. Returns a function to stop. */
export function retryWhile(
  needed: ReadonlySignal<boolean>,
  graceMs: number,
  ask: () => void,
): () => void {
  return effect(() => {
    if (!needed.value) return;
    const attempt = (pause: number) => {
      timer = setTimeout(attempt, pause, Math.min(2 * pause, LONGEST_RETRY_MS));
      ask();
    };
    let timer = setTimeout(attempt, graceMs, FIRST_RETRY_MS);
    return () => clearTimeout(timer);
  });
}
