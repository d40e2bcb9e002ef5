import { batch, computed, signal } from "@preact/signals";
import type { Decorations, MemoryChart, RemoteHit, Revision, TensorStats } from "../wire";
import { CatchUp } from "./catch-up";
import { createEditing } from "./editing";
import { createExploring } from "./exploring";
import type { Host } from "./host";
import { createInsets } from "./inset-actions";
import { segmentsAround } from "./links";
import { awaitedBoxes, heldGroups } from "./opening";
import { Requests } from "./requests";
import { pollWhile, retryWhile } from "./resync";
import { Revisions } from "./revisions";
import { search } from "./search";
import { SharedTrait } from "./shared";
import { expandedAt } from "./tour";
import { traceFrom } from "./trace";
import type { Scene, Session } from "./types";
import { fromBase64, unpack } from "./unpack";
import { createStepper } from "./versions";
import { atStep, createWatch } from "./watch";

/** Some hosts set the traits of one message one by one, which looks like a gap for a moment. */
const GAP_GRACE_MS = 20;
/** The kernel sends a level unasked when `expanded` changes, so asking is a last resort. */
const LEVEL_GRACE_MS = 1000;

const NO_DECORATIONS: Decorations = { overlays: [], highlights: [] };

/**
 * Returns at once: the scene is unpacked when it is first read.
 *
 * `earlyDeltas` passed through the host's traits before the session was made.
 */
export function createSession(
  source: Host,
  earlyDeltas: readonly Revision[] = [],
): Session & { dispose(): void } {
  const revisions = new Revisions();
  const requests = new Requests(source);
  const catchUp = new CatchUp(source, requests);
  const host: Host = {
    ...source,
    set(name, value) {
      catchUp.write(name, value);
      requests.failIfGone();
    },
  };
  const shared = {
    expanded: new SharedTrait(host, "expanded"),
    insets: new SharedTrait(host, "insets"),
    selection: new SharedTrait(host, "selection"),
    trace: new SharedTrait(host, "_trace"),
    editing: new SharedTrait(host, "_editing"),
    bookmark: new SharedTrait(host, "_bookmark"),
    color: new SharedTrait(host, "_color"),
    height: new SharedTrait(host, "height"),
    direction: new SharedTrait(host, "direction"),
    plumbing: new SharedTrait(host, "plumbing"),
    step: new SharedTrait(host, "step"),
    version: new SharedTrait(host, "version"),
    watchStep: new SharedTrait(host, "_watch_step"),
  };
  const arrivals = signal(Number(revisions.receive(host.get("_snapshot"), earlyDeltas)));
  const stale = signal(false);
  const progress = signal("");
  const packedDecorations = signal("");
  const packedMemory = signal("");
  const focus = signal(host.get("_focus"));
  const versionList = signal(host.get("_versions"));
  const versions = createStepper(versionList, shared.version);
  const watch = createWatch(host, shared.watchStep);
  const editing = createEditing(host, shared.editing, requests);

  const pull = () =>
    batch(() => {
      const latest = host.get("_batch");
      const deltas = latest ? [...host.get("_log"), latest] : host.get("_log");
      if (revisions.receive(host.get("_snapshot"), deltas)) arrivals.value = arrivals.peek() + 1;
      stale.value = revisions.hasGap || revisions.isBehind(host.get("_latest"));
      versionList.value = host.get("_versions");
      packedMemory.value = host.get("_memory");
      editing.pull();
      watch.pull();
      progress.value = host.get("_progress");
      packedDecorations.value = host.get("_decorations");
      if (host.get("_focus")?.serial !== focus.peek()?.serial) focus.value = host.get("_focus");
      for (const trait of Object.values(shared)) trait.pull();
    });

  const reading = computed((): { scene: Scene | null; error: string | null } => {
    try {
      return { scene: arrivals.value ? revisions.read() : null, error: null };
    } catch (error) {
      const cause = error instanceof Error ? error.message : String(error);
      return { scene: null, error: `The graph could not be read (${cause}). Run the cell again.` };
    }
  });
  const scene = computed(() => reading.value.scene);
  const expanded = computed(() => new Set(shared.expanded.value.value));
  const insets = createInsets(scene, shared);
  const awaited = computed(() =>
    scene.value ? awaitedBoxes(scene.value, expanded.value, insets.ids.value) : new Set<string>(),
  );
  const selection = shared.selection.value;
  const trace = shared.trace.value;
  const sentDecorations = computed(() =>
    packedDecorations.value ? unpack<Decorations>(packedDecorations.value) : NO_DECORATIONS,
  );
  const decorations = computed(() => {
    const [log, step] = [watch.log.value, watch.step.value];
    return log && step ? atStep(sentDecorations.value, log, step) : sentDecorations.value;
  });

  // A failure leaves `stale` or `awaited` set, which is how the user learns of it.
  const sync = () => requests.ask({ method: "sync", held: revisions.held }).catch(() => {});
  const isWorking = computed(() => progress.value !== "" && requests.kernel.value !== "gone");

  const openStep = (index: number | null, before: ReadonlySet<string>) => {
    const groups = expandedAt(decorations.peek().tour, index, before);
    if (groups) shared.expanded.write(groups);
  };
  // A widget that is linked in the browser sets the step alone. The kernel sends its groups too.
  let lastStep = host.get("step");
  const openLinkedStep = () => {
    if (host.get("step") === lastStep) return;
    lastStep = host.get("step");
    openStep(lastStep, new Set(host.get("expanded")));
  };
  const onHostChange = () =>
    batch(() => {
      pull();
      openLinkedStep();
    });

  pull();
  const stops = [
    host.listen(onHostChange, (reply) => requests.receive(reply)),
    retryWhile(stale, GAP_GRACE_MS, sync),
    pollWhile(isWorking, sync),
    // No version comes if the kernel is busy or gone, and a request finds out which.
    retryWhile(versions.waiting, LEVEL_GRACE_MS, sync),
  ];
  const connecting = setTimeout(() => {
    // What the kernel sent before this page was listening is lost in some hosts.
    const isAwaiting = computed(() => awaited.value.size > 0);
    if (isAwaiting.value && !isWorking.value) sync();
    stops.push(retryWhile(isAwaiting, LEVEL_GRACE_MS, sync));
  });

  const open = (ids: readonly string[]) =>
    shared.expanded.write([...new Set([...expanded.peek(), ...ids])]);

  return {
    page: host.page,
    scene,
    error: computed(() => reading.value.error),
    progress,
    stale: computed(() => stale.value || catchUp.isPending.value),
    kernel: requests.kernel,
    unanswered: requests.unanswered,
    expanded,
    insets,
    awaited,
    selection,
    selectedSegments: computed(() =>
      scene.value ? segmentsAround(scene.value, selection.value) : new Map(),
    ),
    trace,
    traced: computed(() => trace.value && scene.value && traceFrom(scene.value, trace.value)),
    decorations,
    color: shared.color.value,
    focus,
    bookmark: shared.bookmark.value,
    height: shared.height.value,
    direction: shared.direction.value,
    plumbing: shared.plumbing.value,
    versions,
    editing,
    watch,
    exploring: createExploring(requests),
    memory: computed(() => (packedMemory.value ? unpack<MemoryChart>(packedMemory.value) : null)),
    step: shared.step.value,
    tourStep: computed(() => decorations.value.tour?.steps[shared.step.value.value ?? -1]),

    open,
    close(ids) {
      const closed = new Set(ids);
      shared.expanded.write([...expanded.peek()].filter((id) => !closed.has(id)));
    },
    openAll() {
      const held = scene.peek();
      const groups = held && heldGroups(held);
      if (groups) open(groups);
      return groups !== null;
    },
    closeAll: () => shared.expanded.write([]),
    select: (ids) => shared.selection.write([...new Set(ids)]),
    setTrace: (value) => shared.trace.write(value),
    setBookmark: (value) => shared.bookmark.write(value),
    setColor: (name) => shared.color.write(name),
    setHeight: (pixels) => shared.height.write(Math.round(pixels)),
    setDirection: (direction) => shared.direction.write(direction),
    setPlumbing: (shown) => shared.plumbing.write(shown),
    setStep: (index) =>
      batch(() => {
        openStep(index, expanded.peek());
        shared.step.write(index);
      }),

    search(query) {
      if (!scene.value) return { hits: [], total: 0, partial: false };
      const found = search(scene.value, query);
      return host.page?.partial ? { ...found, partial: true } : found;
    },
    async searchRest(query) {
      const hits = await requests.ask<RemoteHit[] | null>({ method: "search", query });
      return (hits ?? []).map(({ name, ...hit }) => ({ ...hit, match: name }));
    },
    doc: (box) => requests.ask<string | null>({ method: "doc", box }),
    tensor: (box, value) => requests.ask<TensorStats>({ method: "tensor", box, value }),
    captured: (tensor) => requests.ask({ method: "captured", ...tensor }),
    heatMap: (tensor, plane) => requests.ask({ method: "heatMap", ...tensor, plane }),
    gradients: (box) => requests.ask({ method: "gradients", box }),
    export: (format, focus = []) =>
      requests.ask<string>({ method: "export", format, focus: [...focus] }).then(fromBase64),

    dispose() {
      clearTimeout(connecting);
      for (const stop of stops) stop();
      for (const trait of Object.values(shared)) trait.dispose();
      insets.dispose();
      versions.dispose();
      requests.dispose();
    },
  };
}
