import { useLayoutEffect, useRef } from "preact/hooks";
import type { Tour, TourStep } from "../wire";
import { Markdown } from "./inspector/markdown";
import { CloseButton } from "./parts";
import { Stepper } from "./stepper";
import { useView, type View } from "./view";

const MOVES = new Map([
  ["ArrowRight", 1],
  ["ArrowLeft", -1],
]);

export function startTour({ session, root }: View): void {
  session.setStep(0);
  requestAnimationFrame(() =>
    root.querySelector<HTMLElement>(".gvp-tour .gvp-next")?.focus({ preventScroll: true }),
  );
}

export function TourBar() {
  const { session } = useView();
  const { tour } = session.decorations.value;
  const step = session.tourStep.value;
  return tour && step ? <Bar tour={tour} step={step} index={session.step.value ?? 0} /> : null;
}

function Bar({ tour, step, index }: { tour: Tour; step: TourStep; index: number }) {
  const view = useView();
  const { session, canvas, root } = view;
  const bar = useRef<HTMLElement>(null);
  const count = tour.steps.length;
  const move = (by: number) => {
    const next = (session.step.peek() ?? 0) + by;
    if (next >= 0 && next < count) session.setStep(next);
  };

  useLayoutEffect(() => {
    // A page of its own has nothing else that the keys could be meant for.
    if (!session.page || window.parent !== window || document.activeElement !== document.body)
      return;
    if (session.selection.peek().length) bar.current?.focus({ preventScroll: true });
    else canvas.focus();
  }, [session, canvas]);
  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      const by = MOVES.get(event.key);
      if (!by || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
      const target = event.target as Element;
      // With a box selected, the picture needs the arrows to move between boxes.
      const idle = target.matches(".gv-surface") && session.selection.peek().length === 0;
      if (!idle && !bar.current?.contains(target)) return;
      event.preventDefault();
      event.stopPropagation();
      move(by);
    };
    root.addEventListener("keydown", onKeyDown, true);
    return () => root.removeEventListener("keydown", onKeyDown, true);
  });

  const close = () => {
    session.setStep(null);
    canvas.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    close();
  };
  const longest = tour.steps.reduce((a, b) => (b.caption.length > a.caption.length ? b : a));
  return (
    <section
      ref={bar}
      class="gvp-ui gvp-bar gvp-tour"
      aria-label="Tour"
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <div class="gvp-caption" aria-live="polite" data-longest={longest.caption}>
        <div key={index}>
          <Markdown text={step.caption} />
          {step.boxes?.length === 0 && (
            <p class="gvp-warning">This step's target is no longer in the model.</p>
          )}
        </div>
      </div>
      <button
        type="button"
        class="gvp-button gvp-again"
        disabled={index === 0}
        onClick={() => startTour(view)}
      >
        Start again
      </button>
      <Stepper noun="step" index={index} count={count} keys={["←", "→"]} move={move} />
      <CloseButton label="Close the tour" onClick={close} />
    </section>
  );
}

/** The way back into a tour that was closed. */
export function TourChip() {
  const view = useView();
  if (!view.session.decorations.value.tour || view.session.tourStep.value) return null;
  return (
    <button type="button" class="gvp-chip gvp-start" onClick={() => startTour(view)}>
      Start the tour
    </button>
  );
}
