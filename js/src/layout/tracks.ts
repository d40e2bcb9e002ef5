// Gives the links in a gap square corners, where a few horizontal tracks keep them apart.
import { append } from "./collections";
import type { Bend } from "./curves";

/** Links that share a source, or that merge into one arrow, and so one horizontal line. */
interface Net {
  readonly bends: Bend[];
  /** Where its vertical lines go up from the track, and down. */
  readonly ups: number[];
  readonly downs: number[];
  readonly left: number;
  readonly right: number;
}

/** With more, parallel lines are harder to follow than curves are. */
const MOST_TRACKS = 3;
const MOST_NETS = 6;
/** Vertical lines closer than this would read as one. */
const APART = 5;

function netOf(bends: Bend[]): Net {
  const ends = (kinds: Record<Bend["kind"], ("from" | "to")[]>) =>
    bends.flatMap((bend) => kinds[bend.kind].map((end) => bend[end]));
  const ups = ends({ down: ["from"], up: ["to"], under: ["from", "to"], over: [] });
  const downs = ends({ down: ["to"], up: ["from"], under: [], over: ["from", "to"] });
  const all = [...ups, ...downs];
  return { bends, ups, downs, left: Math.min(...all), right: Math.max(...all) };
}

function netsOf(bends: readonly Bend[]): Net[] {
  const bySource = new Map<string, Bend[]>();
  for (const bend of bends) {
    const leavesAbove = bend.kind === "down" || bend.kind === "under";
    append(bySource, `${leavesAbove} ${bend.from}`, bend);
  }
  const merged = new Map<string, Bend[]>();
  for (const [source, own] of bySource) {
    const isAlone = own.length === 1 && own[0]?.kind === "down";
    for (const bend of own) append(merged, isAlone ? `to ${bend.to}` : source, bend);
  }
  return [...merged.values()].map(netOf).filter((net) => net.left < net.right);
}

const overlap = (a: Net, b: Net) => a.left < b.right + APART && b.left < a.right + APART;

/** How many lines cross if `upper` has the higher track. Infinity if two would run together. */
function crossings(upper: Net, lower: Net): number {
  const runsInto = (x: number) =>
    !lower.downs.includes(x) && lower.ups.some((other) => Math.abs(other - x) < APART);
  if (upper.downs.some(runsInto)) return Infinity;
  const within = (net: Net) => (x: number) => net.left < x && x < net.right;
  return upper.downs.filter(within(lower)).length + lower.ups.filter(within(upper)).length;
}

/** The track of each bend in one gap, counted from the top. Null if the gap is too tangled. */
export function assignTracks(bends: readonly Bend[]): Map<Bend, number> | null {
  const waiting = netsOf(bends);
  if (waiting.length > MOST_NETS) return null;
  const placed = new Map<Net, number>();
  const tracks = new Map<Bend, number>();
  while (waiting.length) {
    const regret = (net: Net) =>
      waiting
        .filter((other) => other !== net && overlap(net, other))
        .map((other) => [crossings(net, other), crossings(other, net)] as const)
        .reduce((sum, [here, swapped]) => sum + (here < swapped ? 0 : here - swapped), 0);
    const regrets = waiting.map(regret).map((each) => (Number.isNaN(each) ? Infinity : each));
    const least = Math.min(...regrets);
    const [net] = waiting.splice(regrets.indexOf(least), 1);
    if (!net || least === Infinity) return null;
    const above = [...placed].filter(([other]) => overlap(net, other));
    const track = Math.max(-1, ...above.map(([, own]) => own)) + 1;
    if (track >= MOST_TRACKS) return null;
    placed.set(net, track);
    for (const bend of net.bends) tracks.set(bend, track);
  }
  return tracks;
}
