// What only an inset has: the wedge to its box, its stepper, and the button that closes it.
import { CLOSE_ROOM } from "../layout/title";
import type { PlacedBox, Rect } from "../layout/types";
import type { Spot } from "./geometry";

/** What a click on a part of a box does, where it does not select the box. */
export type Action = "previous" | "next" | "close" | "inset";

/** The side of each rectangle that faces the other, as a four-sided shape between them. */
function wedge(from: Rect, to: Rect): string {
  const isBeside = to.x >= from.x + from.width || from.x >= to.x + to.width;
  const side = (rect: Rect, other: Rect, inward: number) => {
    const { x, y, width, height } = rect;
    if (isBeside) {
      const edge = other.x > x ? x + width : x;
      return [`${edge} ${y + inward}`, `${edge} ${y + height - inward}`];
    }
    const edge = other.y > y ? y + height : y;
    return [`${x + inward} ${edge}`, `${x + width - inward} ${edge}`];
  };
  return `M${[...side(from, to, 3), ...side(to, from, 4).reverse()].join("L")}z`;
}

/** The wedges of the insets among these frames. Insets of one box stand in a row, and share one. */
export function drawWedges(frames: readonly Spot[], colorOf: (spot: Spot) => string | undefined) {
  const anchors = new Set<string>();
  const insets = frames.filter(({ placed }) => placed.inset);
  const distance = ({ placed: { inset }, x, y }: Spot) =>
    Math.hypot(x - (inset?.from.x ?? 0), y - (inset?.from.y ?? 0));
  return insets
    .sort((a, b) => distance(a) - distance(b))
    .map((spot) => {
      const { inset } = spot.placed;
      if (!inset || anchors.has(inset.anchor)) return null;
      anchors.add(inset.anchor);
      const style = { color: colorOf(spot) };
      return <path key={inset.anchor} class="gv-wedge" style={style} d={wedge(inset.from, spot)} />;
    });
}

function button(action: Action, x: number, y: number, path: string) {
  return (
    <g
      class={`gv-button gv-button-${action}`}
      data-action={action}
      transform={`translate(${x} ${y})`}
    >
      <rect x={-9} y={-11} width={18} height={22} rx={5} />
      <path d={path} />
    </g>
  );
}

/** The controls in the title of an inset. */
export function drawInsetControls({ inset, stepper, width, label }: PlacedBox) {
  return (
    <>
      {stepper && button("previous", stepper.x - stepper.reach, stepper.y, "M1.5-3.5-2 0l3.5 3.5")}
      {stepper && (
        <text class="gv-member" x={stepper.x} y={stepper.y} text-anchor="middle">
          {inset?.stepping?.number}
        </text>
      )}
      {stepper && button("next", stepper.x + stepper.reach, stepper.y, "M-1.5-3.5 2 0l-3.5 3.5")}
      {button("close", width - CLOSE_ROOM / 2 - 1, label.y, "M-3-3l6 6M3-3l-6 6")}
    </>
  );
}

/** The button that gives a closed box an inset. It shows under the pointer. */
export function drawInsetButton({ width }: PlacedBox) {
  return button("inset", width - 11, 13, "M-5-1.5v3L0 4.5h5v-9H0zM0-4.5v9");
}
