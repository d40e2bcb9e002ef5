import { useCallback } from "preact/hooks";
import { isGhost } from "../../canvas/changes";
import { countOf, namesOf, titleOf } from "../../format";
import { insetsOf, wayToOpen } from "../../store/insets";
import { ancestors, boxOf } from "../../store/links";
import type { Scene, Session } from "../../store/types";
import type { BoxKind, WireBox } from "../../wire";
import { Trend } from "../layers";
import { NoteOn } from "../notes";
import { Capped, Folded, Rows, Section, Waiting } from "../parts";
import { useAnswer } from "../request";
import { FoundAt } from "../run";
import { isTracing, toggleTrace, useView } from "../view";
import { AttentionOf } from "./attention";
import { ChangeOf } from "./change";
import { ChannelsOf } from "./channels";
import { AttributeFields, canSetAttributes, RemoveButton } from "./edits";
import { Markdown } from "./markdown";
import { BoxLink, Pins } from "./pins";
import { PredictionOf } from "./prediction";
import { Role, Settings } from "./role";
import { SilenceButton } from "./silence";
import { Values } from "./values";

const BROWSING_PAUSE_MS = 80;
const KIND_NAMES: Record<BoxKind, string> = {
  op: "",
  input: "Input",
  output: "Output",
  tensor: "Tensor",
  group: "Group",
  repeat: "Stack",
  function: "Function",
  fusion: "Fusion",
  branch: "Branch",
  loop: "Loop",
  idle: "",
};

function selectedBoxes({ scene, selection }: Session): WireBox[] {
  const held = scene.value;
  return held ? selection.value.flatMap((id) => boxOf(held, id) ?? []) : [];
}

export function selectionTitle(session: Session): string {
  const count = session.selection.value.length;
  if (count > 1) return `${countOf(count, "box", "boxes")} selected`;
  const [box] = selectedBoxes(session);
  const failure = box?.failed === "here" && session.decorations.value.reports?.[0]?.title;
  return failure || (box ? titleOf(box) : "Selection");
}

export function Inspector() {
  const { session } = useView();
  const scene = session.scene.value;
  const boxes = selectedBoxes(session);
  const [first] = boxes;
  if (!scene || !first) return <Waiting doing="This part of the model has not arrived." />;
  return boxes.length > 1 ? (
    <Several scene={scene} boxes={boxes} />
  ) : (
    <One scene={scene} box={first} />
  );
}

/** A tensor's box has the same tensor going in and coming out. */
function attributesOf(scene: Scene, box: WireBox) {
  if (box.kind !== "tensor") return box.attrs;
  const value = (box.outputs[0] ?? box.inputs[0])?.value;
  return value === undefined ? undefined : scene.homes.get(box.id)?.values.get(value)?.attrs;
}

function One({ scene, box }: { scene: Scene; box: WireBox }) {
  const { session } = useView();
  const operator = box.domain ? `${box.op} (${box.domain})` : box.op;
  const about = [
    box.inferred ? "Group inferred from the graph's structure" : KIND_NAMES[box.kind],
    operator,
    box.canOpen && box.ops && countOf(box.ops, "operator"),
    box.parameters && countOf(box.parameters, "parameter"),
  ].filter((part) => part && part !== box.label && part !== box.title);
  return (
    <>
      <FoundAt box={box.id} />
      {box.failed === "here" && <Section title="The operator">{titleOf(box)}</Section>}
      <div class="gvp-exhibits">
        <AttentionOf box={box} />
        <ChannelsOf box={box} />
        <PredictionOf box={box} />
      </div>
      {namesOf(box).map((name) => (
        <p key={name} class="gvp-name">
          <Folded text={name} />
        </p>
      ))}
      {about.length > 0 && <p class="gvp-muted">{about.join(" · ")}</p>}
      {box.shapes && <p class="gvp-muted">{box.shapes}</p>}
      <Settings box={box} />
      <NoteOn box={box.id} />
      <OpenButton boxes={[box]} />
      <RemoveButton boxes={[box]} />
      <ChangeOf box={box} />
      {box.idle && <p class="gvp-remark">{idleRemark(scene)}</p>}
      <Trend box={box} />
      <Values scene={scene} box={box} />
      {canBeSilenced(box) && <SilenceButton wish={{ box: box.id }}>Silence this box</SilenceButton>}
      <Role box={box} />
      <Table title="Folded into constants" rows={box.precomputed} limit={4} />
      <Table title="Members differ" rows={box.differences} />
      {canSetAttributes(session, box) ? (
        <AttributeFields box={box} />
      ) : (
        <Table title="Attributes" rows={attributesOf(scene, box)} />
      )}
      <Table title="Details" rows={box.facts} />
      <Pins scene={scene} box={box} side="inputs" />
      <Pins scene={scene} box={box} side="outputs" />
      {!isGhost(box) && !box.idle && <TraceButtons />}
      <Table title="Folded into this box" rows={box.folded} limit={4} />
      {box.op && <Documentation box={box} />}
    </>
  );
}

const canBeSilenced = (box: WireBox) =>
  box.outputs.length > 0 && box.kind !== "input" && !box.failed && !isGhost(box);

function idleRemark({ summary }: Scene): string {
  return summary.failed
    ? "It had not run when the call failed, so its connections are unknown."
    : "The model holds it, but did not call it on these inputs.";
}

/** A box inside a selected group is already counted in the group. */
export function totalsOf(scene: Scene, boxes: readonly WireBox[]) {
  const ids = new Set(boxes.map((box) => box.id));
  const totals = { ops: 0, parameters: 0 };
  for (const box of boxes) {
    if (isGhost(box) || ancestors(scene, box.id).some((id) => ids.has(id))) continue;
    totals.ops += box.ops ?? ((box.op || box.canOpen) && !box.idle ? 1 : 0);
    totals.parameters += box.parameters ?? 0;
  }
  return totals;
}

function Several({ scene, boxes }: { scene: Scene; boxes: readonly WireBox[] }) {
  const { ops, parameters } = totalsOf(scene, boxes);
  return (
    <>
      <p
        class="gvp-muted"
        title="Summed over the boxes, so a weight that they share counts in each"
      >
        {countOf(ops, "operator")}
        {parameters > 0 && ` · ${countOf(parameters, "parameter")}`}
      </p>
      <OpenButton boxes={boxes} />
      <RemoveButton boxes={boxes} />
      <Section title="Boxes">
        <Capped items={boxes}>{(box) => <BoxLink key={box.id} box={box} />}</Capped>
      </Section>
      <TraceButtons />
    </>
  );
}

function Table(props: { title: string; rows: [string, string][] | undefined; limit?: number }) {
  if (!props.rows?.length) return null;
  return (
    <Section title={props.title}>
      <Rows rows={props.rows} limit={props.limit} />
    </Section>
  );
}

function OpenButton({ boxes }: { boxes: readonly WireBox[] }) {
  const { session, canvas } = useView();
  const ids = boxes.filter((box) => box.canOpen).map((box) => box.id);
  if (ids.length === 0) return null;
  const shown = canvas.shownInsets.value;
  const open = ids.every((id) => session.expanded.value.has(id));
  const toggle = () => {
    const scene = session.scene.peek();
    if (open) session.close(ids);
    else if (scene) session.open(ids.flatMap((id) => wayToOpen(scene, shown, id)));
  };
  const [only] = ids.length === 1 ? ids : [];
  const held = session.scene.value;
  return (
    <div class="gvp-buttons">
      <button type="button" class="gvp-button" onClick={toggle}>
        {open ? "Close" : "Open"}
      </button>
      {held && only !== undefined && (
        <button
          type="button"
          class="gvp-button"
          aria-pressed={insetsOf(held, shown, only).length > 0}
          aria-keyshortcuts="S"
          onClick={() => canvas.toggleInset(only)}
        >
          Inset
        </button>
      )}
    </div>
  );
}

function TraceButtons() {
  const { session } = useView();
  return (
    <Section title="Trace">
      <div class="gvp-buttons">
        {(["upstream", "downstream"] as const).map((direction) => (
          <button
            key={direction}
            type="button"
            class="gvp-button"
            aria-pressed={isTracing(session, direction)}
            onClick={() => toggleTrace(session, direction)}
          >
            {direction === "upstream" ? "Upstream" : "Downstream"}
          </button>
        ))}
      </div>
    </Section>
  );
}

function Documentation({ box }: { box: WireBox }) {
  const { session } = useView();
  const answer = useAnswer(
    useCallback(() => session.doc(box.id), [session, box]),
    BROWSING_PAUSE_MS,
  );
  if (answer.state === "done" && !answer.result) return null;
  return (
    <Section title="About this operator">
      {answer.state === "pending" && <Waiting doing="Loading…" />}
      {answer.state === "failed" && <p class="gvp-muted">{answer.message}</p>}
      {answer.state === "done" && <Markdown text={answer.result ?? ""} />}
    </Section>
  );
}
