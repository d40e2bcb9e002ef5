// Moves the camera when the shared state asks for it, and keeps the bookmark of where it rests.
import { computed, effect, untracked } from "@preact/signals";
import { FRAME } from "../store/types";
import { placeOf } from "./bookmark";
import type { Controls } from "./controls";
import type { Framing } from "./director";
import { onChange } from "./on-change";

/** The camera is at rest after this long, in milliseconds. Each rest is a message to the kernel. */
const REST = 200;

/**
 * Follows `reveal`, the selection and the tour, except for what the bookmark has seen already.
 * Returns functions that stop it.
 */
export function followCues(
  { session, camera, director }: Controls,
  reveal: (ids: readonly string[], framing: Framing) => void,
): (() => void)[] {
  const focus = computed(() => session.focus.value?.serial ?? 0);
  const selected = computed(() => session.selection.value.at(-1) ?? "");
  const step = computed(() =>
    session.tourStep.value ? `${session.decorations.value.tour?.serial} ${session.step.value}` : "",
  );
  // The step and its open groups are two traits, which may arrive in either order.
  const isStepOpen = computed(() =>
    session.tourStep.value?.open.every((id) => session.expanded.value.has(id)),
  );
  function showFocus(): void {
    const boxes = session.focus.peek()?.boxes ?? [];
    if (session.focus.peek()?.insets) director.showInsets(boxes);
    else reveal(boxes, "readable");
  }
  const showSelection = () => reveal(session.selection.peek(), "panned");

  const saved = session.bookmark.peek();
  const place = saved?.step === step.peek() ? saved.place : undefined;
  director.startAt(place);
  if (place && saved?.selected !== selected.peek()) showSelection();
  if (focus.peek() !== (saved?.focus ?? 0)) showFocus();
  let shownStep = place ? step.peek() : "";

  function showStep(key: string, isOpen: boolean): void {
    if (key === shownStep) return;
    shownStep = isOpen ? key : "";
    const top = session.scene.peek()?.levels.get(FRAME)?.boxes.keys() ?? [];
    // Without a step there is nothing to keep in the centre.
    reveal(key ? (session.tourStep.peek()?.boxes ?? [...top]) : [], "centred");
  }

  function save(): void {
    const picture = director.picture.peek();
    if (!picture || !camera.outerSize.width) return;
    const place = camera.moved && !director.isCentred ? placeOf(camera, picture) : undefined;
    if (!place && !focus.peek() && !session.bookmark.peek()) return;
    const seen = { focus: focus.peek(), step: step.peek(), selected: selected.peek() };
    session.setBookmark(place ? { ...seen, place } : seen);
  }

  return [
    onChange(session.selection, (ids, before) => {
      const known = new Set(before);
      if (ids.some((id) => !known.has(id))) showSelection();
    }),
    onChange(focus, showFocus),
    effect(() => {
      const [key, isOpen] = [step.value, isStepOpen.value ?? false];
      untracked(() => showStep(key, isOpen));
    }),
    effect(() => {
      for (const source of [camera.view, director.picture, focus, step, selected]) source.value;
      const timer = setTimeout(save, REST);
      return () => clearTimeout(timer);
    }),
  ];
}
