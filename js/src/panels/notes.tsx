import { countOf } from "../format";
import { boxOf } from "../store/links";
import { Markdown } from "./inspector/markdown";
import { BoxLink } from "./inspector/pins";
import { Capped } from "./parts";
import { type Page, showPage, useView } from "./view";

function AllNotes() {
  const { session } = useView();
  const scene = session.scene.value;
  const notes = session.decorations.value.notes ?? [];
  if (!scene || notes.length === 0) return <p class="gvp-muted">There are no notes.</p>;
  return (
    <Capped items={notes} limit={50}>
      {([id, text]) => {
        const box = boxOf(scene, id);
        return (
          <div key={id} class="gvp-note">
            {box && <BoxLink box={box} />}
            <Markdown text={text} />
          </div>
        );
      }}
    </Capped>
  );
}

const NOTES_PAGE: Page = { title: "Notes", Body: AllNotes };

export function NoteOn({ box }: { box: string }) {
  const note = useView().session.decorations.value.notes?.find(([id]) => id === box);
  return note ? (
    <div class="gvp-note" role="note">
      <Markdown text={note[1]} />
    </div>
  ) : null;
}

export function NotesChip() {
  const view = useView();
  const count = view.session.decorations.value.notes?.length;
  return count ? (
    <button type="button" class="gvp-chip gvp-notes" onClick={() => showPage(view, NOTES_PAGE)}>
      {countOf(count, "note")}
    </button>
  ) : null;
}
