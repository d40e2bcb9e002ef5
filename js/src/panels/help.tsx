import { SHORTCUTS } from "../canvas/keyboard";
import { Section } from "./parts";
import type { Page } from "./view";

export const HELP_PAGE: Page = { title: "Keyboard and mouse", Body: Help };

type Hints = readonly { readonly keys: string; readonly action: string }[];

const PANEL_KEYS: Hints = [
  { keys: "/", action: "Search" },
  { keys: "I", action: "Go to the inspector" },
  { keys: ", / .", action: "Previous or next version" },
  { keys: "N / P", action: "Next or previous change, in a comparison" },
  { keys: "Tab", action: "Next control" },
  { keys: "Esc", action: "Back to the picture" },
  { keys: "?", action: "This help" },
];

const TOUR_KEYS: Hints = [
  { keys: "← / →", action: "Previous or next step, with nothing selected" },
  { keys: "Esc", action: "Close the tour, from its bar" },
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
  return (
    <>
      <HintList title="In the picture" hints={SHORTCUTS} />
      <HintList title="Anywhere in the view" hints={PANEL_KEYS} />
      <HintList title="In a tour" hints={TOUR_KEYS} />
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
