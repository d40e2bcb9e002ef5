// A colouring's values along the depth of the model, as bars on a log scale.
import { overlayText } from "../canvas/palette";
import { titleOf } from "../format";
import { boxOf } from "../store/links";
import type { Scene, Session } from "../store/types";
import type { Overlay, WireBox } from "../wire";
import { closedBoxes, rankingTitle } from "./heaviest";
import { Capped, Section } from "./parts";
import { goTo, type Page, useView } from "./view";
import { Curves } from "./watch";

export const LAYERS_PAGE: Page = { title: "By layer", titleIn: rankingTitle, Body: Layers };

const FIRST_ROWS = 24;
/** The shortest bar, as a share of the longest. */
const STUB = 0.06;

function overlayOf({ decorations, color }: Session): Overlay | undefined {
  return decorations.value.overlays.find(({ name, stacks }) => stacks && name === color.value);
}

/** The last two steps of its path, or its title where the path is only a number. */
function nameOf(scene: Scene, id: string): string {
  const box = boxOf(scene, id);
  const name = box?.modules?.[0] ?? (box?.inferred ? undefined : box?.name) ?? "";
  if (/[^\d.]/.test(name)) return name.split(".").slice(-2).join(".");
  return box ? titleOf(box) : "…";
}

/** The boxes as they are drawn, with each stack's members in its place. */
function rowsOf(scene: Scene, overlay: Overlay, expanded: ReadonlySet<string>): string[] {
  const members = new Map(overlay.stacks);
  const known = new Set([...overlay.values, ...(overlay.alarms ?? [])].map(([id]) => id));
  return closedBoxes(scene, "", (id) => expanded.has(id))
    .flatMap(({ id }) => members.get(id) ?? id)
    .filter((id) => known.has(id));
}

function Layers() {
  const { session } = useView();
  const [scene, overlay] = [session.scene.value, overlayOf(session)];
  if (!scene || !overlay) return <p class="gvp-muted">Colour by gradient to see it by layer.</p>;
  const rows = rowsOf(scene, overlay, session.expanded.value);
  return (
    <>
      <Curves name={overlay.name} rows={rows.map((id) => [id, nameOf(scene, id)])} />
      <Bars scene={scene} overlay={overlay} rows={rows} />
      <p class="gvp-muted">From input to output, on a log scale.</p>
    </>
  );
}

/** For the inspector of a stack. */
export function Trend({ box }: { box: WireBox }) {
  const { session } = useView();
  const [scene, overlay] = [session.scene.value, overlayOf(session)];
  const members = new Map(overlay?.stacks).get(box.id);
  if (!scene || !overlay?.values.some(([id]) => id === box.id) || !members) return null;
  return (
    <Section title={`${overlay.title} by member`}>
      <Bars scene={scene} overlay={overlay} rows={members} />
    </Section>
  );
}

function Bars(props: { scene: Scene; overlay: Overlay; rows: readonly string[] }) {
  const { scene, overlay, rows } = props;
  const view = useView();
  const [amounts, alarms] = [new Map(overlay.values), new Map(overlay.alarms)];
  const logs = rows.map((id) => Math.log10(amounts.get(id) ?? 0)).filter(Number.isFinite);
  // At least two powers of ten, so that values that are alike look alike.
  const high = Math.max(...logs);
  const low = Math.min(...logs, high - 2);
  const visit = (id: string) => {
    const page = view.page.peek();
    goTo(view, id);
    view.page.value = page;
  };
  return (
    <div class="gvp-bars">
      <Capped items={rows} limit={FIRST_ROWS}>
        {(id) => {
          const [amount, alarm] = [amounts.get(id), alarms.get(id)];
          const share = amount
            ? STUB + ((1 - STUB) * (Math.log10(amount) - low)) / (high - low)
            : 0;
          return (
            <button key={id} type="button" title={nameOf(scene, id)} onClick={() => visit(id)}>
              <span class="gvp-clip">
                <bdi>{nameOf(scene, id)}</bdi>
              </span>
              <span>
                {!alarm && <i style={{ width: `calc((100% - 46px) * ${share})` }} />}
                <small class={alarm ? "gvp-danger" : "gvp-muted"}>
                  {alarm ?? (amount !== undefined && overlayText(overlay, amount))}
                </small>
              </span>
            </button>
          );
        }}
      </Capped>
    </div>
  );
}
