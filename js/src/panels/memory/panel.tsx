import { useEffect, useMemo, useState } from "preact/hooks";
import { countOf } from "../../format";
import type { MemoryChart } from "../../wire";
import { Choices } from "../choices";
import { Capped } from "../parts";
import { goTo, showPage, useView } from "../view";
import { bytesText, isAlive, pathTo, selectedBoxes, stepStride, tail, ticks } from "./chart";
import { Plot } from "./plot";

export function MemoryPanel() {
  const { session } = useView();
  const chart = session.memory.value;
  // An exported page changes version without a kernel to drop the chart.
  const isCurrent = chart?.version === (session.versions.list.value?.shown ?? 0);
  return chart && isCurrent ? <Panel chart={chart} /> : null;
}

function Panel({ chart }: { chart: MemoryChart }) {
  const view = useView();
  const { sizes, spaces, steps, tensors, unknown, notes } = chart;
  const peak = spaces.find((space) => space.live > 0)?.step ?? 0;
  const [open, setOpen] = useState(true);
  const [step, setStep] = useState(peak);
  const selection = view.session.selection.value;
  const selected = useMemo(() => selectedBoxes(chart, selection), [chart, selection]);
  useEffect(() => setStep(peak), [chart, peak]);
  useEffect(() => {
    const first = steps.findIndex(([, box]) => selected[box]);
    const shows = (at: number) =>
      selected[steps[at]?.[1] ?? -1] || tensors.some((t) => selected[t.box] && isAlive(t, at));
    const target = first >= 0 ? first : tensors.find((tensor) => selected[tensor.box])?.first;
    if (target !== undefined) setStep((at) => (shows(at) ? at : target));
  }, [selected, steps, tensors]);

  const select = (box = -1) => {
    const path = pathTo(chart, box);
    const id = path.pop();
    if (id) goTo(view, id, path);
  };
  const alive = tensors.filter((t) => t.shares < 0 && isAlive(t, step));
  alive.sort((one, other) => other.size - one.size);
  const total = bytesText(alive.reduce((sum, tensor) => sum + tensor.size, 0));
  const needed = bytesText(spaces.reduce((sum, space) => sum + space.peak, 0));
  const scope = sizes ? `at ${sizes}, without weights` : "without weights";
  const here = `Step ${step}, ${steps[step]?.[0] ?? "start"}: ${total} alive`;
  const Caveats = () => (
    <>
      {notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
      {unknown.length > 0 && <p>The size of these is not known, so the plan leaves them out:</p>}
      <Capped items={unknown} limit={30}>
        {(name) => <div class="gvp-mono">{name}</div>}
      </Capped>
    </>
  );

  return (
    <section class="gvp-ui gvp-memory" aria-label="Memory" data-open={open}>
      <header>
        <span class="gvp-clip" title={scope}>
          <strong>{`Memory: ${unknown.length > 0 ? "at least " : ""}${needed}`}</strong>{" "}
          <span class="gvp-muted">{scope}</span>
        </span>
        {unknown.length + notes.length > 0 && (
          <button
            type="button"
            class="gvp-chip gvp-warnings"
            onClick={() => showPage(view, { title: "About this memory plan", Body: Caveats })}
          >
            {unknown.length > 0 ? countOf(unknown.length, "unknown size") : "Control flow"}
          </button>
        )}
        {open &&
          spaces.map(({ name, step: at, live }) => (
            <button
              key={name}
              type="button"
              class="gvp-button"
              disabled={live === 0}
              onClick={() => setStep(at)}
            >
              {spaces.length > 1 ? `${name} peak` : "Go to peak"}
            </button>
          ))}
        <button type="button" class="gvp-button" onClick={() => setOpen(!open)}>
          {open ? "Hide" : "Show"}
        </button>
      </header>
      {open && (
        <div class="gvp-plots">
          {spaces.map((space) => (
            <Plot
              key={`${space.name} ${space.peak}`}
              {...{ chart, space, step, selected }}
              onPick={(at, tensor) => {
                setStep(at);
                select(tensor?.box);
              }}
            />
          ))}
          <div class="gvp-axis">
            <b>step</b>
            {ticks(steps.length - 1, stepStride(steps.length || 1)).map((at) => (
              <span key={at} style={{ left: `${((at + 0.5) / steps.length) * 100}%` }}>
                {at}
              </span>
            ))}
          </div>
          <input
            type="range"
            aria-label="Step. Enter selects its operator"
            aria-valuetext={here}
            max={steps.length - 1}
            value={step}
            onInput={(event) => setStep(event.currentTarget.valueAsNumber)}
            onKeyDown={(event) => event.key === "Enter" && select(steps[step]?.[1])}
          />
        </div>
      )}
      {open && (
        <div class="gvp-alive">
          <strong>{here}</strong>
          <Choices
            limit={40}
            rows={alive.map((tensor, index) => ({
              key: String(index),
              lead: bytesText(tensor.size),
              text: (spaces.length > 1 ? `${tensor.space}: ` : "") + tail(tensor.name, 28),
              current: selected[tensor.box] === true,
              run: () => select(tensor.box),
            }))}
          />
        </div>
      )}
    </section>
  );
}
