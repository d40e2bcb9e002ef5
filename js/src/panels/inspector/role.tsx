import type { WireBox } from "../../wire";
import { Section } from "../parts";
import { EXPLANATIONS } from "./topics";

/** All that the box knows of its role, of which it draws what fits. */
export function Settings({ box }: { box: WireBox }) {
  if (!box.settings?.length) return null;
  return (
    <ul class="gvp-settings" aria-label="Settings">
      {box.settings.map((setting) => (
        <li key={setting}>{setting}</li>
      ))}
    </ul>
  );
}

/** What the role means, and what in the graph shows it. */
export function Role({ box }: { box: WireBox }) {
  const explanation = box.topic && EXPLANATIONS[box.topic];
  return (
    <>
      {explanation && (
        <Section title={box.repeat ? "What each does" : "What it does"}>
          <p class="gvp-prose">{explanation.text}</p>
          <div class="gvp-formula">{explanation.formula.split("\n").map(equation)}</div>
        </Section>
      )}
      {box.evidence && (
        <Section title="Why we call it that">
          <p class="gvp-prose">{box.evidence}</p>
        </Section>
      )}
    </>
  );
}

function equation(line: string) {
  const parts = line.split(/([_^]\{[^}]*\})/).map((part, index) => {
    const Script = part.startsWith("_") ? "sub" : "sup";
    return index % 2 ? <Script>{part.slice(2, -1)}</Script> : part;
  });
  // A line that states no relation says what the letters stand for.
  return <p class={/[=≈←→]/.test(line) ? undefined : "gvp-where"}>{parts}</p>;
}
