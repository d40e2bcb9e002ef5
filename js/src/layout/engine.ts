import { library } from "./library";

/** dot's `plain` output for each source, or null where it failed. */
type Outputs = (string | null)[];

export interface Engine {
  run(sources: readonly string[]): Promise<Outputs>;
  release(): void;
}

/** Unless a layout needs it sooner, the worker starts this late, after the first picture. */
const WAKE_MS = 350;
/** A worker that has not spoken by then is taken to be blocked. */
const START_MS = 2000;
/** A worker that spends this long on one source is stuck. */
const RUN_MS = 10_000;

/** Its text runs in the worker, so it may use nothing but its arguments. */
async function runDot(graphviz: ReturnType<typeof library>, source: string) {
  try {
    return (await graphviz.load()).layout(source, "plain", "dot");
  } catch {
    return null;
  }
}

const workerSource = () => `postMessage("started");
const graphviz = (${library})(), run = ${runDot};
let queue = graphviz.load().catch((error) => reportError(error));
onmessage = ({ data }) => {
  for (const source of data) queue = queue.then(() => run(graphviz, source)).then((output) => postMessage([output]));
};`;

interface Job {
  readonly source: string;
  readonly resolve: (output: string | null) => void;
}

class SharedEngine {
  users = 0;
  private worker: Worker | undefined;
  private url: string | undefined;
  private started = false;
  private jobs: Job[] = [];
  private timer: ReturnType<typeof setTimeout> | undefined;
  private graphviz: ReturnType<typeof library> | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  private waking: ReturnType<typeof setTimeout> | undefined;

  constructor() {
    this.waking = setTimeout(() => this.wake(), WAKE_MS);
  }

  run(sources: readonly string[]): Promise<Outputs> {
    this.wake();
    const { worker } = this;
    if (!worker) return Promise.all(sources.map((source) => this.runHere(source)));
    const wasIdle = this.jobs.length === 0;
    const outputs = sources.map(
      (source) => new Promise<string | null>((resolve) => this.jobs.push({ source, resolve })),
    );
    worker.postMessage(sources);
    if (wasIdle) this.watch();
    return Promise.all(outputs);
  }

  /** Ends the worker, and returns the jobs that it had not finished. */
  stop(): Job[] {
    clearTimeout(this.timer);
    clearTimeout(this.waking);
    if (this.worker) {
      this.worker.onmessage = null;
      this.worker.terminate();
    }
    if (this.url) URL.revokeObjectURL(this.url);
    this.worker = this.url = undefined;
    return this.jobs.splice(0);
  }

  private wake(): void {
    if (this.waking === undefined) return;
    clearTimeout(this.waking);
    this.waking = undefined;
    this.start();
  }

  private start(): void {
    this.started = false;
    try {
      this.url = URL.createObjectURL(new Blob([workerSource()], { type: "text/javascript" }));
      this.worker = new Worker(this.url);
    } catch {
      this.stop();
      return;
    }
    this.worker.onerror = (event) => {
      event.preventDefault();
      this.resume(this.stop());
    };
    this.worker.onmessage = ({ data }: MessageEvent<"started" | [string | null]>) => {
      if (data === "started") this.started = true;
      else this.jobs.shift()?.resolve(data[0]);
      this.watch();
    };
  }

  private watch(): void {
    clearTimeout(this.timer);
    if (this.jobs.length === 0) return;
    this.timer = setTimeout(() => this.giveUp(), this.started ? RUN_MS : START_MS);
  }

  private giveUp(): void {
    const jobs = this.stop();
    if (this.started) {
      // What hangs a worker would hang the page, so that source fails and a new worker goes on.
      jobs.shift()?.resolve(null);
      this.start();
    }
    this.resume(jobs);
  }

  private resume(jobs: readonly Job[]): void {
    void this.run(jobs.map((job) => job.source)).then((outputs) => {
      for (const [index, job] of jobs.entries()) job.resolve(outputs[index] ?? null);
    });
  }

  private runHere(source: string): Promise<string | null> {
    this.graphviz ??= library();
    const { graphviz } = this;
    const output = this.queue.then(() => runDot(graphviz, source));
    this.queue = output;
    return output;
  }
}

/** Each widget loads its own copy of the bundle, so they find one another through the page. */
const SHARED = Symbol.for("graphview.engine.1");
const page = globalThis as { [SHARED]?: SharedEngine };

/** Starts the page's engine if need be. It ends when its last user releases it. */
export function acquireEngine(): Engine {
  page[SHARED] ??= new SharedEngine();
  const shared = page[SHARED];
  shared.users++;
  return {
    run: (sources) => shared.run(sources),
    release() {
      if (--shared.users > 0) return;
      for (const job of shared.stop()) job.resolve(null);
      delete page[SHARED];
    },
  };
}
