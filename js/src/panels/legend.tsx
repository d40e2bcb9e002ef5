import { useComputed } from "@preact/signals";
import { amountsOf, legendOf } from "../canvas/palette";
import { HEAVIEST_PAGE, rankingTitle } from "./heaviest";
import { LAYERS_PAGE } from "./layers";
import { Capped } from "./parts";
import { showPage, useView } from "./view";

/** What the current colours mean. */
export function LegendKey() {
  const { session } = useView();
  const legend = useComputed(() => {
    const scene = session.scene.value;
    return scene && legendOf(scene, session.decorations.value, session.color.value);
  }).value;
  if (!legend) return null;
  return (
    <div class="gvp-key">
      <strong>{legend.title}</strong>
      {"entries" in legend ? (
        <div class="gvp-swatches">
          <Capped items={legend.entries} limit={16}>
            {({ label, color }) => (
              <span class="gvp-clip" title={label}>
                <i style={{ backgroundColor: color }} />
                {label}
              </span>
            )}
          </Capped>
        </div>
      ) : (
        <div class="gvp-ends">
          <span>{legend.low}</span>
          <div
            class="gvp-ramp"
            style={{ backgroundImage: `linear-gradient(to right, ${legend.ramp.join(",")})` }}
          />
          <span>{legend.high}</span>
        </div>
      )}
    </div>
  );
}

/** The key under the picture. Kinds are written on the boxes, so theirs shows only on request. */
export function Legend() {
  const view = useView();
  const { session, kindLegendShown } = view;
  const amounts = useComputed(() =>
    amountsOf(session.scene.value, session.decorations.value, session.color.value),
  ).value;
  // A colouring that the kernel has yet to send shows the kinds meanwhile.
  const isSent = session.decorations.value.overlays.some(
    ({ name }) => name === session.color.value,
  );
  if (!amounts && !isSent && !kindLegendShown.value) return null;
  const table = amounts?.stacks ? LAYERS_PAGE : HEAVIEST_PAGE;
  // The table says all that the legend does, and leaves the picture little room.
  if (amounts && view.page.value === table) return null;
  return (
    <figure class="gvp-ui gvp-legend" aria-label="Legend">
      <LegendKey />
      {amounts?.note && (
        <p class="gvp-muted gvp-clip" title={amounts.note}>
          {amounts.note}
        </p>
      )}
      {!!amounts?.values.length && (
        <button type="button" class="gvp-link" onClick={() => showPage(view, table)}>
          {rankingTitle(session)}
        </button>
      )}
    </figure>
  );
}
