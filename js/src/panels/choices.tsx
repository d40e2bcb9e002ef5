import type { ComponentChildren } from "preact";
import { Capped } from "./parts";

export interface Choice {
  readonly key: string;
  /** A count or a sign, in a column of its own. */
  readonly lead: ComponentChildren;
  readonly text: string;
  readonly current?: boolean;
  /** Absent if the row leads nowhere. */
  readonly run?: (() => void) | undefined;
}

/** A list whose rows are buttons. */
export function Choices({ rows, limit = 12 }: { rows: readonly Choice[]; limit?: number }) {
  return (
    <Capped items={rows} limit={limit}>
      {({ key, lead, text, current, run }) => (
        <button
          key={key}
          type="button"
          class="gvp-choice"
          aria-current={current}
          disabled={!run}
          onClick={run}
        >
          <span>{lead}</span> <span>{text}</span>
        </button>
      )}
    </Capped>
  );
}
