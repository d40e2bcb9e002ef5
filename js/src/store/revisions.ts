import type { Delta, Revision, Snapshot } from "../wire";
import { applyDeltas, sceneOf } from "./scene";
import type { Scene } from "./types";
import { unpack } from "./unpack";

/**
 * Puts revisions in order, however they arrive.
 *
 * Nothing is unpacked before `read`, so a widget that is never displayed costs little.
 */
export class Revisions {
  #rev = Number.NEGATIVE_INFINITY;
  #scene: Scene | null = null;
  #unreadSnapshot: Revision | null = null;
  #unreadDeltas: Revision[] = [];
  readonly #early = new Map<number, Revision>();

  /** The newest revision that is held with all those before it, or -1. */
  get held(): number {
    return Math.max(this.#rev, -1);
  }

  /** A delta has arrived without the one before it. */
  get hasGap(): boolean {
    return this.#early.size > 0;
  }

  isBehind(announced: number): boolean {
    return this.#rev < announced;
  }

  /** Returns whether there is something new to read. */
  receive(snapshot: Revision, deltas: readonly Revision[]): boolean {
    const before = this.#rev;
    for (const delta of deltas) {
      if (delta.rev > this.#rev) this.#early.set(delta.rev, delta);
    }
    this.#advance();
    if (snapshot.rev > this.#rev) {
      this.#rev = snapshot.rev;
      this.#unreadSnapshot = snapshot;
      this.#unreadDeltas = [];
      for (const rev of this.#early.keys()) if (rev <= snapshot.rev) this.#early.delete(rev);
      this.#advance();
    }
    return this.#rev !== before;
  }

  /** The newest scene. After it throws, the next `receive` starts again from the snapshot. */
  read(): Scene | null {
    const snapshot = this.#unreadSnapshot;
    const deltas = this.#unreadDeltas;
    this.#unreadSnapshot = null;
    this.#unreadDeltas = [];
    try {
      if (snapshot) this.#scene = sceneOf(unpack<Snapshot>(snapshot.data), this.#scene);
      if (this.#scene && deltas.length) {
        const changes = deltas.map((delta) => unpack<Delta>(delta.data));
        this.#scene = applyDeltas(this.#scene, changes);
      }
      return this.#scene;
    } catch (error) {
      this.#rev = Number.NEGATIVE_INFINITY;
      throw error;
    }
  }

  #advance(): void {
    for (let next = this.#early.get(this.#rev + 1); next; next = this.#early.get(this.#rev + 1)) {
      this.#early.delete(next.rev);
      this.#unreadDeltas.push(next);
      this.#rev = next.rev;
    }
  }
}
