import { effect, signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { createCanvas } from "../canvas";
import type { Session } from "../store/types";
import { ChangesBar } from "./changes";
import { EditBar, listenForEditKeys } from "./editing";
import { Failure } from "./failure";
import { holdInspector } from "./hold";
import { LAYERS_PAGE } from "./layers";
import { Legend } from "./legend";
import { MemoryPanel } from "./memory/panel";
import { listenForDrops, PromptBar } from "./prompt";
import { ResizeHandle } from "./resize";
import { RunBar } from "./run";
import { listenForShortcuts } from "./shortcuts";
import { SidePanel } from "./side";
import { Message, StatusLine } from "./status";
import { Toolbar } from "./toolbar/toolbar";
import { TourBar } from "./tour";
import { VersionBar } from "./versions";
import { createView, useView, type View, ViewContext } from "./view";
import { WatchBar } from "./watch";

export type ShellState = ReturnType<typeof createShellState>;

export function createShellState() {
  return {
    /** Set once the canvas has a place in the page. */
    view: signal<View | null>(null),
    /** How many error boundaries are showing a message. */
    failures: signal(0),
    inspectorHeld: signal(false),
    draftHeight: signal<number | null>(null),
  };
}

/** Arranges the panels around the canvas, in the order that Tab visits them. */
export function Shell(props: { session: Session; root: HTMLElement; state: ShellState }) {
  const { session, root, state } = props;
  const stage = useRef<HTMLDivElement>(null);
  const ghost = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!stage.current || !ghost.current) return;
    const canvas = createCanvas(stage.current, session);
    const view = createView(session, canvas, root);
    const stops = [
      listenForShortcuts(view),
      listenForEditKeys(view),
      listenForDrops(view),
      holdInspector(view, stage.current, ghost.current, state.inspectorHeld),
      effect(() => {
        if (session.selection.value.length === 0) return;
        view.page.value = null;
        view.inspectorClosed.value = false;
      }),
    ];
    state.view.value = view;
    return () => {
      for (const stop of stops) stop();
      canvas.dispose();
      state.view.value = null;
    };
  }, [session, root, state]);

  const view = state.view.value;
  return (
    <ViewContext.Provider value={view}>
      {view && <Toolbar />}
      {view && <ChangesBar />}
      {view && <PromptBar />}
      {view && <RunBar />}
      {view && <EditBar />}
      <div class="gvp-room">
        <div class="gvp-body">
          <div class="gvp-picture">
            <div ref={stage} class="gvp-stage" />
            {view && <OverPicture />}
          </div>
          {view && <SidePanel held={state.inspectorHeld} failures={state.failures} />}
          <div ref={ghost} class="gvp-ghost" />
        </div>
        {view && <MemoryPanel />}
      </div>
      {view && <Legend />}
      {view && <WatchBar page={LAYERS_PAGE} />}
      {view && <VersionBar />}
      {view && <TourBar />}
      {view && <StatusLine />}
      {view && <ResizeHandle draft={state.draftHeight} />}
    </ViewContext.Provider>
  );
}

function OverPicture() {
  const { session, canvas } = useView();
  const error = session.error.value ?? canvas.error.value;
  return (
    <>
      {error !== null && <Failure message={error} />}
      <Message />
    </>
  );
}
