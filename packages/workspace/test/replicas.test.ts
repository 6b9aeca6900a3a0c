import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { startWorker } from "../../../test/harness/workerd.ts";
import { EMPTY_CONTENT, IDS_PER_LEASE, newAttributes, packChunk } from "../../dofs/src/index.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { FolderDaemon } from "./folder-daemon.ts";

const folder = mkdtempSync(`${tmpdir()}/dws-replicas-`);
const launch = vi.fn();
const daemons = [];
let worker: Awaited<ReturnType<typeof startWorker>>;

beforeAll(async () => {
  worker = await startWorker(new URL("./shell-worker.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project", PLAIN: "Plain" },
    serviceBindings: { LAUNCHER: async (request) => launch(await request.json()) },
  });
});
afterEach(() => Promise.all(daemons.splice(0).map((daemon) => daemon.stop())));
afterAll(async () => {
  await worker?.stop();
  rmSync(folder, { recursive: true });
});

const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

function workspace(name = randomUUID()) {
  const call = (method, path, body, headers) =>
    worker.fetch(`/c/${name}${path}`, { method, body, headers: { authorization: "Bearer secret", ...headers } });
  return {
    name,
    call,
    get: async (path) => (await call("GET", path)).json(),
    post: async (path, body) => (await call("POST", path, JSON.stringify(body))).json(),
    stream: (body) => call("POST", "/exec", JSON.stringify(body), { accept: "text/event-stream" }),
    attach(options = { backend: "box" }) {
      daemons.push(new FolderDaemon(`${worker.url}/c/${name}`, options));
      return daemons.at(-1).dial();
    },
  };
}

async function eventsOf(response) {
  const matches = (await response.text()).matchAll(/^event: (.*)\ndata: (.*)$/gm);
  return [...matches].map(([, event, data]) => ({ event, ...JSON.parse(data) }));
}

/** Starts a command that prints a line, waits for `go()`, and then prints another and exits with 7. */
async function halfway(ws) {
  const gate = `${folder}/${ws.name}`;
  const command = `echo one; until [ -e ${gate} ]; do sleep 0.02; done; echo two; exit 7`;
  const response = await ws.stream({ id: "x", command });
  await until(async () => expect((await ws.get("/exec")).execs).toMatchObject([{ id: "x", seq: 1 }]));
  return { response, go: () => writeFileSync(gate, "") };
}

describe("commands on a daemon", () => {
  test.each(["hibernating", "plain"])("run over a %s socket, with bytes intact", async (name) => {
    const ws = workspace(name);
    await ws.attach();
    const stdin = randomBytes(600_000).toString("base64");
    const result = await ws.post("/exec", { command: "cat; exit 3", stdin, encoding: "base64" });
    expect([result.exitCode, result.stdout === stdin, result.truncated]).toEqual([3, true, undefined]);
  });

  test("the result lists what the command committed", async () => {
    const ws = workspace();
    const daemon = await ws.attach();
    daemon.barrier = async (exec) => {
      const [id, time] = [daemon.welcome.replica * IDS_PER_LEASE, [1, 0]];
      const attributes = newAttributes(0o100644, time);
      const operations = [{ op: "create", time, id, parent: 2, name: "a", attributes, content: EMPTY_CONTENT }];
      await daemon.sync({
        commit: { replica: daemon.key, sequence: 1, parts: [{ exec, operations }], whereabouts: [] },
      });
    };
    const changes = [{ path: "/workspace/a", type: "added" }];
    expect(await ws.post("/exec", { argv: ["true"] })).toMatchObject({ changes, changeCount: 1, conflicts: [] });
    daemon.barrier = async () => ({ code: "ENOSPC", message: "its writes were refused" });
    expect((await ws.post("/exec", { command: "true" })).error.code).toBe("ENOSPC");
  });

  test("40 MB streams whole, and the result says where it was cut", async () => {
    const ws = workspace();
    await ws.attach();
    const events = await eventsOf(await ws.stream({ id: "x", command: "yes 123456789 | head -c 40000000" }));
    expect(events.reduce((sum, { event, value }) => sum + (event === "stdout" ? value.length : 0), 0)).toBe(4e7);
    expect(events.slice(-2)).toMatchObject([{ event: "exit", value: 0 }, { event: "result" }]);
    const { stdout, truncated } = await ws.get("/exec/x");
    expect(stdout.length + truncated.stdout.bytes).toBe(4e7);
  });

  test("a dropped socket loses and repeats nothing", async () => {
    const ws = workspace();
    const daemon = await ws.attach();
    const { response, go } = await halfway(ws);
    daemon.socket.terminate();
    go();
    expect((await eventsOf(response)).map(({ value }) => value)).toEqual(["one\n", "two\n", 7, undefined]);
  });

  test("a command outlives a crash of the object", async () => {
    const ws = workspace();
    await ws.attach();
    const { response, go } = await halfway(ws);
    await response.body.cancel();
    await ws.call("POST", "/crash");
    go();
    expect(await ws.get("/exec/x")).toMatchObject({ exitCode: 7, stdout: "one\ntwo\n" });
  });

  test("a woken object has its daemon dial again, and the command waits for that", async () => {
    const ws = workspace();
    const daemon = await ws.attach();
    await worker.miniflare.unsafeEvictDurableObject("", "Project", { name: ws.name, webSockets: "hibernate" });
    expect((await ws.post("/exec", { command: "echo hi" })).stdout).toBe("hi\n");
    expect(daemon.closeCodes).toEqual([4000]);
  });

  test("a newer daemon takes the id for good, and the older one's command fails", async () => {
    const ws = workspace();
    const older = await ws.attach();
    const { response } = await halfway(ws);
    await ws.attach();
    expect((await eventsOf(response)).at(-1)).toMatchObject({ event: "error", code: "BACKEND_LOST" });
    await until(() => expect(older.closeCodes).toEqual([4001]));
    await expect(older.dial()).rejects.toMatchObject({ code: "EREPLACED" });
  });

  test("input can follow in further requests, and a kill ends the command", async () => {
    const ws = workspace();
    await ws.attach();
    const cat = await ws.stream({ id: "a/b", command: "cat", openStdin: true });
    expect(await (await ws.call("POST", "/exec/a%2Fb/stdin", "he")).json()).toEqual({ open: true });
    await ws.call("POST", "/exec/a%2Fb/stdin?end=1", "llo");
    await cat.text();
    expect((await ws.get("/exec/a%2Fb")).stdout).toBe("hello");

    const sleeper = await ws.stream({ id: "z", command: "sleep 60", openStdin: true });
    await ws.post("/exec/z/kill", {});
    expect((await eventsOf(sleeper))[0]).toMatchObject({ event: "exit", value: 143 });
    expect(await (await ws.call("POST", "/exec/z/stdin", "late")).json()).toEqual({ open: false });
  });

  test("the shell works across Workers RPC", async () => {
    const ws = workspace();
    await ws.attach();
    expect(await ws.get("/rpc")).toMatchObject({ direct: { exitCode: 3, stdout: "streamed" }, events: ["up\n", 143] });
  });

  test("a failed launch can be retried, two first commands share one, and its token only syncs", async () => {
    const ws = workspace("launched");
    const request = { id: "x", command: `touch ${folder}/ran` };
    launch.mockResolvedValueOnce(new Response("no room", { status: 500 }));
    const { error } = await ws.post("/exec", request);
    expect(error).toMatchObject({ code: "BACKEND_UNAVAILABLE", message: expect.stringContaining("no room") });
    launch.mockImplementation((order) => ws.attach(order).then(() => new Response()));
    await Promise.all([ws.post("/exec", request), ws.post("/exec", { command: "true" })]);
    expect([existsSync(`${folder}/ran`), launch.mock.calls.length]).toEqual([true, 2]);

    const [{ token }] = launch.mock.lastCall;
    expect((await ws.call("GET", "/status", undefined, { authorization: `Bearer ${token}` })).status).toBe(401);
    await expect(ws.attach({ token, backend: "other" })).rejects.toMatchObject({ code: "EACCES" });
    await expect(workspace().attach({ token })).rejects.toThrow("401");
  });

  test.each([
    [400, {}],
    [400, { command: "a", argv: ["b"] }],
    [400, { command: "a", env: { "A=": "b" } }],
    [400, { command: "a", stdin: "!", encoding: "base64" }],
    [413, { command: "a".repeat(600_000) }],
  ])("a bad request gets %i (%#)", async (status, body) => {
    expect((await workspace("bad").call("POST", "/exec", JSON.stringify(body))).status).toBe(status);
  });
});

describe("a replica", () => {
  test("is refused with another workspace's cache, or no common protocol", async () => {
    await expect(workspace().attach({ workspace: "other" })).rejects.toMatchObject({ code: "EFOREIGN" });
    await expect(workspace().attach({ protocols: [99] })).rejects.toThrow("upgrade");
  });

  test("cannot forge a chunk, and gets chunks back in bounded batches", async () => {
    const { authority } = await workspace().attach({});
    const chunk = packChunk(nativeCodec, randomBytes(512 * 1024));
    await expect(authority.putChunks([{ ...chunk, data: randomBytes(chunk.size) }])).rejects.toThrow("hash");
    expect(await authority.lacking([chunk.hash])).toEqual([chunk.hash]);
    await authority.putChunks([chunk]);
    const batch = await authority.getChunks(["0".repeat(64), ...Array(20).fill(chunk.hash)]);
    expect(batch.map((one) => one && chunk.data.equals(one.data))).toEqual([null, ...Array(8).fill(true)]);
  });

  test("is poked once until it syncs, shows its lag, and writes no row by syncing", async () => {
    const ws = workspace();
    const daemon = await ws.attach({});
    const { cursor } = await daemon.sync();
    for (const name of ["a", "b"]) await ws.call("PUT", `/file/workspace/${name}`, name);
    const { replicas, rowsWritten } = await ws.get("/status");
    expect(replicas).toMatchObject([{ cursor, lag: 2 }]);
    await daemon.sync({ cursor });
    expect(daemon.pokes).toBe(1);
    expect(await ws.get("/status")).toMatchObject({ rowsWritten, replicas: [{ lag: 0 }] });
  });
});
