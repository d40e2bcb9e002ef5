// Draws what a run puts on the picture: tokens, an image, heads, feature maps and a prediction.
import {
  BAR_LENGTH,
  barsStart,
  cellsOf,
  chipsOf,
  type Exhibit,
  extentOf,
  figuresOf,
  labelOf,
  MAP_SIDE,
  ROW,
} from "../layout/exhibits";
import type { PlacedBox, PlacedSlab, Rect } from "../layout/types";
import type { Bar } from "../wire";
import type { Marks } from "./marks";

const STRONGEST_TINT = 0.6;

function drawTokens(tokens: readonly [number, string][], gaze: readonly number[] | undefined) {
  return chipsOf(tokens).map(({ at, text, ...rect }) => (
    <g class="gv-token" data-token={at < 0 ? undefined : at}>
      {at >= 0 && <rect {...rect} rx={4} />}
      {gaze?.[at] !== undefined && (
        <rect class="gv-gaze" {...rect} rx={4} style={{ opacity: STRONGEST_TINT * gaze[at] }} />
      )}
      <text x={rect.x + rect.width / 2} y={rect.y + rect.height / 2} text-anchor="middle">
        {text}
      </text>
    </g>
  ));
}

function drawBars(bars: readonly Bar[], width: number) {
  const start = barsStart(bars);
  const most = Math.max(...bars.flatMap(({ share, before }) => [share, before ?? 0]));
  const length = (share: number) => Math.max(1, (BAR_LENGTH * share) / (most || 1));
  return bars.map((bar, row) => (
    <g class="gv-bar" data-append={bar.token} transform={`translate(0 ${row * ROW})`}>
      <rect class="gv-bar-row" x={-4} y={-1} width={width + 8} height={ROW - 1} rx={4} />
      <text class="gv-bar-label" x={start - 6} y={8} text-anchor="end">
        {labelOf(bar).text}
      </text>{" "}
      <rect class="gv-bar-now" x={start} y={2} width={length(bar.share)} height={9} rx={2} />
      {bar.before !== undefined && (
        <rect class="gv-bar-before" x={start} y={12} width={length(bar.before)} height={3} />
      )}
      <text x={width} y={8} text-anchor="end">
        {figuresOf(bar)}
      </text>{" "}
    </g>
  ));
}

/** One picture over all cells, each of which takes a click. */
function drawMaps(
  cells: readonly Rect[],
  picture: string | undefined,
  data: (at: number) => object,
) {
  return (
    <>
      {cells.map((cell, at) => (
        <rect class="gv-map" {...cell} {...data(at)} />
      ))}
      {picture && <image href={picture} {...extentOf(cells)} preserveAspectRatio="none" />}
    </>
  );
}

function drawHeads(exhibit: Exhibit & { kind: "heads" }, id: string, marks: Marks) {
  const cells = cellsOf(exhibit.count, exhibit.columns, exhibit.side);
  const { width, height } = extentOf(cells);
  const picture = marks.sprites.get(id)?.picture;
  const missing = picture === "" ? "Unknown" : marks.isExported && !picture && "Not in this page";
  const chosen = marks.selected.has(id) && cells[Math.min(marks.head, cells.length - 1)];
  if (missing) {
    return (
      <text x={width / 2} y={height / 2} text-anchor="middle">
        {missing}
      </text>
    );
  }
  return (
    <>
      {drawMaps(cells, picture, (at) => ({ "data-head": at }))}
      {chosen && <rect class="gv-map-chosen" {...chosen} />}
    </>
  );
}

export function drawExhibit({ box: { id, exhibit }, exhibitAt }: PlacedBox, marks: Marks) {
  if (!exhibit || !exhibitAt) return null;
  const { x, y, width, height } = exhibitAt;
  const picture = marks.sprites.get(id)?.picture;
  return (
    <g class={`gv-exhibit gv-exhibit-${exhibit.kind}`} transform={`translate(${x} ${y})`}>
      {exhibit.kind === "tokens" && drawTokens(exhibit.tokens, marks.gaze.get(id))}
      {exhibit.kind === "prediction" && drawBars(exhibit.bars, width)}
      {exhibit.kind === "heads" && drawHeads(exhibit, id, marks)}
      {exhibit.kind === "image" && picture && (
        <image href={picture} width={width} height={height} preserveAspectRatio="none" />
      )}
    </g>
  );
}

/** Some of a stage's feature maps, in the place of its slab. */
export function drawStrip({ id, x, y, maps = 0 }: PlacedSlab, marks: Marks) {
  const sprite = marks.sprites.get(id);
  return (
    <g class="gv-exhibit gv-strip" data-stage={id} transform={`translate(${x} ${y})`}>
      {drawMaps(cellsOf(maps, maps, MAP_SIDE), sprite?.picture, (at) => ({
        "data-channel": sprite?.channels?.[at],
      }))}
    </g>
  );
}
