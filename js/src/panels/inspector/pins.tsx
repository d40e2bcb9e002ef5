import { typeText } from "../../format";
import { ancestors, boxOf, consumers, producers } from "../../store/links";
import type { Scene } from "../../store/types";
import type { Pin, Summary, ValueInfo, WireBox } from "../../wire";
import { Capped, Folded, Rows, Section } from "../parts";
import { goTo, useView } from "../view";
import { PinEdits } from "./edits";
import { Statistics } from "./statistics";
import { CapturedLine } from "./values";

interface PinsProps {
  scene: Scene;
  box: WireBox;
  side: "inputs" | "outputs";
}

/** The type, with the model's own names in place of abbreviated dimensions. */
export function spelledType(value: ValueInfo, symbols: Summary["symbols"]): string {
  const names = new Map(symbols);
  const spell = (size: string) =>
    names.get(size) ?? size.replace(/[\p{L}_][\p{L}\p{N}_]*/gu, (word) => names.get(word) ?? word);
  return typeText({ ...value, shape: value.shape?.map(spell) });
}

/** What tells a box from its siblings: "MatMul_1" for /layer.2/self/MatMul_1. */
export function shortName({ name, label, op }: WireBox): string {
  const last = name?.split("/").at(-1);
  return op && last?.includes(label) ? last : label;
}

export function Pins(props: PinsProps) {
  const pins = props.box[props.side];
  if (pins.length === 0) return null;
  return (
    <Section title={props.side === "inputs" ? "Inputs" : "Outputs"}>
      <Capped items={pins}>{(pin) => <PinRow {...props} pin={pin} />}</Capped>
    </Section>
  );
}

function PinRow({ scene, box, side, pin }: PinsProps & { pin: Pin }) {
  if (pin.value === undefined) {
    return (
      <div class="gvp-pin">
        <div class="gvp-row gvp-muted">
          <span>{pin.name}</span>
          <span>omitted</span>
        </div>
        <PinEdits box={box} pin={pin} side={side} />
      </div>
    );
  }
  const value = scene.homes.get(box.id)?.values.get(pin.value) ?? { id: pin.value };
  const name = value.name ?? value.id;
  const origin = [value.constant, pin.name && pin.name !== name && name]
    .filter(Boolean)
    .join(" · ");
  const ends = (side === "inputs" ? producers : consumers)(scene, box.id, value.id);
  return (
    <div class="gvp-pin">
      <div class="gvp-row">
        <span>{pin.name || name}</span>
        <span class="gvp-mono" title={spelledType(value, scene.summary.symbols)}>
          {typeText(value) || "unknown type"}
        </span>
      </div>
      {origin && <p class="gvp-name">{origin}</p>}
      {value.preview !== undefined && (
        <p class="gvp-mono gvp-value">
          <Folded text={value.preview} limit={400} />
        </p>
      )}
      {!value.constant && <CapturedLine box={box.id} value={value.id} />}
      {/* A tensor's own box lists them under Attributes. */}
      {value.attrs && box.kind !== "tensor" && <Rows rows={value.attrs} />}
      {value.constant && value.preview === undefined && (
        <Statistics key={value.id} box={box} value={value} />
      )}
      {pin.inside && !value.constant && <p class="gvp-muted">computed by folded operators</p>}
      <Capped items={ends.flatMap((id) => boxOf(scene, id) ?? [])} limit={5}>
        {(end) => (
          <BoxLink key={end.id} box={end} near={box} lead={side === "inputs" ? "from" : "to"} />
        )}
      </Capped>
      <PinEdits box={box} pin={pin} side={side} />
    </div>
  );
}

/** Leads to a box. It names the box's group too, unless `near` lies in the same one. */
export function BoxLink({ box, near, lead }: { box: WireBox; near?: WireBox; lead?: string }) {
  const view = useView();
  const scene = view.session.scene.value;
  if (!scene) return null;
  const shared = new Set(near && ancestors(scene, near.id));
  const groups = ancestors(scene, box.id).filter((id) => !shared.has(id));
  const place = groups.map((id) => boxOf(scene, id)?.label).join(" › ");
  const follow = () => {
    goTo(view, box.id);
    // This link is about to leave the page, and would take the focus with it.
    view.sideWantsFocus.value = true;
  };
  return (
    <button type="button" class="gvp-link gvp-end" title={box.name} onClick={follow}>
      {lead} {shortName(box)}
      {place && <span class="gvp-muted"> in {place}</span>}
    </button>
  );
}
