/** Every view's `_esm`. It finds the rest of the front end, and imports it once for the page. */

import type { Connection } from "../store/host";
import type { ReplyMessage, RequestMessage } from "../wire";
import { modelById, unlessOverdue, type WidgetModel } from "./connection";
import { type FrontEnd, widgetHooks } from "./lifecycle";

/** Set by the build. One page can show notebooks from different versions of GraphView. */
declare const FRONT_END_DIGEST: string;

const IMPORTED = Symbol.for(`graphview.front-end.${FRONT_END_DIGEST}`);
const page = globalThis as { [IMPORTED]?: Promise<FrontEnd> };

export default () => {
  const hooks = widgetHooks(loadFrontEnd);
  return {
    ...hooks,
    initialize: ({ model }: { model: WidgetModel }) =>
      model.get("_widget_id") ? hooks.initialize({ model }) : prime(model),
  };
};

/** A model without an id has no view, and only starts the import. A view would try again. */
function prime(model: WidgetModel): void {
  const report = () => {
    if (model.get("_is_imported")) return;
    model.set("_is_imported", true);
    model.save_changes();
  };
  sharedSource(model)
    .then((source) => {
      if (source) page[IMPORTED] ??= importText(source);
      return page[IMPORTED]?.then(report);
    })
    .catch(() => {});
}

function sharedSource(model: WidgetModel): Promise<string | undefined> {
  const id = model.get("_front_end")?.replace("IPY_MODEL_", "") ?? "";
  return modelById(model, id).then((widget) => widget?.get("source"));
}

async function loadFrontEnd(model: WidgetModel, connection: Promise<Connection>) {
  if (page[IMPORTED]) return page[IMPORTED];
  const source = await findSource(model, connection);
  page[IMPORTED] ??= importText(source);
  return page[IMPORTED];
}

async function findSource(model: WidgetModel, connection: Promise<Connection>): Promise<string> {
  const shared = sharedSource(model);
  const source = await unlessOverdue(shared);
  if (source) return source;
  const fromKernel = askKernel(model, await connection);
  // A host that is only slow can still be quicker than a busy kernel.
  const late = shared.then((found) => found ?? fromKernel);
  return Promise.race([late, fromKernel.catch(() => late)]);
}

/** The last resort, because a request waits behind a running cell. */
function askKernel(model: WidgetModel, connection: Connection): Promise<string> {
  return new Promise((resolve, reject) => {
    if (connection.reachability() === "gone") {
      throw new Error("its code was not saved with this view, and the kernel is gone");
    }
    // Any page's answer will do, so all ask under one id.
    const id = "front-end";
    const onMessage = (reply: ReplyMessage | null) => {
      if (reply?.id !== id) return;
      model.off("msg:custom", onMessage);
      if (typeof reply.result === "string") resolve(reply.result);
      else reject(new Error(reply.error));
    };
    model.on("msg:custom", onMessage);
    model.send({ kind: "request", id, request: { method: "frontEnd" } } satisfies RequestMessage);
  });
}

async function importText(source: string): Promise<FrontEnd> {
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  try {
    return await import(url);
  } finally {
    URL.revokeObjectURL(url);
  }
}
