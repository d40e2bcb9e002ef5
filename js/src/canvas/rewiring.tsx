// The edit mode's layer: ports, and the line that is dragged between them.
import { computed, effect, signal } from "@preact/signals";
import { pointer } from "d3-selection";
import { render } from "preact";
import type { Point } from "../layout/types";
import type { InputPort } from "../store/editing";
import { classes } from "./box";
import type { Controls } from "./controls";
import { areaOf } from "./framing";
import { contains, locateExactly, type Picture } from "./geometry";
import { type Port, portsOf } from "./ports";
import { findVisible, TEXT_SCALE } from "./visible";

/** In pixels: how near a port the line snaps to it, and how far a click may wander. */
const SNAP = 18;
const CLICK = 4;

const inputOf = ({ spot, index }: Port): InputPort => [spot.placed.box.id, index];

function valueName({ scene }: Picture, { spot, pin }: Port): string {
  const value = scene.homes.get(spot.placed.box.id)?.values.get(pin.value ?? "");
  return value?.name ?? pin.value ?? "omitted";
}

function curve(from: Point, to: Point, { direction }: Picture): string {
  const bend = Math.min(60, Math.hypot(to.x - from.x, to.y - from.y) / 2);
  const [x, y] = { down: [0, bend], up: [0, -bend], right: [bend, 0], left: [-bend, 0] }[
    direction
  ] as [number, number];
  return `M${from.x} ${from.y}C${from.x + x} ${from.y + y} ${to.x - x} ${to.y - y} ${to.x} ${to.y}`;
}

export function paintPorts(world: SVGGElement, controls: Controls): void {
  const { surface, session, camera, director, signal: lifetime } = controls;
  const { editing } = session;
  const layer = document.createElementNS("http://www.w3.org/2000/svg", "g");
  // The inspector offers the same to a keyboard and a screen reader.
  layer.setAttribute("aria-hidden", "true");
  world.after(layer);
  /** On the surface. */
  const hand = signal<Point | null>(null);
  /** By port, why it cannot take the source, or the empty string. */
  const verdicts = signal<ReadonlyMap<string, string>>(new Map());
  let asked = new Set<string>();
  let pressed: Point | undefined;

  const ports = computed(() => {
    const picture = director.picture.value;
    if (!picture || !editing.active.value) return [];
    const view = camera.view.value;
    if (view.k < TEXT_SCALE) return [];
    const { boxes } = findVisible(picture.root, areaOf(view, camera.size.value), view.k);
    return boxes.flatMap((spot) => portsOf(picture, spot));
  });
  const tip = computed(() => {
    const { x, y, k } = camera.view.value;
    return hand.value && { x: (hand.value.x - x) / k, y: (hand.value.y - y) / k };
  });
  /** The nearest input that is close by, or on the box under the pointer. */
  const aimed = computed(() => {
    const at = tip.value;
    if (!at) return undefined;
    const distance = (port: Port) => Math.hypot(port.x - at.x, port.y - at.y);
    const isNear = (port: Port) =>
      distance(port) * camera.view.peek().k < SNAP ||
      (port.spot.placed.box.id !== editing.source.value?.box &&
        contains(port.spot, { ...at, width: 0, height: 0 }));
    return ports.value
      .filter((port) => port.isInput && isNear(port))
      .sort((a, b) => distance(a) - distance(b))[0];
  });

  function follow(event: PointerEvent): Point {
    const [x, y] = pointer(event, surface);
    if (editing.source.peek()) hand.value = { x, y };
    return { x, y };
  }

  function press(event: PointerEvent, port: Port, picture: Picture): void {
    if (event.button !== 0 || picture.scene !== session.scene.peek()) return;
    surface.focus({ preventScroll: true });
    if (port.isInput) editing.connect(inputOf(port));
    else {
      editing.start(port.spot.placed.box.id, port.pin.value ?? "", valueName(picture, port));
      layer.setPointerCapture(event.pointerId);
      pressed = follow(event);
    }
  }

  /** A click on an output leaves the connection open, for a click on an input to end it. */
  function release(event: PointerEvent): void {
    const from = pressed;
    pressed = undefined;
    if (!from) return;
    const { x, y } = follow(event);
    if (Math.hypot(x - from.x, y - from.y) <= CLICK) return;
    const port = event.type === "pointerup" && aimed.peek();
    if (port) editing.connect(inputOf(port));
    else editing.source.value = null;
  }

  function drawPort(port: Port, picture: Picture, isSource: boolean) {
    const verdict = port.isInput ? verdicts.value.get(port.key) : undefined;
    const name = classes(
      "gv-pin",
      port.isInput ? "gv-pin-in" : "gv-pin-out",
      verdict === "" && "gv-fits",
      verdict && "gv-unfit",
      (isSource || port.key === aimed.value?.key) && "gv-aimed",
    );
    const title = [port.pin.name, valueName(picture, port)].filter(Boolean).join(": ");
    return (
      <g
        key={port.key}
        class={name}
        data-port={port.key}
        transform={`translate(${port.x} ${port.y})`}
        onPointerDown={(event) => press(event, port, picture)}
      >
        <title>{verdict || title}</title>
        <circle r={8} />
        <circle r={4} />
      </g>
    );
  }

  function draw(picture: Picture) {
    const source = editing.source.value;
    const spot = source && locateExactly(picture, source.box);
    const from = spot
      ? portsOf(picture, spot).find(({ isInput, pin }) => !isInput && pin.value === source.value)
      : undefined;
    const target = aimed.value;
    const to = target ?? tip.value;
    const { x, y, k } = camera.view.value;
    return (
      <g transform={`translate(${x} ${y}) scale(${k})`}>
        {from && to && (
          <path
            class={classes("gv-lead", target && verdicts.value.get(target.key) && "gv-unfit")}
            d={curve(from, to, picture)}
          />
        )}
        {ports.value.map((port) => drawPort(port, picture, port.key === from?.key))}
        {target && (
          <text class="gv-pin-name" x={target.x + 10} y={target.y - 11}>
            {target.pin.name}
          </text>
        )}
      </g>
    );
  }

  const stops = [
    effect(() => {
      if (!editing.source.value) hand.value = null;
      asked = new Set();
      verdicts.value = new Map();
    }),
    effect(() => {
      const source = editing.source.value;
      if (!source) return;
      const inputs = ports.value.filter(({ isInput }) => isInput);
      // After the effect above, whichever of them runs first.
      queueMicrotask(async () => {
        const fresh = inputs.filter(({ key }) => !asked.has(key));
        if (fresh.length === 0) return;
        for (const { key } of fresh) asked.add(key);
        // Without an answer nothing lights up, and the connection itself gets the reason.
        const reasons = await editing.probe(source, fresh.map(inputOf)).catch(() => null);
        if (!reasons || editing.source.peek() !== source) return;
        const found = fresh.map(({ key }, index) => [key, reasons[index] ?? ""] as const);
        verdicts.value = new Map([...verdicts.peek(), ...found]);
      });
    }),
    effect(() => {
      const picture = director.picture.value;
      render(picture && editing.active.value ? draw(picture) : null, layer);
    }),
  ];
  const options = { signal: lifetime };
  // A port is neither a grip for the camera nor the background.
  for (const type of ["mousedown", "touchstart", "click", "dblclick"]) {
    layer.addEventListener(type, (event) => event.stopPropagation(), options);
  }
  surface.addEventListener("pointermove", follow, options);
  layer.addEventListener("pointerup", release, options);
  layer.addEventListener("pointercancel", release, options);
  lifetime.addEventListener("abort", () => {
    for (const stop of stops) stop();
    render(null, layer);
  });
}
