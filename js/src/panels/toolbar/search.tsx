import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { countOf } from "../../format";
import { isNotebookKey } from "../../notebook-keys";
import { boxOf } from "../../store/links";
import type { Scene, SearchHit, SearchResult } from "../../store/types";
import { kernelTrouble } from "../kernel";
import { type Answer, useAnswer } from "../request";
import { goTo, goToAll, useView } from "../view";
import { stepIndex } from "./menu";

const TYPING_PAUSE_MS = 200;
const NOTHING: SearchResult = { hits: [], total: 0, partial: false };

/** The kernel's hits go last, so that the list does not move under the user. */
export function mergeHits(held: SearchResult, rest: Answer<readonly SearchHit[]>): SearchResult {
  if (rest.state !== "done") return held;
  const known = new Set(held.hits.map((hit) => hit.box));
  const added = rest.result.filter((hit) => !known.has(hit.box));
  return { hits: [...held.hits, ...added], total: held.total + added.length, partial: false };
}

export function Search() {
  const view = useView();
  const { session, canvas } = view;
  const scene = session.scene.value;
  const listId = useId();
  const list = useRef<HTMLDivElement>(null);
  const [text, setText] = useState("");
  const [open, setOpen] = useState(false);
  const [cursor, setCursor] = useState(0);
  // Enter has been pressed, and its hit is not known yet.
  const [entered, setEntered] = useState(false);

  const query = open ? text.trim() : "";
  const held = useMemo(
    () => (query && scene ? session.search(query) : NOTHING),
    [session, scene, query],
  );
  const askRest = useMemo(
    () => (held.partial ? () => session.searchRest(query) : null),
    [session, query, held.partial],
  );
  const rest = useAnswer(askRest, TYPING_PAUSE_MS);
  const result = mergeHits(held, rest);
  const { hits } = result;
  const active = Math.min(cursor, hits.length - 1);

  const choose = (hit: SearchHit) => {
    setOpen(false);
    if (hit.module) goToAll(view, hit.module.boxes, hit.module.open);
    else goTo(view, hit.box, hit.path);
    canvas.focus();
  };
  useLayoutEffect(() => {
    const hit = hits[active];
    if (!entered || !hit) return;
    setEntered(false);
    choose(hit);
  });
  useLayoutEffect(() => {
    if (query) list.current?.children[active]?.scrollIntoView({ block: "nearest" });
  }, [active, query]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.isComposing || isNotebookKey(event)) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      if (hits.length) setCursor(stepIndex(event.key, active, hits.length) ?? 0);
      setOpen(true);
    } else if (event.key === "Enter") {
      setOpen(true);
      setEntered(true);
    } else if (event.key === "Escape") {
      setText("");
      canvas.focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };

  return (
    <div class="gvp-search">
      <input
        type="search"
        aria-label="Search the model"
        aria-keyshortcuts="/"
        aria-autocomplete="list"
        aria-controls={hits.length ? listId : undefined}
        aria-activedescendant={hits.length ? `${listId}-${active}` : undefined}
        placeholder="Search ops, shapes…"
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setCursor(0);
          setEntered(false);
          setOpen(true);
        }}
        onFocus={() => setOpen(true)}
        onBlur={() => {
          setOpen(false);
          setEntered(false);
        }}
        onKeyDown={onKeyDown}
      />
      {query && scene && (
        <div class="gvp-popup gvp-results" onMouseDownCapture={(event) => event.preventDefault()}>
          {hits.length > 0 && (
            <div ref={list} id={listId} role="listbox" aria-label="Matches" tabIndex={-1}>
              {hits.map((hit, index) => (
                <button
                  key={hit.box}
                  id={`${listId}-${index}`}
                  type="button"
                  role="option"
                  tabIndex={-1}
                  aria-selected={index === active}
                  onClick={() => choose(hit)}
                >
                  <Hit hit={hit} scene={scene} />
                </button>
              ))}
            </div>
          )}
          <p role="status">
            {tally(result, query)} {result.partial && gap(rest, kernelTrouble(session))}
          </p>
        </div>
      )}
    </div>
  );
}

function Hit({ hit, scene }: { hit: SearchHit; scene: Scene }) {
  const path = hit.path.map((id) => boxOf(scene, id)?.label ?? "…").join(" › ");
  const others = (hit.module?.boxes.length ?? 1) - 1;
  return (
    <>
      <span class="gvp-hit">
        <strong class="gvp-clip">{others ? `${hit.label} and ${others} more` : hit.label}</strong>
        <Tail text={path} />
      </span>
      {hit.match !== hit.label && <Tail text={hit.match} />}
    </>
  );
}

/** Clipped at its start, since paths differ at their ends. */
function Tail({ text }: { text: string }) {
  return (
    <span class="gvp-clip gvp-tail" title={text}>
      <bdi dir="ltr">{text}</bdi>
    </span>
  );
}

function tally({ hits, total, partial }: SearchResult, query: string): string {
  if (total === 0) {
    if (partial) return "No match so far.";
    return `No match for “${query}”. Try a name, an operator, a shape or an attribute.`;
  }
  const count = countOf(total, "match", "matches");
  return hits.length < total ? `The best ${hits.length} of ${count}.` : `${count}.`;
}

function gap(rest: Answer<unknown>, trouble: string): string {
  if (rest.state === "failed") return `This search is partial. ${rest.message}`;
  if (trouble) return `This search is partial. ${trouble}`;
  return "Searching the rest of the model…";
}
