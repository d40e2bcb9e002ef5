import { useMemo, useState } from "preact/hooks";
import type { RunTensor, Scene } from "../../store/types";
import type { Captured, ParameterGradient, WireBox } from "../../wire";
import { Rows, Section, Waiting } from "../parts";
import { type Answer, useAnswer } from "../request";
import { useView } from "../view";
import { HeatMapOf } from "./heat";
import { Figures } from "./statistics";

const BROWSING_PAUSE_MS = 60;

/** Pending for ever without a run. */
function useCaptured(tensor: RunTensor): Answer<Captured | null> {
  const { session } = useView();
  const run = session.decorations.value.run;
  const ask = useMemo(() => (run ? () => session.captured(tensor) : null), [session, run, tensor]);
  return useAnswer(ask, BROWSING_PAUSE_MS);
}

function useParameterGradients(box: WireBox): ParameterGradient[] {
  const { session } = useView();
  const { run, hasGradients } = session.decorations.value;
  const isAsked = run && hasGradients && !session.page && (box.parameters || box.idle);
  const ask = useMemo(
    () => (isAsked && run ? () => session.gradients(box.id) : null),
    [session, run, isAsked, box.id],
  );
  const answer = useAnswer(ask, BROWSING_PAUSE_MS);
  return answer.state === "done" ? answer.result : [];
}

/** One line under an input or output. */
export function CapturedLine({ box, value }: { box: string; value: string }) {
  const answer = useCaptured(useMemo(() => ({ box, value }), [box, value]));
  if (answer.state !== "done" || !answer.result) return null;
  const { range, flaws } = answer.result;
  return (
    <p class="gvp-name">
      {range} {flaws && <strong class="gvp-danger">{flaws}</strong>}
    </p>
  );
}

const keyOf = ({ value, isGradient }: Omit<RunTensor, "box">) =>
  isGradient ? `gradient of ${value}` : value;

/** What the run computed at a box, one tensor at a time. */
export function Values({ scene, box }: { scene: Scene; box: WireBox }) {
  const { session } = useView();
  const [wanted, setWanted] = useState("");
  const parameters = useParameterGradients(box);
  const { run, reports, hasGradients } = session.decorations.value;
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
  const options = [...choices].map(([value, label]) => ({ value, label, isGradient: false }));
  if (hasGradients && !session.page) {
    const weights = parameters.flatMap(({ name, value }) => (value ? { value, label: name } : []));
    for (const { value, label } of [...options, ...weights]) {
      options.push({ value, label: `gradient of ${label}`, isGradient: true });
    }
  }
  const chosen = options.find((option) => keyOf(option) === wanted) ?? options[0];
  if (!run) return null;
  return (
    <>
      {parameters.length > 0 && (
        <Section title="Gradient norms">
          <Rows rows={parameters.map(({ name, text }) => [name, text])} limit={4} />
        </Section>
      )}
      {chosen && (
        <Section title={hasGradients ? "Values and gradients" : "Values"}>
          <div class="gvp-values">
            <select
              aria-label="Tensor"
              value={keyOf(chosen)}
              onChange={(event) => setWanted(event.currentTarget.value)}
            >
              {options.map((option) => (
                <option value={keyOf(option)}>{option.label}</option>
              ))}
            </select>
            <Tensor key={`${run} ${box.id} ${chosen.label}`} box={box.id} {...chosen} />
          </div>
        </Section>
      )}
    </>
  );
}

function Tensor({ box, value, isGradient }: Required<RunTensor>) {
  const { session } = useView();
  const tensor = useMemo(() => ({ box, value, isGradient }), [box, value, isGradient]);
  const answer = useCaptured(tensor);
  if (answer.state === "pending") return <Waiting doing="Reading the tensor…" />;
  if (answer.state === "failed") return <p class="gvp-danger">{answer.message}</p>;
  if (!answer.result && session.page) {
    return <p class="gvp-muted">These values stay in the notebook, unless saved with values=.</p>;
  }
  if (!answer.result) {
    const why = isGradient
      ? "No gradient reached this tensor."
      : "The run did not observe this tensor.";
    return <p class="gvp-muted">{why}</p>;
  }
  const { stats, canMap, kept } = answer.result;
  return (
    <>
      {canMap && <HeatMapOf tensor={tensor} />}
      {!kept && <p class="gvp-muted">Past the memory budget, so only its statistics were kept.</p>}
      <div class="gvp-statistics">
        <Figures stats={stats} />
      </div>
    </>
  );
}
