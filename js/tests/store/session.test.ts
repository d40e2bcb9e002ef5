import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { standaloneHost } from "../../src/hosts/standalone";
import type { Connection } from "../../src/store/host";
import { KERNEL_GONE, OVERDUE_MS } from "../../src/store/requests";
import { POLL_MS } from "../../src/store/resync";
import { createSession } from "../../src/store/session";
import { ECHO_MS } from "../../src/store/shared";
import type { ReplyMessage, RequestMessage, Traits } from "../../src/wire";
import { box, group, level, pack, snapshot, traits } from "./build";

const TOP = level("", [box("a"), group("g"), group("far")]);
const INNER = level("g", [group("h")]);

/** A session whose kernel answers only when the test makes it. */
function connect(more: Partial<Traits> = {}, connection: Partial<Connection> = {}) {
  const host = standaloneHost(traits(snapshot(TOP, INNER), more));
  const sent: RequestMessage[] = [];
  let hear: (reply: ReplyMessage) => void;
  const session = createSession({
    ...host,
    kernel: {
      missedMessages: false,
      reachability: () => "unknown",
      async verify() {},
      ...connection,
    },
    send: (message) => sent.push(message),
    listen(onChange, onReply) {
      hear = onReply;
      return host.listen(onChange, onReply);
    },
  });
  const reply = (index: number, body: Partial<ReplyMessage>) =>
    hear({ kind: "reply", id: sent[index]?.id ?? "", ...body });
  const top = () => [...(session.scene.value?.levels.get("")?.boxes.keys() ?? [])];
  vi.advanceTimersByTime(1);
  return { host, session, sent, reply, top };
}

const adding = (rev: number, id: string) => ({
  rev,
  data: pack({ levels: [{ id: "", boxes: [box(id)] }] }),
});

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

describe("revisions", () => {
  test("the traits alone rebuild the scene", () => {
    const { top, sent } = connect({ _log: [adding(1, "b")], _batch: adding(2, "层") });
    expect(top()).toEqual(["a", "g", "far", "b", "层"]);
    expect(sent).toEqual([]);
  });

  test("untouched levels keep their identity, across a new snapshot too", () => {
    const { host, session, top } = connect();
    const inner = session.scene.value?.levels.get("g");
    host.update({ _batch: adding(1, "b") });
    expect(session.scene.value?.levels.get("g")).toBe(inner);
    host.update({ _snapshot: { rev: 5, data: pack(snapshot(level("", [group("g")]), INNER)) } });
    expect(top()).toEqual(["g"]);
    expect(session.scene.value?.levels.get("g")).toBe(inner);
  });

  test("a gap asks again, less and less often, until it is filled", () => {
    const { host, session, sent, top } = connect();
    host.update({ _batch: adding(2, "c") });
    expect(session.stale.value).toBe(true);
    expect(top()).not.toContain("c");
    vi.advanceTimersByTime(8000);
    expect(sent.map(({ request }) => request.method)).toEqual(Array(4).fill("sync"));
    host.update({ _log: [adding(1, "b")] });
    expect(session.stale.value).toBe(false);
    expect(top().slice(-2)).toEqual(["b", "c"]);
    vi.advanceTimersByTime(600_000);
    expect(sent).toHaveLength(4);
  });

  test("unreadable data is an error until a new snapshot comes", () => {
    const { host, session, top } = connect();
    host.update({ _batch: { rev: 1, data: "AAAA" } });
    expect(session.error.value).toContain("could not be read");
    host.update({ _snapshot: { rev: 1, data: pack(snapshot(TOP)) } });
    expect(session.error.value).toBeNull();
    expect(top()).toHaveLength(3);
  });

  test.each([{ expanded: ["far"] }, { _progress: "shapes" }])("connecting to %o syncs", (more) => {
    expect(connect(more).sent).toHaveLength(1);
  });
});

describe("missed messages", () => {
  test("deltas that passed while the front end loaded leave no gap", () => {
    const host = standaloneHost(traits(snapshot(TOP), { _batch: adding(3, "d") }));
    const session = createSession(host, [adding(1, "b"), adding(2, "c")]);
    expect(session.stale.value).toBe(false);
    expect(session.scene.value?.levels.get("")?.boxes.size).toBe(6);
  });

  test("pending work is asked about, one question at a time, and once after it ends", async () => {
    const { host, sent, reply } = connect({ _progress: "shapes" });
    await vi.advanceTimersByTimeAsync(60 * POLL_MS);
    expect(sent).toHaveLength(1);
    host.update({ _batch: adding(1, "b"), _progress: "" });
    for (const index of [0, 1]) {
      reply(index, {});
      await vi.advanceTimersByTimeAsync(60 * POLL_MS);
    }
    expect(sent.map(({ request }) => request)).toEqual(
      [0, 1].map((held) => ({ method: "sync", held })),
    );
  });

  test("a page that was deaf is out of date until it has every trait again", async () => {
    const { host, session, sent, reply } = connect({}, { missedMessages: true });
    expect(sent[0]?.request).toEqual({ method: "sync", held: null });
    expect(session.stale.value).toBe(true);
    session.select(["a"]);
    host.update({ selection: [], height: 123 });
    reply(0, {});
    await vi.advanceTimersByTimeAsync(10 * ECHO_MS);
    expect(session.stale.value).toBe(false);
    expect([session.selection.value, session.height.value]).toEqual([["a"], 123]);
  });
});

describe("two-way traits", () => {
  test("closing remembers what was open inside, which is then not awaited", () => {
    const { host, session } = connect();
    session.open(["g", "h", "gone"]);
    expect([...session.awaited.value]).toEqual(["h"]);
    session.close(["g"]);
    expect(host.get("expanded")).toEqual(["h", "gone"]);
    expect(session.awaited.value.size).toBe(0);
    expect(session.openAll()).toBe(true);
    expect(session.expanded.value.has("g")).toBe(true);
  });

  test("late echoes never show", () => {
    const { host, session } = connect();
    for (const id of ["a", "g", "h"]) session.select([id]);
    const shown: (readonly string[])[] = [];
    session.selection.subscribe((ids) => shown.push(ids));
    for (const id of ["a", "g", "h"]) host.update({ selection: [id] });
    vi.advanceTimersByTime(10 * ECHO_MS);
    expect(shown).toEqual([["h"]]);
  });

  test("Python has the last word, even if it repeats an earlier write", () => {
    const { host, session } = connect();
    session.select(["a"]);
    session.select(["g"]);
    host.update({ selection: ["a"] });
    vi.advanceTimersByTime(ECHO_MS);
    expect(session.selection.value).toEqual(["a"]);
    host.update({ selection: ["h"] });
    expect(session.selection.value).toEqual(["h"]);
  });
});

describe("requests", () => {
  test("they wait for a busy kernel, and take only their own replies", async () => {
    const { session, reply } = connect();
    const doc = session.doc("a");
    const tensor = session.tensor("a", "w");
    vi.advanceTimersByTime(OVERDUE_MS);
    reply(0, { id: "of another page", result: "wrong" });
    expect(session.unanswered.value).toBe(true);
    reply(1, { error: "The file has changed." });
    reply(0, { result: "# Relu" });
    expect(session.unanswered.value).toBe(false);
    await expect(doc).resolves.toBe("# Relu");
    await expect(tensor).rejects.toThrow("The file has changed.");
  });

  test("a busy kernel is told from one that is gone, which fails what was waiting", async () => {
    let reachability: ReturnType<Connection["reachability"]> = "connected";
    const { session } = connect({}, { reachability: () => reachability });
    const failed = expect(session.doc("a")).rejects.toThrow(KERNEL_GONE);
    const statuses = [];
    for (reachability of ["connected", "unknown", "gone"] as const) {
      await vi.advanceTimersByTimeAsync(OVERDUE_MS);
      statuses.push(session.kernel.value);
    }
    expect(statuses).toEqual(["busy", "silent", "gone"]);
    await failed;
    await expect(session.export("svg")).rejects.toThrow(KERNEL_GONE);
    expect(vi.getTimerCount()).toBe(0);
  });

  test("a page without a kernel says so", async () => {
    const session = createSession(standaloneHost(traits(snapshot(TOP))));
    await expect(session.doc("a")).rejects.toThrow("kernel");
    session.dispose();
  });

  test("dispose leaves no timer or listener", async () => {
    const { host, session, top } = connect({ _batch: adding(2, "c") });
    const doc = session.doc("a");
    session.dispose();
    await expect(doc).rejects.toThrow("closed");
    expect(vi.getTimerCount()).toBe(0);
    host.update({ _log: [adding(1, "b")] });
    expect(top()).toHaveLength(3);
  });
});
