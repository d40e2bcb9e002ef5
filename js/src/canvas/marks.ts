import { computed, type ReadonlySignal } from "@preact/signals";
import type { Session, Subset } from "../store/types";
import type { Sprite } from "../wire";
import { holdersOf } from "./geometry";
import { type Coloring, coloringOf } from "./palette";

/** Everything that is painted over the layout, indexed by box id. */
export interface Marks {
  readonly coloring: Coloring;
  readonly selected: ReadonlySet<string>;
  readonly selectionHolders: ReadonlySet<string>;
  readonly selectedSegments: Subset["segments"];
  readonly highlighted: ReadonlyMap<string, string>;
  /** For each group, how many boxes it holds of each highlight's colour. */
  readonly badges: ReadonlyMap<string, readonly { color: string; count: number }[]>;
  readonly notes: ReadonlyMap<string, string>;
  /** For each group, how many notes it holds. */
  readonly notesHeld: ReadonlyMap<string, number>;
  /** What the tour's step is about. */
  readonly pointed: ReadonlySet<string>;
  readonly traced: Subset | null;
  readonly awaited: ReadonlySet<string>;
  readonly sprites: ReadonlyMap<string, Sprite>;
  /** No kernel will send the sprites that are missing. */
  readonly isExported: boolean;
  /** The head that the inspector shows, and where the pointed token looks. */
  readonly head: number;
  readonly gaze: ReadonlyMap<string, readonly number[]>;
}

/** The part of a session that marks are made from. */
export type MarkedSession = Pick<
  Session,
  | "scene"
  | "decorations"
  | "color"
  | "tourStep"
  | "traced"
  | "selection"
  | "selectedSegments"
  | "awaited"
> &
  Partial<Pick<Session, "page" | "exploring">>;

export function marksOf(session: MarkedSession): ReadonlySignal<Marks> {
  const coloring = computed(() =>
    coloringOf(session.scene.value, session.decorations.value, session.color.value),
  );
  const selection = computed(() => {
    const scene = session.scene.value;
    const ids = session.selection.value;
    const holders = scene ? ids.flatMap((id) => holdersOf(scene, id)) : [];
    return { selected: new Set(ids), selectionHolders: new Set(holders) };
  });
  const highlights = computed(() => {
    const highlighted = new Map<string, string>();
    const badges = new Map<string, { color: string; count: number }[]>();
    const ofStep = session.tourStep.value?.highlights ?? [];
    for (const { color, boxes, holders } of [...session.decorations.value.highlights, ...ofStep]) {
      for (const id of boxes) highlighted.set(id, color);
      for (const [id, count] of holders) {
        badges.set(id, [...(badges.get(id) ?? []), { color, count }]);
      }
    }
    return { highlighted, badges };
  });
  const notes = computed(() => {
    const scene = session.scene.value;
    const notes = new Map(session.decorations.value.notes);
    const notesHeld = new Map<string, number>();
    for (const id of scene ? [...notes.keys()].flatMap((box) => holdersOf(scene, box)) : []) {
      notesHeld.set(id, (notesHeld.get(id) ?? 0) + 1);
    }
    return { notes, notesHeld };
  });
  const sprites = computed(
    () => new Map(session.decorations.value.sprites?.map((sprite) => [sprite.box, sprite])),
  );
  return computed(() => ({
    coloring: coloring.value,
    ...selection.value,
    ...highlights.value,
    ...notes.value,
    pointed: new Set(session.tourStep.value?.boxes),
    selectedSegments: session.selectedSegments.value,
    traced: session.traced.value,
    awaited: session.awaited.value,
    sprites: sprites.value,
    isExported: session.page !== undefined,
    head: session.exploring?.head.value ?? 0,
    gaze: session.exploring?.gaze.value ?? new Map(),
  }));
}
