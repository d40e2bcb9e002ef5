import { effect, type ReadonlySignal, untracked } from "@preact/signals";

/** Calls back with each later value of a signal, and the one before. Returns a function that stops. */
export function onChange<T>(
  source: ReadonlySignal<T>,
  react: (value: T, previous: T) => void,
): () => void {
  let last = source.peek();
  return effect(() => {
    const [value, previous] = [source.value, last];
    last = value;
    if (value !== previous) untracked(() => react(value, previous));
  });
}
