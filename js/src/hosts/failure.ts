/** Replaces a view that could not start with a message. It relies on no style sheet. */
export function showFailure(el: HTMLElement, error: unknown): () => void {
  console.error(error);
  const cause = error instanceof Error ? error.message : String(error);
  const message = document.createElement("div");
  message.className = "graphview";
  message.dataset.state = "error";
  message.setAttribute("role", "alert");
  message.style.cssText = "padding: 12px; border: 1px solid #d33; border-radius: 6px";
  message.textContent = `GraphView could not start (${cause}). Run the cell again, or reload the page.`;
  el.replaceChildren(message);
  return () => message.remove();
}
