// The slider and the curves of a watched training loop.
import { useEffect } from "preact/hooks";
import { roughText } from "../canvas/palette";
import { withCommas } from "../format";
import { valueAt, WATCH_COLORS } from "../store/watch";
import type { WatchedStep } from "../wire";
import { type Page, useView } from "./view";

/** In a narrower view, a side panel would leave the picture too little room. */
const ROOMY_PIXELS = 760;
const MOST_CURVES = 5;
const [WIDTH, HEIGHT] = [240, 84];

export function WatchBar({ page }: { page: Page }) {
  const view = useView();
  const { watch, selection } = view.session;
  const [log, step] = [watch.log.value, watch.step.value];
  const hasBegun = Boolean(log?.isLive && step);
  useEffect(() => {
    const isFree = !view.page.peek() && !selection.peek().length;
    if (hasBegun && isFree && view.root.clientWidth >= ROOMY_PIXELS) view.page.value = page;
  }, [hasBegun, view, selection, page]);
  if (!log) return null;
  const { steps, isLive } = log;
  const last = steps.at(-1)?.number ?? 0;
  const text = step ? `Step ${withCommas(step.number)} of ${withCommas(last)}` : "No steps yet";
  const choose = (index: number) =>
    watch.choose(index === steps.length - 1 ? null : (steps[index]?.number ?? null));
  return (
    <section class="gvp-ui gvp-bar gvp-watch" aria-label="Training">
      <strong>{text}</strong>
      <input
        type="range"
        aria-label="Training step"
        aria-valuetext={text}
        max={Math.max(steps.length - 1, 0)}
        value={step ? steps.indexOf(step) : 0}
        onInput={(event) => choose(event.currentTarget.valueAsNumber)}
      />
      <span class="gvp-muted">
        {step?.skipped ? "skipped by the scaler" : step?.loss !== undefined && `loss ${step.loss}`}
      </span>
      <button
        type="button"
        class="gvp-button"
        disabled={watch.isFollowing.value}
        onClick={() => watch.choose(null)}
      >
        {isLive ? "Follow" : "Last"}
      </button>
    </section>
  );
}

type Series = readonly [
  label: string,
  color: string,
  at: (step: WatchedStep) => number | undefined,
];

/** The loss, and a few of the rows, evenly spread, over all the steps. */
export function Curves({ name, rows }: { name: string; rows: readonly [string, string][] }) {
  const { watch, decorations } = useView().session;
  const log = watch.log.value;
  if (!log || log.steps.length < 2 || !WATCH_COLORS.includes(name)) return null;
  const boxes = new Map(decorations.value.watched?.map((box) => [box.id, box]));
  const count = Math.min(rows.length, MOST_CURVES);
  const series = Array.from({ length: count }, (_, at): Series => {
    const share = count > 1 ? at / (count - 1) : 1;
    const [id, label] = rows[Math.round(share * (rows.length - 1))] ?? ["", ""];
    const box = boxes.get(id);
    const color = `color-mix(in oklch, var(--gv-tone-activation) ${share * 100}%, var(--gv-tone-embedding))`;
    return [label, color, (step) => box && valueAt(name, box, step, log)];
  });
  return (
    <>
      <Chart title="While training" series={series} height={HEIGHT} />
      <Chart
        title="Loss"
        series={[["", "var(--gv-text)", ({ loss }) => loss]]}
        height={HEIGHT / 2}
      />
    </>
  );
}

function Chart({ title, series, height }: { title: string; series: Series[]; height: number }) {
  const { watch } = useView().session;
  const steps = watch.log.value?.steps ?? [];
  const lines = series.map(([, , at]) => steps.map(at));
  const known = lines.flat().filter((value): value is number => Number.isFinite(value));
  const isLogarithmic = known.every((value) => value >= 0);
  const shown = isLogarithmic ? known.filter(Boolean) : known;
  if (!shown.length) return null;
  const warp = isLogarithmic ? Math.log : (value: number) => value;
  const [low, high] = [Math.min(...shown), Math.max(...shown)];
  const [first, last] = [steps[0]?.number ?? 0, steps.at(-1)?.number ?? 1];
  const x = (step: WatchedStep | undefined) =>
    (WIDTH * ((step?.number ?? 0) - first)) / (last - first);
  const y = (value: number) =>
    height - 2 - (height - 4) * ((warp(value) - warp(low)) / (warp(high) - warp(low)) || 0);
  const pathOf = (line: (number | undefined)[]) =>
    line
      .map((value, at) => {
        const [here, before] = [y(value ?? Number.NaN), line[at - 1]];
        const isKnown = (each: number | undefined) =>
          each !== undefined && Number.isFinite(warp(each));
        return isKnown(value) ? `${isKnown(before) ? "L" : "M"}${x(steps[at])} ${here}h0` : "";
      })
      .join("");
  const scrub = ({ buttons, offsetX, currentTarget }: PointerEvent) => {
    const share = offsetX / (currentTarget as Element).clientWidth;
    if (buttons) watch.choose(Math.round(first + Math.min(1, Math.max(0, share)) * (last - first)));
  };
  return (
    <div class="gvp-section gvp-curves">
      <h3>{title}</h3>
      <div>
        <div class="gvp-scale gvp-muted">
          <span>{roughText(high)}</span>
          <span>{roughText(low)}</span>
        </div>
        <svg
          role="img"
          aria-label={`${title}, from ${roughText(low)} to ${roughText(high)}`}
          viewBox={`0 0 ${WIDTH} ${height}`}
          preserveAspectRatio="none"
          style={{ height }}
          onPointerDown={scrub}
          onPointerMove={scrub}
        >
          {series.map(([, color], at) => (
            <path d={pathOf(lines[at] ?? [])} style={{ stroke: color }} />
          ))}
          <path class="gvp-now" d={`M${x(watch.step.value)} 0v${height}`} />
        </svg>
      </div>
      <p class="gvp-muted">
        {series.map(
          ([label, color]) =>
            label && (
              <span class="gvp-clip">
                <i style={{ backgroundColor: color }} />
                {label}
              </span>
            ),
        )}
      </p>
    </div>
  );
}
