import { countOf, formatCount } from "../format";
import { boxOf } from "../store/links";
import type { Session } from "../store/types";
import type { Summary } from "../wire";
import { kernelTrouble } from "./kernel";
import { MODEL_PAGE } from "./model";
import { NotesChip } from "./notes";
import { CloseButton } from "./parts";
import { TourChip } from "./tour";
import { showPage, useView } from "./view";

export function summaryLine(summary: Summary): string {
  const { description, ops, parameters, symbols, facts } = summary;
  if (summary.failed) return `The call failed, so this is what ran · ${description}`;
  return [
    parameters > 0 && `${formatCount(parameters)} ${parameters === 1 ? "parameter" : "parameters"}`,
    ...(facts?.phrases.length ? facts.phrases : [countOf(ops, "op")]),
    description,
    symbols
      .filter(([short, whole]) => short !== whole)
      .map(([short, whole]) => `${short} = ${whole}`)
      .join(", "),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The most pressing thing that the view is waiting for. */
function activity(session: Session): string {
  const trouble = kernelTrouble(session);
  if (session.stale.value) {
    return trouble ? `Out of date. ${trouble}` : "Catching up with the kernel…";
  }
  if (session.awaited.value.size > 0) {
    const groups = countOf(session.awaited.value.size, "group");
    return trouble ? `Cannot open ${groups}. ${trouble}` : `Loading ${groups}…`;
  }
  return session.kernel.value === "gone" ? trouble : session.progress.value;
}

export function StatusLine() {
  const view = useView();
  const summary = view.session.scene.value?.summary;
  const line = summary && summaryLine(summary);
  const doing = activity(view.session);
  const showModel = () => showPage(view, MODEL_PAGE);
  return (
    <div class="gvp-ui gvp-status">
      <button type="button" class="gvp-summary gvp-clip" title={line} onClick={showModel}>
        {line ?? "No model yet"}
      </button>
      <span role="status" class="gvp-clip" title={doing}>
        {doing}
      </span>
      <TraceChip />
      <NotesChip />
      <TourChip />
      {summary && summary.warnings.length > 0 && (
        <button
          type="button"
          class="gvp-chip gvp-warnings"
          title={summary.warnings[0]}
          onClick={showModel}
        >
          {countOf(summary.warnings.length, "warning")}
        </button>
      )}
    </div>
  );
}

function TraceChip() {
  const { session, canvas } = useView();
  const trace = session.trace.value;
  const scene = session.scene.value;
  if (!trace || !scene) return null;
  const only = trace.boxes.length === 1 ? boxOf(scene, trace.boxes[0] ?? "") : undefined;
  const side = trace.direction === "upstream" ? "Upstream" : "Downstream";
  const text = `${side} of ${only?.label ?? countOf(trace.boxes.length, "box", "boxes")}`;
  const clear = () => {
    session.setTrace(null);
    canvas.focus();
  };
  return (
    <span class="gvp-chip gvp-trace" title={text}>
      <span class="gvp-clip">{text}</span>
      <CloseButton label="Clear the trace" onClick={clear} />
    </span>
  );
}

/** Says over the picture why an action did nothing. */
export function Message() {
  const { message, canvas } = useView();
  if (!message.value) return null;
  const dismiss = () => {
    message.value = "";
    canvas.focus();
  };
  return (
    <div class="gvp-ui gvp-message">
      <span role="alert">{message.value}</span>
      <CloseButton label="Dismiss" onClick={dismiss} />
    </div>
  );
}
