import type { Session } from "../store/types";
import { kernelTrouble } from "./kernel";
import { useView, type View } from "./view";

/** What the bar says, and whether it is bad news. */
function statusOf(session: Session): [string, boolean] {
  const { editing, kernel, unanswered } = session;
  const { obstacle, done = [] } = editing.state.value;
  const source = editing.source.value;
  if (obstacle) return [obstacle, true];
  if (kernel.value === "gone") return [kernelTrouble(session), true];
  if (unanswered.value && (editing.pending.value || source)) {
    return [`${kernelTrouble(session)} Editing goes on when it answers.`, true];
  }
  if (editing.pending.value) return ["Waiting for the kernel…", false];
  if (editing.refusal.value) return [editing.refusal.value, true];
  if (source) return [`Choose an input for ${source.name}. Esc cancels.`, false];
  if (done.length > 0) return [`Edit ${done.length}: ${done.at(-1)}`, false];
  return ["Drag from an output ● to an input ○, or select a box.", false];
}

function Step({ kind, label, edit }: { kind: "undo" | "redo"; label: string; edit?: string }) {
  const { editing } = useView().session;
  return (
    <button
      type="button"
      class="gvp-button"
      aria-disabled={!edit}
      title={edit && `${label}: ${edit}`}
      onClick={() => edit && editing.act({ kind })}
    >
      {label}
    </button>
  );
}

export function EditBar() {
  const { session, canvas } = useView();
  const { editing } = session;
  if (!editing.on.value) return null;
  const { done, undone, obstacle } = editing.state.value;
  const [status, isBad] = statusOf(session);
  const leave = () => {
    editing.turn(false);
    canvas.focus();
  };
  return (
    <section class="gvp-ui gvp-changes gvp-editing" aria-label="Editing" data-refused={isBad}>
      <div class="gvp-edit-text">
        <p role="status" title={status}>
          {status}
        </p>
        {!isBad && (
          <p class="gvp-muted gvp-clip">
            Editing a copy. Keep it with <span class="gvp-mono">view.save("edited.onnx")</span>
          </p>
        )}
      </div>
      <div class="gvp-stepper">
        {!obstacle && <Step kind="undo" label="Undo" edit={done?.at(-1)} />}
        {!obstacle && <Step kind="redo" label="Redo" edit={undone?.[0]} />}
        <button type="button" class="gvp-button" onClick={leave}>
          Done
        </button>
      </div>
    </section>
  );
}

/** Handles the edit mode's keys, ahead of the picture's. Returns a function that stops. */
export function listenForEditKeys({ root, session, canvas }: View): () => void {
  const { editing } = session;
  const onKeyDown = (event: KeyboardEvent) => {
    if (!editing.active.peek() || (event.target as Element).matches("input, textarea")) return;
    const boxes = [...session.selection.peek()];
    if (event.key === "Escape" && editing.source.peek()) editing.source.value = null;
    else if (event.key === "Delete" && boxes.length > 0) {
      editing.act({ kind: "remove", boxes });
      canvas.focus();
    } else if (event.key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey)) {
      editing.act({ kind: event.shiftKey ? "redo" : "undo" });
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };
  root.addEventListener("keydown", onKeyDown, true);
  return () => root.removeEventListener("keydown", onKeyDown, true);
}
