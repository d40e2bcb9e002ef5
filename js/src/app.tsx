import { effect } from "@preact/signals";
import { createCanvas } from "./canvas";
import canvasCss from "./canvas/canvas.css";
import type { Session } from "./store/types";
import { watchTheme } from "./theme";
import themeCss from "./theme.css";

/** Shows one view of the session inside `el`. Returns a function that removes it. */
export function mount(el: HTMLElement, session: Session): () => void {
  const root = el.appendChild(document.createElement("div"));
  root.className = "graphview";
  root.style.cssText = "position:relative;background:var(--gv-bg);font-family:var(--gv-font)";
  root.appendChild(document.createElement("style")).textContent = themeCss + canvasCss;
  const stopTheme = watchTheme(document, (theme) => root.setAttribute("data-theme", theme));
  const canvas = createCanvas(root, session);
  const stop = effect(() => {
    root.dataset.state = session.error.value ? "error" : canvas.state.value;
    root.style.height = `${session.height.value}px`;
  });
  return () => {
    stop();
    stopTheme();
    canvas.dispose();
    root.remove();
  };
}
