import type { PlacedSlab } from "../layout/types";
import { classes, textAt } from "./box";
import { drawStrip } from "./exhibits";
import type { Marks } from "./marks";

/** A solid, seen from the front, the top and the right. Its right side is the tensor's face. */
function drawSolid({ x, y, width, height, depth }: PlacedSlab) {
  const back = `l${depth.x} ${-depth.y}`;
  const forth = `l${-depth.x} ${depth.y}`;
  return (
    <g class="gv-slab">
      <rect x={x} y={y} width={width} height={height} />
      <path class="gv-slab-top" d={`M${x} ${y}${back}h${width}${forth}z`} />
      <path class="gv-slab-face" d={`M${x + width} ${y}${back}v${height}${forth}z`} />
    </g>
  );
}

export function drawSlab(slab: PlacedSlab, marks: Marks) {
  const isDimmed = marks.traced !== null && !marks.traced.boxes.has(slab.id);
  return (
    <g key={slab.id} class={classes(isDimmed && "gv-dimmed")}>
      {slab.maps === undefined ? drawSolid(slab) : drawStrip(slab, marks)}
      {textAt(slab.label, "gv-slab-text")}
    </g>
  );
}
