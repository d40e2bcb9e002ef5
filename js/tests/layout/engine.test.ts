import { afterEach, expect, test, vi } from "vitest";
import { readDot } from "../../src/layout/dot";
import { acquireEngine } from "../../src/layout/engine";

const SOURCE = "digraph{n0->n1}";

class SilentWorker {
  static live = new Set<SilentWorker>();
  onerror?: (event: Event) => void;
  onmessage?: (event: { data: unknown }) => void;

  constructor() {
    SilentWorker.live.add(this);
  }

  postMessage() {}

  terminate() {
    SilentWorker.live.delete(this);
  }
}

class RefusedWorker {
  constructor() {
    throw new DOMException("Refused", "SecurityError");
  }
}

class FailingWorker extends SilentWorker {
  override postMessage() {
    queueMicrotask(() => this.onerror?.(new Event("error")));
  }
}

class StuckWorker extends SilentWorker {
  override postMessage() {
    this.onmessage?.({ data: "started" });
  }
}

async function runWith(worker: unknown, sources: string[]) {
  vi.stubGlobal("Worker", worker);
  vi.useFakeTimers();
  const engine = acquireEngine();
  const pending = engine.run(sources);
  await vi.runAllTimersAsync();
  const outputs = await pending;
  engine.release();
  return outputs.map((output) => output && readDot(output).length);
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test.each([RefusedWorker, FailingWorker, SilentWorker])(
  "the page stands in for %o",
  async (kind) => {
    expect(await runWith(kind, [SOURCE])).toEqual([2]);
    expect(SilentWorker.live.size).toBe(0);
  },
);

test("a source that hangs the worker is not tried on the page", async () => {
  expect(await runWith(StuckWorker, [SOURCE])).toEqual([null]);
});

test("a source that fails does not spoil the next", async () => {
  expect(await runWith(RefusedWorker, ["digraph{", SOURCE])).toEqual([null, 2]);
});

test("widgets share one worker, which ends with the last of them", () => {
  vi.stubGlobal("Worker", SilentWorker);
  const [first, second] = [acquireEngine(), acquireEngine()];
  void first.run([]);
  first.release();
  expect(SilentWorker.live.size).toBe(1);
  second.release();
  expect(SilentWorker.live.size).toBe(0);
});
