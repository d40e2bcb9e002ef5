import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { RunTensor } from "../../store/types";
import type { HeatMap, Plane } from "../../wire";
import { Waiting } from "../parts";
import { useLastAnswer } from "../request";
import { useView } from "../view";
import { INFINITY_COLOR, NAN_COLOR, numberText, type Shades, shadesOf } from "./shades";

const STEPPING_PAUSE_MS = 30;
const CANVAS_PIXELS = 512;
const TALLEST_PIXELS = 220;
const ARROWS: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

const within = (index: number, size: number) => Math.max(0, Math.min(size - 1, Math.floor(index)));

export function HeatMapOf({ tensor }: { tensor: RunTensor }) {
  const { session } = useView();
  const [wanted, setWanted] = useState<Plane | null>(null);
  const {
    result: map,
    message,
    isPending,
  } = useLastAnswer(
    useCallback(() => session.heatMap(tensor, wanted), [session, tensor, wanted]),
    STEPPING_PAUSE_MS,
  );
  if (message) return <p class="gvp-danger">{message}</p>;
  if (!map) return <Waiting doing="Drawing the tensor…" />;
  return (
    <div class="gvp-heat" aria-busy={isPending}>
      <Picture map={map} />
      <PlanePicker map={map} plane={wanted ?? map.plane} choose={setWanted} />
    </div>
  );
}

function PlanePicker(props: { map: HeatMap; plane: Plane; choose: (plane: Plane) => void }) {
  const { map, plane, choose } = props;
  const { shape, names = [] } = map;
  const nameOf = (axis: number) => {
    const name = names[axis];
    if (!name) return `axis ${axis}`;
    return names.indexOf(name) === names.lastIndexOf(name) ? name : `${name}, axis ${axis}`;
  };
  const { axes, index } = plane;
  const setAxis = (side: number, axis: number) => {
    const other = axes[1 - side] === axis ? axes[side] : axes[1 - side];
    choose({ index, axes: side ? [other ?? 0, axis] : [axis, other ?? 0] });
  };
  return (
    <>
      {shape.map(
        (size, axis) =>
          size > 1 &&
          !axes.includes(axis) && (
            <label key={axis} class="gvp-slice">
              {nameOf(axis)}
              <input
                type="range"
                aria-label={`Index on axis ${axis}`}
                max={size - 1}
                value={index[axis]}
                onInput={(event) =>
                  choose({ axes, index: index.with(axis, event.currentTarget.valueAsNumber) })
                }
              />
              <span class="gvp-mono">{`${index[axis]} / ${size - 1}`}</span>
            </label>
          ),
      )}
      {shape.filter((size) => size > 1).length > 1 && (
        <div class="gvp-slice">
          {["Rows", "Columns"].map((name, side) => (
            <select
              aria-label={name}
              title={name}
              value={axes[side]}
              onChange={(event) => setAxis(side, Number(event.currentTarget.value))}
            >
              {shape.map((size, axis) => (
                <option value={axis}>{`${side ? "→" : "↓"} ${nameOf(axis)} (${size})`}</option>
              ))}
            </select>
          ))}
        </div>
      )}
    </>
  );
}

function paint(canvas: HTMLCanvasElement, { cells, rows, columns, colorOf }: Shades): void {
  const [wide, tall] = [Math.ceil(CANVAS_PIXELS / columns), Math.ceil(CANVAS_PIXELS / rows)];
  canvas.width = columns * wide;
  canvas.height = rows * tall;
  const context = canvas.getContext("2d");
  if (!context) return;
  cells.forEach((cell, at) => {
    const [x, y] = [(at % columns) * wide, Math.floor(at / columns) * tall];
    context.fillStyle = colorOf(cell);
    context.fillRect(x, y, wide, tall);
    if (Number.isFinite(cell)) return;
    // A dot, so that colour is not the only cue.
    context.fillStyle = "#fff";
    context.fillRect(x + wide * 0.375, y + tall * 0.375, wide / 4, tall / 4);
  });
}

function Picture({ map }: { map: HeatMap }) {
  const shades = useMemo(() => shadesOf(map), [map]);
  const { cells, rows, columns, low, high, ramp } = shades;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, point] = useState<[number, number] | null>(null);
  useLayoutEffect(() => {
    if (canvas.current) paint(canvas.current, shades);
  }, [shades]);
  const [row, column] = [within(pointed?.[0] ?? 0, rows), within(pointed?.[1] ?? 0, columns)];
  const isPooled = map.block.some((size) => size > 1);
  const natural = (columns * map.block[1]) / (rows * map.block[0]);
  const aspect = rows === 1 ? 8 : Math.max(0.5, Math.min(4, natural));
  const step = (event: KeyboardEvent) => {
    const arrow = ARROWS[event.key];
    if (!arrow) return;
    event.preventDefault();
    event.stopPropagation();
    point([row + arrow[0], column + arrow[1]]);
  };
  const flaws = [
    cells.some(Number.isNaN) && ["NaN", NAN_COLOR],
    cells.some((cell) => Math.abs(cell) === Infinity) && ["∞", INFINITY_COLOR],
  ];
  return (
    <>
      <div
        class="gvp-cells"
        style={{ aspectRatio: aspect, maxWidth: `${aspect * TALLEST_PIXELS}px` }}
      >
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label="Heat map. The arrow keys read its values."
          onPointerMove={({ offsetX, offsetY, currentTarget: { clientWidth, clientHeight } }) =>
            point([(offsetY / clientHeight) * rows, (offsetX / clientWidth) * columns])
          }
          onPointerLeave={() => point(null)}
          onBlur={() => point(null)}
          onKeyDown={step}
        />
        {pointed && (
          <i
            class="gvp-pointed"
            style={{
              top: `${(100 * row) / rows}%`,
              left: `${(100 * column) / columns}%`,
              width: `${100 / columns}%`,
              height: `${100 / rows}%`,
            }}
          />
        )}
      </div>
      <div class="gvp-slice gvp-mono">
        {low <= high && (
          <>
            {numberText(low)}
            <b style={{ backgroundImage: `linear-gradient(to right, ${ramp})` }} />
            {numberText(high)}
          </>
        )}
        {flaws.map(
          (flaw) =>
            flaw && (
              <span>
                <i style={{ backgroundColor: flaw[1] }} /> {flaw[0]}
              </span>
            ),
        )}
      </div>
      <output class="gvp-mono gvp-muted">
        {pointed
          ? `[${indexText(map, row, column)}] ${isPooled ? "peak" : "="} ${numberText(cells[row * columns + column] ?? Number.NaN)}`
          : isPooled
            ? `Each cell: the peak of ${map.block.join("×")}`
            : "Point at a cell to read it"}
      </output>
    </>
  );
}

/** As NumPy would index the cell. */
function indexText({ plane, block, shape, rank }: HeatMap, ...cell: [number, number]): string {
  const parts = plane.index.map((fixed, axis) => {
    const side = plane.axes.indexOf(axis);
    const size = block[side] ?? 1;
    const start = side < 0 ? fixed : (cell[side] ?? 0) * size;
    return size > 1 ? `${start}:${Math.min(start + size, shape[axis] ?? 0)}` : start;
  });
  return parts.slice(-rank).join(", ");
}
