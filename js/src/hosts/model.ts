import type { AnyModel } from "@anywidget/types";
import type { Host } from "../store/host";
import type { ReplyMessage, Traits } from "../wire";

export type WidgetModel = AnyModel<Traits>;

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
  height: true,
  direction: true,
  plumbing: true,
  step: true,
  version: true,
  _versions: true,
  _memory: true,
  _edits: true,
  _editing: true,
} satisfies Record<keyof Traits, true>).map((name) => `change:${name}`);

/** A host over a notebook's widget model. */
export function modelHost(model: WidgetModel): Host {
  return {
    get: (name) => model.get(name),
    set(name, value) {
      model.set(name, value);
      unlessDisconnected(() => model.save_changes());
    },
    send: (message) => unlessDisconnected(() => model.send(message)),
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

/** Sending throws once the kernel is gone. Browsing goes on, and requests show as unanswered. */
function unlessDisconnected(send: () => void): void {
  try {
    send();
  } catch (error) {
    console.warn("GraphView cannot reach the kernel.", error);
  }
}
