import { useMemo, useState } from "preact/hooks";
import { countOf } from "../../format";
import type { TensorStats, ValueInfo, WireBox } from "../../wire";
import { Folded, Rows, Waiting } from "../parts";
import { useAnswer } from "../request";
import { useView } from "../view";

/** Reads a weight only when asked, and again whenever the model has changed since. */
export function Statistics({ box, value }: { box: WireBox; value: ValueInfo }) {
  const { session } = useView();
  const [shown, setShown] = useState(false);
  const scene = session.scene.value;
  const ask = useMemo(
    () => (shown && scene ? () => session.tensor(box.id, value.id) : null),
    [session, scene, shown, box.id, value.id],
  );
  const answer = useAnswer(ask);
  return (
    <>
      <button type="button" class="gvp-link" aria-expanded={shown} onClick={() => setShown(!shown)}>
        {shown ? "Hide statistics" : "Show statistics"}
      </button>
      {shown && (
        <div class="gvp-statistics">
          {answer.state === "pending" && <Waiting doing="Reading the tensor…" />}
          {answer.state === "failed" && (
            <p role="alert" class="gvp-danger">
              {answer.message}
            </p>
          )}
          {answer.state === "done" && <Figures stats={answer.result} />}
        </div>
      )}
    </>
  );
}

export function Figures({ stats }: { stats: TensorStats }) {
  const { histogram, bounds, rows, sample } = stats;
  const tallest = Math.max(1, ...histogram);
  return (
    <>
      {histogram.length > 0 && (
        <>
          <div
            class="gvp-histogram"
            role="img"
            aria-label={`Histogram from ${bounds.join(" to ")}`}
          >
            {histogram.map((count) => (
              <span title={countOf(count, "value")}>
                {/* A lone outlier must stay visible beside a million ordinary values. */}
                {count > 0 && <i style={{ height: `max(2px, ${(100 * count) / tallest}%)` }} />}
              </span>
            ))}
          </div>
          <div class="gvp-ends gvp-mono">
            <span>{bounds[0]}</span>
            <span>{bounds[1]}</span>
          </div>
        </>
      )}
      <Rows rows={rows} />
      {sample && (
        <p class="gvp-mono gvp-muted" title="The first elements">
          <Folded text={sample} />
        </p>
      )}
    </>
  );
}
