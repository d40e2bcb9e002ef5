import { effect } from "@preact/signals";
import type { ExportFormat } from "../../wire";
import { messageOf } from "../failure";
import { kernelTrouble } from "../kernel";
import type { View } from "../view";
import type { MenuGroup } from "./menu";

const MEDIA_TYPES: Record<ExportFormat, string> = {
  html: "text/html",
  svg: "image/svg+xml",
  png: "image/png",
  pdf: "application/pdf",
  dot: "text/vnd.graphviz",
};
/** Long enough for a browser to ask where the file should go. */
const DOWNLOAD_MS = 60_000;

/** The kernel draws the pictures, so an exported page can only save itself. */
export function exportGroup(view: View): MenuGroup {
  const formats = view.session.page ? ["html" as const] : Object.keys(MEDIA_TYPES);
  return {
    label: "Export",
    inline: true,
    items: (formats as ExportFormat[]).map((format) => ({
      label: `Export as ${format.toUpperCase()}`,
      hint: format.toUpperCase(),
      run: () => void exportView(view, format),
    })),
  };
}

async function exportView({ session, message }: View, format: ExportFormat): Promise<void> {
  const model = session.scene.peek()?.summary.name || "model";
  const name = `${model.replace(/[^\p{L}\p{N}._-]+/gu, "_")}.${format}`;
  let pending = message.peek();
  const stopExplaining = effect(() => {
    const text = `Preparing ${name}… ${kernelTrouble(session)}`.trim();
    // The user may have dismissed the message, or another may have taken its place.
    if (message.peek() === pending) message.value = text;
    pending = text;
  });
  try {
    const content = session.page?.html() ?? (await session.export(format));
    download(name, new Blob([content], { type: MEDIA_TYPES[format] }));
    if (message.peek() === pending) message.value = "";
  } catch (error) {
    message.value = `Could not export ${name}. ${messageOf(error)}`;
  } finally {
    stopExplaining();
  }
}

function download(name: string, file: Blob): void {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(file);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_MS);
}
