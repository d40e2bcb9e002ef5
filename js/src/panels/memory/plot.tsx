import { useMemo, useState } from "preact/hooks";
import type { MemoryChart, MemorySpace, MemoryTensor } from "../../wire";
import { bytesText, detailsOf, isAlive, tail, ticks } from "./chart";

const SIDE = 1000;
/** How far from a thin tensor the pointer still finds it, in pixels. */
const REACH = 3;

interface Props {
  chart: MemoryChart;
  space: MemorySpace;
  step: number;
  selected: readonly boolean[];
  onPick(step: number, tensor?: MemoryTensor): void;
}

/** One memory: address against step. It stretches, so its text lies outside the SVG. */
export function Plot({ chart, space, step, selected, onPick }: Props) {
  const steps = chart.steps.length || 1;
  const top = (space.capacity ?? space.peak) || 1;
  const [hover, setHover] = useState<{ tensor: MemoryTensor; left: boolean }>();
  const tensors = useMemo(
    () => chart.tensors.filter((tensor) => tensor.space === space.name),
    [chart, space],
  );
  const outline = ({ first, last, offset, size }: MemoryTensor) => {
    const [x, y] = [SIDE / steps, SIDE / top];
    return `M${first * x} ${SIDE - offset * y}H${(last + 1) * x}v${-size * y}H${first * x}z`;
  };
  // One path for each colour keeps a model of many thousand tensors light.
  const layers = useMemo(() => {
    const paths = new Map<string, string>();
    let shared = "";
    for (const tensor of tensors) {
      if (tensor.shares >= 0) shared += outline(tensor);
      else paths.set(tensor.category, (paths.get(tensor.category) ?? "") + outline(tensor));
    }
    const owned = [...paths].map(([tone, d]) => (
      <path key={tone} d={d} class="gvp-owned" style={{ color: `var(--gv-tone-${tone})` }} />
    ));
    return [...owned, <path key="shared" d={shared} class="gvp-shared" />];
  }, [tensors]);
  const chosen = useMemo(
    () => tensors.flatMap((tensor) => (selected[tensor.box] ? outline(tensor) : [])).join(""),
    [tensors, selected],
  );

  const locate = (event: MouseEvent) => {
    const area = (event.currentTarget as Element).getBoundingClientRect();
    const across = (event.clientX - area.left) / area.width;
    const at = Math.max(0, Math.min(steps - 1, Math.floor(across * steps)));
    const address = ((area.bottom - event.clientY) / area.height) * top;
    const near = (reach: number) =>
      tensors.filter(
        (t) => isAlive(t, at) && t.offset - reach <= address && address < t.offset + t.size + reach,
      );
    const found = [near(0), near((REACH * top) / area.height)].find((hits) => hits.length > 0);
    const tensor = found?.findLast((hit) => hit.shares >= 0) ?? found?.[0];
    return { at, tensor, left: across > 0.5 };
  };
  const column = (at: number) => ({ left: `${((at + 0.5) / steps) * 100}%` });
  const divisions = chart.spaces.length > 1 ? 2 : 4;
  const room = space.capacity ? `holds ${bytesText(top)}` : `${bytesText(space.peak)} packed`;

  return (
    <>
      <div class="gvp-clip gvp-space">
        <strong>{space.name}</strong>{" "}
        {tensors.length > 0
          ? `peak ${bytesText(space.live)} alive at step ${space.step} (${room})`
          : "holds nothing"}
      </div>
      <div
        class="gvp-plot"
        data-space={space.name}
        onPointerMove={(event) => {
          const { tensor, left } = locate(event);
          setHover(tensor && { tensor, left });
        }}
        onPointerLeave={() => setHover(undefined)}
        onPointerUp={(event) => {
          const { at, tensor } = locate(event);
          if (event.button === 0) onPick(at, tensor);
        }}
      >
        {ticks(top, 2 ** Math.max(0, Math.ceil(Math.log2(top / (divisions + 0.5))))).map((at) => (
          <span key={at} class="gvp-address" style={{ bottom: `${(at / top) * 100}%` }}>
            <span>{bytesText(at)}</span>
          </span>
        ))}
        <svg viewBox={`0 0 ${SIDE} ${SIDE}`} preserveAspectRatio="none" aria-hidden="true">
          {layers}
          <path class="gvp-chosen" d={chosen} />
          {hover && <path class="gvp-hovered" d={outline(hover.tensor)} />}
        </svg>
        {tensors.length > 0 && <i class="gvp-peak" style={column(space.step)} />}
        {step !== space.step && <i style={column(step)} />}
        {hover && (
          <div class="gvp-tensor" role="tooltip" style={hover.left ? "left: 4px" : "right: 4px"}>
            <strong>{tail(hover.tensor.name, 100)}</strong>
            <div>{detailsOf(chart, hover.tensor)}</div>
          </div>
        )}
      </div>
    </>
  );
}
