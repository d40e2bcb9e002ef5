/** Looks behind anywidget's model, to restore its hearing and to tell whether its kernel lives. */

import type { AnyModel } from "@anywidget/types";
import type { Connection } from "../store/host";
import type { LoaderTraits, Traits } from "../wire";

export type WidgetModel = AnyModel<Traits & LoaderTraits>;

/** The part of `IKernelConnection` in @jupyterlab/services that is used here. */
interface JupyterKernel {
  readonly status: string;
  readonly connectionStatus: string;
  requestCommInfo(filter: object): Promise<{ content: { comms?: Record<string, unknown> } }>;
}

/** The part of `WidgetModel` in @jupyter-widgets/base that is used here. */
interface JupyterModel {
  readonly comm?: { on_msg(handler: (message: unknown) => unknown): void };
  readonly comm_live: boolean;
  /** JupyterLab's and Voila's managers have a kernel. It is null after a shutdown. */
  readonly widget_manager: { readonly kernel?: JupyterKernel | null };
  _handle_comm_msg(message: unknown): Promise<void>;
}

/** A host that has not found a model by then may never answer. */
const LOOKUP_MS = 5000;

const UNKNOWN: Connection = {
  missedMessages: false,
  reachability: () => "unknown",
  async verify() {},
};

/** Must not be awaited by `initialize`, because it waits for `initialize` to end. */
export async function connect(model: WidgetModel): Promise<Connection> {
  const id = model.get("_widget_id");
  const inner = (await unlessOverdue(modelById(model, id))) as Partial<JupyterModel> | undefined;
  if (!inner?._handle_comm_msg) return UNKNOWN;
  const jupyterModel = inner as JupyterModel;
  return { missedMessages: await restoreHearing(jupyterModel), ...watchKernel(jupyterModel, id) };
}

/** Another model of the same host, or undefined if the host cannot find it. */
export async function modelById(model: WidgetModel, id: string): Promise<AnyModel | undefined> {
  try {
    return await model.widget_manager.get_model(id);
  } catch {
    return undefined;
  }
}

/** The result of looking for a model, or undefined if the host takes too long. */
export function unlessOverdue<T>(lookup: Promise<T>): Promise<T | undefined> {
  return Promise.race([lookup, new Promise<undefined>((done) => setTimeout(done, LOOKUP_MS))]);
}

/**
 * Returns whether the model was deaf.
 *
 * anywidget makes every message wait for a promise, which it rejects for good if `initialize` has
 * not ended two seconds after the model was made. A busy page can pass that limit before any of
 * our code runs. Messages are then given straight to the class that anywidget extends.
 */
async function restoreHearing(model: JupyterModel): Promise<boolean> {
  try {
    // ipywidgets ignores a method that it does not know, so this only meets the promise.
    await model._handle_comm_msg({ content: { data: { method: "graphview-probe" } } });
    return false;
  } catch {
    const base: JupyterModel = Object.getPrototypeOf(Object.getPrototypeOf(model));
    model.comm?.on_msg((message) => base._handle_comm_msg.call(model, message));
    return model.comm !== undefined;
  }
}

function watchKernel(model: JupyterModel, id: string): Omit<Connection, "missedMessages"> {
  let isForgotten = false;
  let isVerifying = false;
  return {
    reachability() {
      const { kernel } = model.widget_manager;
      if (isForgotten || !model.comm_live || kernel === null || kernel?.status === "dead") {
        return "gone";
      }
      return kernel?.connectionStatus === "connected" ? "connected" : "unknown";
    },
    // `comm_live` stays true after a crash, and after a restart from another page.
    async verify() {
      if (isVerifying) return;
      isVerifying = true;
      try {
        const { kernel } = model.widget_manager;
        const reply = await kernel?.requestCommInfo({ target_name: "jupyter.widget" });
        if (reply?.content.comms) isForgotten = !(id in reply.content.comms);
      } catch {
        // A restart cancels the question. The next call asks the new kernel.
      }
      isVerifying = false;
    },
  };
}
