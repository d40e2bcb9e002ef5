import type { Picture } from "../../src/canvas/geometry";
import type { PlacedBox, PlacedLevel } from "../../src/layout/types";
import type { HeldLevel, Scene } from "../../src/store/types";
import type { WireBox } from "../../src/wire";

/** A closed box, or an open one with its rows. */
export type Cell = string | { id: string; rows: Cell[][] };

const GAP = 30;

export function wireBox(id: string, rest: Partial<WireBox> = {}): WireBox {
  return { id, kind: "op", label: id, category: "math", inputs: [], outputs: [], ...rest };
}

export function heldLevel(id: string, boxes: WireBox[]): HeldLevel {
  const byId = new Map(boxes.map((box) => [box.id, box]));
  return { id, boxes: byId, links: new Map(), values: new Map() };
}

export function sceneOf(levels: HeldLevel[]): Scene {
  return {
    summary: { name: "", description: "", ops: 0, parameters: 0, symbols: [], warnings: [] },
    levels: new Map(levels.map((level) => [level.id, level])),
    homes: new Map(levels.flatMap((level) => [...level.boxes.keys()].map((id) => [id, level]))),
  };
}

/** Places rows of boxes one below another. */
export function pictureOf(top: Cell[][]): Picture {
  const held: HeldLevel[] = [];
  function place(id: string, rows: Cell[][]): PlacedLevel {
    const boxes: PlacedBox[] = [];
    let [width, y] = [0, GAP];
    for (const row of rows) {
      let [x, tallest] = [GAP, 0];
      for (const cell of row) {
        const inside = typeof cell === "string" ? undefined : place(cell.id, cell.rows);
        const box = wireBox(typeof cell === "string" ? cell : cell.id);
        const size = { width: inside?.width ?? 120, height: inside?.height ?? 30 };
        const label = { x: 0, y: 0, text: box.id, anchor: "middle" } as const;
        boxes.push({ box, x, y, ...size, label, inside });
        x += size.width + GAP;
        tallest = Math.max(tallest, size.height);
      }
      width = Math.max(width, x);
      y += tallest + GAP;
    }
    held.push(
      heldLevel(
        id,
        boxes.map(({ box }) => box),
      ),
    );
    return { id, width, height: y, boxes, segments: [], ports: [] };
  }
  const root = place("", top);
  const expanded = new Set(held.map(({ id }) => id));
  return { root, scene: sceneOf(held), expanded, direction: "down", insets: [] };
}

export function grid<T>(rows: number, columns: number, cell: (name: string) => T): T[][] {
  return Array.from({ length: rows }, (_, row) =>
    Array.from({ length: columns }, (_, column) => cell(`${row}.${column}`)),
  );
}
