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

/** Often enough that finished work shows promptly, and too seldom to slow that work. */
export const POLL_MS = 1000;

/**
 * Calls `ask` while `pending` holds, and once more when it ends. Returns a function to stop.
 *
 * Colab seems to drop what the kernel sends while no cell runs, but an answer does arrive. One
 * question is open at a time, so that they do not pile up behind a running cell.
 */
export function pollWhile(
  pending: ReadonlySignal<boolean>,
  ask: () => Promise<unknown>,
): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let isPolling = false;
  let isStopped = false;
  const poll = async () => {
    // The end of the work may have been heard without the results that came before it.
    const wasPending = pending.peek();
    await ask();
    isPolling = !isStopped && (wasPending || pending.peek());
    if (isPolling) timer = setTimeout(poll, POLL_MS);
  };
  const stopWatching = effect(() => {
    if (!pending.value || isPolling) return;
    isPolling = true;
    timer = setTimeout(poll);
  });
  return () => {
    isStopped = true;
    clearTimeout(timer);
    stopWatching();
  };
}
