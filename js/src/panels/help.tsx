import { SHORTCUTS } from "../canvas/keyboard";
import { Section } from "./parts";
import { type Page, useView } from "./view";

export const HELP_PAGE: Page = { title: "Keyboard and mouse", Body: Help };

type Hints = readonly { readonly keys: string; readonly action: string }[];

const PANEL_KEYS: Hints = [
  { keys: "/", action: "Search" },
  { keys: "I", action: "Go to the inspector" },
  { keys: ", / .", action: "Previous or next version" },
  { keys: "P / N", action: "Previous or next change" },
  { keys: "Tab", action: "Next control" },
  { keys: "Esc", action: "Back to the picture" },
  { keys: "?", action: "This help" },
];

const TOUR_KEYS: Hints = [
  { keys: "← / →", action: "Previous or next step, with nothing selected" },
  { keys: "Esc", action: "Close the tour, from its bar" },
];

const EDIT_KEYS: Hints = [
  { keys: "Drag a port", action: "Connect an output to an input" },
  { keys: "Esc", action: "Cancel the connection" },
  { keys: "Delete", action: "Remove the selection" },
  { keys: "Ctrl + Z", action: "Undo" },
  { keys: "Ctrl + Shift + Z", action: "Redo" },
];

const GESTURES: Hints = [
  { keys: "Click", action: "Select" },
  { keys: "Shift + click", action: "Select several" },
  { keys: "Double click", action: "Open or close" },
  { keys: "Drag / two fingers", action: "Pan" },
  { keys: "Wheel", action: "Zoom, after a click" },
  { keys: "Pinch", action: "Zoom" },
];

function Help() {
  const { page } = useView().session;
  return (
    <>
      <HintList title="In the picture" hints={SHORTCUTS} />
      <HintList title="Anywhere in the view" hints={PANEL_KEYS} />
      <HintList title="In a tour" hints={TOUR_KEYS} />
      {!page && <HintList title="While editing" hints={EDIT_KEYS} />}
      <HintList title="Mouse" hints={GESTURES} />
    </>
  );
}

function HintList({ title, hints }: { title: string; hints: Hints }) {
  return (
    <Section title={title}>
      {hints.map(({ keys, action }) => (
        <div key={keys} class="gvp-row gvp-keys">
          <span>{action}</span>
          <kbd>{keys}</kbd>
        </div>
      ))}
    </Section>
  );
}
