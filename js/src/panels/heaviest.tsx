import { useState } from "preact/hooks";
import { amountsOf, amountText } from "../canvas/palette";
import { ancestors } from "../store/links";
import type { Scene, Session } from "../store/types";
import type { WireBox } from "../wire";
import { goTo, type Page, useView } from "./view";

export const HEAVIEST_PAGE: Page = {
  title: "Heaviest blocks",
  titleIn: rankingTitle,
  Body: Heaviest,
};

export function rankingTitle({ decorations, color }: Session): string {
  const overlay = decorations.value.overlays.find(({ name }) => name === color.value);
  return overlay?.ranking ?? HEAVIEST_PAGE.title;
}

const PAGE_ROWS = 40;

/** The closed boxes under a level. They never overlap, so their shares add up. */
export function closedBoxes(
  scene: Scene,
  level: string,
  isOpen: (id: string) => boolean,
): WireBox[] {
  return [...(scene.levels.get(level)?.boxes.values() ?? [])].flatMap((box) =>
    scene.levels.has(box.id) && isOpen(box.id) ? closedBoxes(scene, box.id, isOpen) : [box],
  );
}

function shareText(share: number): string {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

function Heaviest() {
  const view = useView();
  const { session } = view;
  const [byOperator, setByOperator] = useState(false);
  const [order, setOrder] = useState({ byName: false, reversed: false });
  const [limit, setLimit] = useState(PAGE_ROWS);
  const scene = session.scene.value;
  const data = amountsOf(scene, session.decorations.value, session.color.value);
  if (!scene || !data) return <p class="gvp-muted">Colour by a number to rank the blocks.</p>;

  const { total, unit } = data;
  const amounts = new Map(data.values);
  const [flags, remarks] = [new Map(data.flags), new Map(data.remarks)];
  const expanded = session.expanded.value;
  const labels = new Map<string, string>();
  for (const { boxes } of scene.levels.values()) {
    for (const { id, label } of boxes.values()) labels.set(id, label);
  }
  // An operator whose inside has no amounts, such as a timed loop, stays one row.
  const hasAmounts = (id: string) =>
    [...(scene.levels.get(id)?.boxes.keys() ?? [])].some((inner) => amounts.has(inner));
  const rows = closedBoxes(scene, "", (id) => (byOperator || expanded.has(id)) && hasAmounts(id))
    .filter(({ id }) => amounts.get(id) || flags.get(id) === "uncounted")
    .map((box) => ({ box, amount: amounts.get(box.id) }))
    .sort((a, b) =>
      order.byName
        ? a.box.label.localeCompare(b.box.label, "en", { numeric: true })
        : (b.amount ?? -Number.MAX_VALUE) - (a.amount ?? -Number.MAX_VALUE),
    );
  if (order.reversed) rows.reverse();

  const heading = (text: string, byName: boolean) => {
    const active = order.byName === byName;
    const ascending = byName !== order.reversed;
    return (
      <th scope="col" aria-sort={active ? (ascending ? "ascending" : "descending") : undefined}>
        <button
          type="button"
          class="gvp-link"
          onClick={() => setOrder({ byName, reversed: active && !order.reversed })}
        >
          {text}
          {active && (ascending ? " ↑" : " ↓")}
        </button>
      </th>
    );
  };
  const scope = (text: string, value: boolean) => (
    <button
      type="button"
      class="gvp-button"
      aria-pressed={byOperator === value}
      onClick={() => setByOperator(value)}
    >
      {text}
    </button>
  );
  const visit = (id: string) => {
    goTo(view, id);
    // A new selection closes any page, but a ranking is read row after row.
    view.page.value = HEAVIEST_PAGE;
  };
  return (
    <>
      <p>{data.title}</p>
      {!!total && <strong>{amountText(total, unit)} in all</strong>}
      {data.note && <p class="gvp-muted">{data.note}</p>}
      <div class="gvp-scopes">
        {scope("As drawn", false)} {scope("Operators", true)}
      </div>
      <table class="gvp-heaviest" onKeyDown={stepThroughRows}>
        <thead>
          <tr>
            {heading("Block", true)}
            {heading("Amount", false)}
            {!!total && <th scope="col">Share</th>}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, limit).map(({ box: { id, label }, amount }) => {
            const path = ancestors(scene, id).map((outer) => labels.get(outer));
            const share = total && amount !== undefined ? amount / total : undefined;
            return (
              <tr
                key={id}
                aria-current={session.selection.value.includes(id)}
                style={{ "--gv-share": `${(share ?? 0) * 100}%` }}
                onClick={() => visit(id)}
              >
                <td title={[...path, label].join(" › ")}>
                  <button type="button" class="gvp-link">
                    {label}
                  </button>
                  <small class="gvp-muted">{path.slice(-3).join(" › ")}</small>
                </td>
                <td>
                  {amount === undefined
                    ? flags.get(id)
                    : `${flags.has(id) ? "≥ " : ""}${amountText(amount, unit)}`}
                  {remarks.has(id) && <small class="gvp-muted">{remarks.get(id)}</small>}
                </td>
                {!!total && <td>{share !== undefined && shareText(share)}</td>}
              </tr>
            );
          })}
        </tbody>
      </table>
      {rows.length > limit && (
        <button type="button" class="gvp-link gvp-more" onClick={() => setLimit(limit * 4)}>
          Show more of {rows.length.toLocaleString("en-US")}
        </button>
      )}
    </>
  );
}

function stepThroughRows(event: KeyboardEvent): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  const row = (event.target as Element).closest("tr");
  const next = event.key === "ArrowDown" ? row?.nextElementSibling : row?.previousElementSibling;
  next?.querySelector("button")?.focus();
  event.preventDefault();
  event.stopPropagation();
}
