import { batch, type Signal, signal } from "@preact/signals";
import { type ComponentType, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Canvas } from "../canvas/types";
import { ancestors } from "../store/links";
import type { Session } from "../store/types";
import type { TraceDirection } from "../wire";

/** Something that the side panel can show in place of the inspector. */
export interface Page {
  readonly title: string;
  /** A title that fits what the page shows at the moment. */
  readonly titleIn?: (session: Session) => string;
  readonly Body: ComponentType;
}

/** What the panels of one view share. The session's state is common to all views. */
export interface View {
  readonly session: Session;
  readonly canvas: Canvas;
  readonly root: HTMLElement;
  readonly page: Signal<Page | null>;
  /** The user closed the inspector, and has not selected anything since. */
  readonly inspectorClosed: Signal<boolean>;
  /** The side panel should take the keyboard as soon as it is shown. */
  readonly sideWantsFocus: Signal<boolean>;
  readonly kindLegendShown: Signal<boolean>;
  /** The key of the one kind of change that is stepped through, or the empty string. */
  readonly rewrite: Signal<string>;
  /** Why an action did nothing, or the empty string. */
  readonly message: Signal<string>;
}

export function createView(session: Session, canvas: Canvas, root: HTMLElement): View {
  return {
    session,
    canvas,
    root,
    page: signal(null),
    inspectorClosed: signal(false),
    sideWantsFocus: signal(false),
    kindLegendShown: signal(false),
    rewrite: signal(""),
    message: signal(""),
  };
}

export const ViewContext = createContext<View | null>(null);

export function useView(): View {
  const view = useContext(ViewContext);
  if (!view) throw new Error("A panel was rendered outside a view.");
  return view;
}

/** Opens the way to a box, selects it and moves the camera. A box not yet held needs its `path`. */
export function goTo(view: View, id: string, path?: readonly string[]): void {
  const scene = view.session.scene.peek();
  goToAll(view, [id], path ?? (scene ? ancestors(scene, id) : []));
}

/** The same for several boxes, with the groups around them. */
export function goToAll(view: View, ids: readonly string[], around: readonly string[]): void {
  const { session, canvas } = view;
  batch(() => {
    session.insets.openWay(around, canvas.shownInsets.peek());
    session.select(ids);
    view.page.value = null;
    view.inspectorClosed.value = false;
  });
  canvas.reveal(ids);
}

/** Shows a page, or the inspector for null, and gives it the keyboard. */
export function showPage(view: View, page: Page | null): void {
  batch(() => {
    view.page.value = page;
    if (!page) view.inspectorClosed.value = false;
    view.sideWantsFocus.value = page !== null || view.session.selection.peek().length > 0;
  });
}

export function isTracing(session: Session, direction: TraceDirection): boolean {
  const trace = session.trace.value;
  const selected = new Set(session.selection.value);
  return (
    trace?.direction === direction &&
    trace.boxes.length === selected.size &&
    trace.boxes.every((id) => selected.has(id))
  );
}

/** Traces from the selection, or stops if that trace is showing. */
export function toggleTrace(session: Session, direction: TraceDirection): void {
  const boxes = [...session.selection.peek()];
  session.setTrace(
    boxes.length === 0 || isTracing(session, direction) ? null : { boxes, direction },
  );
}
