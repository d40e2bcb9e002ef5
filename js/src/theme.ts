export type Theme = "light" | "dark";

const HOST_ATTRIBUTES = ["data-jp-theme-light", "data-vscode-theme-kind", "data-theme", "theme"];

/** The theme that the notebook declares on `body` or `html`, if it does. */
export function hostTheme(elements: readonly Pick<Element, "getAttribute">[]): Theme | null {
  for (const element of elements) {
    const jupyterIsLight = element.getAttribute("data-jp-theme-light");
    if (jupyterIsLight) return jupyterIsLight === "false" ? "dark" : "light";
    // VS Code calls its dark high-contrast theme plain "vscode-high-contrast".
    const vscode = element.getAttribute("data-vscode-theme-kind");
    if (vscode) return vscode.endsWith("light") ? "light" : "dark";
    // marimo, then Colab.
    const named = element.getAttribute("data-theme") ?? element.getAttribute("theme");
    if (named === "light" || named === "dark") return named;
  }
  return null;
}

/** Reports the theme now and whenever it may have changed. Returns a function that stops. */
export function watchTheme(page: Document, report: (theme: Theme) => void): () => void {
  const elements = [page.body, page.documentElement];
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const update = () => report(hostTheme(elements) ?? (prefersDark.matches ? "dark" : "light"));
  const observer = new MutationObserver(update);
  for (const element of elements) observer.observe(element, { attributeFilter: HOST_ATTRIBUTES });
  prefersDark.addEventListener("change", update);
  update();
  return () => {
    observer.disconnect();
    prefersDark.removeEventListener("change", update);
  };
}
