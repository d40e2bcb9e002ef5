import { type Signal, signal } from "@preact/signals";
import type { Traits } from "../wire";
import type { Host, SharedName } from "./host";

/** A kernel that was busy echoes the writes it had queued within this time of each other. */
export const ECHO_MS = 100;
const REMEMBERED_WRITES = 32;

/**
 * A two-way trait. A write applies at once, and the host's last word wins.
 *
 * A value that repeats an earlier write is either a late echo or a real change from Python, and
 * nothing tells them apart. It is held back briefly: after an echo, the later writes follow.
 */
export class SharedTrait<K extends SharedName> {
  readonly value: Signal<Traits[K]>;
  #seen: Traits[K];
  #writes: Traits[K][] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly host: Host,
    private readonly name: K,
  ) {
    this.#seen = host.get(name);
    this.value = signal(this.#seen);
  }

  write(value: Traits[K]): void {
    if (same(value, this.value.peek())) return;
    clearTimeout(this.#timer);
    this.#writes = [...this.#writes.slice(1 - REMEMBERED_WRITES), value];
    this.#seen = value;
    this.value.value = value;
    this.host.set(this.name, value);
  }

  pull(): void {
    const value = this.host.get(this.name);
    if (value === this.#seen) return;
    this.#seen = value;
    clearTimeout(this.#timer);
    if (same(value, this.value.peek())) return;
    if (this.#writes.some((written) => same(written, value))) {
      this.#timer = setTimeout(() => this.#adopt(value), ECHO_MS);
    } else {
      this.#adopt(value);
    }
  }

  dispose(): void {
    clearTimeout(this.#timer);
  }

  #adopt(value: Traits[K]): void {
    this.#writes = [];
    this.value.value = value;
  }
}

function same(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => item === b[index]);
  }
  return JSON.stringify(a) === JSON.stringify(b);
}
