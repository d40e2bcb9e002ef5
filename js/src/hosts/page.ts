import { mount } from "../app";
import type { Host } from "../store/host";
import { createSession } from "../store/session";
import { unpack } from "../store/unpack";
import { watchTheme } from "../theme";
import type { PageAnswers, Traits } from "../wire";
import { planeOf } from "./planes";
import { type Answer, standaloneHost } from "./standalone";
import { answersAt, serveVersions } from "./versions";

/** Starts an exported page from the data in its script elements. */
export function showPage(page: Document): void {
  const main = part(page, "main");
  const traits: Traits = JSON.parse(part(page, "#traits").textContent ?? "");
  const answers = unpack<PageAnswers>(part(page, "#answers").textContent ?? "");
  const untouched = page.cloneNode(true) as Document;
  const answer: Answer = (request) => answerFrom(answersAt(answers, host.get("version")))(request);
  const standalone = standaloneHost(traits, answer);
  if (answers.versions) serveVersions(standalone, answers.versions);
  const host: Host = {
    ...standalone,
    page: { partial: answers.partial, html: () => withTraits(untouched, traits, host) },
  };
  followNotebookTheme(page);
  mount(main, createSession(host));
}

function part(page: Document, selector: string): HTMLElement {
  const element = page.querySelector<HTMLElement>(selector);
  if (!element) throw new Error("the file is incomplete");
  return element;
}

function answerFrom({ docs, tensors, values, maps }: PageAnswers): Answer {
  return (request) => {
    switch (request.method) {
      case "doc":
        return { result: docs.find(({ boxes }) => boxes.includes(request.box))?.text ?? null };
      case "tensor": {
        if (!tensors) {
          return { error: "This page holds no weights. Export it with weights=True to see them." };
        }
        const stats = tensors.find(({ pins }) =>
          pins.some(([box, value]) => box === request.box && value === request.value),
        )?.stats;
        return stats ? { result: stats } : { error: "This tensor could not be read for export." };
      }
      case "captured":
      case "heatMap": {
        const held = values?.find(
          ({ box, value }) => box === request.box && value === request.value && !request.isGradient,
        );
        if (request.method === "captured") return { result: held?.captured ?? null };
        if (!held?.first || !held.elements) return { error: "This page does not hold the tensor." };
        const { first, elements } = held;
        return { result: request.plane ? planeOf(first, elements, request.plane) : first };
      }
      case "head": {
        const heads = maps?.find(({ box }) => box === request.box)?.heads;
        return { result: heads?.[request.head] ?? heads?.at(-1) ?? null };
      }
      case "sheet":
        return {
          result: maps?.find(({ box }) => box === request.box)?.sheets[request.page] ?? null,
        };
      case "search":
        return { error: "The model is too large for this page to hold all of it." };
      default:
        return { error: "This needs a running Python kernel." };
    }
  };
}

/** The same page, as its reader has arranged it. */
function withTraits(untouched: Document, initial: Traits, host: Host): string {
  const names = Object.keys(initial) as (keyof Traits)[];
  const current = Object.fromEntries(names.map((name) => [name, host.get(name)]));
  // The copy starts from the same snapshot, and finds its own way to `version`.
  const json = JSON.stringify({ ...current, _log: initial._log, _versions: initial._versions });
  part(untouched, "#traits").textContent = json.replaceAll("<", "\\u003c");
  return `<!doctype html>\n${untouched.documentElement.outerHTML}`;
}

/** A frame's element is null at the top, and when the page around it has another origin. */
function followNotebookTheme(page: Document): void {
  const notebook = page.defaultView?.frameElement?.ownerDocument;
  if (!notebook) return;
  watchTheme(notebook, (theme) => page.documentElement.setAttribute("data-theme", theme));
}
