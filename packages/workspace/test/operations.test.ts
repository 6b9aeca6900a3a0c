import { randomBytes } from "node:crypto";
import { version } from "node:os";
import { afterEach, describe, expect, test, vi } from "vitest";
import { SlowBucket } from "../../../test/harness/slow-bucket.ts";
import { strictObjects } from "../../../test/stand-in/strict-objects.ts";
import { createLog } from "../../core/src/log.ts";
import { CHUNK_SIZE, MemoryShare } from "../../dofs/src/index.ts";
import { CachePool, Lru } from "../../dofs/src/lru.ts";
import { SharedBudget } from "../../exec/src/replicas/budget.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { obstacleTo } from "../../wsd/src/driver-choice.ts";
import { sizesFor } from "../../wsd/src/sizing.ts";
import { InProcessBackend } from "../src/node/in-process-backend.ts";
import { BaseWorkspace } from "../src/workspace.ts";
import { localCore, localStorage } from "./local-workspace.ts";

vi.mock("node:os", { spy: true });

const MIB = 2 ** 20;
const open = (options = {}, runtime = {}) =>
  new BaseWorkspace({ storage: localStorage(), token: "secret", ...options }, { codec: nativeCodec, ...runtime });
const logged = () => vi.spyOn(console, "error").mockImplementation(() => {}).mock.calls;
const request = (path, init = {}) =>
  new Request(`http://host/c/a${path}`, { ...init, headers: { authorization: "Bearer secret", ...init.headers } });

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe("the meter", () => {
  const WORK = {
    "small writes": async (ws) => {
      for (let i = 0; i < 300; i++) await ws.fs.writeFile(`f${i}`, "x");
    },
    "an upload that never ends": async (ws) => {
      let reached;
      async function* pieces() {
        for (let i = 0; i < 400; i++) yield Buffer.alloc(CHUNK_SIZE, `${i},`);
        await new Promise(() => reached());
      }
      await new Promise((resolve) => {
        reached = resolve;
        void ws.fs.writeFile("big", pieces());
      });
    },
    reads: async (ws) => {
      await ws.fs.batch(Array.from({ length: 500 }, (_, i) => ({ op: "writeFile", path: `f${i}`, data: "x" })));
      for (let i = 0; i < 61; i++) await ws.fs.readdir(".");
    },
  };

  test.for(Object.keys(WORK))("is within 5 percent of the store's counters after a kill during %s", async (work) => {
    const storage = localStorage();
    const ws = open({ storage });
    await WORK[work](ws);
    const counted = await ws.status();
    const next = open({ storage });
    const [metered, since] = [await next.meter(), await next.status()];
    for (const counter of work === "an upload that never ends" ? ["rowsWritten"] : ["rowsWritten", "rowsRead"]) {
      expect(Math.abs((metered[counter] - since[counter]) / counted[counter] - 1), counter).toBeLessThan(0.05);
    }
  });

  test("costs no row for a write, and none however often it is read", async () => {
    const storage = localStorage();
    const ws = open({ storage });
    await ws.fs.writeFile("first", "x");
    const exec = vi.spyOn(storage.sql, "exec");
    for (let i = 0; i < 300; i++) await ws.fs.writeFile(`f${i}`, "x");
    expect(exec.mock.calls.filter(([statement, key]) => !/^SELECT/.test(statement) && key === "meter")).toEqual([]);
    const { rowsWritten } = await ws.meter();
    expect((await ws.status()).rowsWritten).toBe(rowsWritten);
    for (let i = 0; i < 20; i++) expect((await ws.meter()).rowsWritten).toBe(rowsWritten);
    expect(storage.alarm).toBe(null);
  });

  test("gives the bytes that the bucket holds, and starts again after destroy", async () => {
    const bucket = new SlowBucket(0);
    const ws = open({ bucket });
    const fresh = await ws.meter();
    await ws.fs.writeFile("big", randomBytes(1_500_000).toString("hex"));
    const held = [...bucket.objects.values()].reduce((sum, { length }) => sum + length, 0);
    expect([(await ws.meter()).bucketBytes, held > 1_000_000]).toEqual([held, true]);
    expect(await bucket.countsOver(() => ws.meter())).toMatchObject({ requests: 0 });
    await ws.destroy();
    expect(await ws.meter()).toMatchObject({ bucketBytes: 0, rowsWritten: fresh.rowsWritten });
  });
});

describe("the bucket", () => {
  const data = randomBytes(CHUNK_SIZE);
  const failing = (bucket, method, ...messages) => {
    const spy = vi.spyOn(bucket, method);
    for (const message of messages) spy.mockRejectedValueOnce(new Error(message));
    return spy;
  };

  test("is asked again after R2's passing errors, and after its limit for one key", async () => {
    const [bucket, storage] = [new SlowBucket(0), localStorage()];
    failing(
      bucket,
      "put",
      "put: We encountered an internal error. Please try again. (10001)",
      "put: slow down (10058)",
    );
    await open({ bucket, storage }).fs.writeFile("a", data);
    failing(bucket, "get", "get: unavailable (10043)", "Network connection lost.");
    const ws = open({ bucket, storage });
    expect(data.equals(await ws.fs.readFile("a", "bytes"))).toBe(true);
    failing(bucket, "list", "list: (10043)");
    failing(bucket, "delete", "delete: (10001)");
    await ws.destroy();
    expect(bucket.objects.size).toBe(0);
  });

  test("takes a new chunk once from two writers at the same time", async () => {
    const bucket = new SlowBucket(10);
    const put = vi.spyOn(bucket, "put");
    const { fs } = open({ bucket });
    await Promise.all([fs.writeFile("a", data), fs.writeFile("b", data)]);
    expect(put).toHaveBeenCalledOnce();
  });

  test("is not asked again after a refusal, which the error names", async () => {
    const bucket = new SlowBucket(0);
    const put = failing(bucket, "put", "put: Access Denied (10003)");
    await expect(open({ bucket }).fs.writeFile("a", data)).rejects.toThrow(/EIO.*Access Denied/);
    expect(put).toHaveBeenCalledOnce();
  });
});

describe("long work", () => {
  test("keeps within the subrequests of one event", async ({ onTestFinished }) => {
    const { get, stop } = strictObjects({ subrequests: 20, cpuMs: 1e9 });
    const { ws } = get();
    onTestFinished(stop);
    const data = randomBytes(60 * CHUNK_SIZE);
    await ws.fs.writeFile("big", data);
    expect(data.equals(await ws.fs.readFile("big", "bytes"))).toBe(true);
    expect(await ws.history.fsck()).toEqual({ problems: [] });
    const archive = await new Response(await ws.archive.export()).arrayBuffer();
    expect(Buffer.from(archive).includes(data)).toBe(true);
  });

  test("counts the calls of a fork and a merge as subrequests", async ({ onTestFinished }) => {
    const { get, stop } = strictObjects({ subrequests: 4, cpuMs: 1e9 });
    onTestFinished(stop);
    const data = randomBytes(8 * CHUNK_SIZE);
    await get().ws.fs.writeFile("a", data);
    await get().ws.history.fork("fork");
    await get("fork").ws.fs.writeFile("b", data.reverse());
    expect(await get().ws.history.merge({ from: "fork" })).toMatchObject({ merged: true });
    expect(data.equals(await get().ws.fs.readFile("b", "bytes"))).toBe(true);
  });

  test("goes on after destroy has closed the workspace, until the bucket is empty", async ({ onTestFinished }) => {
    const { get, bucket, stop } = strictObjects({ subrequests: 4, cpuMs: 1e9 });
    onTestFinished(stop);
    await get().ws.fs.writeFile("a", randomBytes(8 * CHUNK_SIZE));
    await get().ws.destroy();
    expect(bucket.objects.size).toBe(0);
  });

  test("has the alarm ring while it only computes", async ({ onTestFinished }) => {
    const { get, stop } = strictObjects({ subrequests: 1e9, cpuMs: 500 });
    const { ws, seen } = get();
    onTestFinished(stop);
    await ws.fs.writeFile("zeros", "x");
    await ws.fs.truncate("zeros", 4_000_000);
    for (let i = 0; i < 8; i++) await ws.fs.cp("zeros", `copy${i}`);
    const before = seen.alarms;
    await new Response(await ws.archive.export({ gzip: true })).arrayBuffer();
    expect(seen.alarms - before).toBeGreaterThan(2);
  });

  test("that an alarm began lets the next alarm ring, and ends with its own time cleared", async () => {
    const core = localCore({}, { limits: { subrequests: 4, cpuMs: 1e9 } });
    const { storage } = core.options;
    let made = 0;
    const handler = vi.fn(async () => {
      for (; made < 20; made++) await core.allowance.subrequest();
    });
    core.alarms.on("job", handler);
    await core.alarms.set("job", 1);
    for (let atLastEvent = 0; made < 20; atLastEvent = made) {
      await vi.waitFor(() => expect(storage.alarm).toBeLessThanOrEqual(Date.now()), { interval: 1 });
      const scheduledTime = storage.alarm;
      storage.alarm = null;
      core.allowance.renew();
      await core.alarms.fire(scheduledTime);
      expect(made - atLastEvent).toBeLessThanOrEqual(4);
    }
    await vi.waitFor(() => expect(core.alarms.get("job")).toBeUndefined());
    expect(handler).toHaveBeenCalledOnce();
  });

  test("that no client waits for gets an event before the platform would evict the object", async () => {
    vi.useFakeTimers();
    const core = localCore({}, { limits: { subrequests: 1000, cpuMs: 30_000 } });
    let finish;
    const work = core.allowance.stayAwake(new Promise((resolve) => (finish = resolve)));
    await vi.advanceTimersByTimeAsync(60_000);
    expect(core.options.storage.alarm).toBeGreaterThan(0);
    finish();
    await work;
    expect(vi.getTimerCount()).toBe(0);
  });

  test("on the worker backend gets that event while its command only waits", async ({ onTestFinished }) => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    const storage = localStorage();
    const ws = open({ storage, backends: [new InProcessBackend()] }, { limits: { subrequests: 1000, cpuMs: 30_000 } });
    onTestFinished(() => ws.close());
    await (await ws.shell.exec("echo up; sleep 600"))[Symbol.asyncIterator]().next();
    const isDue = () => storage.alarm !== null && storage.alarm <= Date.now();
    expect(isDue()).toBe(false);
    await vi.advanceTimersByTimeAsync(60_000);
    expect(isDue()).toBe(true);
  });
});

describe("the log", () => {
  test("names the workspace, and holds no content and no token", async () => {
    const lines = logged();
    const log = createLog("tenant\n7", "hunter2", new AbortController().signal);
    log("reading failed", await (async () => JSON.parse('{"a": private}'))().catch((error) => error));
    log("a watcher failed", new RangeError("private\n    at private"), { foreign: true });
    log("dialling failed", new Error("bad header Bearer hunter2"));
    log("it threw", { private: true });
    expect(lines.map(([line]) => line.split("\n")[0])).toEqual([
      expect.stringMatching(/^durable-workspace "tenant\\n7": reading failed: SyntaxError: /),
      'durable-workspace "tenant\\n7": a watcher failed: RangeError',
      'durable-workspace "tenant\\n7": dialling failed: Error: bad header Bearer ***',
      'durable-workspace "tenant\\n7": it threw: a thrown object',
    ]);
    expect(lines.join()).not.toContain("private");
  });

  test("hears of an alarm that fails", async () => {
    const lines = logged();
    const core = localCore({ ctx: { id: { name: "tenant-7" } } });
    core.alarms.on("gc", () => Promise.reject(new Error("no")));
    await core.alarms.set("gc", 1);
    await core.alarms.fire(1);
    expect(lines).toEqual([[expect.stringContaining('"tenant-7": the gc alarm failed')]]);
  });
});

test("calls, routes and commands are spans, which name the workspace and no path", async () => {
  const spans = [];
  const tracing = {
    enterSpan(name, work) {
      const attributes = {};
      spans.push([name, attributes]);
      return work({ isTraced: true, setAttribute: (key, value) => Object.assign(attributes, { [key]: value }) });
    },
  };
  const ctx = { id: { name: "tenant-7" }, tracing, getWebSockets: () => [] };
  const ws = open({ ctx, backends: [new InProcessBackend()] });
  await ws.fs.writeFile("private", "x");
  await expect(ws.history.restore("private")).rejects.toMatchObject({ code: "ENOENT" });
  await ws.fetch(request("/file/workspace/missing"));
  await (await ws.shell.exec("cat private", { id: "e" })).result();
  const named = { "workspace.name": "tenant-7" };
  expect(spans).toEqual([
    ["workspace fs.writeFile", named],
    ["workspace history.restore", { ...named, "error.type": "ENOENT" }],
    ["workspace GET /file/*", { ...named, "error.type": "ENOENT" }],
    ["workspace shell.exec", named],
    ["workspace command", { ...named, "workspace.backend": "worker", "workspace.exec": "e" }],
  ]);
});

describe("a permanent destroy", () => {
  test.for([false, true])("leaves a name that refuses everything (after a plain one: %s)", async (twice) => {
    const storage = localStorage();
    const ws = open({ storage });
    await ws.fs.writeFile("a", "x");
    if (twice) await ws.destroy();
    await ws.destroy({ permanent: true });
    for (const each of [ws, open({ storage })]) {
      await expect(async () => each.fs.writeFile("late", "x")).rejects.toMatchObject({ code: "GONE" });
      await expect(each.stub().status()).rejects.toMatchObject({ code: "GONE" });
      expect((await each.fetch(request("/file/workspace/late", { method: "PUT", body: "x" }))).status).toBe(410);
      const own = vi.fn();
      await each.alarm({}, own);
      expect(own).toHaveBeenCalledOnce();
      await each.destroy();
      await each.close();
    }
    expect(storage.sql.exec("SELECT name FROM sqlite_master").toArray()).toEqual([{ name: "dws_tombstone" }]);
  });
});

test("the daemon's sizes fit the smallest container, and stay as they were on a large machine", () => {
  const GIB = 2 ** 30;
  const lite = sizesFor({ memoryBytes: 256 * MIB, diskBytes: GIB, diskIsMemory: false });
  expect([lite.cache + lite.pending < GIB / 2, lite.pending]).toEqual([true, 32 * MIB]);
  const onTmpfs = sizesFor({ memoryBytes: 256 * MIB, diskBytes: 8 * GIB, diskIsMemory: true });
  expect(onTmpfs.cache + onTmpfs.pending).toBeLessThan(40 * MIB);
  const large = sizesFor({ memoryBytes: 16 * GIB, diskBytes: 100 * GIB, diskIsMemory: false });
  expect(large).toEqual({ cache: 4 * GIB, pending: GIB });
});

test("on gVisor no FUSE driver is picked", () => {
  vi.mocked(version).mockReturnValue("#1 SMP Sun Jan 10 15:06:54 PST 2016");
  const obstacles = ["kernel", "libfuse", "mirror"].map((driver) => obstacleTo(driver)?.detail);
  vi.mocked(version).mockReset();
  expect(obstacles).toEqual([expect.stringContaining("gVisor"), expect.stringContaining("gVisor"), undefined]);
});

describe("workspaces in one isolate", () => {
  test("share the memory of /tmp, each with a little of its own, and get back what a closed one held", async () => {
    const [greedy, second, third] = [1, 2, 3].map(() =>
      open({ backends: [new InProcessBackend()], sharedMemoryBytes: 36 * MIB }),
    );
    const fill = async (ws, mib) =>
      (await (await ws.shell.exec(`head -c ${mib}M /dev/zero > /tmp/a`, { encoding: "utf8" })).result()).exitCode;
    expect([await fill(greedy, 11), await fill(second, 6), await fill(third, 1)]).toEqual([0, 1, 0]);
    await greedy.close();
    expect(await fill(second, 6)).toBe(0);
    await Promise.all([second.close(), third.close()]);
  });

  test("share the memory of daemons' messages, until a workspace is long gone", () => {
    vi.useFakeTimers();
    const sheds = ["a", "b", "c"].map((id) => {
      const holder = { heldBytes: id === "c" ? 10 * MIB : 40 * MIB, shed: vi.fn() };
      new SharedBudget(() => [holder], new MemoryShare(id, 72 * MIB)).enforce();
      return holder.shed.mock.calls.length;
    });
    expect(sheds).toEqual([0, 1, 0]);
    vi.advanceTimersByTime(200_000);
    expect(new MemoryShare("d", 72 * MIB).account().room).toBe(72 * MIB);
  });

  test("share the size of their caches", () => {
    const pool = new CachePool(10 * MIB);
    const caches = Array.from({ length: 20 }, () => new Lru(8 * MIB, pool));
    for (const cache of caches) for (let i = 0; i < 30; i++) cache.set(i, i, MIB / 2);
    const held = caches.flatMap((cache) => Array.from({ length: 30 }, (_, i) => cache.get(i) ?? [])).flat();
    expect([held.length <= 20, held.length > 10, caches.at(-1).get(29)]).toEqual([true, true, 29]);
  });
});
