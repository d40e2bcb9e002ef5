import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { kernelTrouble } from "./kernel";
import { useView } from "./view";

export function Section(props: { title: string; children: ComponentChildren }) {
  return (
    <div class="gvp-section">
      <h3>{props.title}</h3>
      {props.children}
    </div>
  );
}

/** The first items of a list, and a button for the rest. */
export function Capped<T>(props: {
  items: readonly T[];
  limit?: number;
  children: (item: T) => ComponentChildren;
}) {
  const { items, limit = 12 } = props;
  const [all, setAll] = useState(false);
  // The button takes a line, so it never stands for a single item.
  const long = items.length > limit + 1;
  return (
    <>
      {(long && !all ? items.slice(0, limit) : items).map((item) => props.children(item))}
      {long && (
        <button type="button" class="gvp-link gvp-more" onClick={() => setAll(!all)}>
          {all ? "Show fewer" : `Show all ${items.length.toLocaleString("en-US")}`}
        </button>
      )}
    </>
  );
}

/** Exact text, of which only the start shows while it is long. */
export function Folded({ text, limit = 160 }: { text: string; limit?: number }) {
  const [all, setAll] = useState(false);
  if (text.length <= limit * 1.5) return <>{text}</>;
  // Cutting inside a number would show another number.
  const start = text.slice(0, limit).replace(/(?<=[\s,])[^\s,]{1,40}$/, "");
  return (
    <>
      {all ? text : `${start}…`}{" "}
      <button type="button" class="gvp-link" aria-expanded={all} onClick={() => setAll(!all)}>
        {all ? "Show less" : "Show all"}
      </button>
    </>
  );
}

/** Names on the left, values on the right. */
export function Rows(props: { rows: readonly (readonly [string, string])[]; limit?: number }) {
  return (
    <Capped items={props.rows} limit={props.limit ?? 20}>
      {([name, value]) => (
        <div class="gvp-row">
          <span>{name}</span>
          <span class="gvp-mono">
            <Folded text={value} />
          </span>
        </div>
      )}
    </Capped>
  );
}

/** Stands in for an answer from the kernel. */
export function Waiting({ doing }: { doing: string }) {
  const trouble = kernelTrouble(useView().session);
  return (
    <p role="status" class={trouble ? "gvp-warning" : "gvp-muted"}>
      {trouble ? `${trouble} This will appear if it answers.` : doing}
    </p>
  );
}

export function CloseButton(props: { label: string; onClick: () => void }) {
  const { label, onClick } = props;
  return (
    <button type="button" class="gvp-close" aria-label={label} title={label} onClick={onClick}>
      ×
    </button>
  );
}
