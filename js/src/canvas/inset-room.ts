// Decides which insets a view has room for. The others stay listed, and come back with the room.
import { signal } from "@preact/signals";
import type { InsetChooser, PlacedLevel } from "../layout/types";
import type { Inset } from "../store/insets";
import type { Camera } from "./camera";
import { fitScale, READABLE, type Size } from "./framing";

/** A picture this near to its full size does not look shrunk. */
const FULL_WIDTH = 0.97;
/** The kernel only estimates the height of the first view. */
const FULL_HEIGHT = 0.9;

/** Kept free for the cards of the overview's notes, half on each side. */
const NOTE_ROOM = 320;

/** Whether the picture shows at the scale that the overview would have alone. */
function fits(picture: PlacedLevel, overview: PlacedLevel, size: Size): boolean {
  const alone = Math.min(1, fitScale(overview, size));
  const across = fitScale({ width: picture.width, height: 0 }, size);
  // An overview that is too tall is scrolled at full size, and the insets with it.
  if (alone < READABLE) return across >= FULL_WIDTH;
  return across >= alone * FULL_WIDTH && fitScale(picture, size) >= alone * FULL_HEIGHT;
}

export class InsetRoom {
  /** The insets that were asked for in this view. They show, however little room there is. */
  private readonly asked = new Set<string>();
  /** Counts the requests, each of which calls for a new choice. */
  readonly changes = signal(0);
  private decided: { key: string; hidden: ReadonlySet<number> } | undefined;

  keep(ids: Iterable<string>): void {
    for (const id of ids) this.asked.add(id);
    this.changes.value = this.asked.size;
  }

  /** No inset vanishes in use: opening a box, stepping or a new panel leaves the choice alone. */
  chooser(camera: Camera, direction: string, hasNotes: boolean): InsetChooser {
    return (insets, compose) => {
      const outer = camera.outerSize;
      const { width, height } = camera.sizeNow;
      const size = { width: (outer.width || width) - (hasNotes ? NOTE_ROOM : 0), height };
      const asked = insets.filter(({ box }) => this.asked.has(box.id));
      const key = JSON.stringify([outer, direction, hasNotes, insets.length, this.asked.size]);
      if (this.decided?.key !== key) {
        const chosen = new Set(asked.flatMap((inset) => lineOf(inset, insets)));
        const overview = compose([]);
        for (const next of insets) {
          const more = new Set([...chosen, ...lineOf(next, insets)]);
          if (!fits(compose(insets.filter((inset) => more.has(inset))), overview, size)) continue;
          for (const inset of more) chosen.add(inset);
        }
        const hidden = insets.flatMap((inset, at) => (chosen.has(inset) ? [] : at));
        this.decided = { key, hidden: new Set(hidden) };
      }
      const { hidden } = this.decided;
      const shown = insets.filter((_, at) => !hidden.has(at));
      return shown.filter((inset) => lineOf(inset, insets).every((each) => shown.includes(each)));
    };
  }
}

/** An inset, and those that it opens out from. */
function lineOf(inset: Inset, insets: readonly Inset[]): Inset[] {
  const parent = insets.find(({ box }) => box.id === inset.parent);
  return parent ? [...lineOf(parent, insets), inset] : [inset];
}
