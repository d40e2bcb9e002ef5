// Sizes the gaps between a grid's rows, for the links and labels in them.
import { append, maxOf } from "./collections";
import { type Bend, bendKey, type Gap } from "./curves";
import type { Grid } from "./grid";
import { RING_ROOM, TAG_ROOM, type Wish } from "./labels";
import { assignTracks } from "./tracks";

/** It holds a shape's label, so that nothing moves when the shapes arrive. */
const ROW_GAP = 20;
/** Between a frame's edge and its first or last row, where the links are straight. */
const EDGE_GAP = 14;
/** The straight stretch that an arrow needs. */
const ARROW_RUN = 6;
const TRACK_GAP = 8;
/** The most that a gap grows for a curve that swings far. */
const MOST_CURVE_ROOM = 46;

/** The tracks of each gap. Null if any is too tangled, because a level has one style of corner. */
function tracksOf(passing: ReadonlyMap<number, readonly Bend[]>) {
  const all = new Map<number, Map<Bend, number>>();
  for (const [gap, bends] of passing) {
    const tracks = assignTracks(bends);
    if (!tracks) return null;
    all.set(gap, tracks);
  }
  return all;
}

/** Sizes each gap for what passes through it. The first starts below row 0. */
export function spaceRows(
  grid: Grid,
  passing: ReadonlyMap<number, readonly Bend[]>,
  wishes: readonly Wish[],
  isFrameless: boolean,
): Gap[] {
  const wanted = new Map<number, Wish[]>();
  for (const wish of wishes) append(wanted, wish.gap, wish);
  const square = tracksOf(passing);
  let y = 0;
  return grid.rows.slice(0, -1).map((row, index): Gap => {
    const room = (role: Wish["role"]) =>
      maxOf(wanted.get(index) ?? [], (wish) => (wish.role === role ? wish.along : 0));
    const swing = maxOf(passing.get(index) ?? [], (bend) => Math.abs(bend.to - bend.from));
    const atFrame = index === 0 || index === grid.rows.length - 2;
    const label = room("shape") && room("shape") + 2 * RING_ROOM;
    const isBare = atFrame && swing < 2 && !label;
    const least = isBare ? (isFrameless ? 0 : EDGE_GAP) : Math.max(ROW_GAP, label);
    const run = room("argument") ? room("argument") + RING_ROOM + TAG_ROOM + 2 : ARROW_RUN;
    const top = y + maxOf(row, (cell) => cell.along);
    const own = square?.get(index);
    if (!own?.size) {
      const curve = Math.min(MOST_CURVE_ROOM, swing && TRACK_GAP + 2 * Math.sqrt(swing));
      const bendEnd = top + least - ARROW_RUN + Math.round(curve);
      y = bendEnd + run;
      return { top, bendEnd, bottom: y };
    }
    const first = top + TRACK_GAP + 1;
    const tracks = new Map(
      Array.from(own, ([bend, nth]) => [bendKey(bend), first + nth * TRACK_GAP]),
    );
    const last = maxOf(tracks.values(), (track) => track) + (room("argument") ? 2 : TRACK_GAP);
    const bendEnd = Math.max(last, top + least - run);
    y = bendEnd + run;
    return { top, bendEnd, bottom: y, tracks };
  });
}
