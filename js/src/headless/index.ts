// The entry of the bundle that the kernel runs. It has no DOM: see export/headless.py.
import type { Engine } from "../layout/engine";
import { sceneOf } from "../store/scene";
import { traceFrom } from "../store/trace";
import type { Snapshot } from "../wire";
import { drawImage, type ImageRequest } from "./image";

/** The kernel's functions. Arguments and results are JSON, which is all that its binding carries. */
declare function runDot(sources: string): string;
declare function reply(outcome: string): void;

const engine: Engine = {
  run: async (sources) => JSON.parse(runDot(JSON.stringify(sources))),
  release() {},
};

Object.assign(globalThis, {
  // The layout pauses so that a page can respond. Here nothing else is waiting.
  setTimeout: (resume: () => void) => Promise.resolve().then(resume),
  draw(request: string) {
    drawImage(JSON.parse(request) as ImageRequest, engine).then(
      (svg) => reply(JSON.stringify({ svg })),
      (error) => reply(JSON.stringify({ error: String(error) })),
    );
  },
  trace(levels: string, trace: string): string {
    const scene = sceneOf({ levels: JSON.parse(levels) } as Snapshot);
    const { boxes, segments } = traceFrom(scene, JSON.parse(trace));
    const pairs = [...segments].flatMap(([level, ids]) => [...ids].map((id) => [level, id]));
    return JSON.stringify([...boxes, ...pairs]);
  },
});
