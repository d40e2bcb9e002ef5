import { CHANGE_SIGNS } from "../../canvas/changes";
import { countOf } from "../../format";
import type { BoxChange, WireBox } from "../../wire";
import { Capped, Folded, Section } from "../parts";

function sentence({ kind, text }: BoxChange): string {
  if (kind === "fused") return `Fused from ${text}`;
  if (kind === "changed") return `Changed: ${text}`;
  return kind === "added" ? "Added in this version" : "Removed: only the earlier version has it";
}

export function ChangeOf({ box: { change, changesHeld, canOpen } }: { box: WireBox }) {
  const rows = [...(change?.types ?? []), ...(change?.attrs ?? [])];
  return (
    <>
      {change && (
        <p class={`gvp-verdict gv-is-${change.kind}`}>
          {CHANGE_SIGNS[change.kind]} {sentence(change)}
        </p>
      )}
      {changesHeld && (
        <p class="gvp-verdict">
          Holds {countOf(changesHeld, "change")}
          {!canOpen && ", among the operators folded into it"}
        </p>
      )}
      {rows.length > 0 && (
        <Section title="Before and after">
          <Capped items={rows}>
            {([name, before, after]) => (
              <div class="gvp-row">
                <span>{name}</span>
                <span class="gvp-mono gvp-versus">
                  {before !== after && (
                    <del>
                      <Folded text={before} />
                    </del>
                  )}
                  <span>
                    {before !== after && "→ "}
                    <Folded text={after} />
                    {before === after && <i> same</i>}
                  </span>
                </span>
              </div>
            )}
          </Capped>
        </Section>
      )}
    </>
  );
}
