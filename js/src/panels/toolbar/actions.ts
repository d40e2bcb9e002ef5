import type { Direction } from "../../wire";
import { HELP_PAGE } from "../help";
import { MODEL_PAGE } from "../model";
import { showPage, type View } from "../view";
import { exportGroups } from "./exports";
import type { MenuGroup, MenuItem } from "./menu";

const ZOOM_STEP = 1.25;
const ARROWS: Record<Direction, string> = { down: "↓", right: "→", up: "↑", left: "←" };

/** What the ⋯ menu offers. */
export function actionGroups(view: View): MenuGroup[] {
  const { session, canvas } = view;
  return [
    {
      label: "Zoom",
      inline: true,
      items: [
        { label: "Zoom out", hint: "−", staysOpen: true, run: () => canvas.zoomBy(1 / ZOOM_STEP) },
        { label: "Zoom in", hint: "+", staysOpen: true, run: () => canvas.zoomBy(ZOOM_STEP) },
      ],
    },
    {
      label: "Direction",
      inline: true,
      choice: true,
      items: (Object.keys(ARROWS) as Direction[]).map((direction) => ({
        label: `Flow ${direction}`,
        hint: ARROWS[direction],
        checked: session.direction.value === direction,
        staysOpen: true,
        run: () => session.setDirection(direction),
      })),
    },
    {
      label: "Groups",
      items: [
        { label: "Open all", hint: "]", run: () => openAll(view) },
        { label: "Close all", hint: "[", run: () => closeAll(view) },
      ],
    },
    { label: "Show", items: displayItems(view) },
    ...(session.page ? [] : [editGroup(view)]),
    ...exportGroups(view),
    {
      label: "Help",
      items: [
        { label: "About this model", run: () => showPage(view, MODEL_PAGE) },
        { label: HELP_PAGE.title, hint: "?", run: () => showPage(view, HELP_PAGE) },
      ],
    },
  ];
}

function editGroup({ session: { editing } }: View): MenuGroup {
  const checked = editing.on.value;
  return {
    label: "Edit",
    items: [{ label: "Edit the model", checked, run: () => editing.turn(!checked) }],
  };
}

function openAll({ session, message }: View): void {
  message.value = session.openAll()
    ? ""
    : "This model has too many boxes to open at once. Open one group at a time, or search.";
}

function closeAll({ session, canvas }: View): void {
  session.closeAll();
  canvas.fit();
}

function displayItems(view: View): MenuItem[] {
  const { session, kindLegendShown, root, message } = view;
  const byKind = session.color.value === "category";
  const items: MenuItem[] = [
    {
      label: "Show every operator",
      hint: session.page ? "needs the kernel" : "All ops",
      checked: session.plumbing.value,
      disabled: session.page !== undefined,
      run: () => session.setPlumbing(!session.plumbing.value),
    },
    {
      label: "Legend",
      checked: !byKind || kindLegendShown.value,
      disabled: !byKind,
      run: () => {
        kindLegendShown.value = !kindLegendShown.value;
      },
    },
  ];
  if (document.fullscreenEnabled) {
    const full = root.matches(":fullscreen");
    const refused = () => {
      message.value = "This page does not allow full screen. Drag the bottom edge for more room.";
    };
    items.push({
      label: "Full screen",
      checked: full,
      run: () => (full ? document.exitFullscreen() : root.requestFullscreen()).catch(refused),
    });
  }
  return items;
}
