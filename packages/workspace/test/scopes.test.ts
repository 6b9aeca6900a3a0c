import fc from "fast-check";
import { expect, test } from "vitest";
import { liveWorkspace } from "./live-workspace.ts";

const collect = (name, fields = {}) => ({ name, initial: [], fold: (all, { data }) => [...all, data], ...fields });
const dataOf = async ({ ws }, query) => (await ws.events.query(query)).events.map(({ data }) => data);
const said = (scope, data, kind = "said") => ({ kind, scope, data });

test("a query takes a scope with any other filter, and an event with no scope has no such field", async () => {
  const rig = liveWorkspace();
  const { events } = rig.ws;
  await events.appendBatch([said("a", 1), said("b", 2), said("a", 3, "other"), { kind: "said", data: 4 }]);
  await events.appendBatch([{ ...said("a", 5), key: "k" }, { ...said("b", 6), key: "k" }, said("a' OR 1 --", 7)]);
  expect(await dataOf(rig, { scope: "a" })).toEqual([1, 3, 5]);
  expect(await dataOf(rig, { scope: "a", kind: "said", reverse: true })).toEqual([5, 1]);
  expect(await dataOf(rig, { scope: "b", key: "k" })).toEqual([6]);
  expect(await events.query({ scope: "a", after: 1, limit: 1 })).toMatchObject({ events: [{ scope: "a" }], next: 3 });
  expect(JSON.stringify(await events.latest({ before: 5 }))).not.toContain("scope");
  for (const scope of ["", 5, null, "a\n", "\ud800", "x".repeat(257)]) {
    await expect(events.append({ kind: "said", scope })).rejects.toThrow(/^EINVAL: .*scope/);
  }
});

test("archiving one scope leaves the others' events, cursors and watchers whole", async () => {
  const wakes = [];
  const rig = liveWorkspace({ watchers: [{ name: "b", scope: "b", handle: (wake) => wakes.push(wake) }] });
  const { events } = rig.ws;
  await events.appendBatch([said("a", 1), said("a", 2), said("b", 3), said("a", 4), said("a", 5)]);
  expect(await events.archive({ scope: "a", keepLast: 1 })).toEqual({ archived: 3 });
  expect(await dataOf(rig, {})).toEqual([3, 5]);
  expect(await events.query({ scope: "b", after: 1 })).toEqual({ events: [expect.objectContaining({ data: 3 })] });
  await expect(events.query({ scope: "a", after: 1 })).rejects.toMatchObject({ code: "CURSOR_EXPIRED" });
  expect(rig.storage.sql.exec("SELECT seq FROM dws_event_groups").toArray()).toEqual([{ seq: 5 }, { seq: 3 }]);
  await rig.ring();
  expect(wakes.map(({ events, missed }) => [events.map(({ data }) => data), missed])).toEqual([[[3], undefined]]);
  await events.append(said("a", 6));
  expect(await rig.alarm()).toBeNull();
});

test("a retention rule takes a scope, and downsampling keeps the last event of each", async () => {
  const retention = [
    { scope: "chat", keepLast: 1 },
    { kind: "cpu", maxAgeMs: 1000, everyMs: 1000 },
  ];
  const rig = liveWorkspace({ events: { retention } });
  const samples = [said("x", 4, "cpu"), said("y", 5, "cpu"), said("x", 6, "cpu")];
  await rig.ws.events.appendBatch([said("chat", 1), said("other", 2), said("chat", 3), ...samples]);
  await expect.poll(() => rig.storage.alarm).not.toBeNull();
  await rig.ring();
  expect(await dataOf(rig, {})).toEqual([2, 3, 5, 6]);
});

test("a projection folds one scope, or keeps a value for each", async () => {
  const rig = liveWorkspace({ projections: [collect("one", { scope: "a" }), collect("each", { per: "scope" })] });
  const { events, projections } = rig.ws;
  await events.appendBatch([said("a", 1), said("b", 2), said("a", 3), { kind: "said", data: 4 }]);
  expect(await rig.value("one")).toEqual([1, 3]);
  expect(await projections.get("each", { scope: "b" })).toEqual({ seq: 4, value: [2] });
  const { rowsWritten } = await rig.ws.status();
  expect(await projections.get("each", { scope: "none" })).toEqual({ seq: 4, value: [] });
  expect((await rig.ws.status()).rowsWritten).toBe(rowsWritten);
  await expect(projections.get("each")).rejects.toThrow("has a value for each scope");
  await expect(projections.get("each", { object: "x" })).rejects.toThrow("no value for each object");
  await expect(projections.get("usage", { scope: "a" })).rejects.toThrow("no value for each scope");
  expect(await projections.list()).toContainEqual(expect.objectContaining({ name: "each", per: "scope" }));
  expect(await Promise.all(["one"].map(projections.get))).toHaveLength(1);
});

test("a fold that fails stops one scope's value alone, and removing the projection deletes them all", async () => {
  const rig = liveWorkspace();
  const { events, projections } = rig.ws;
  await projections.register({ name: "sum", kinds: ["said"], per: "scope", initial: 0, fold: "$value + data" });
  await events.appendBatch([said("a", 1), said("b", "text"), said("a", 2)]);
  expect(await projections.get("sum", { scope: "b" })).toMatchObject({ error: expect.stringContaining("event 2") });
  await events.archive({ keepLast: 0 });
  expect((await projections.get("sum", { scope: "a" })).value).toBe(3);
  expect(await projections.list()).toContainEqual(expect.objectContaining({ name: "sum", partial: true }));
  await projections.remove("sum");
  expect(rig.storage.sql.exec("SELECT name FROM dws_live WHERE name LIKE 'sum%'").toArray()).toEqual([]);
});

test("a watcher follows one scope's value", async () => {
  const seen = [];
  const watcher = { name: "w", projection: "each", scope: "a", handle: ({ value }) => seen.push(value) };
  const rig = liveWorkspace({ projections: [collect("each", { per: "scope" })], watchers: [watcher] });
  await rig.alarm();
  await rig.ws.events.append(said("b", 1));
  expect(await rig.alarm()).toBeNull();
  await rig.ws.events.append(said("a", 2));
  await expect.poll(() => rig.alarm()).not.toBeNull();
  await rig.ring();
  expect(seen).toEqual([[2]]);
});

test("each scope's value is that of all its events, through archives, resets and restarts", async () => {
  const scope = fc.constantFrom("a", "a/b", "c");
  const step = fc.oneof(
    fc.record({ append: fc.array(fc.tuple(scope, fc.constantFrom("said", "noise")), { maxLength: 6 }) }),
    fc.record({
      archive: fc.record({ scope, kind: fc.constant("said"), keepLast: fc.nat(2) }, { requiredKeys: ["keepLast"] }),
    }),
    fc.record({ read: scope }),
    fc.constantFrom({ restart: true }, { reset: true }),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 25 }), async (steps) => {
    const rig = liveWorkspace({ projections: [collect("each", { per: "scope", kinds: ["said"] })] });
    const model = { a: [], "a/b": [], c: [] };
    let count = 0;
    for (const { append, archive, read, restart, reset } of [
      ...steps,
      ...Object.keys(model).map((read) => ({ read })),
    ]) {
      for (const [scope, kind] of append ?? []) {
        await rig.ws.events.append(said(scope, ++count, kind));
        if (kind === "said") model[scope].push(count);
      }
      if (archive) await rig.ws.events.archive({ ...archive });
      if (restart) rig.restart();
      if (reset) await rig.ws.projections.reset("each");
      if (read) expect((await rig.ws.projections.get("each", { scope: read })).value).toEqual(model[read]);
    }
    expect((await rig.ws.projections.list()).filter(({ partial }) => partial)).toEqual([]);
  });
  await fc.assert(property, { seed: 19, numRuns: 30 });
});
