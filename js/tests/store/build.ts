import { strFromU8, strToU8, zlibSync } from "fflate";
import { sceneOf } from "../../src/store/scene";
import type { Scene } from "../../src/store/types";
import type { Level, Segment, Snapshot, Traits, ValueInfo, WireBox } from "../../src/wire";

export function pack(value: unknown): string {
  return btoa(strFromU8(zlibSync(strToU8(JSON.stringify(value))), true));
}

export function box(id: string, more: Partial<WireBox> = {}): WireBox {
  return { id, kind: "op", label: id, category: "other", inputs: [], outputs: [], ...more };
}

export function group(id: string, more: Partial<WireBox> = {}): WireBox {
  return box(id, { kind: "group", canOpen: true, ...more });
}

export function link(source: string, target: string, port: string, more?: Partial<Segment>) {
  return { id: `${source}>${target}:${port}`, source, target, port, ...more };
}

export function level(id: string, boxes: WireBox[], links: Segment[] = [], values?: ValueInfo[]) {
  return { id, boxes, links, values: values ?? [] };
}

export function snapshot(...levels: Level[]): Snapshot {
  const symbols: [string, string][] = [
    ["B", "batch_size"],
    ["S", "max_length"],
  ];
  const summary = { name: "m", description: "", ops: 0, parameters: 0, symbols, warnings: [] };
  return { summary, levels };
}

export function scene(...levels: Level[]): Scene {
  return sceneOf(snapshot(...levels));
}

export function traits(first: Snapshot, more: Partial<Traits> = {}): Traits {
  return {
    _snapshot: { rev: 0, data: pack(first) },
    _log: [],
    _batch: null,
    _latest: 0,
    _decorations: "",
    _focus: null,
    _progress: "",
    _color: "category",
    _trace: null,
    selection: [],
    expanded: [],
    insets: [],
    height: 500,
    direction: "down",
    plumbing: false,
    step: null,
    version: 0,
    _versions: null,
    _memory: "",
    _watch: "",
    _watch_tail: "",
    _watch_step: null,
    _edits: { serial: 0 },
    _editing: false,
    _bookmark: null,
    ...more,
  };
}
