// One head of an attention, large: as a matrix between tokens, or over the image.
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { clamp } from "../../canvas/geometry";
import { percent } from "../../layout/exhibits";
import type { HeadMap, ImagePatches, WireBox } from "../../wire";
import { Section } from "../parts";
import { useLastAnswer } from "../request";
import { useView } from "../view";
import { SilenceButton } from "./silence";
import { countOf, nameOf, paintCells, rowsOf, strengthOf } from "./weights";

const PINK = [208, 72, 152];
const BLACK = [0, 0, 0];
/** More labels than this would be too small to read. Pointing still names each row. */
const MOST_LABELS = 20;
const LOOKED_AT = 4;
const DIMMEST = 0.3;

const within = (share: number, count: number) => clamp(Math.floor(share * count), 0, count - 1);

function sharesAt({ offsetX, offsetY, currentTarget }: PointerEvent): [number, number] {
  const { clientWidth, clientHeight } = currentTarget as Element;
  return [offsetY / clientHeight, offsetX / clientWidth];
}

interface MapProps {
  map: HeadMap;
  rows: number[][];
  row: number | null;
  point(row: number | null): void;
}

function stepper({ row, rows, point }: MapProps, moves: Record<string, number>) {
  return (event: KeyboardEvent) => {
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    event.stopPropagation();
    point(row === null ? 0 : clamp(row + move, 0, rows.length - 1));
  };
}

function Matrix(props: MapProps) {
  const { map, rows, row, point } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const columns = countOf(map.keys);
  useLayoutEffect(() => {
    const most = Math.max(...rows.map((each) => Math.max(...each)));
    paintCells(canvas.current, [rows.length, columns], PINK, (y, x) =>
      strengthOf(rows[y]?.[x] ?? 0, most),
    );
  }, [rows, columns]);
  const isLabelled = Math.max(rows.length, columns) <= MOST_LABELS;
  const aspect = Math.max(0.75, columns / rows.length);
  return (
    <div class="gvp-matrix" onPointerLeave={() => point(null)}>
      <div class="gvp-keys">
        {isLabelled && rows[0]?.map((_, at) => <span dir="auto">{nameOf(map.keys, at)}</span>)}
      </div>
      <div class="gvp-queries">
        {isLabelled &&
          rows.map((_, at) => (
            <span aria-current={at === row} onPointerEnter={() => point(at)}>
              <bdi>{nameOf(map.queries, at)}</bdi>
            </span>
          ))}
      </div>
      <div
        class="gvp-weights"
        style={{ aspectRatio: aspect, minHeight: isLabelled ? `${13 * rows.length}px` : "18px" }}
      >
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label="Attention map. The arrow keys read its rows."
          onPointerMove={(event) => point(within(sharesAt(event)[0], rows.length))}
          onKeyDown={stepper(props, { ArrowUp: -1, ArrowDown: 1 })}
        />
        {row !== null && (
          <i style={{ top: `${(100 * row) / rows.length}%`, height: `${100 / rows.length}%` }} />
        )}
      </div>
    </div>
  );
}

function OverImage(props: MapProps & { patches: ImagePatches }) {
  const { map, rows, row, point, patches } = props;
  const { first, columns } = patches;
  const canvas = useRef<HTMLCanvasElement>(null);
  const isSelf = map.queries.size === map.keys.size;
  useLayoutEffect(() => {
    const mean = () => rows[0]?.map((_, at) => rows.reduce((sum, r) => sum + (r[at] ?? 0), 0));
    const gaze = (row === null && !first ? mean() : rows[row ?? 0])?.slice(first) ?? [];
    const most = Math.max(...gaze);
    paintCells(canvas.current, [patches.rows, columns], BLACK, (y, x) => {
      return (1 - DIMMEST) * (1 - strengthOf(gaze[y * columns + x] ?? 0, most));
    });
  }, [rows, row, first, columns, patches.rows]);
  const patch = isSelf && row !== null && row >= first ? row - first : null;
  const moves = { ArrowUp: -columns, ArrowDown: columns, ArrowLeft: -1, ArrowRight: 1 };
  return (
    <div class="gvp-weights gvp-gaze">
      <img src={patches.picture} alt="The model's input" />
      <canvas
        ref={canvas}
        tabIndex={0}
        aria-label="Attention over the image. The arrow keys move through its patches."
        onPointerMove={(event) => {
          const [y, x] = sharesAt(event);
          if (isSelf) point(first + within(y, patches.rows) * columns + within(x, columns));
        }}
        onPointerLeave={() => point(null)}
        onKeyDown={stepper(props, moves)}
      />
      {patch !== null && (
        <i
          style={{
            top: `${(100 * Math.floor(patch / columns)) / patches.rows}%`,
            left: `${(100 * (patch % columns)) / columns}%`,
            width: `${100 / columns}%`,
            height: `${100 / patches.rows}%`,
          }}
        />
      )}
    </div>
  );
}

function readout({ map: { queries, keys, patches }, rows, row }: MapProps): string {
  if (patches && row !== null) return "It is bright where the marked position looks.";
  if (patches) {
    const who = patches.first ? "the first token looks" : "all positions look on average";
    return `It is bright where ${who}.${queries.size === keys.size ? " Point at a patch." : ""}`;
  }
  const weights = row === null ? undefined : rows[row];
  if (row === null || !weights) {
    const pooled = keys.block > 1 ? ` A cell is the peak of ${queries.block}×${keys.block}.` : "";
    return `Each row shows where that ${queries.tokens ? "token" : "position"} looks.${pooled}`;
  }
  const most = [...weights.entries()].sort((a, b) => b[1] - a[1]).slice(0, LOOKED_AT);
  const listed = most.flatMap(([at, w]) => (w > 0 ? `${nameOf(keys, at)} ${percent(w)}` : []));
  return `“${nameOf(queries, row)}” looks at: ${listed.join(" · ")}`;
}

function Head({ map }: { map: HeadMap }) {
  const { exploring } = useView().session;
  const rows = useMemo(() => rowsOf(map), [map]);
  const [own, point] = useState<number | null>(null);
  const { queries, keys, patches } = map;
  const token = exploring.pointed.value;
  const asked = token && token.box === queries.box ? Math.floor(token.at / queries.block) : own;
  const row = asked !== null && asked < rows.length ? asked : null;
  useEffect(() => {
    const weights = row === null ? undefined : rows[row];
    if (!weights || !keys.box) return;
    const most = Math.max(...weights);
    const gaze = Array.from({ length: keys.size }, (_, at) =>
      strengthOf(weights[Math.floor(at / keys.block)] ?? 0, most),
    );
    exploring.gaze.value = new Map([[keys.box, gaze]]);
    return () => {
      exploring.gaze.value = new Map();
    };
  }, [exploring, rows, row, keys]);
  const props = { map, rows, row, point };
  return (
    <>
      {patches ? <OverImage {...props} patches={patches} /> : <Matrix {...props} />}
      <output class="gvp-muted gvp-readout">{readout(props)}</output>
    </>
  );
}

/** Shows nothing unless the box holds exactly one attention. */
export function AttentionOf({ box }: { box: WireBox }) {
  const { session } = useView();
  const { exploring } = session;
  const [run, head] = [session.decorations.value.run, exploring.head.value];
  const { id } = box;
  const ask = useMemo(
    () => (run ? () => exploring.headMap(id, head) : null),
    [exploring, run, id, head],
  );
  const { result: map, message } = useLastAnswer(ask);
  if (message) return box.category === "attention" ? <p class="gvp-remark">{message}</p> : null;
  if (!run || !map) return null;
  return (
    <Section title={map.heads > 1 ? `Head ${map.head} of 0–${map.heads - 1}` : "Attention"}>
      <Head map={map} />
      {map.heads > 1 && (
        <label class="gvp-slice">
          head
          <input
            type="range"
            aria-label="Head"
            max={map.heads - 1}
            value={Math.min(head, map.heads - 1)}
            onInput={(event) => {
              exploring.head.value = event.currentTarget.valueAsNumber;
            }}
          />
        </label>
      )}
      <SilenceButton wish={{ box: id, head: map.head }}>Silence this head</SilenceButton>
    </Section>
  );
}
