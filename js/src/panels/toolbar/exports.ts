import { effect } from "@preact/signals";
import { boxOf } from "../../store/links";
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
const IMAGE_FORMATS = ["svg", "png", "pdf"] as const;
/** Long enough for a browser to ask where the file should go. */
const DOWNLOAD_MS = 60_000;

/** The kernel draws the pictures, so an exported page can only save itself. */
export function exportGroups(view: View): MenuGroup[] {
  const { page, selection } = view.session;
  const group = (label: string, formats: readonly ExportFormat[], focus: readonly string[]) => ({
    label,
    inline: true,
    items: formats.map((format) => ({
      label: `${label} as ${format.toUpperCase()}`,
      hint: format.toUpperCase(),
      run: () => void exportView(view, format, focus),
    })),
  });
  if (page) return [group("Export", ["html"], [])];
  const whole = group("Export", Object.keys(MEDIA_TYPES) as ExportFormat[], []);
  const boxes = selection.value;
  return boxes.length ? [whole, group("Export selection", IMAGE_FORMATS, boxes)] : [whole];
}

async function exportView(view: View, format: ExportFormat, focus: readonly string[]) {
  const { session, message } = view;
  const scene = session.scene.peek();
  const box = scene && focus[0] !== undefined ? boxOf(scene, focus[0]) : undefined;
  const stem = [scene?.summary.name || "model", box?.label].filter(Boolean).join("-");
  const name = `${stem.replace(/[^\p{L}\p{N}._-]+/gu, "_")}.${format}`;
  let pending = message.peek();
  const stopExplaining = effect(() => {
    const text = `Preparing ${name}… ${kernelTrouble(session)}`.trim();
    // The user may have dismissed the message, or another may have taken its place.
    if (message.peek() === pending) message.value = text;
    pending = text;
  });
  try {
    const content = session.page?.html() ?? (await session.export(format, focus));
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
