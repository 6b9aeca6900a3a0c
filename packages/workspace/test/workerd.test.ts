import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import WebSocket from "ws";
import { startWorker } from "../../../test/harness/workerd.ts";
import { CloseCode } from "../../rpc/src/index.ts";

const TOKEN = "secret";
const start = (miniflare = {}) =>
  startWorker(new URL("./fixtures/workspace-worker.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project", BARE: "Bare" },
    bindings: { TOKEN },
    miniflare,
  });

let worker: Awaited<ReturnType<typeof start>>;
beforeAll(async () => {
  worker = await start();
});
afterAll(() => worker?.stop());

function call(line, { headers = {}, json = undefined, name = "main", ...init } = {}) {
  const [method, path] = line.split(" ");
  const all = { Authorization: `Bearer ${TOKEN}`, ...headers };
  return worker.fetch(`/c/${name}${path}`, { method, headers: all, body: JSON.stringify(json), ...init });
}
const jsonOf = async (response) => (await response).json();
const scenario = (name, on = worker) => jsonOf(on.fetch(`/scenario/${name}`));

async function refusal(pending) {
  const response = await pending;
  return [response.status, (await response.json()).error.code];
}

function socket(path, headers = {}, name = "main") {
  return new WebSocket(`${worker.url.replace("http", "ws")}/c/${name}${path}`, { headers });
}

describe("the token", () => {
  test.each(["GET /status", "GET /file/workspace", "POST /exec", "DELETE /", "GET /sync", "GET /unknown"])(
    "%s is refused without it",
    async (line) => {
      for (const Authorization of ["", "Bearer wrong", `Bearer ${TOKEN}${TOKEN}`, TOKEN]) {
        expect(await refusal(call(line, { headers: { Authorization } }))).toEqual([401, "UNAUTHORIZED"]);
      }
    },
  );

  test("the socket opens only with it", async () => {
    const [error] = await once(socket("/sync"), "error");
    expect(error.message).toContain("401");
    const accepted = socket("/sync", { Authorization: `Bearer ${TOKEN}` });
    await once(accepted, "open");
    accepted.terminate();
  });

  test("a daemon's token opens the socket and nothing else", async () => {
    const headers = { Authorization: `Bearer ${await scenario("syncToken")}` };
    const accepted = socket("/sync", headers);
    await once(accepted, "open");
    accepted.terminate();
    for (const line of ["GET /status", "PUT /file/workspace/f", "POST /sync", "DELETE /"]) {
      expect(await refusal(call(line, { headers }))).toEqual([401, "UNAUTHORIZED"]);
    }
    expect(await refusal(call("GET /sync", { headers, name: "other" }))).toEqual([401, "UNAUTHORIZED"]);
  });

  test.each([
    ["main", "syncToken"],
    ["bare", "bareSyncToken"],
  ])("a socket's messages reach the workspace, with a ctx or without (%s)", async (name, issuer) => {
    const daemon = socket("/sync", { Authorization: `Bearer ${await scenario(issuer)}` }, name);
    await once(daemon, "open");
    daemon.send(Buffer.from([255]));
    expect((await once(daemon, "close"))[0]).toBe(CloseCode.badFrame);
  });

  test("a workspace with none says so, and still answers /health", async () => {
    expect((await jsonOf(call("GET /status", { name: "bare" }))).error.message).toContain("no `token` option");
    expect(await jsonOf(worker.fetch("/c/bare/health"))).toEqual({ ok: true });
  });
});

describe("HTTP", () => {
  test("a file of many chunks goes in and comes out, whole and in ranges, also after a restart", async () => {
    const data = randomBytes(5_000_000);
    const { etag } = await jsonOf(call("PUT /file/workspace/new/big", { body: data }));
    await worker.restart();
    const whole = await call("GET /file/workspace/new/big");
    expect(Object.fromEntries(whole.headers)).toMatchObject({
      etag: `"${etag}"`,
      "content-length": "5000000",
      "x-content-type-options": "nosniff",
      "content-security-policy": expect.stringContaining("sandbox"),
    });
    expect(data.equals(Buffer.from(await whole.arrayBuffer()))).toBe(true);
    for (const [Range, from, to] of [
      ["bytes=524287-524289", 524_287, 524_290],
      ["bytes=-10", 4_999_990, 5e6],
      ["bytes=4999999-9999999", 4_999_999, 5e6],
    ]) {
      const part = await call("GET /file/workspace/new/big", { headers: { Range } });
      expect([part.status, part.headers.get("content-range")]).toEqual([206, `bytes ${from}-${to - 1}/5000000`]);
      expect(Buffer.from(await part.arrayBuffer())).toEqual(data.subarray(from, to));
    }
    expect((await call("HEAD /file/workspace/new/big")).headers.get("content-length")).toBe("5000000");
    const past = call("GET /file/workspace/new/big", { headers: { Range: "bytes=5000000-" } });
    expect(await refusal(past)).toEqual([416, "ERANGE"]);
  });

  test("an upload that breaks off writes nothing", async () => {
    const name = "cut";
    const stored = async () => (await jsonOf(call("GET /status", { name }))).databaseBytes;
    const headers = { Authorization: `Bearer ${TOKEN}` };
    const upload = request(`${worker.url}/c/${name}/file/workspace/f`, { method: "PUT", headers });
    upload.write(randomBytes(2_000_000));
    await expect.poll(stored).toBeGreaterThan(1_000_000);
    upload.destroy();
    await once(upload, "error");
    expect(await refusal(call("GET /stat/workspace/f", { name }))).toEqual([404, "ENOENT"]);
  });

  test("conditions guard reads, writes and deletes", async () => {
    const url = "/file/workspace/guarded";
    const tag = (await call(`PUT ${url}`, { body: "one" })).headers.get("etag");
    expect((await call(`GET ${url}`, { headers: { "If-None-Match": tag } })).status).toBe(304);
    expect((await call(`PUT ${url}`, { body: "two", headers: { "If-Match": `"other", ${tag}` } })).status).toBe(200);
    for (const stale of [
      () => call(`PUT ${url}`, { body: randomBytes(3_000_000), headers: { "If-Match": tag } }),
      () => call(`PUT ${url}`, { body: "x", headers: { "If-None-Match": "*" } }),
      () => call(`DELETE ${url}`, { headers: { "If-Match": tag } }),
    ]) {
      expect(await refusal(stale())).toEqual([412, "ETAG_MISMATCH"]);
    }
    expect(await (await call(`GET ${url}`)).text()).toBe("two");
  });

  test("a folder with modes, times, links and odd names is built, listed in pages and removed", async () => {
    await call("PUT /file/workspace/t/a%20%25%FF", { body: "x" });
    await call("PUT /file/workspace/t/a%20%25%FF?mode=755&mtime=1234500&append=true", { body: "y" });
    await call("POST /mkdir", { json: { path: "t/d/e", mode: 0o700 } });
    await call("PATCH /file/workspace/t/d", { json: { mtimeMs: 5000 } });
    await call("POST /symlink", { json: { path: "t/link", target: "d" } });
    const first = await jsonOf(call("GET /file/workspace/t?recursive=true&limit=3"));
    const second = await jsonOf(call(`GET /file/workspace/t?recursive=true&cursor=${first.cursor}`));
    expect([...first.entries, ...second.entries]).toMatchObject([
      { name: "a %\udcff", mode: 0o100755, mtimeMs: 1_234_500, size: 2 },
      { path: "/workspace/t/d", mode: 0o40755, mtimeMs: 5000 },
      { path: "/workspace/t/d/e", mode: 0o40700 },
      { type: "symlink", target: "d" },
    ]);
    expect(await jsonOf(call("GET /stat/workspace/t/link?follow=false"))).toMatchObject({ target: "d" });
    expect(await refusal(call("DELETE /file/workspace/t"))).toEqual([409, "EISDIR"]);
    await call("DELETE /file/workspace/t?recursive=true");
    expect(await refusal(call("GET /stat/workspace/t"))).toEqual([404, "ENOENT"]);
  });

  test("bad input gets a status and a code", async () => {
    expect(await refusal(call("POST /mkdir", { body: "{" }))).toEqual([400, "BAD_REQUEST"]);
    expect((await jsonOf(call("POST /mkdir", { json: { path: 1 } }))).error.message).toContain("path:");
    expect(await refusal(call("POST /mkdir", { body: " ".repeat(5_000_000) }))).toEqual([413, "E2BIG"]);
    expect(await refusal(call("GET /events?limit=1001"))).toEqual([400, "BAD_REQUEST"]);
    expect(await refusal(call("GET /unknown"))).toEqual([404, "NO_ROUTE"]);
    expect(await refusal(call("PUT /status"))).toEqual([405, "METHOD_NOT_ALLOWED"]);
    expect(await refusal(call("GET /sync"))).toEqual([426, "UPGRADE_REQUIRED"]);
    expect(await refusal(call("POST /exec", { json: { command: "true" } }))).toEqual([400, "NO_BACKEND"]);
  });

  test("status counts rows, events page both ways, and DELETE empties the workspace", async () => {
    const name = "log";
    const before = await jsonOf(call("GET /status", { name }));
    for (const file of "abcd") await call(`PUT /file/workspace/${file}`, { name, headers: { "X-Actor": "ann" } });
    const after = await jsonOf(call("GET /status", { name }));
    expect(after).toMatchObject({ rev: 4, replicas: [], conflicts: [] });
    // The inode, its entry, its directory and the event.
    expect(after.rowsWritten - before.rowsWritten).toBe(4 * 4);
    const events = async (query) => (await jsonOf(call(`GET /events?${query}`, { name }))).events;
    expect(await events("after=1&limit=1")).toMatchObject([
      { seq: 2, kind: "commit", actor: "ann", data: { changes: [{ path: "/workspace/b", type: "added" }] } },
    ]);
    expect(await events("before=4&limit=2&kind=commit")).toMatchObject([{ seq: 2 }, { seq: 3 }]);
    expect(await events("kind=conflict")).toEqual([]);
    expect(await jsonOf(call("DELETE ", { name }))).toEqual({ destroyed: true });
    expect(await jsonOf(call("GET /file/workspace", { name }))).toEqual({ entries: [] });
  });

  test("routes answer when the prefix was stripped", async () => {
    expect((await jsonOf(worker.fetch("/status", { headers: { Authorization: `Bearer ${TOKEN}` } }))).rev).toBe(0);
  });
});

const FILES = {
  whole: true,
  streamed: true,
  compressed: true,
  stat: [
    ["type", "file"],
    ["size", 2],
    ["uid", 0],
  ],
  names: ["a.txt", "b"],
  lines: 1,
  code: "ENOENT",
};

describe("the stub", () => {
  test("fs works across RPC, streams and errors included", async () => {
    expect(await scenario("files")).toEqual(FILES);
  });

  test("it does so too at an old compatibility date with no nodejs_compat", async () => {
    const old = await start({ compatibilityDate: "2024-10-01", compatibilityFlags: [] });
    expect(await scenario("files", old).finally(() => old.stop())).toEqual(FILES);
  });

  test("a watcher hears a marked write", async () => {
    expect(await scenario("watch")).toMatchObject({
      event: { actor: "ann", label: "turn 1", changes: [{ path: "/workspace/w", type: "added" }] },
      done: true,
    });
  });

  test("an exec handle gives its id, events and result", async () => {
    expect(await scenario("exec")).toEqual({
      id: "one",
      events: ["hi by ann", 3],
      exitCode: 3,
      stdout: "hi by ann",
      file: "hi",
    });
  });
});

describe("beside the user's own code", () => {
  test("destroy leaves the user's tables", async () => {
    expect(await scenario("destroy")).toEqual({ tables: [{ name: "mine" }], files: [] });
  });

  test("the user's sockets reach the user's handler", async () => {
    const own = socket("/own-socket");
    await once(own, "open");
    own.send("ping");
    expect(String((await once(own, "message"))[0])).toBe("own ping");
    own.terminate();
  });

  test("the user's alarm handler runs once, and not for the workspace's earlier time", async () => {
    const due = await scenario("setAlarms");
    await expect.poll(async () => (await scenario("alarmState")).heard.length).toBe(2);
    const { heard, alarm } = await scenario("alarmState");
    expect(heard.map(([who]) => who)).toEqual(["workspace", "user"]);
    expect(heard[1][1]).toBeGreaterThanOrEqual(due);
    expect(alarm).toBe(null);
  });

  test("each of 300 alarms rings that the one before sets for the present", async () => {
    await scenario("chainAlarms");
    await expect
      .poll(async () => (await scenario("chainState")).heard.map(([who]) => who))
      .toEqual(Array(300).fill("workspace"));
  });
});
