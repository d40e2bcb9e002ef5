import type { Silence } from "../../wire";
import { useView } from "../view";

/** Runs the model again with a head, a channel or a box's result set to zero. */
export function SilenceButton({ wish, children }: { wish: Silence; children: string }) {
  const { page, exploring, decorations } = useView().session;
  const { run, hasGradients } = decorations.value;
  if (page || !run || hasGradients) return null;
  return (
    <div class="gvp-buttons gvp-silence">
      <button
        type="button"
        class="gvp-button"
        title="Runs again with this set to zero. The model is not changed."
        onClick={() => exploring.isRunning.peek() || exploring.run({ silence: wish })}
      >
        {children}
      </button>
    </div>
  );
}
