import { effect } from "@preact/signals";
import { render } from "preact";
import { canvasCss } from "./canvas/styles";
import { shareKeysWithNotebook } from "./notebook-keys";
import changesCss from "./panels/changes.css";
import editingCss from "./panels/editing.css";
import exploringCss from "./panels/exploring.css";
import factsCss from "./panels/facts.css";
import { Boundary } from "./panels/failure";
import heaviestCss from "./panels/heaviest.css";
import memoryCss from "./panels/memory/memory.css";
import runCss from "./panels/run.css";
import { createShellState, Shell, type ShellState } from "./panels/shell";
import shellCss from "./panels/shell.css";
import sideCss from "./panels/side.css";
import teachingCss from "./panels/teaching.css";
import toolbarCss from "./panels/toolbar/toolbar.css";
import trainingCss from "./panels/training.css";
import type { Session } from "./store/types";
import { watchTheme } from "./theme";
import themeCss from "./theme.css";

const CSS = [
  themeCss,
  canvasCss,
  shellCss,
  toolbarCss,
  sideCss,
  changesCss,
  factsCss,
  heaviestCss,
  runCss,
  exploringCss,
  trainingCss,
  editingCss,
  memoryCss,
  teachingCss,
].join("\n");

/** Shows one view of the session inside `el`. Returns a function that removes it. */
export function mount(el: HTMLElement, session: Session): () => void {
  const root = document.createElement("div");
  root.className = "graphview";
  const state = createShellState();
  const stops = [
    shareKeysWithNotebook(root),
    watchTheme(document, (theme) => root.setAttribute("data-theme", theme)),
    effect(() => root.setAttribute("data-state", overallState(session, state))),
    effect(() => {
      root.style.height = `${state.draftHeight.value ?? session.height.value}px`;
    }),
  ];
  el.append(root);
  render(
    <>
      <style>{CSS}</style>
      <Boundary failures={state.failures}>
        <Shell session={session} root={root} state={state} />
      </Boundary>
    </>,
    root,
  );
  return () => {
    for (const stop of stops) stop();
    render(null, root);
    root.remove();
  };
}

function overallState(session: Session, { view, failures, inspectorHeld }: ShellState): string {
  if (failures.value > 0 || session.error.value !== null) return "error";
  const drawing = view.value?.canvas.state.value ?? "busy";
  return drawing === "ready" && (inspectorHeld.value || session.exploring.isRunning.value)
    ? "busy"
    : drawing;
}
