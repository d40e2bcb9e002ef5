import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { createLayouter } from "../layout";
import { acquireEngine } from "../layout/engine";
import { FRAME, type Session } from "../store/types";
import { Camera } from "./camera";
import type { Controls } from "./controls";
import { followCues } from "./cues";
import { Director, type Framing } from "./director";
import { areaOf } from "./framing";
import { frameFilling, insetsIn, locateExactly, type Picture } from "./geometry";
import { listenToKeys } from "./keyboard";
import { marksOf } from "./marks";
import { createMinimap } from "./minimap";
import { animateChange } from "./motion";
import { paintNotes } from "./notes";
import { paint } from "./painter";
import { listenToPointer } from "./pointer";
import { followSize } from "./resizing";
import { paintPorts } from "./rewiring";
import { createTooltip } from "./tooltip";
import type { Canvas } from "./types";

function addDiv(parent: HTMLElement, className: string, attributes: Record<string, string> = {}) {
  const element = parent.appendChild(document.createElement("div"));
  element.className = className;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** Fills the container with a picture of the session. */
export function createCanvas(container: HTMLElement, session: Session): Canvas {
  const element = addDiv(container, "gv-canvas");
  const surface = addDiv(element, "gv-surface", {
    tabindex: "0",
    role: "tree",
    "aria-label": "Model graph",
    "aria-multiselectable": "true",
  });
  const lifetime = new AbortController();
  const layouter = createLayouter(acquireEngine());
  const camera = new Camera(surface, lifetime.signal);
  const director = new Director(session, camera);
  const { insetRoom } = director;
  const cursor = signal<string | undefined>();
  const controls: Controls = {
    surface,
    session,
    camera,
    director,
    cursor,
    signal: lifetime.signal,
  };
  const marks = marksOf(session);
  const error = signal<string | null>(null);
  const animations = signal<Animation[]>([]);
  const revealing = signal(false);

  function fail(cause: unknown): void {
    if (lifetime.signal.aborted) return;
    error.value = `The graph could not be drawn: ${cause instanceof Error ? cause.message : cause}`;
  }

  const world = paint(controls, marks, fail);
  paintNotes(world, controls, marks);
  paintPorts(world, controls);
  const resizing = followSize(controls);
  createMinimap(addDiv(element, "gv-minimap"), controls, marks);
  listenToPointer(controls);
  listenToKeys(
    controls,
    createTooltip(addDiv(element, "gv-tooltip", { role: "status" }), controls, marks),
  );

  const hasNotes = computed(() => {
    const top = session.scene.value?.levels.get(FRAME);
    return [...marks.value.notes.keys()].some((id) => top?.boxes.has(id));
  });
  // The size with the panels, so that opening the inspector hides no inset.
  const room = computed(() => {
    const outer = camera.size.value && camera.outerSize;
    return session.insets.ids.value.length
      ? JSON.stringify([outer, insetRoom.changes.value, hasNotes.value])
      : "";
  });
  const laidOutFor = signal("");
  const current = computed(() => {
    const picture = director.picture.value;
    return (
      picture?.scene === session.scene.value &&
      picture.expanded === session.expanded.value &&
      picture.insets === session.insets.ids.value &&
      room.value === laidOutFor.value &&
      picture.direction === session.direction.value
    );
  });

  function present(next: Picture): void {
    const previous = director.picture.peek();
    for (const animation of animations.peek()) animation.cancel();
    const shift = batch(() => {
      revealing.value = true;
      error.value = null;
      const moved = director.replace(next);
      if (previous && moved) director.follow(previous, next);
      director.reveal(Boolean(moved));
      return moved;
    });
    if (previous && shift && previous.root !== next.root) {
      const before = (id: string) => {
        const spot = locateExactly(previous, id);
        return spot && { ...spot, x: spot.x + shift.x, y: spot.y + shift.y };
      };
      const playing = animateChange(world, before, (id) => locateExactly(next, id));
      animations.value = playing;
      Promise.allSettled(playing.map(({ finished }) => finished)).then(() => {
        if (animations.peek() === playing) animations.value = [];
      });
    }
    revealing.value = false;
  }

  function reveal(ids: readonly string[], framing: Framing): void {
    director.want(ids, framing);
    revealing.value = true;
    // The caller may be about to open the groups around them.
    queueMicrotask(() => {
      if (current.peek() && !lifetime.signal.aborted) director.reveal(true);
      revealing.value = false;
    });
  }

  const effects = [
    effect(() => {
      element.toggleAttribute("data-moving", camera.gliding.value || animations.value.length > 0);
    }),
    effect(() => {
      const scene = session.scene.value;
      const expanded = session.expanded.value;
      const direction = session.direction.value;
      const insets = session.insets.ids.value;
      const size = room.value;
      if (!scene) return;
      let superseded = false;
      const choose = insetRoom.chooser(camera, direction, hasNotes.peek());
      untracked(() => layouter.layout(scene, expanded, direction, insets, choose))
        .then((root) => {
          if (!root || superseded) return;
          laidOutFor.value = size;
          present({ root, scene, expanded, direction, insets });
        })
        .catch((cause) => superseded || fail(cause));
      return () => {
        superseded = true;
      };
    }),
    ...followCues(controls, reveal),
    effect(() => {
      const latest = session.selection.value.at(-1);
      if (latest !== undefined) cursor.value = latest;
    }),
  ];

  return {
    state: computed(() => {
      if (error.value) return "error";
      const expecting = session.awaited.value.size > 0 && !session.unanswered.value;
      const pending = revealing.value || resizing.value || expecting;
      return current.value && !pending ? "ready" : "busy";
    }),
    error,
    framed: computed(() => {
      const root = director.picture.value?.root;
      const area = areaOf(camera.view.value, camera.size.value);
      return (root && frameFilling(root, area)?.placed.box.id) ?? FRAME;
    }),
    shownInsets: computed(() => {
      const root = director.picture.value?.root;
      return root ? [...insetsIn(root).keys()] : [];
    }),
    toggleInset: (id) => director.toggleInset(id),
    fit: () => director.fit(),
    zoomBy: (factor) => camera.zoomBy(factor),
    reveal: (ids) => reveal(ids, "readable"),
    focus: () => surface.focus({ preventScroll: true }),
    dispose() {
      for (const stop of effects) stop();
      for (const animation of animations.peek()) animation.cancel();
      lifetime.abort();
      layouter.dispose();
      element.remove();
    },
  };
}
