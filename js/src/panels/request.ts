import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./failure";

export type Answer<T> =
  | { readonly state: "pending" }
  | { readonly state: "done"; readonly result: T }
  | { readonly state: "failed"; readonly message: string };

/**
 * The kernel's answer to `ask`, which must keep its identity until the question changes.
 * The delay spares the kernel the questions that typing and arrow keys leave behind.
 */
export function useAnswer<T>(ask: (() => Promise<T>) | null, delay = 0): Answer<T> {
  const [latest, setLatest] = useState<{ ask: unknown; answer: Answer<T> } | null>(null);
  useEffect(() => {
    if (!ask) return;
    let wanted = true;
    const settle = (answer: Answer<T>) => wanted && setLatest({ ask, answer });
    const timer = setTimeout(() => {
      ask().then(
        (result) => settle({ state: "done", result }),
        (error) => settle({ state: "failed", message: messageOf(error) }),
      );
    }, delay);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [ask, delay]);
  return latest && latest.ask === ask ? latest.answer : { state: "pending" };
}

/** Like `useAnswer`, but the last result stays while the next is on its way, so nothing jumps. */
export function useLastAnswer<T>(ask: (() => Promise<T>) | null, delay = 0) {
  const answer = useAnswer(ask, delay);
  const latest = useRef<T | undefined>(undefined);
  if (answer.state === "done") latest.current = answer.result;
  const message = answer.state === "failed" ? answer.message : "";
  return { result: latest.current, message, isPending: answer.state === "pending" };
}
