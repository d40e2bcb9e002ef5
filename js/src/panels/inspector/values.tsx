import { useMemo, useState } from "preact/hooks";
import type { Scene } from "../../store/types";
import type { Captured, WireBox } from "../../wire";
import { Section, Waiting } from "../parts";
import { type Answer, useAnswer } from "../request";
import { useView } from "../view";
import { HeatMapOf } from "./heat";
import { Figures } from "./statistics";

const BROWSING_PAUSE_MS = 60;

/** Pending for ever without a run. */
function useCaptured(box: string, value: string): Answer<Captured | null> {
  const { session } = useView();
  const run = session.decorations.value.run;
  const ask = useMemo(
    () => (run ? () => session.captured(box, value) : null),
    [session, run, box, value],
  );
  return useAnswer(ask, BROWSING_PAUSE_MS);
}

/** One line under an input or output. */
export function CapturedLine({ box, value }: { box: string; value: string }) {
  const answer = useCaptured(box, value);
  if (answer.state !== "done" || !answer.result) return null;
  const { range, flaws } = answer.result;
  return (
    <p class="gvp-name">
      {range} {flaws && <strong class="gvp-danger">{flaws}</strong>}
    </p>
  );
}

/** What the run computed at a box, one tensor at a time. */
export function Values({ scene, box }: { scene: Scene; box: WireBox }) {
  const { session } = useView();
  const [wanted, setWanted] = useState("");
  const { run, reports } = session.decorations.value;
  const known = scene.homes.get(box.id)?.values;
  const choices = new Map(reports?.findLast(({ way }) => way.at(-1) === box.id)?.tensors);
  const hasFailed = reports?.some(({ kind, way }) => kind === "failure" && way.at(-1) === box.id);
  for (const side of hasFailed ? (["input"] as const) : (["output", "input"] as const)) {
    for (const { name, value } of box[`${side}s`]) {
      if (value === undefined || choices.has(value) || known?.get(value)?.constant) continue;
      const label = name && name !== side ? name : (known?.get(value)?.name ?? value);
      choices.set(value, `${side}: ${label}`);
    }
  }
  const value = choices.has(wanted) ? wanted : [...choices.keys()][0];
  if (!run || value === undefined) return null;
  return (
    <Section title="Values">
      <div class="gvp-values">
        <select
          aria-label="Tensor"
          value={value}
          onChange={(event) => setWanted(event.currentTarget.value)}
        >
          {[...choices].map(([id, label]) => (
            <option value={id}>{label}</option>
          ))}
        </select>
        <Tensor key={`${run} ${box.id} ${value}`} box={box.id} value={value} />
      </div>
    </Section>
  );
}

function Tensor({ box, value }: { box: string; value: string }) {
  const { session } = useView();
  const answer = useCaptured(box, value);
  if (answer.state === "pending") return <Waiting doing="Reading the tensor…" />;
  if (answer.state === "failed") return <p class="gvp-danger">{answer.message}</p>;
  if (!answer.result && session.page) {
    return <p class="gvp-muted">These values stay in the notebook, unless saved with values=.</p>;
  }
  if (!answer.result) return <p class="gvp-muted">The run did not observe this tensor.</p>;
  const { stats, canMap, kept } = answer.result;
  return (
    <>
      {canMap && <HeatMapOf box={box} value={value} />}
      {!kept && <p class="gvp-muted">Past the memory budget, so only its statistics were kept.</p>}
      <div class="gvp-statistics">
        <Figures stats={stats} />
      </div>
    </>
  );
}
