import type { RunReport } from "../wire";
import { Rows, Section } from "./parts";
import { goTo, type Page, showPage, useView } from "./view";

const SIGNS: Record<RunReport["kind"], string> = {
  fine: "✓",
  "non-finite": "!",
  failure: "×",
  drift: "Δ",
};

const RUN_PAGE: Page = { title: "Run", Body: Reports };

function Verdict({ report }: { report: RunReport }) {
  return (
    <>
      <p class={`gvp-verdict gv-is-${report.kind}`}>{report.headline}</p>
      {report.error && <p class="gvp-mono gvp-value">{report.error}</p>}
      {report.inputs && (
        <Section title="Its inputs">
          <Rows rows={report.inputs} />
        </Section>
      )}
    </>
  );
}

function Reports() {
  const reports = useView().session.decorations.value.reports;
  if (!reports) return <p class="gvp-muted">This model has not been run.</p>;
  return (
    <>
      {reports.map((report) => (
        <>
          <Verdict report={report} />
          {report.notes.map((note) => (
            <p class="gvp-remark">{note}</p>
          ))}
        </>
      ))}
    </>
  );
}

/** For the inspector: what a run has found at this box. */
export function FoundAt({ box }: { box: string }) {
  const reports = useView().session.decorations.value.reports ?? [];
  return <>{reports.map((report) => report.way.at(-1) === box && <Verdict report={report} />)}</>;
}

export function RunBar() {
  const view = useView();
  const reports = view.session.decorations.value.reports;
  // A drift comes last, and is what was asked for most recently.
  const report = reports?.at(-1);
  if (!report) return null;
  const { kind, headline, notes, way } = report;
  const box = way.at(-1);
  const isShown = view.page.value === RUN_PAGE;
  return (
    <section class={`gvp-ui gvp-bar gvp-run gv-is-${kind}`} aria-label="Run">
      <i class="gvp-sign" aria-hidden="true">
        {SIGNS[kind]}
      </i>
      <span class="gvp-clip" role="status" title={[headline, ...notes].join("\n")}>
        {headline} <span class="gvp-muted">{notes.join(" ")}</span>
      </span>
      <div class="gvp-actions">
        {box !== undefined && (
          <button
            type="button"
            class="gvp-button"
            onClick={() => goTo(view, box, way.slice(0, -1))}
          >
            Go there
          </button>
        )}
        <button
          type="button"
          class="gvp-button"
          aria-pressed={isShown}
          onClick={() => showPage(view, isShown ? null : RUN_PAGE)}
        >
          Details
        </button>
      </div>
    </section>
  );
}
