import { stepThroughChanges } from "./changes";
import { HELP_PAGE } from "./help";
import { showPage, type View } from "./view";

function focusSearch({ root }: View): void {
  const field = root.querySelector<HTMLInputElement>("input[type=search]");
  field?.focus();
  field?.select();
}

const ACTIONS = new Map<string, (view: View) => void>([
  ["/", focusSearch],
  ["?", (view) => showPage(view, HELP_PAGE)],
  ["n", (view) => stepThroughChanges(view, 1)],
  ["p", (view) => stepThroughChanges(view, -1)],
  ["i", (view) => showPage(view, null)],
]);

/** Handles the keys that work anywhere in the view. Returns a function that stops. */
export function listenForShortcuts(view: View): () => void {
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if ((event.target as Element).matches("input, textarea, select")) return;
    const action = ACTIONS.get(event.key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action(view);
  };
  view.root.addEventListener("keydown", onKeyDown);
  return () => view.root.removeEventListener("keydown", onKeyDown);
}
