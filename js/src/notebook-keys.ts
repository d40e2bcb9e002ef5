// Decides which keys reach the notebook's own shortcuts while the focus is in a view.

/** JupyterLab and Notebook 7 ignore a key whose target, or an element around it, has this. */
const SUPPRESS = "data-lm-suppress-shortcuts";
/** With Ctrl, ⌘ or Alt, these still edit text. */
const EDITS_TEXT = /^([acvxy]|backspace|delete|home|end|arrow.*)$/;

/**
 * Whether a key is the notebook's: a chord or a function key. Plain keys stay in the view even
 * if it has no use for them, because a stray X or D, D would remove the cell that shows it.
 */
export function isNotebookKey(event: KeyboardEvent): boolean {
  const key = event.key.toLowerCase();
  const isCommand = event.ctrlKey || event.metaKey;
  if (key === "enter") return isCommand || event.shiftKey || event.altKey;
  if (/^f\d+$/.test(key)) return true;
  // Ctrl+Z undoes an edit of the model. Many layouts type brackets with AltGr or Option.
  if (key === "z" || event.getModifierState("AltGraph")) return false;
  if ((event.target as Element).matches("input, textarea")) {
    return isCommand && !EDITS_TEXT.test(key);
  }
  return isCommand ? !(event.altKey && isBracket(key)) : event.altKey && !isBracket(key);
}

const isBracket = (key: string) => key === "[" || key === "]";

/** Hides the view's own keys from the notebook. Returns a function that stops. */
export function shareKeysWithNotebook(root: HTMLElement): () => void {
  const mark = (event: KeyboardEvent) => {
    const { target } = event;
    if (!(target instanceof Element) || !root.contains(target)) return;
    target.toggleAttribute(SUPPRESS, !isNotebookKey(event));
  };
  // The notebook listens on the document, so only the window hears of a key before it does.
  window.addEventListener("keydown", mark, true);
  return () => window.removeEventListener("keydown", mark, true);
}
