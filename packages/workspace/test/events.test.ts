import { expect, test } from "vitest";
import * as z from "zod";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { BaseWorkspace } from "../src/workspace.ts";
import { collectAll, coreOf } from "./archive/upkeep.ts";
import { localStorage } from "./local-workspace.ts";

const HOUR = 3_600_000;

function open(options = {}) {
  const clock = { ms: 1000 * HOUR };
  const storage = localStorage();
  const ws = new BaseWorkspace({ storage, token: "t", ...options }, { codec: nativeCodec, now: () => clock.ms });
  const data = async (query) => (await ws.events.query(query)).events.map((event) => event.data);
  return { ws, events: ws.events, clock, storage, data };
}

const numbered = (count, kind = "n") => Array.from({ length: count }, (_, data) => ({ kind, data }));

test("events are found by kind, key, version, time and sequence, both ways", async () => {
  const { ws, events, clock, data } = open();
  for (let i = 0; i < 12; i++, clock.ms += 10) {
    await ws
      .as({ actor: "ada" })
      .events.append({ kind: i % 2 ? "odd" : "even", key: `k${i % 3}`, version: i >> 2, data: i });
  }
  expect(await data({ kind: "odd", key: "k0" })).toEqual([3, 9]);
  expect(await data({ version: 1, reverse: true })).toEqual([7, 6, 5, 4]);
  expect(await data({ since: 1000 * HOUR + 30, until: 1000 * HOUR + 60 })).toEqual([3, 4, 5]);
  expect(await data({ after: 2, before: 5 })).toEqual([2, 3]);
  expect(await events.query({ limit: 2, reverse: true })).toMatchObject({
    events: [{ seq: 12 }, { seq: 11 }],
    next: 11,
  });
  expect(await events.latest({ key: "k1" })).toMatchObject({ kind: "even", actor: "ada", data: 10 });
  expect(await events.latest({ kind: "none" })).toBeUndefined();
});

test("a match behind thousands of other events is found, and a key or a time reads few rows", async () => {
  const { ws, events, clock } = open();
  await events.append({ kind: "n", key: "rare", version: 7 });
  clock.ms++;
  for (let i = 0; i < 9; i++) await events.appendBatch(numbered(1000));
  expect((await events.latest({ version: 7 })).seq).toBe(1);
  const before = (await ws.status()).rowsRead;
  expect((await events.latest({ key: "rare" })).seq).toBe(1);
  expect((await events.latest({ until: clock.ms })).seq).toBe(1);
  expect((await ws.status()).rowsRead - before).toBeLessThan(50);
});

test("a batch is all or nothing, and the workspace's own kinds cannot be forged", async () => {
  const { events, data } = open();
  const cyclic = {};
  cyclic.self = cyclic;
  for (const bad of [
    { kind: "commit" },
    { kind: "dws.x" },
    { kind: "a", exec: "1" },
    { kind: "a", data: cyclic },
    { kind: "" },
  ]) {
    await expect(events.appendBatch([{ kind: "fine" }, bad])).rejects.toMatchObject({ code: "EINVAL" });
  }
  expect(await data()).toEqual([]);
});

test("each version of a kind is checked by its own schema", async () => {
  const schemas = { msg: { 1: z.string(), 2: z.object({ text: z.string(), role: z.string().default("user") }) } };
  const { events, data } = open({ events: { schemas } });
  await events.appendBatch([
    { kind: "msg", data: "hi" },
    { kind: "msg", version: 2, data: { text: "hi" } },
    { kind: "constructor" },
  ]);
  await expect(events.append({ kind: "msg", version: 2, data: { text: 1 } })).rejects.toThrow(
    /version 2 of "msg".*text:/,
  );
  await expect(events.append({ kind: "msg", version: 3 })).rejects.toThrow("its versions are 1, 2");
  expect(await data({ kind: "msg" })).toEqual(["hi", { text: "hi", role: "user" }]);
});

test("large data outlives collection until its event is archived, and keeps its place in the order", async () => {
  const { ws, events, data } = open();
  const values = [{ text: "é😀".repeat(400_000) }, { $stored: { chunks: ["00"] } }, "small"];
  await Promise.all(values.map((value) => events.append({ kind: "big", data: value })));
  collectAll(ws);
  expect(await data({ kind: "big" })).toEqual(values);
  await events.archive({ kind: "big", keepLast: 1 });
  collectAll(ws);
  expect(coreOf(ws).store.chunks.isEmpty).toBe(true);
  await expect(events.append({ kind: "big", data: "x".repeat(9 << 20) })).rejects.toMatchObject({ code: "E2BIG" });
});

test("a reader whose cursor was archived is told, and others page through what is left", async () => {
  const { events, data } = open();
  for (let i = 0; i < 4; i++)
    await events.appendBatch([
      { kind: "a", data: i },
      { kind: "b", data: i },
    ]);
  expect(await events.archive({ kind: "a", before: 6 })).toEqual({ archived: 3 });
  await expect(events.query({ after: 1 })).rejects.toMatchObject({ code: "CURSOR_EXPIRED" });
  expect(await data({ kind: "b", after: 1 })).toEqual([0, 1, 2, 3]);
  expect(await data({ kind: "a", after: 5 })).toEqual([3]);
  expect(await events.query({ after: 2, limit: 1 })).toMatchObject({ events: [{ seq: 4 }], archivedThrough: 5 });
  await expect(events.archive({})).rejects.toThrow("say which events are old");
});

test("archiving lets projections fold first, and spares a running command's events", async () => {
  let finish;
  const run = () => new Promise((resolve) => (finish = resolve));
  const nothing = async () => {};
  const backend = { id: "b", connect: nothing, push: nothing, pull: nothing, kill: nothing, close: nothing, run };
  const { ws, events } = open({ backends: [backend] });
  await ws.fs.writeFile("a", "");
  const command = await ws.shell.exec("wait");
  const kinds = async () => (await events.query()).events.map(({ kind }) => kind);
  let folded;
  coreOf(ws).beforeArchive.add(async () => {
    folded = await kinds();
  });
  await events.archive({ keepLast: 0 });
  expect([folded, await kinds()]).toEqual([["commit", "exec"], ["exec"]]);
  await expect.poll(() => finish).toBeDefined();
  finish({ exitCode: 0 });
  expect((await command.result()).exitCode).toBe(0);
});

test("retention rules downsample and then drop from the alarm, which stops once nothing is left to do", async () => {
  const retention = [
    { kind: "cpu", maxAgeMs: HOUR, everyMs: HOUR },
    { kind: "cpu", maxAgeMs: 24 * HOUR },
    { kind: "n", keepLast: 2 },
  ];
  const { ws, events, clock, storage, data } = open({ events: { retention } });
  const runUntil = async (time) => {
    await expect.poll(() => storage.alarm).not.toBeNull();
    while (storage.alarm !== null && storage.alarm <= time) {
      clock.ms = Math.max(clock.ms, storage.alarm);
      storage.alarm = null;
      await ws.alarm();
    }
  };
  for (let i = 0; i < 6; i++, clock.ms += HOUR / 3) {
    await events.appendBatch(["a", "b"].map((key) => ({ kind: "cpu", key, data: key + i })));
  }
  await events.appendBatch(numbered(5));
  await runUntil(1004 * HOUR);
  expect(await data()).toEqual(["a2", "b2", "a5", "b5", 3, 4]);
  await runUntil(1100 * HOUR);
  expect([await data(), storage.alarm]).toEqual([[3, 4], null]);
});

test("the routes append, query and archive", async () => {
  const { ws } = open();
  const call = async (path, body) => {
    const init = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers: { authorization: "Bearer t" } };
    const response = await ws.fetch(new Request(`http://workspace.invalid/c/w${path}`, init));
    return { status: response.status, ...(await response.json()) };
  };
  expect(await call("/events", { kind: "n", data: -1 })).toMatchObject({ seq: 1 });
  expect((await call("/events", { events: numbered(4) })).events).toHaveLength(4);
  expect((await call("/events?before=5&limit=2")).events.map(({ seq }) => seq)).toEqual([3, 4]);
  expect((await call("/events", { kind: "exec" })).status).toBe(400);
  expect(await call("/events/archive", { before: 4 })).toEqual({ status: 200, archived: 3 });
  expect(await call("/events?after=1")).toMatchObject({ status: 410, error: { code: "CURSOR_EXPIRED" } });
});
