import type { Host } from "../store/host";
import type { ReplyMessage, RequestMessage, Traits } from "../wire";

export interface StandaloneHost extends Host {
  /** Changes traits, as a kernel would. */
  update(changes: Partial<Traits>): void;
}

export type Answer = (request: RequestMessage["request"]) => Pick<ReplyMessage, "result" | "error">;

const noKernel: Answer = () => ({ error: "This needs a running Python kernel." });

/** A host for a page without a kernel. */
export function standaloneHost(initial: Traits, answer: Answer = noKernel): StandaloneHost {
  const traits = { ...initial };
  const listeners = new Set<{ onChange(): void; onReply(reply: ReplyMessage): void }>();
  const update = (changes: Partial<Traits>) => {
    Object.assign(traits, changes);
    for (const listener of listeners) listener.onChange();
  };
  return {
    update,
    get: (name) => traits[name],
    set: (name, value) => update({ [name]: value }),
    send({ id, request }) {
      const reply: ReplyMessage = { kind: "reply", id, ...answer(request) };
      for (const listener of listeners) listener.onReply(reply);
    },
    listen(onChange, onReply) {
      const listener = { onChange, onReply };
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
