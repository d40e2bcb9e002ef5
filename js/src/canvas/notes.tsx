import { effect, type ReadonlySignal, untracked } from "@preact/signals";
import { render } from "preact";
import { CARD_LINE, CARD_PADDING, type Card, obstaclesOf, placeCard } from "./cards";
import type { Controls } from "./controls";
import { areaOf, minimapSize } from "./framing";
import { contains, grow, locateExactly, overlaps } from "./geometry";
import type { Marks } from "./marks";
import { drawSpans, paragraphsOf } from "./prose";
import { findVisible } from "./visible";

/** Cards travel with the picture, and look for new places once it has rested this long. */
const REST_MS = 120;
const SMALLEST_SCALE = 0.6;
const MOST_CARDS = 24;
const BUBBLE = "M-6-7h12a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5v4L1 4h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2z";

/** A full bubble on a box with a note, and a hollow one that counts those in a closed group. */
export function drawNoteMarks(noted: boolean, held: number, scale: number) {
  const size = `scale(${Math.max(1, 0.7 / scale)})`;
  return (
    <>
      {noted && (
        <g class="gv-note-mark" transform={`${size} translate(0 -3)`}>
          <path d={BUBBLE} />
          <path class="gv-note-lines" d="M-4.5-3h9M-4.5 0h6" />
        </g>
      )}
      {held > 0 && (
        <g
          class="gv-note-mark gv-holds-notes"
          transform={`${size} translate(${noted ? 19 : 0} -3)`}
        >
          <path d={BUBBLE} />
          <text y={-1} text-anchor="middle">
            {held > 9 ? "9+" : held}
          </text>
        </g>
      )}
    </>
  );
}

/** A note's text, with a line to the box whose id is given. */
export function drawCard([id, { x, y, width, height, lines, leader }]: [string, Card]) {
  return (
    <g key={id} class="gv-note" data-note={id}>
      <path d={`M${leader[0].x} ${leader[0].y}L${leader[1].x} ${leader[1].y}`} />
      <rect x={x} y={y} width={width} height={height} rx={4} />
      {lines.map((line, index) => (
        <text x={x + CARD_PADDING + line.indent} y={y + CARD_PADDING + (index + 0.5) * CARD_LINE}>
          {drawSpans(line)}{" "}
        </text>
      ))}
    </g>
  );
}

/** Writes each note beside its box, wherever there is room in the view. */
export function paintNotes(world: SVGGElement, controls: Controls, marks: ReadonlySignal<Marks>) {
  const { session, camera, director, signal } = controls;
  const layer = document.createElementNS("http://www.w3.org/2000/svg", "g");
  // A box's own label already says its note.
  layer.setAttribute("aria-hidden", "true");
  world.after(layer);
  let cards = new Map<string, Card>();
  let timer = 0;

  function place(previous: ReadonlyMap<string, Card>): void {
    const picture = director.picture.peek();
    const { notes } = marks.peek();
    const { k } = camera.target;
    cards = new Map();
    if (picture && notes.size > 0 && k >= SMALLEST_SCALE) {
      const size = camera.size.peek();
      const area = grow(areaOf(camera.target, size), -4);
      const obstacles = obstaclesOf(findVisible(picture.root, area, k));
      const map = minimapSize(picture.root, size);
      const [width, height] = [(map.width + 26) / k, (map.height + 26) / k];
      const corner = { x: area.x + area.width - width, y: area.y + area.height - height };
      obstacles.solid.push({ ...corner, width, height });
      const spots = [...notes.keys()]
        .flatMap((id) => locateExactly(picture, id) ?? [])
        .filter((spot) => overlaps(spot, area))
        .slice(0, MOST_CARDS);
      for (const spot of spots) {
        const { id } = spot.placed.box;
        const old = previous.get(id);
        const stays = old && contains(area, old) && !obstacles.solid.some((r) => overlaps(r, old));
        const card = stays
          ? old
          : placeCard(spot, paragraphsOf(notes.get(id) ?? ""), area, obstacles);
        if (!card) continue;
        cards.set(id, card);
        obstacles.solid.push(grow(card, 5));
      }
    }
    render([...cards].map(drawCard), layer);
  }

  const stops = [
    effect(() => {
      if (director.picture.value && session.decorations.value) untracked(() => place(new Map()));
    }),
    effect(() => {
      const { x, y, k } = camera.view.value;
      layer.setAttribute("transform", `translate(${x} ${y}) scale(${k})`);
      clearTimeout(timer);
      if (camera.size.value) timer = window.setTimeout(() => place(cards), REST_MS);
    }),
  ];
  layer.addEventListener("click", (event) => {
    const id = (event.target as Element).closest("[data-note]")?.getAttribute("data-note");
    if (!id) return;
    event.stopPropagation();
    if (!(event.target as Element).closest("a")) session.select([id]);
  });
  signal.addEventListener("abort", () => {
    for (const stop of stops) stop();
    clearTimeout(timer);
    render(null, layer);
  });
}
