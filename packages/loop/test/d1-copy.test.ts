import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { TestWorkspace } from "../../../test/harness/server.ts";
import { startWorker } from "../../../test/harness/workerd.ts";
import { copyToD1 } from "../src/index.ts";

let worker;
let nextFault;
beforeEach(() => {
  nextFault = () => "";
});
beforeAll(async () => {
  worker = await startWorker(new URL("./d1-worker.ts", import.meta.url), {
    durableObjects: { PROJECTS: "Project" },
    serviceBindings: { TEST: () => new Response(nextFault()) },
    miniflare: { d1Databases: ["DB"], handleRuntimeStdio: (...streams) => streams.map((stream) => stream.resume()) },
  });
});
afterAll(() => worker?.stop());

const workspace = (name) => new TestWorkspace({ url: worker.url, token: "secret" }, name);
const rows = async (query, ...values) =>
  (await worker.miniflare.getD1Database("DB"))
    .prepare(query)
    .bind(...values)
    .raw();
const watcherOf = async (ws) => (await ws.json("/watchers")).watchers[0];
const caughtUp = (ws) =>
  expect.poll(async () => (await watcherOf(ws)).due, { timeout: 50_000, interval: 100 }).toBeUndefined();

test("three workspaces copy 10,000 events each through kills and failed writes, and each is there once", async () => {
  const all = ["a", "b", "c"].map(workspace);
  let writes = 0;
  nextFault = () => ({ 7: "refuse", 21: "lose the reply" })[++writes % 30] ?? "";
  for (let batch = 0; batch < 10; batch++) {
    const events = Array.from({ length: 1000 }, (_, i) => ({ kind: "sale", data: { n: batch * 1000 + i } }));
    for (const ws of all) await ws.json("/events", { events });
    if (batch % 3 !== 2) continue;
    const seen = writes;
    await expect.poll(() => writes).toBeGreaterThan(seen);
    await worker.restart();
  }
  for (const ws of all) await caughtUp(ws);
  const query =
    "SELECT workspace, count(*), count(DISTINCT data ->> 'n'), max(data ->> 'n') FROM workspace_events GROUP BY 1";
  expect(await rows(query)).toEqual(["a", "b", "c"].map((name) => [name, 10_000, 10_000, 9999]));
  expect(writes).toBeGreaterThan(120);
});

test("only what was chosen is copied, text stays as it is, and data too large for a row is NULL", async () => {
  const ws = workspace("o'brien");
  const customer = await ws.json("/objects", { type: "customer", externalId: "007", data: { name: "é" } });
  await ws.json("/objects", { type: "secret" });
  const datas = [null, "'); DROP TABLE x; --\0\ud800", 1e21, { $stored: 1 }, '"'.repeat(700_000), "é".repeat(800_000)];
  const sales = datas.map((data) => ({ kind: "sale", scope: "1", object: customer.id, data }));
  await ws.json("/events", { events: [{ kind: "sale", key: "private" }, { kind: "other" }, ...sales] });
  await caughtUp(ws);
  const copied = await rows(
    "SELECT data, scope, object FROM workspace_events WHERE workspace = ? ORDER BY seq",
    "o'brien",
  );
  expect(copied).toEqual(datas.map((data, i) => [i === 5 ? null : JSON.stringify(data), "1", customer.id]));
  expect(await rows("SELECT * FROM workspace_objects")).toEqual([
    ["o'brien", customer.id, "customer", "007", null, '{"name":"é"}'],
  ]);
});

test("events that were archived in an outage leave a gap on record, and objects still arrive", async () => {
  const ws = workspace("outage");
  nextFault = () => "refuse";
  const { id } = await ws.json("/objects", { type: "customer" });
  await ws.json("/events", { events: [1, 2].map((data) => ({ kind: "sale", data })) });
  await expect.poll(async () => (await watcherOf(ws)).error).toBe("D1 is down");
  await ws.json("/events/archive", { keepLast: 1 });
  nextFault = () => "";
  await caughtUp(ws);
  const copied = (what) => rows(`SELECT ${what} WHERE workspace = 'outage'`);
  expect(await copied("data FROM workspace_events")).toEqual([["2"]]);
  expect(await copied("after, through FROM workspace_gaps")).toEqual([[0, 2]]);
  expect(await copied("id FROM workspace_objects")).toEqual([[id]]);
});

test("a workspace that is destroyed and used again loses no event to its old sequence numbers", async () => {
  const ws = workspace("reborn");
  for (const data of [1, 2]) {
    await ws.json("/events", { kind: "sale", data });
    await caughtUp(ws);
    await ws.fetch("", { method: "DELETE" });
  }
  expect(await rows("SELECT seq, data FROM workspace_events WHERE workspace = 'reborn' ORDER BY time")).toEqual([
    [1, "1"],
    [1, "2"],
  ]);
});

test("wrong options are refused", () => {
  const database = { batch() {} };
  expect(() => copyToD1({ workspace: "w", kinds: ["a"] })).toThrow("database");
  expect(() => copyToD1({ database, kinds: ["a"] })).toThrow("workspace");
  expect(() => copyToD1({ database, workspace: "w" })).toThrow("say what to copy");
});
