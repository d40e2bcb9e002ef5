// Many segments that run side by side between the same two places are drawn as one.
import { withCommas } from "../format";
import { FRAME, type HeldLevel } from "../store/types";
import type { Segment } from "../wire";
import type { Frame } from "./boxes";
import { append } from "./collections";

/** Segments that share a line. The first gives it its ends. */
export type Bundle = readonly [Segment, ...Segment[]];

/** Fewer than this read better apart, as a query, a key and a value do. */
const LEAST = 4;
/** At a side of a box with more values than this, even pairs are bundled. */
const CROWD = 6;

export const sourcePortOf = (segment: Segment) => segment.sourcePort ?? segment.port;
export const targetPortOf = (segment: Segment) => segment.targetPort ?? segment.port;

/**
 * For each port on one side of the frame, the port whose place it shares. Ports share one when
 * many lead to exactly the same places, so a line through the shared place misleads about none.
 */
export function sharedPorts(
  level: HeldLevel,
  frames: ReadonlyMap<string, Frame>,
  side: "inlets" | "outlets",
): Map<string, string> {
  const inward = side === "inlets";
  const places = new Map<string, string[]>();
  for (const link of level.links.values()) {
    if ((inward ? link.source : link.target) !== FRAME) continue;
    const [port, box, farPort] = inward
      ? [sourcePortOf(link), link.target, targetPortOf(link)]
      : [targetPortOf(link), link.source, sourcePortOf(link)];
    append(places, port, JSON.stringify([box, frames.get(box)?.[side].get(farPort), link.control]));
  }
  const alike = new Map<string, string[]>();
  for (const [port, list] of places) append(alike, [...new Set(list)].sort().join(), port);
  const shared = new Map<string, string>();
  for (const ports of alike.values()) {
    if (ports.length >= LEAST) for (const port of ports) shared.set(port, ports[0] ?? port);
  }
  return shared;
}

/** Every segment in exactly one bundle. `endsOf` is equal for segments that could share a line. */
export function bundle(level: HeldLevel, endsOf: (segment: Segment) => unknown[]): Bundle[] {
  const parallel = new Map<string, Segment[]>();
  const leaving = new Map<string, string[]>();
  const arriving = new Map<string, string[]>();
  for (const link of level.links.values()) {
    append(leaving, link.source, sourcePortOf(link));
    append(arriving, link.target, targetPortOf(link));
    append(parallel, JSON.stringify([...endsOf(link), link.control, link.back]), link);
  }
  const crowded = (sides: Map<string, string[]>) =>
    new Set([...sides].filter(([, ports]) => new Set(ports).size > CROWD).map(([box]) => box));
  const [sources, targets] = [crowded(leaving), crowded(arriving)];
  return [...parallel.values()].flatMap((links): Bundle[] => {
    const [first, ...rest] = links;
    if (!first) return [];
    const least = sources.has(first.source) || targets.has(first.target) ? 2 : LEAST;
    const isMany = new Set(links.map(sourcePortOf)).size >= least;
    return isMany ? [[first, ...rest]] : links.map((link) => [link]);
  });
}

/** "12 tensors", or nothing for a single segment. */
export function bundleLabel(segments: Bundle): string {
  if (segments.length === 1) return "";
  const count = withCommas(new Set(segments.map(sourcePortOf)).size);
  return `${count} ${segments[0].control ? "control links" : "tensors"}`;
}
