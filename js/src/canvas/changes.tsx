import { countOf, formatCount } from "../format";
import { measure } from "../layout/text";
import type { BoxChange, WireBox } from "../wire";

export const CHANGE_SIGNS: Record<BoxChange["kind"], string> = {
  fused: "»",
  changed: "Δ",
  added: "+",
  removed: "−",
};

export const isGhost = (box: WireBox | undefined) => box?.change?.kind === "removed";

/** For assistive tools. */
export function changeInWords({ change, changesHeld }: WireBox): string {
  return [change?.kind, changesHeld && countOf(changesHeld, "change")].filter(Boolean).join(", ");
}

/** A tag on the lower right corner. From afar it keeps a readable size, and only its sign. */
export function drawChangeTag(
  { change, changesHeld }: WireBox,
  { width, height }: { width: number; height: number },
  open: boolean,
  distantScale?: number,
) {
  const held = open ? 0 : (changesHeld ?? 0);
  if (!change && !held) return null;
  const sign = change && CHANGE_SIGNS[change.kind];
  const count = `${formatCount(held)} ${held === 1 ? "change" : "changes"}`;
  const near = change ? `${sign} ${change.kind}` : count;
  const text = distantScale ? (sign ?? formatCount(held)) : near;
  const size = Math.max(14, measure(text, "tag") + 7);
  const zoom = distantScale ? Math.min(0.8 / distantScale, 3) : 1;
  return (
    <g
      class={`gv-change gv-is-${change?.kind ?? "holder"}`}
      transform={`translate(${width + 6} ${height + 3}) scale(${zoom})`}
    >
      <rect x={-size} y={-6.5} width={size} height={13} rx={3} />
      <text x={-size / 2} text-anchor="middle">
        {text}
      </text>
    </g>
  );
}
