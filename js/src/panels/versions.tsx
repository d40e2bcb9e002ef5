import { useEffect, useState } from "preact/hooks";
import type { VersionList } from "../wire";
import { kernelTrouble } from "./kernel";
import { Stepper } from "./stepper";
import { useView } from "./view";

const FRAME_MS = 1200;
const MOVES = new Map([
  ["ArrowRight", 1],
  ["ArrowLeft", -1],
]);
const KEYS = new Map([
  [".", 1],
  [",", -1],
]);

function whyUnmarked({ shown, marksHidden }: VersionList): string {
  if (marksHidden) return "This version is edited. Undo the edits to see its changes again.";
  if (shown === 0) return "Step forward to see what changed.";
  return "Little matched the version before, so no changes are marked.";
}

export function VersionBar() {
  const { session } = useView();
  const list = session.versions.list.value;
  if (!list) return null;
  return (
    <>
      {/* It keeps the room of the comparison's bar, so that the picture does not jump. */}
      {!session.scene.value?.summary.changes && (
        <div class="gvp-ui gvp-bar gvp-changes">
          <span class="gvp-clip gvp-muted">{whyUnmarked(list)}</span>
        </div>
      )}
      <Bar list={list} />
    </>
  );
}

function Bar({ list }: { list: VersionList }) {
  const { session, root } = useView();
  const { versions } = session;
  const { labels, shown, error } = list;
  const index = versions.wanted.value;
  const waiting = versions.waiting.value;
  const last = labels.length - 1;
  const [playing, setPlaying] = useState(false);

  const go = (to: number) => {
    setPlaying(false);
    versions.go(to);
  };
  const move = (by: number) => go(versions.wanted.peek() + by);
  const toggle = () => {
    if (!playing) versions.go(index === last ? 0 : index + 1);
    setPlaying(!playing);
  };

  useEffect(() => {
    if (!playing || waiting) return;
    if (index >= last || error) return setPlaying(false);
    const timer = setTimeout(() => versions.go(index + 1), FRAME_MS);
    return () => clearTimeout(timer);
  }, [versions, playing, waiting, index, last, error]);
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
      const target = event.target as Element;
      if (target.matches("input:not([type=range]), textarea, select")) return;
      const by = KEYS.get(event.key) ?? (target.closest(".gvp-versions") && MOVES.get(event.key));
      if (!by) return;
      event.preventDefault();
      event.stopPropagation();
      move(by);
    };
    root.addEventListener("keydown", onKeyDown);
    return () => root.removeEventListener("keydown", onKeyDown);
  });

  const trouble = kernelTrouble(session);
  const busy = trouble ? `${trouble} Still showing ${labels[shown]}` : "Loading…";
  const status = waiting ? busy : error;
  return (
    <section class="gvp-ui gvp-bar gvp-versions" aria-label="Versions">
      <div class="gvp-version" aria-live="polite">
        <strong class="gvp-clip" title={labels[index]}>
          {labels[index]}
        </strong>
        <small class="gvp-clip" title={status} data-alert={Boolean(waiting ? trouble : error)}>
          {status ?? (index > 0 ? `after ${labels[index - 1]}` : "first version")}
        </small>
      </div>
      <input
        type="range"
        aria-label="Version"
        aria-valuetext={`${labels[index]}, ${index + 1} of ${labels.length}`}
        max={last}
        value={index}
        onInput={(event) => go(event.currentTarget.valueAsNumber)}
      />
      <button type="button" class="gvp-button gvp-play" onClick={toggle}>
        {playing ? "Pause" : "Play"}
      </button>
      <Stepper noun="version" index={index} count={labels.length} keys={[",", "."]} move={move} />
    </section>
  );
}
