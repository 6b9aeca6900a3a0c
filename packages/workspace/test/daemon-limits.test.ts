/** The hub against daemons that freeze or take too much, on a clock that the test turns. */
import { randomBytes, randomUUID } from "node:crypto";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { packChunk } from "../../dofs/src/index.ts";
import { DaemonBackend } from "../../exec/src/daemon-backend.ts";
import { GRACE_MS } from "../../exec/src/replicas/channel.ts";
import { ReplicaHub } from "../../exec/src/replicas/hub.ts";
import { PATIENCE_MS } from "../../exec/src/replicas/patience.ts";
import {
  REGISTRATION_BURST,
  REGISTRATION_INTERVAL_MS,
  registerReplica,
} from "../../exec/src/replicas/registrations.ts";
import { Shell } from "../../exec/src/shell/shell.ts";
import { FrameTransport, MAX_HASHES_PER_CALL, openDaemonSession } from "../../rpc/src/index.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { localCore } from "./local-workspace.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] }));
afterEach(() => void vi.useRealTimers());

function workspace({ hibernated = [], backends = [] } = {}) {
  let dialling;
  const ctx = { acceptWebSocket() {}, getWebSockets: () => hibernated, getTags: () => [] };
  const core = localCore({ ctx }, { now: () => Date.now(), upgrade: () => ({ socket: dialling }) });
  const hub = new ReplicaHub(core);

  async function attach({ backend, token = "" } = {}) {
    const daemon = { frozen: false, closed: false };
    const transport = new FrameTransport({ send: (frame) => hub.webSocketMessage(socket, frame), close() {} });
    const socket = {
      send: (frame) => daemon.frozen || transport.deliver(frame),
      close: () => Object.assign(daemon, { closed: true }),
      serializeAttachment() {},
    };
    dialling = socket;
    hub.accept(
      new Request("http://test/sync", { headers: { upgrade: "websocket", authorization: `Bearer ${token}` } }),
    );
    const answer = async () => {};
    daemon.authority = openDaemonSession(transport, { poke: answer, start: answer, kill: answer, flush: answer });
    await daemon.authority.hello({ protocols: [1], replica: randomUUID(), backend, execs: [], driver: "", host: "" });
    return daemon;
  }
  return { core, hub, attach, shell: new Shell(core, hub, backends) };
}

async function running(options) {
  const ws = workspace();
  const daemon = await ws.attach({ backend: "box" });
  const handle = await ws.shell.exec("sleep 1000", { id: "x", ...options });
  const ended = vi.fn();
  handle.result().then(ended, ({ code }) => ended(code));
  await vi.advanceTimersByTimeAsync(0);
  return { ...ws, daemon, handle, ended };
}

test("a command with no timeout runs for as long as it likes, and costs no timer", async () => {
  const { ended } = await running();
  expect(vi.getTimerCount()).toBe(0);
  await vi.advanceTimersByTimeAsync(86_400_000);
  expect(ended).not.toHaveBeenCalled();
});

test("the object enforces the timeout that a frozen daemon does not", async () => {
  const { daemon, ended } = await running({ timeoutMs: 60_000 });
  daemon.frozen = true;
  await vi.advanceTimersByTimeAsync(60_000 + PATIENCE_MS - 1);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect([ended.mock.calls, daemon.closed]).toEqual([[["BACKEND_LOST"]], true]);
  // One timer is left, which records the daemon's loss.
  await vi.advanceTimersByTimeAsync(GRACE_MS);
  expect(vi.getTimerCount()).toBe(0);
});

test.each([true, false])("a kill that ends nothing fails the command (frozen: %s)", async (frozen) => {
  const { daemon, handle, ended } = await running();
  daemon.frozen = frozen;
  const killed = handle.kill();
  await vi.advanceTimersByTimeAsync(PATIENCE_MS);
  expect(ended).toHaveBeenCalledWith("BACKEND_LOST");
  await vi.advanceTimersByTimeAsync(GRACE_MS);
  await killed;
});

test("a daemon that is still sending a killed command's files gets the time for it", async () => {
  const { daemon, handle, ended } = await running({ timeoutMs: 1000 });
  await handle.kill();
  for (let i = 0; i < 5; i++) {
    await vi.advanceTimersByTimeAsync(PATIENCE_MS / 2);
    await daemon.authority.lacking([]);
  }
  await daemon.authority.report("x", [{ seq: 1, name: "exit", value: 143 }]);
  await vi.advanceTimersByTimeAsync(0);
  expect([ended.mock.calls, vi.getTimerCount()]).toMatchObject([[[{ exitCode: 143 }]], 0]);
});

test("a command or a barrier that is sent to a frozen daemon fails", async () => {
  const { attach, shell } = workspace();
  (await attach({ backend: "box" })).frozen = true;
  const calls = Promise.allSettled([(await shell.exec("true")).result(), shell.pull()]);
  await vi.advanceTimersByTimeAsync(PATIENCE_MS + GRACE_MS);
  expect((await calls).map(({ reason }) => reason.code)).toEqual(["BACKEND_LOST", "BACKEND_UNAVAILABLE"]);
});

test("an object that woke gives a slow daemon time to dial again, and launches no rival", async () => {
  const launch = vi.fn();
  const hibernated = [{ deserializeAttachment: () => ({ backend: "box" }), close() {} }];
  const { attach, shell } = workspace({ hibernated, backends: [new DaemonBackend({ id: "box", launch })] });
  const started = shell.exec("true");
  await vi.advanceTimersByTimeAsync(2000);
  await attach({ backend: "box" });
  await started;
  await vi.advanceTimersByTimeAsync(0);
  expect(launch).not.toHaveBeenCalled();
});

test("a token that has started too many daemons must wait, and other tokens need not", async () => {
  const { core, hub, attach } = workspace();
  for (let i = 0; i < REGISTRATION_BURST; i++) registerReplica(core.store, `key-${i}`, "box");
  const token = hub.syncToken("box");
  await expect(attach({ token })).rejects.toMatchObject({ code: "EBUSY" });
  expect(registerReplica(core.store, "key-0", "box")).toBe(1);
  await attach();
  await vi.advanceTimersByTimeAsync(REGISTRATION_INTERVAL_MS);
  await attach({ token });
  expect(core.store.replicas.lastLease).toBe(REGISTRATION_BURST + 2);
});

test("a clock that was set back does not lock daemons out", () => {
  const { store } = workspace().core;
  registerReplica(store, "before", "box");
  vi.setSystemTime(Date.now() - 60 * 86_400_000);
  expect(registerReplica(store, "after", "box")).toBe(2);
  vi.setSystemTime(Date.now() + REGISTRATION_INTERVAL_MS);
  expect(registerReplica(store, "later", "box")).toBe(3);
});

test("a sync token cannot take every socket", async () => {
  const { hub, attach } = workspace();
  const token = hub.syncToken("box");
  for (let i = 0; i < 8; i++) await attach({ token });
  await expect(attach({ token })).rejects.toMatchObject({ code: "EBUSY" });
  await attach();
});

test("daemons that never read their answers are dropped before they fill the memory", async () => {
  const { attach } = workspace();
  const honest = await attach();
  const chunk = packChunk(nativeCodec, randomBytes(512 * 1024));
  await honest.authority.putChunks([chunk]);
  const batch = Array(8).fill(chunk.hash);
  const greedy = [await attach(), await attach()];
  for (const daemon of greedy) {
    daemon.frozen = true;
    for (let i = 0; i < 8; i++) void daemon.authority.getChunks(batch);
  }
  expect(await honest.authority.getChunks(batch)).toHaveLength(8);
  await vi.advanceTimersByTimeAsync(0);
  expect([honest.closed, greedy.filter(({ closed }) => closed).length]).toEqual([false, 1]);
});

test("daemons that pin too many chunks between them are dropped, the greediest first", async () => {
  const { attach, core } = workspace();
  const hashes = Array.from({ length: MAX_HASHES_PER_CALL }, (_, i) => `${i}`.padStart(64, "0"));
  async function pinning(held) {
    const daemon = await attach();
    // The call of one that is dropped is never answered.
    void daemon.authority.sync({ want: { inodes: [], entries: [] }, list: [], rows: 0, held });
    await vi.advanceTimersByTimeAsync(0);
    return daemon;
  }
  const honest = await pinning(["f".repeat(64)]);
  const greedy = [];
  const open = () => greedy.filter(({ closed }) => !closed).length;
  // Each full list counts for 1 MiB of the 48.
  while (greedy.length < 40) greedy.push(await pinning(hashes));
  expect(open()).toBe(40);
  while (greedy.length < 50) greedy.push(await pinning(hashes));
  expect(open()).toBeLessThan(48);
  expect([honest.closed, core.chunks.isInUse("f".repeat(64))]).toEqual([false, true]);
  expect(core.chunks.inUseCount).toBe(1 + open() * hashes.length);
});
