import type { Session } from "../../store/types";
import { LegendKey } from "../legend";
import { MODEL_PAGE } from "../model";
import { showPage, useView } from "../view";
import { actionGroups } from "./actions";
import { Breadcrumbs } from "./breadcrumbs";
import { Menu } from "./menu";
import { Search } from "./search";

const MEASURES = new Map([
  ["flops", "FLOPs"],
  ["memory", "memory"],
  ["time", "time"],
  ["trainable", "what trains"],
  ["magnitude", "magnitude"],
  ["sparsity", "zeros"],
  ["drift", "drift"],
  ["gradient", "gradient"],
  ["update", "update size"],
  ["change", "change in weights"],
  ["activation", "activation size"],
]);

/** The colourings that the kernel works out when they are chosen. */
function onRequest({ page, scene, decorations }: Session): string[] {
  if (page) return [];
  const ofRun = decorations.value.run ? ["magnitude", "sparsity"] : [];
  return ["flops", "memory", ...(scene.value?.summary.canTrain ? ["trainable"] : []), ...ofRun];
}

export function Toolbar() {
  const view = useView();
  return (
    <div class="gvp-ui gvp-toolbar">
      <Breadcrumbs />
      <Search />
      <FactsSwitch />
      <ColorMenu />
      <PlumbingSwitch />
      <button
        type="button"
        class="gvp-button"
        title="Fit the picture to the view"
        onClick={() => view.canvas.fit()}
      >
        Fit
      </button>
      <Menu label="More actions" face="⋯" groups={() => actionGroups(view)} />
    </div>
  );
}

function FactsSwitch() {
  const view = useView();
  const shown = view.page.value === MODEL_PAGE;
  const hide = () => {
    view.page.value = null;
  };
  return (
    <button
      type="button"
      class="gvp-button gvp-roomy"
      title="Show the model's layers, sizes and parameters"
      aria-pressed={shown}
      onClick={shown ? hide : () => showPage(view, MODEL_PAGE)}
    >
      Facts
    </button>
  );
}

function PlumbingSwitch() {
  const { session } = useView();
  const shown = session.plumbing.value;
  if (session.page) return null;
  return (
    <button
      type="button"
      class="gvp-button gvp-roomy"
      title="Show every operator, with the shape arithmetic and constants that are folded away"
      aria-pressed={shown}
      onClick={() => session.setPlumbing(!shown)}
    >
      All ops
    </button>
  );
}

function ColorMenu() {
  const { session } = useView();
  const titles = new Map([
    ["category", "kind"],
    ["parameters", "parameters"],
    ...onRequest(session).map((name) => [name, MEASURES.get(name) ?? name] as const),
    ...session.decorations.value.overlays.map(
      ({ name, title }) => [name, MEASURES.get(name) ?? title] as const,
    ),
  ]);
  const current = session.color.value;
  const title = titles.get(current) ?? current;
  const items = [...titles].map(([name, label]) => ({
    label,
    checked: name === current,
    run: () => session.setColor(name),
  }));
  return (
    <Menu
      label={`Colour: ${title}`}
      face={
        <>
          <span class="gvp-clip">
            Colour<span class="gvp-wide">: {title}</span>
          </span>
          <span class="gvp-caret" />
        </>
      }
      groups={() => [{ label: "Colour by", choice: true, items }]}
      footer={current === "category" && <LegendKey />}
    />
  );
}
