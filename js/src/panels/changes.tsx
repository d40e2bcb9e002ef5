import { batch } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { CHANGE_SIGNS } from "../canvas/changes";
import { rewriteKey, stopBeside, stopsOf, wayTo } from "../store/changes";
import type { ChangeList, WireRewrite } from "../wire";
import { Choices } from "./choices";
import { CloseButton, Section } from "./parts";
import { Stepper } from "./stepper";
import { goTo, type Page, showPage, useView, type View } from "./view";

/** From this width on, the list leaves enough room for the picture to start beside it. */
const ROOMY_WIDTH = 800;
const TITLES: Record<WireRewrite["kind"], string> = {
  fused: `${CHANGE_SIGNS.fused} Fused`,
  changed: `${CHANGE_SIGNS.changed} Changed`,
  added: `${CHANGE_SIGNS.added} Added`,
  removed: `${CHANGE_SIGNS.removed} Removed`,
  folded: "Folded into constants",
};

const CHANGES_PAGE: Page = { title: "Changes", Body: Rewrites };

function position({ session, rewrite }: View, changes: ChangeList) {
  const chosen = changes.rewrites.find((each) => rewriteKey(each) === rewrite.value);
  const [selected] = session.selection.value;
  const place = changes.places.findIndex(([id]) => id === selected);
  return { chosen, place, stops: stopsOf(chosen ? [chosen] : changes.rewrites) };
}

function visit(view: View, changes: ChangeList, stop: number | undefined): void {
  const way = wayTo(changes, stop ?? -1);
  const box = way.pop();
  if (box !== undefined) goTo(view, box, way);
}

export function stepThroughChanges(view: View, by: 1 | -1): void {
  const changes = view.session.scene.peek()?.summary.changes;
  if (!changes) return;
  const { stops, place } = position(view, changes);
  // The panel's contents are about to go, and the keyboard would go with them.
  if (view.root.querySelector(".gvp-side:focus-within")) view.canvas.focus();
  visit(view, changes, stopBeside(stops, place, by));
}

function Rewrites() {
  const view = useView();
  const changes = view.session.scene.value?.summary.changes;
  if (!changes) return <p class="gvp-muted">This version is compared with no other.</p>;
  const choose = (rewrite: WireRewrite) => {
    view.canvas.focus();
    batch(() => {
      view.rewrite.value = rewriteKey(rewrite);
      visit(view, changes, rewrite.stops[0]);
    });
  };
  return (
    <>
      <p class={changes.littleMatched ? "gvp-warning" : "gvp-muted"}>{changes.headline}</p>
      {[...new Set(changes.rewrites.map(({ kind }) => kind))].map((kind) => (
        <Section key={kind} title={TITLES[kind]}>
          <Choices
            limit={kind === "folded" ? 4 : 12}
            rows={changes.rewrites
              .filter((rewrite) => rewrite.kind === kind)
              .map((rewrite) => ({
                key: rewrite.text,
                lead: `${rewrite.count.toLocaleString("en-US")} ×`,
                text: rewrite.text,
                current: rewriteKey(rewrite) === view.rewrite.value,
                run: rewrite.stops.length ? () => choose(rewrite) : undefined,
              }))}
          />
        </Section>
      ))}
    </>
  );
}

export function ChangesBar() {
  const view = useView();
  const changes = view.session.scene.value?.summary.changes;
  const hasScene = view.session.scene.value !== null;
  useLayoutEffect(() => {
    const { session, root, page } = view;
    const isIdle = session.selection.peek().length === 0 && !session.tourStep.peek();
    const hasRows = session.scene.peek()?.summary.changes?.rewrites.length;
    if (hasScene && hasRows && isIdle && root.clientWidth >= ROOMY_WIDTH) page.value = CHANGES_PAGE;
  }, [view, hasScene]);
  if (!changes) return null;
  const { chosen, place, stops } = position(view, changes);
  const isListed = view.page.value === CHANGES_PAGE;
  const text = chosen ? `${TITLES[chosen.kind]}: ${chosen.text}` : changes.headline;
  const unchoose = () => {
    view.rewrite.value = "";
    view.canvas.focus();
  };
  return (
    <section class="gvp-ui gvp-bar gvp-changes" aria-label="Comparison">
      {changes.rewrites.length > 0 && (
        <button
          type="button"
          class="gvp-button"
          aria-pressed={isListed}
          onClick={() => showPage(view, isListed ? null : CHANGES_PAGE)}
        >
          Changes
        </button>
      )}
      <span class={changes.littleMatched ? "gvp-clip gvp-doubt" : "gvp-clip"} title={text}>
        {text}
      </span>
      {chosen && <CloseButton label="Step through every kind of change" onClick={unchoose} />}
      {stops.length > 0 && (
        <Stepper
          noun="change"
          index={stops.indexOf(place)}
          count={stops.length}
          keys={["P", "N"]}
          wraps
          move={(by) => stepThroughChanges(view, by)}
        />
      )}
    </section>
  );
}
