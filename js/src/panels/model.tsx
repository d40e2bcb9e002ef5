import { Capped, Folded, Rows, Section } from "./parts";
import { type Page, useView } from "./view";

export const MODEL_PAGE: Page = { title: "About this model", Body: AboutModel };

function AboutModel() {
  const summary = useView().session.scene.value?.summary;
  if (!summary) return null;
  const { name, description, ops, parameters, symbols, warnings } = summary;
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
      <Section title="Size">
        <Rows
          rows={[
            ["operators", ops.toLocaleString("en-US")],
            ["parameters", parameters.toLocaleString("en-US")],
          ]}
        />
      </Section>
      {symbols.length > 0 && (
        <Section title="Dimensions">
          <Rows rows={symbols} />
        </Section>
      )}
    </>
  );
}
