import { signal } from "@preact/signals";
import type { Traits } from "../wire";
import type { Host, SharedName } from "./host";
import type { Requests } from "./requests";

/** Asks for all traits again if the host dropped messages before the session began. */
export class CatchUp {
  readonly isPending = signal(false);
  readonly #rewrites = new Map<SharedName, () => void>();

  constructor(
    private readonly host: Host,
    requests: Requests,
  ) {
    if (!host.kernel?.missedMessages) return;
    this.isPending.value = true;
    // The timer lets the host apply the traits that came just before the reply.
    const finish = () => setTimeout(() => this.#finish());
    requests.ask({ method: "sync", held: null }).then(finish, () => {});
  }

  /** Writes a trait. The answer would undo what the user did while waiting, so that is kept. */
  write<K extends SharedName>(name: K, value: Traits[K]): void {
    const write = () => this.host.set(name, value);
    if (this.isPending.peek()) this.#rewrites.set(name, write);
    write();
  }

  #finish(): void {
    this.isPending.value = false;
    for (const write of this.#rewrites.values()) write();
    this.#rewrites.clear();
  }
}
