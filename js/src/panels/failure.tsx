import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function Failure(props: { message: string; children?: ComponentChildren }) {
  return (
    <div class="gvp-ui gvp-failure">
      <div role="alert">
        <strong>GraphView could not show this.</strong>
        <p class="gvp-mono">{props.message}</p>
        <p class="gvp-muted">If it happens again, reload the page.</p>
      </div>
      {props.children}
    </div>
  );
}

/** Shows a message in place of children that throw, and counts itself in `failures` meanwhile. */
export function Boundary(props: { failures: Signal<number>; children: ComponentChildren }) {
  const { failures } = props;
  const [error, retry] = useErrorBoundary((thrown) => console.error(thrown));
  useLayoutEffect(() => {
    if (!error) return;
    failures.value += 1;
    return () => {
      failures.value -= 1;
    };
  }, [error, failures]);
  if (!error) return <>{props.children}</>;
  return (
    <Failure message={messageOf(error)}>
      <button type="button" class="gvp-button" onClick={retry}>
        Try again
      </button>
    </Failure>
  );
}
