import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { authoredLabel, titleOf } from "../../format";
import { wayToOpen } from "../../store/insets";
import { ancestors, boxOf } from "../../store/links";
import { FRAME, type Scene } from "../../store/types";
import { useView } from "../view";
import { Menu } from "./menu";

const MOST_SHOWN = 10;

export interface Crumb {
  readonly id: string;
  readonly label: string;
  /** What the author calls it, where `label` is its role. */
  readonly name?: string;
}

/** From the model down to the box, or to the innermost group that holds all of several. */
export function crumbsTo(scene: Scene, ids: readonly string[]): Crumb[] {
  const [first = [], ...others] = ids
    .filter((id) => boxOf(scene, id))
    .map((id) => [...ancestors(scene, id), id]);
  const shared = first.filter((id, depth) => others.every((path) => path[depth] === id));
  return [
    { id: FRAME, label: scene.summary.name || "model" },
    ...shared.map((id) => {
      const box = boxOf(scene, id);
      return { id, label: box ? titleOf(box) : id, name: box?.title && authoredLabel(box) };
    }),
  ];
}

export function Breadcrumbs() {
  const { session, canvas } = useView();
  const scene = session.scene.value;
  const selection = session.selection.value;
  const crumbs = scene ? crumbsTo(scene, selection.length ? selection : [canvas.framed.value]) : [];
  const { bar, dropped } = useFitting(crumbs);

  // The middle goes first, from the outside in, and then the model's name.
  const start = dropped === crumbs.length - 1 ? 0 : 1;
  const visit = (crumb: Crumb) => {
    if (crumb.id === FRAME) return canvas.fit();
    // A group around the last crumb opens too, to show the next part of the way.
    const way = crumbs.slice(1, Math.min(crumbs.indexOf(crumb) + 1, crumbs.length - 1));
    const closed = scene
      ? wayToOpen(scene, canvas.shownInsets.peek(), crumbs.at(-1)?.id ?? FRAME)
      : [];
    session.open(way.map(({ id }) => id).filter((id) => closed.includes(id)));
    canvas.reveal([crumb.id]);
  };
  const link = (crumb: Crumb) => (
    <button
      key={crumb.id}
      type="button"
      class="gvp-crumb gvp-clip"
      title={[crumb.label, crumb.name].filter(Boolean).join(" · ")}
      aria-current={crumb === crumbs.at(-1) ? "location" : undefined}
      onClick={() => visit(crumb)}
    >
      {crumb.label}
      {crumb.name && crumb === crumbs.at(-1) && <span class="gvp-authored"> {crumb.name}</span>}
    </button>
  );
  const items = crumbs
    .slice(start, start + dropped)
    .map((crumb) => ({ label: crumb.label, hint: crumb.name, run: () => visit(crumb) }));
  const parts = [
    ...crumbs.slice(0, start).map(link),
    dropped > 0 && (
      <Menu
        label="Outer groups"
        face="…"
        buttonClass="gvp-crumb"
        groups={() => [{ label: "Outer groups", items }]}
      />
    ),
    ...crumbs.slice(start + dropped).map(link),
  ].filter(Boolean);
  const separator = () => <span aria-hidden="true">›</span>;
  return (
    <nav ref={bar} class="gvp-crumbs" aria-label="Place in the model" data-tight={start === 0}>
      {parts.flatMap((part, index) => (index ? [separator(), part] : [part]))}
    </nav>
  );
}

/** Drops one crumb at a time, before the browser paints, until the rest fit the bar. */
function useFitting(crumbs: readonly Crumb[]) {
  const bar = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(0);
  const [fit, setFit] = useState({ key: "", dropped: 0 });
  const key = JSON.stringify([width, crumbs]);
  const dropped = fit.key === key ? fit.dropped : Math.max(0, crumbs.length - MOST_SHOWN);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (bar.current) observer.observe(bar.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (!bar.current || dropped >= crumbs.length - 1) return;
    if (bar.current.scrollWidth > bar.current.clientWidth) setFit({ key, dropped: dropped + 1 });
  });
  return { bar, dropped };
}
