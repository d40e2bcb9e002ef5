import type { AnyModel } from "@anywidget/types";
import type { Connection, Host } from "../store/host";
import type { ReplyMessage, Traits } from "../wire";
import type { WidgetModel } from "./connection";

// Not every host has Backbone's catch-all "change" event.
const CHANGE_EVENTS = Object.keys({
  _snapshot: true,
  _log: true,
  _batch: true,
  _latest: true,
  _decorations: true,
  _focus: true,
  _progress: true,
  _color: true,
  _trace: true,
  selection: true,
  expanded: true,
  insets: true,
  height: true,
  direction: true,
  plumbing: true,
  step: true,
  version: true,
  _versions: true,
  _memory: true,
  _watch: true,
  _watch_tail: true,
  _watch_step: true,
  _edits: true,
  _editing: true,
  _bookmark: true,
} satisfies Record<keyof Traits, true>).map((name) => `change:${name}`);

/** A host over a notebook's widget model. */
export function modelHost(model: WidgetModel, connection: Connection): Host {
  let hasSendFailed = false;
  const reachability = () => (hasSendFailed ? "gone" : connection.reachability());
  const unlessGone = (send: () => void) => {
    try {
      if (reachability() !== "gone") send();
    } catch {
      // Jupyter throws only once it has thrown the widget's channel away.
      hasSendFailed = true;
    }
  };
  return {
    kernel: { ...connection, reachability },
    get: (name) => model.get(name),
    set(name, value) {
      (model as AnyModel<Traits>).set(name, value);
      unlessGone(() => model.save_changes());
    },
    send: (message) => unlessGone(() => model.send(message)),
    listen(onChange, onReply) {
      const onMessage = (message: ReplyMessage | null) => {
        if (message?.kind === "reply") onReply(message);
      };
      for (const event of CHANGE_EVENTS) model.on(event, onChange);
      model.on("msg:custom", onMessage);
      return () => {
        for (const event of CHANGE_EVENTS) model.off(event, onChange);
        model.off("msg:custom", onMessage);
      };
    },
  };
}
