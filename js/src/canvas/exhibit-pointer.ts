// What the pointer does to tokens, heads, feature maps and predictions.
import { batch } from "@preact/signals";
import type { Session } from "../store/types";

function attribute(event: Event, name: string): string | undefined {
  return (event.target as Element).closest(`[${name}]`)?.getAttribute(name) ?? undefined;
}

/** Returns whether the click is dealt with, so that it selects nothing else. */
export function clickExhibit(event: MouseEvent, session: Session): boolean {
  const { exploring } = session;
  const [head, token, channel, stage] = ["head", "append", "channel", "stage"].map((name) =>
    attribute(event, `data-${name}`),
  );
  if (head !== undefined) exploring.head.value = Number(head);
  if (stage !== undefined) {
    batch(() => {
      exploring.channel.value = channel ? { box: stage, at: Number(channel) } : null;
      session.select([stage]);
    });
    return true;
  }
  if (token === undefined || session.page) return false;
  // Until the run is back, the bars are those of the shorter text.
  if (!exploring.isRunning.peek()) exploring.run({ append: Number(token) });
  return true;
}

export function pointAtToken(event: PointerEvent, { exploring: { pointed } }: Session): void {
  const [at, box] = [attribute(event, "data-token"), attribute(event, "data-id")];
  const next = at !== undefined && box !== undefined ? { box, at: Number(at) } : null;
  if (next?.at !== pointed.peek()?.at || next?.box !== pointed.peek()?.box) pointed.value = next;
}
