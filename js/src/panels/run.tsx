import type { RunReport, SourceLines } from "../wire";
import { Folded, Rows, Section } from "./parts";
import { goTo, type Page, showPage, useView } from "./view";

const SIGNS: Record<RunReport["kind"], string> = {
  fine: "✓",
  "non-finite": "!",
  failure: "×",
  drift: "Δ",
  warning: "!",
};

const RUN_PAGE: Page = { title: "Run", Body: Reports };

function Code({ code }: { code: SourceLines }) {
  return (
    <Section title={code.library ? `Code of ${code.library}` : "Your code"}>
      <p class="gvp-name">{code.place}</p>
      <div class="gvp-mono gvp-code">
        {code.lines.map(([number, text]) => (
          <div key={number} aria-current={number === code.line}>
            <span>{number}</span>
            <code>{text}</code>
          </div>
        ))}
      </div>
    </Section>
  );
}

/** Under its own title, with the bar above, a report need not repeat its headline. */
function Verdict({ report, isTitled }: { report: RunReport; isTitled?: boolean }) {
  return (
    <>
      {!(isTitled && report.title) && (
        <p class={`gvp-verdict gv-is-${report.kind}`}>{report.headline}</p>
      )}
      {report.explanation && <p class="gvp-remark">{report.explanation}</p>}
      {report.notes.map((note) => (
        <p class="gvp-remark">{note}</p>
      ))}
      {report.code && <Code code={report.code} />}
      {report.error && report.speaker && (
        <Section title={`${report.speaker} said`}>
          <p class="gvp-mono gvp-said">
            <Folded text={report.error} limit={400} />
          </p>
        </Section>
      )}
      {report.error && !report.speaker && <p class="gvp-mono gvp-value">{report.error}</p>}
      {report.inputs && (
        <Section title="Its inputs">
          <Rows rows={report.inputs} />
        </Section>
      )}
    </>
  );
}

function GoThere({ way }: { way: readonly string[] }) {
  const view = useView();
  const box = way.at(-1);
  if (box === undefined) return null;
  return (
    <button type="button" class="gvp-button" onClick={() => goTo(view, box, way.slice(0, -1))}>
      Go there
    </button>
  );
}

function Reports() {
  const reports = useView().session.decorations.value.reports;
  if (!reports) return <p class="gvp-muted">This model has not been run.</p>;
  return (
    <>
      {reports.toReversed().map((report) => (
        <>
          <Verdict report={report} />
          {reports.length > 1 && <GoThere way={report.way} />}
        </>
      ))}
    </>
  );
}

/** For the inspector: what a run has found at this box. */
export function FoundAt({ box }: { box: string }) {
  const reports = useView().session.decorations.value.reports ?? [];
  return (
    <>
      {reports.map((report) => report.way.at(-1) === box && <Verdict report={report} isTitled />)}
    </>
  );
}

export function RunBar() {
  const view = useView();
  const { reports, prompt, hasGradients } = view.session.decorations.value;
  // A drift comes last, and is what was asked for most recently.
  const report = reports?.at(-1);
  // Under a sentence, a run that went well needs no bar of its own.
  if (!report || (prompt && report.kind === "fine" && !hasGradients)) return null;
  const { kind, headline, notes, way } = report;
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
        <GoThere way={way} />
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
