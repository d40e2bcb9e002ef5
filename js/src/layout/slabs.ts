// Stands a slab beside each stage of a convolutional network, to show the size of its tensor.
import { maxOf } from "./collections";
import { MAP_GAP, MAP_SIDE } from "./exhibits";
import { measure } from "./text";
import type { PlacedBox, PlacedSlab } from "./types";

/** The largest face and the thickest slab, in pixels. A face is no taller than its row. */
const [FACE, THICKNESS] = [40, 34];
/** How far the face recedes to the right, and upward, as shares of its width. */
const [RECEDING, RISE] = [0.34, 0.26];
const GAP = 10;

/** A square root keeps 7×7 visible beside 224×224, and 3 channels beside 2,048. */
const compressed = (size: number, largest: number, room: number, least: number) =>
  Math.round(least + (room - least) * Math.sqrt(size / largest));

const stripWidth = (boxes: readonly Pick<PlacedBox, "box">[]) =>
  maxOf(boxes, ({ box }) => (box.slab?.maps ?? 0) * (MAP_SIDE + MAP_GAP));

/** The room that the slabs of these boxes take, to the left of the level's other contents. */
export function slabRoom(boxes: readonly Pick<PlacedBox, "box">[]): number {
  const text = maxOf(boxes, ({ box }) => (box.slab ? measure(box.slab.text, "link") : 0));
  const body = stripWidth(boxes) || THICKNESS + Math.round((RECEDING * FACE) / 2);
  return text && text + GAP + body + GAP;
}

/** Each slab level with its box. `left` is where their room begins. */
export function placeSlabs(boxes: readonly PlacedBox[], left: number): PlacedSlab[] {
  const slabs = boxes.flatMap(({ box }) => box.slab ?? []);
  const side = maxOf(slabs, ({ width, height }) => Math.max(width, height));
  const channels = maxOf(slabs, (slab) => slab.channels);
  const textEnd = left + maxOf(slabs, (slab) => measure(slab.text, "link"));
  const hasMaps = stripWidth(boxes) > 0;
  return boxes.flatMap(({ box: { id, slab }, y, height: boxHeight, inside }) => {
    if (!slab) return [];
    const width = compressed(slab.width, side, FACE, 4);
    const height = compressed(slab.height, side, FACE, 4);
    const depth = { x: Math.round(width * RECEDING), y: Math.round(width * RISE) };
    // A box's slab shows its result, which leaves a frame at the bottom.
    const middle = inside ? y + boxHeight - FACE / 2 : y + Math.round(boxHeight / 2);
    return {
      id,
      x: textEnd + GAP,
      y: middle - Math.round((hasMaps ? MAP_SIDE : height - depth.y) / 2),
      ...(hasMaps && { maps: slab.maps ?? 0 }),
      width: compressed(slab.channels, channels, THICKNESS, 1),
      height,
      depth,
      label: { text: slab.text, x: textEnd, y: middle, anchor: "end" },
    };
  });
}
