// What the inspector adds in edit mode.
import { givesLink, isOperator, takesLink } from "../../store/editing";
import type { Session } from "../../store/types";
import type { Pin, WireBox } from "../../wire";
import { Section } from "../parts";
import { useView } from "../view";

/** The button may leave the page, so the picture takes the keyboard. */
function Action({ label, run }: { label: string; run: () => void }) {
  const { canvas } = useView();
  const onClick = () => {
    run();
    canvas.focus();
  };
  return (
    <button type="button" class="gvp-button" onClick={onClick}>
      {label}
    </button>
  );
}

export function RemoveButton({ boxes }: { boxes: readonly WireBox[] }) {
  const { editing } = useView().session;
  const ids = boxes
    .filter((box) => isOperator(box) || (box.canOpen && givesLink(box)))
    .map(({ id }) => id);
  if (!editing.active.value || ids.length === 0) return null;
  return (
    <div class="gvp-buttons">
      <Action label="Remove" run={() => editing.act({ kind: "remove", boxes: ids })} />
    </div>
  );
}

export function PinEdits(props: { box: WireBox; pin: Pin; side: "inputs" | "outputs" }) {
  const { box, pin, side } = props;
  const { editing, scene } = useView().session;
  if (!editing.active.value) return null;
  if (side === "inputs") {
    if (!editing.source.value || !takesLink(box, pin)) return null;
    return (
      <div class="gvp-buttons">
        <Action
          label="Connect here"
          run={() => editing.connect([box.id, box.inputs.indexOf(pin)])}
        />
      </div>
    );
  }
  const { value } = pin;
  if (value === undefined || !givesLink(box)) return null;
  const name = scene.value?.homes.get(box.id)?.values.get(value)?.name ?? value;
  const source = { box: box.id, value };
  return (
    <div class="gvp-buttons">
      <Action label="Connect from here" run={() => editing.start(box.id, value, name)} />
      <Action label="Mark as output" run={() => editing.act({ kind: "output", source })} />
    </div>
  );
}

export const canSetAttributes = ({ editing }: Session, box: WireBox) =>
  editing.active.value && isOperator(box);

export function AttributeFields({ box }: { box: WireBox }) {
  return (
    <Section title="Attributes">
      {box.attrs?.map(([name, text]) => (
        <Field key={name} box={box.id} name={name} text={text} />
      ))}
      <Field key={box.attrs?.length} box={box.id} />
      <p class="gvp-muted">Enter applies a value. An empty one removes it.</p>
    </Section>
  );
}

/** Without a name, it adds an attribute. */
function Field({ box, name, text = "" }: { box: string; name?: string; text?: string }) {
  const { session, canvas } = useView();
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.isComposing) return;
    const fields = [...(event.currentTarget as Element).querySelectorAll("input")];
    const [key, typed] = [name ?? fields[0]?.value.trim(), fields.at(-1)?.value ?? ""];
    if (!key || typed === text) return;
    session.editing.act({ kind: "attribute", box, name: key, text: typed });
    canvas.focus();
  };
  // A new key puts the model's value back after a refusal or an undo.
  const shown = `${text} ${session.editing.refusal.value}`;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears Enter from its fields
    <div class="gvp-field" onKeyDown={onKeyDown}>
      {name === undefined ? (
        <input aria-label="Name of a new attribute" placeholder="new name" spellcheck={false} />
      ) : (
        <span class="gvp-clip" title={name}>
          {name}
        </span>
      )}
      <input
        key={shown}
        class="gvp-mono"
        aria-label={name ?? "Value of a new attribute"}
        placeholder={name ? "" : "value"}
        defaultValue={text}
        spellcheck={false}
      />
    </div>
  );
}
