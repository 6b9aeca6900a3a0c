/** In whose name the object takes a daemon's commit, when the command is over or the daemon cannot tell. */
import { randomUUID } from "node:crypto";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { startWorker } from "../../../test/harness/workerd.ts";
import { EMPTY_CONTENT, IDS_PER_LEASE, newAttributes, S_IFREG, WORKSPACE } from "../../dofs/src/index.ts";
import { FolderDaemon } from "./folder-daemon.ts";

const daemons = [];
let worker;
beforeAll(async () => {
  worker = await startWorker(new URL("./shell-worker.ts", import.meta.url), { durableObjects: { PROJECT: "Project" } });
});
afterEach(() => Promise.all(daemons.splice(0).map((daemon) => daemon.stop())));
afterAll(() => worker?.stop());

const MARKS = { actor: "ann", label: "turn" };

function workspace(name = randomUUID()) {
  const headers = { authorization: "Bearer secret", "x-actor": MARKS.actor, "x-label": MARKS.label };
  const call = async (path, body) =>
    (
      await worker.fetch(`/c/${name}${path}`, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers })
    ).json();
  return {
    call,
    attach(hello) {
      daemons.push(new FolderDaemon(`${worker.url}/c/${name}`, { reportsDoubts: true, ...hello }));
      return daemons.at(-1).dial();
    },
    async lastMarks() {
      const { actor, label, exec } = (await call("/events?kind=commit")).events.at(-1);
      return { actor, label, exec };
    },
  };
}

/** The first commit of a daemon, which creates one file. */
function commitOf(daemon, exec, more = {}) {
  const time = [1, 0];
  const id = daemon.welcome.replica * IDS_PER_LEASE;
  const file = { id, name: `f${id}`, attributes: newAttributes(S_IFREG | 0o644, time), content: EMPTY_CONTENT };
  const operations = [{ op: "create", time, parent: WORKSPACE, ...file }];
  return { commit: { replica: daemon.key, sequence: 1, parts: [{ exec, operations }], whereabouts: [], ...more } };
}

test("a commit for a command that was given up on has its id, actor and label", async () => {
  const ws = workspace();
  const daemon = await ws.attach({ backend: "box" });
  const result = ws.call("/exec", { id: "x", command: "echo up; sleep 60" });
  await vi.waitFor(async () => expect((await ws.call("/exec")).execs).toMatchObject([{ seq: 1 }]), 20_000);
  // A hello that leaves the command out loses it at once, as a long absence would.
  daemon.hello.execs = [];
  daemon.socket.terminate();
  expect((await result).error.code).toBe("BACKEND_LOST");
  await daemon.sync(commitOf(daemon, "x"));
  expect(await ws.lastMarks()).toEqual({ ...MARKS, exec: "x" });
});

test("a plain mount may send a dead daemon's commit, but no daemon may use another backend's command", async () => {
  const ws = workspace();
  const dead = await ws.attach({ backend: "box" });
  await ws.call("/exec", { id: "x", command: "true" });
  await dead.stop();
  const [plain, other] = [await ws.attach({}), await ws.attach({ backend: "other" })];
  await plain.sync(commitOf(dead, "x"));
  expect(await ws.lastMarks()).toEqual({ ...MARKS, exec: "x" });
  for (const stranger of [plain, other]) {
    await stranger.sync(commitOf(stranger, "x", { doubts: ["x"] }));
    expect(await ws.lastMarks()).toEqual({});
  }
  expect(await ws.call("/exec/x")).not.toHaveProperty("uncertain");
});

test("a doubt that comes after the exit shows in the result from then on, and undo refuses", async () => {
  const ws = workspace();
  const daemon = await ws.attach({ backend: "box" });
  expect(await ws.call("/exec", { id: "x", command: "true" })).not.toHaveProperty("uncertain");
  await daemon.sync(commitOf(daemon, undefined, { doubts: ["x"] }));
  expect(await ws.call("/exec/x")).toMatchObject({ uncertain: true });
  expect((await ws.call("/exec?all=true")).execs).toMatchObject([{ uncertain: true }]);
  expect((await ws.call("/undo", { exec: "x" })).error.code).toBe("ENOTSUP");
});

test.each([
  [true, undefined],
  [undefined, true],
])(
  "with reportsDoubts %s, an unmarked change during a command makes uncertain %s",
  async (reportsDoubts, uncertain) => {
    const ws = workspace();
    const daemon = await ws.attach({ backend: "box", reportsDoubts });
    daemon.barrier = async () => void (await daemon.sync(commitOf(daemon, undefined)));
    const result = await ws.call("/exec", { command: "true" });
    expect([result.exitCode, result.uncertain]).toEqual([0, uncertain]);
  },
);
