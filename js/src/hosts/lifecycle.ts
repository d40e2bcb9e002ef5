/** The anywidget hooks. They return at once, and the view appears when the front end has loaded. */

import type { Connection } from "../store/host";
import type { Revision } from "../wire";
import { connect, type WidgetModel } from "./connection";
import { showFailure } from "./failure";
import { stillPicture } from "./picture";

/** The front end at work for one model. */
export interface RunningWidget {
  /** Shows a view inside `el`. Returns a function that removes it. */
  mount(el: HTMLElement): () => void;
  dispose(): void;
}

export interface FrontEnd {
  start(model: WidgetModel, connection: Connection, earlyDeltas: Revision[]): RunningWidget;
}

export type LoadFrontEnd = (
  model: WidgetModel,
  connection: Promise<Connection>,
) => Promise<FrontEnd>;

/** A load that ends sooner than this shows no text, which would only flicker. */
const QUIET_LOADING_MS = 1500;

/** Returns the hooks for one model. */
export function widgetHooks(load: LoadFrontEnd) {
  let running: Promise<RunningWidget>;
  let picture: ReturnType<typeof stillPicture>;
  return {
    initialize({ model }: { model: WidgetModel }) {
      picture = stillPicture(model.get("_widget_id"));
      running = start(model, load);
      running.catch(picture.show);
      return () => void running.then((widget) => widget.dispose(), ignore);
    },
    render({ model, el }: { model: WidgetModel; el: HTMLElement }) {
      let isRemoved = false;
      let remove = holdPlace(el, model.get("height"));
      picture.hide();
      running
        .then((widget) => {
          if (isRemoved) return;
          remove();
          remove = widget.mount(el);
        })
        .catch((error) => {
          if (isRemoved) return;
          remove = showFailure(el, error);
          picture.show();
        });
      return () => {
        isRemoved = true;
        remove();
      };
    },
  };
}

function ignore(): void {}

async function start(model: WidgetModel, load: LoadFrontEnd): Promise<RunningWidget> {
  // Each delta overwrites the one before, so those that arrive during the load are kept here.
  const earlyDeltas: Revision[] = [];
  const keepDelta = () => {
    const delta = model.get("_batch");
    if (delta) earlyDeltas.push(delta);
  };
  keepDelta();
  model.on("change:_batch", keepDelta);
  try {
    const connection = connect(model);
    const frontEnd = await load(model, connection);
    return frontEnd.start(model, await connection, earlyDeltas);
  } finally {
    model.off("change:_batch", keepDelta);
  }
}

/** Takes the view's height, so that the page does not move. Returns a function that frees it. */
function holdPlace(el: HTMLElement, height: number): () => void {
  const place = document.createElement("div");
  place.setAttribute("role", "status");
  place.style.cssText = `height: ${height}px; display: grid; place-items: center`;
  const timer = setTimeout(() => {
    place.textContent = "Loading GraphView…";
  }, QUIET_LOADING_MS);
  el.append(place);
  return () => {
    clearTimeout(timer);
    place.remove();
  };
}
