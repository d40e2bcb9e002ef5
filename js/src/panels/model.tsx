import { withCommas } from "../format";
import type { Facts } from "../wire";
import { Capped, Folded, Rows, Section, Waiting } from "./parts";
import { type Page, useView } from "./view";

export const MODEL_PAGE: Page = { title: "Facts", Body: AboutModel };

function AboutModel() {
  const { scene, progress } = useView().session;
  const summary = scene.value?.summary;
  if (!summary) return null;
  const { name, description, ops, parameters, symbols, warnings, facts } = summary;
  return (
    <>
      <p class="gvp-name">{[name, description].filter(Boolean).join(" · ")}</p>
      {warnings.length > 0 && (
        <Section title="Warnings">
          <Capped items={warnings}>
            {(warning) => (
              <p class="gvp-callout">
                <Folded text={warning} limit={600} />
              </p>
            )}
          </Capped>
        </Section>
      )}
      {facts?.sections.length ? (
        <Sheet facts={facts} />
      ) : (
        <Section title="Model">
          <Fact label="Parameters" text={withCommas(parameters)} />
          {progress.value && <Waiting doing="Reading the other facts…" />}
        </Section>
      )}
      <Section title="Graph">
        <Fact label="Operators" text={withCommas(ops)} />
      </Section>
      {symbols.length > 0 && (
        <Section title="Dimensions">
          <Rows rows={symbols} />
        </Section>
      )}
    </>
  );
}

function Sheet({ facts: { sections, shares } }: { facts: Facts }) {
  const total = shares.reduce((sum, [, , count]) => sum + count, 0);
  return (
    <>
      {sections.map(([title, rows]) => (
        <Section key={title} title={title}>
          {rows.map(([label, text]) => (
            <Fact key={label} label={label} text={text} />
          ))}
        </Section>
      ))}
      {shares.length > 0 && (
        <Section title="Where the parameters lie">
          {shares.map(([label, text, count]) => (
            <div
              key={label}
              class="gvp-share"
              style={{ "--gv-share": `${(100 * count) / total}%` }}
              title={withCommas(count)}
            >
              <Fact label={label} text={text} />
            </div>
          ))}
        </Section>
      )}
    </>
  );
}

function Fact({ label, text }: { label: string; text: string }) {
  return (
    <div class="gvp-row gvp-fact">
      <span>{label}</span>
      <span>{text}</span>
    </div>
  );
}
