import { computed, signal } from "@preact/signals";
import type { ReplyMessage, Request } from "../wire";
import type { Host } from "./host";

export const OVERDUE_MS = 1500;

/** "silent" is a kernel that does not answer, in a host that cannot tell busy from gone. */
export type KernelStatus = "answering" | "busy" | "silent" | "gone";

export const KERNEL_GONE = "The kernel that made this view is gone. Run the cell again.";

interface Waiter {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** Questions to the kernel, matched with their replies. They fail once the kernel is gone. */
export class Requests {
  readonly kernel = signal<KernelStatus>("answering");
  readonly unanswered = computed(() => this.kernel.value !== "answering");
  // Every front end hears every reply. `randomUUID` is missing on plain HTTP.
  readonly #prefix = crypto.getRandomValues(new Uint32Array(2)).join("-");
  readonly #waiting = new Map<string, Waiter>();
  #count = 0;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(private readonly host: Host) {}

  ask<T>(request: Request): Promise<T> {
    const id = `${this.#prefix}-${this.#count++}`;
    return new Promise<T>((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.#startTimer();
      this.host.send({ kind: "request", id, request });
      this.failIfGone();
    });
  }

  receive(reply: ReplyMessage): void {
    const waiter = this.#waiting.get(reply.id);
    if (!waiter) return;
    this.#waiting.delete(reply.id);
    this.#stopTimer();
    if (this.#waiting.size > 0) this.#startTimer();
    this.kernel.value = "answering";
    if (reply.error === undefined) waiter.resolve(reply.result ?? null);
    else waiter.reject(new Error(reply.error));
  }

  /** Returns whether the host knows that the kernel is gone, and if so fails every request. */
  failIfGone(): boolean {
    if (this.host.kernel?.reachability() !== "gone") return false;
    this.kernel.value = "gone";
    this.#failAll(KERNEL_GONE);
    return true;
  }

  dispose(): void {
    this.#failAll("The view was closed.");
  }

  #failAll(reason: string): void {
    this.#stopTimer();
    for (const waiter of this.#waiting.values()) waiter.reject(new Error(reason));
    this.#waiting.clear();
  }

  #startTimer(): void {
    this.#timer ??= setInterval(() => this.#explainSilence(), OVERDUE_MS);
  }

  #explainSilence(): void {
    if (this.failIfGone()) return;
    const { kernel } = this.host;
    this.kernel.value = kernel?.reachability() === "connected" ? "busy" : "silent";
    void kernel?.verify().then(() => this.failIfGone());
  }

  #stopTimer(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
