import type { ReadonlySignal, Signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Boundary } from "./failure";
import { Inspector, selectionTitle } from "./inspector/inspector";
import { CloseButton } from "./parts";
import { useView } from "./view";

interface SideProps {
  /** A second click may be coming where the panel would appear. */
  held: ReadonlySignal<boolean>;
  failures: Signal<number>;
}

/** Shows the current page, or else the inspector while something is selected. */
export function SidePanel({ held, failures }: SideProps) {
  const { session, canvas, page, inspectorClosed, sideWantsFocus } = useView();
  const panel = useRef<HTMLElement>(null);
  const selection = session.selection.value;
  const wantsFocus = sideWantsFocus.value;
  useLayoutEffect(() => {
    if (!wantsFocus || !panel.current) return;
    panel.current.querySelector<HTMLElement>(".gvp-page")?.focus({ preventScroll: true });
    sideWantsFocus.value = false;
  });

  const inspecting = selection.length > 0 && !inspectorClosed.value && !held.value;
  if (!session.scene.value || (!page.value && !inspecting)) return null;
  const Body = page.value?.Body ?? Inspector;
  const pageTitle = page.value?.titleIn?.(session) ?? page.value?.title;
  const title = pageTitle ?? selectionTitle(session);
  const close = () => {
    if (page.value) page.value = null;
    else inspectorClosed.value = true;
    canvas.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    if (page.value) close();
    else canvas.focus();
  };
  const label = pageTitle ?? "Inspector";
  // A new key starts each subject at its top, with its lists folded.
  const subject = pageTitle ?? JSON.stringify([selection.length, selection[0]]);
  return (
    <aside
      ref={panel}
      class="gvp-ui gvp-side"
      aria-label={label}
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <div class="gvp-heading">
        <h2 title={title}>{title}</h2>
        <CloseButton label="Close the panel" onClick={close} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section key={subject} class="gvp-page" aria-label="Contents" tabIndex={0}>
        <Boundary failures={failures}>
          <Body />
        </Boundary>
      </section>
    </aside>
  );
}
