// The bar in which a reader gives the model another sentence or image, and undoes what-ifs.
import { useEffect, useRef, useState } from "preact/hooks";
import { figuresOf } from "../layout/exhibits";
import type { Session } from "../store/types";
import { messageOf } from "./failure";
import { kernelTrouble } from "./kernel";
import { useView, type View } from "./view";

/** A larger image is scaled down before it travels. Few models take more. */
const LONGEST_SIDE = 1024;
const JPEG_QUALITY = 0.95;
const SENT_AS_THEY_ARE = ["image/png", "image/jpeg"];

async function smallEnough(file: File): Promise<Blob> {
  const image = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  if (scale === 1 && SENT_AS_THEY_ARE.includes(file.type)) return file;
  const side = (size: number) => Math.max(1, Math.round(size * scale));
  const canvas = new OffscreenCanvas(side(image.width), side(image.height));
  const context = canvas.getContext("2d");
  if (context) context.imageSmoothingQuality = "high";
  context?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
}

function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*?,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

function runOnImage({ exploring }: Session, file: File | undefined): void {
  if (!file) return;
  smallEnough(file)
    .then(toBase64)
    .then(
      (image) => exploring.run({ image }),
      (error) => {
        exploring.refusal.value = `${file.name} cannot be read as an image (${messageOf(error)}). Use a PNG or a JPEG.`;
      },
    );
}

/** Lets an image be dropped anywhere on the view. Returns a function that stops. */
export function listenForDrops({ root, session }: View): () => void {
  const onDrag = (event: DragEvent) => {
    const takesImages = session.decorations.peek().prompt?.takes.includes("image");
    if (!takesImages || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.type === "drop") runOnImage(session, event.dataTransfer.files[0]);
  };
  const names = ["dragover", "drop"] as const;
  for (const name of names) root.addEventListener(name, onDrag);
  return () => {
    for (const name of names) root.removeEventListener(name, onDrag);
  };
}

function Sentence({ sent }: { sent: string }) {
  const { exploring } = useView().session;
  const [draft, setDraft] = useState<string | null>(null);
  const submitted = useRef<string | null>(null);
  // What was typed while the model ran stays in the field.
  useEffect(() => {
    const done = submitted.current;
    setDraft((typed) => (typed === done || typed === sent ? null : typed));
  }, [sent]);
  const text = draft ?? sent;
  const submit = () => {
    submitted.current = text;
    exploring.run({ text });
  };
  return (
    <>
      <textarea
        class="gvp-sentence"
        aria-label="Sentence"
        placeholder="Type a sentence, and press Enter"
        rows={1}
        wrap="off"
        dir="auto"
        value={text}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
          event.preventDefault();
          submit();
        }}
      />
      <button type="button" class="gvp-button" disabled={!text} onClick={submit}>
        Run
      </button>
    </>
  );
}

function ImageChooser({ isAlone }: { isAlone: boolean }) {
  const { session } = useView();
  const field = useRef<HTMLInputElement>(null);
  return (
    <>
      <input
        ref={field}
        type="file"
        accept="image/*"
        aria-label="Image"
        onChange={({ currentTarget }) => {
          runOnImage(session, currentTarget.files?.[0]);
          currentTarget.value = "";
        }}
      />
      <button type="button" class="gvp-button" onClick={() => field.current?.click()}>
        Choose an image
      </button>
      {isAlone && <span class="gvp-muted gvp-clip">or drop one on the picture</span>}
    </>
  );
}

/** The likeliest class, since a tall picture has its output far below the image. */
function Answer() {
  const boxes = useView().session.scene.value?.levels.get("")?.boxes.values() ?? [];
  const [best] = [...boxes].flatMap(({ exhibit }) =>
    exhibit?.kind === "prediction" ? exhibit.bars : [],
  );
  return best ? (
    <span class="gvp-clip" title={best.label}>
      <strong>{figuresOf(best)}</strong> <bdi>{best.label}</bdi>
    </span>
  ) : null;
}

export function PromptBar() {
  const { session } = useView();
  const { exploring } = session;
  const prompt = session.decorations.value.prompt;
  const refusal = exploring.refusal.value;
  const { takes = [], changes = [], text = "" } = prompt ?? {};
  const running = exploring.isRunning.value && (kernelTrouble(session) || "Running…");
  const status = running || refusal || (changes.length ? `${changes.join(". ")}.` : "");
  if (!takes.length && !refusal && !changes.length) return null;
  return (
    <section class="gvp-ui gvp-bar gvp-prompt" aria-label="Input">
      {takes.includes("text") && <Sentence sent={text} />}
      {takes.includes("image") && <ImageChooser isAlone={takes.length === 1 && !status} />}
      <span
        class={refusal && !running ? "gvp-clip gvp-danger" : "gvp-clip"}
        role="status"
        title={status}
      >
        {status}
      </span>
      {takes.length === 1 && takes[0] === "image" && !running && !refusal && <Answer />}
      {changes.length > 0 && !session.page && (
        <button type="button" class="gvp-button" onClick={() => exploring.run({ restore: true })}>
          Restore
        </button>
      )}
    </section>
  );
}
