import { figuresOf } from "../../layout/exhibits";
import type { WireBox } from "../../wire";
import { Section } from "../parts";
import { useView } from "../view";

/** An output's bars with their whole labels, and buttons that the keyboard can reach. */
export function PredictionOf({ box: { exhibit } }: { box: WireBox }) {
  const { page, exploring } = useView().session;
  if (exhibit?.kind !== "prediction") return null;
  return (
    <Section title={exhibit.heading}>
      {exhibit.bars.map(({ token, ...bar }) => (
        <div class="gvp-row">
          {token === undefined || page ? (
            <bdi>{bar.label}</bdi>
          ) : (
            <button
              type="button"
              class="gvp-link"
              title="Append it, and run again"
              onClick={() => exploring.isRunning.peek() || exploring.run({ append: token })}
            >
              <bdi>{bar.label}</bdi>
            </button>
          )}
          <span class="gvp-mono">{figuresOf(bar)}</span>
        </div>
      ))}
    </Section>
  );
}
