import type { PlacedSlab } from "../layout/types";
import { classes, textAt } from "./box";

/** A solid, seen from the front, the top and the right. Its right side is the tensor's face. */
export function drawSlab({ id, x, y, width, height, depth, label }: PlacedSlab, isDimmed: boolean) {
  const back = `l${depth.x} ${-depth.y}`;
  const forth = `l${-depth.x} ${depth.y}`;
  return (
    <g key={id} class={classes("gv-slab", isDimmed && "gv-dimmed")}>
      <rect x={x} y={y} width={width} height={height} />
      <path class="gv-slab-top" d={`M${x} ${y}${back}h${width}${forth}z`} />
      <path class="gv-slab-face" d={`M${x + width} ${y}${back}v${height}${forth}z`} />
      {textAt(label, "gv-slab-text")}
    </g>
  );
}
