import { signal } from "@preact/signals";
import type { ReplyMessage, Request } from "../wire";
import type { Host } from "./host";

export const OVERDUE_MS = 1500;

interface Waiter {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** Questions to the kernel, matched with their replies. */
export class Requests {
  readonly unanswered = signal(false);
  // Every front end hears every reply. `randomUUID` is missing on plain HTTP.
  readonly #prefix = crypto.getRandomValues(new Uint32Array(2)).join("-");
  readonly #waiting = new Map<string, Waiter>();
  #count = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly host: Host) {}

  ask<T>(request: Request): Promise<T> {
    const id = `${this.#prefix}-${this.#count++}`;
    this.#timer ??= setTimeout(() => {
      this.unanswered.value = true;
    }, OVERDUE_MS);
    return new Promise<T>((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.host.send({ kind: "request", id, request });
    });
  }

  receive(reply: ReplyMessage): void {
    const waiter = this.#waiting.get(reply.id);
    if (!waiter) return;
    this.#waiting.delete(reply.id);
    this.#stopTimer();
    this.unanswered.value = false;
    if (reply.error === undefined) waiter.resolve(reply.result ?? null);
    else waiter.reject(new Error(reply.error));
  }

  dispose(): void {
    this.#stopTimer();
    for (const waiter of this.#waiting.values()) waiter.reject(new Error("The view was closed."));
    this.#waiting.clear();
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
