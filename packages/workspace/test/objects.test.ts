import { expect, test } from "vitest";
import * as z from "zod";
import { liveWorkspace } from "./live-workspace.ts";

const MINUTE = 60_000;
const codeOf = (promise) =>
  promise.then(
    () => "found",
    ({ code }) => code,
  );

test("the same type and external id give one object, also at once and after a restart", async () => {
  const rig = liveWorkspace();
  const create = (input) => rig.ws.as({ actor: "ada" }).objects.create(input);
  const [first, second] = await Promise.all([1, 2].map((data) => create({ type: "t", externalId: "x", data })));
  expect([first, second]).toEqual(Array(2).fill({ id: first.id, type: "t", externalId: "x", data: 1 }));
  rig.restart();
  expect(await create({ type: "t", externalId: "x" })).toEqual(first);
  const others = [{ type: "u", externalId: "x" }, { type: "t" }, { type: "t" }];
  const ids = (await Promise.all(others.map(create))).map(({ id }) => id);
  expect(new Set([first.id, ...ids]).size).toBe(4);
  expect(await rig.ws.objects.get(ids[1])).toStrictEqual({ id: ids[1], type: "t" });
  expect(await codeOf(rig.ws.objects.get("x"))).toBe("NOT_FOUND");
  expect((await rig.ws.events.query({ object: first.id })).events).toMatchObject([
    { kind: "dws.object", actor: "ada", data: first },
  ]);
});

test("a grant that only writes cannot read an object by creating it again, and one with paths has neither part", async () => {
  const { ws } = liveWorkspace();
  const view = async (terms) => ws.as({ grant: (await ws.grants.create({ ttlMs: MINUTE, ...terms })).token });
  const { id } = await ws.objects.create({ type: "t", externalId: "x", data: "secret" });
  const { hash } = await ws.values.put("secret");
  const [writer, fenced] = [await view({ can: ["write"] }), await view({ can: ["read", "write"], paths: ["pub"] })];
  expect(await writer.objects.create({ type: "t", externalId: "x" })).toEqual({ id, type: "t", externalId: "x" });
  const refused = [writer.objects.get(id), writer.values.get(hash), fenced.objects.list(), fenced.values.put(1)];
  expect(await Promise.all(refused.map(codeOf))).toEqual(Array(4).fill("FORBIDDEN"));
});

test("objects are listed by type in pages, and outlast the log", async () => {
  const { objects, events } = liveWorkspace().ws;
  expect(await objects.list()).toEqual({ objects: [] });
  for (let i = 0; i < 500; i++) await objects.create({ type: i % 2 ? "odd" : "even", data: i });
  await events.archive({ keepLast: 0 });
  const first = await objects.list({ type: "odd", limit: 240 });
  const rest = await objects.list({ type: "odd", limit: 10, after: first.next });
  expect([...first.objects, ...rest.objects].map(({ data }) => data)).toEqual(
    Array.from({ length: 250 }, (_, i) => 2 * i + 1),
  );
  expect(rest.next).toBeUndefined();
  expect((await objects.list()).objects).toHaveLength(100);
});

test("a type's schema checks its objects, by version", async () => {
  const user = z.object({ name: z.string(), role: z.string().default("guest") });
  const rig = liveWorkspace({ objectTypes: [{ type: "user", schema: user }] });
  const schema = { type: "object", required: ["mail"], properties: { mail: { type: "string" } } };
  await rig.ws.objects.register({ type: "user", version: 2, schema });
  rig.restart();
  const { create, register, list } = rig.ws.objects;
  expect(await create({ type: "user", version: 1, data: { name: "a" } })).toMatchObject({ data: { role: "guest" } });
  expect(await create({ type: "user", data: { mail: "m" } })).toMatchObject({ version: 2 });
  await expect(create({ type: "user", data: { mail: 5 } })).rejects.toThrow(/^EINVAL: .*version 2.*mail: /);
  await expect(create({ type: "user" })).rejects.toThrow(/^EINVAL: .*version 2/);
  await expect(create({ type: "user", version: 3 })).rejects.toThrow("its versions are 1, 2");
  await expect(create({ type: "big", data: "é".repeat(9000) })).rejects.toThrow(/^E2BIG/);
  expect((await list()).objects).toHaveLength(2);

  await register({ type: "user", version: 2, schema: { properties: schema.properties, ...schema } });
  expect(await codeOf(register({ type: "user", version: 2, schema: {} }))).toBe("EEXIST");
  await expect(register({ type: "x", schema: { $ref: "#/nowhere" } })).rejects.toThrow("cannot be used");
  await expect(register({ type: "x", schema: JSON.parse(JSON.stringify(user)) })).rejects.toThrow("is code");
  await register({ type: "converted", schema: z.toJSONSchema(user) });
  rig.restart();
  await expect(rig.ws.objects.create({ type: "converted", data: {} })).rejects.toThrow(/^EINVAL: .*"name"/);
});

test("events name objects that exist, and a projection keeps a value for each", async () => {
  const votes = { name: "votes", kinds: ["vote"], per: "object", initial: 0, fold: (count) => count + 1 };
  const { objects, events, projections } = liveWorkspace({ projections: [votes] }).ws;
  const [a, b] = await Promise.all([1, 2].map(async () => (await objects.create({ type: "idea" })).id));
  const vote = (object, scope) => ({ kind: "vote", object, scope });
  await events.appendBatch([vote(a, "s"), vote(b, "s"), vote(a)]);
  expect(await codeOf(events.appendBatch([vote(a), vote("unknown")]))).toBe("NOT_FOUND");
  expect((await projections.get(votes, { object: a })).value).toBe(2);
  expect((await events.query({ object: a, scope: "s" })).events).toHaveLength(1);
});

test("a value comes back by its hash, which the order of its keys does not change", async () => {
  const { values, fs } = liveWorkspace().ws;
  const odd = JSON.parse('{"z":"\\ud800\\u0000é","__proto__":{"$stored":{"chunks":[]}},"a":[]}');
  for (const value of [null, 0, "", false, odd, { $stored: 1 }, "é".repeat(700_000)]) {
    const { hash } = await values.put(value);
    expect(JSON.stringify(await values.get(hash))).toBe(JSON.stringify({ value }));
  }
  expect(await values.put({ a: 1, b: { c: 2, d: 3 } })).toEqual(await values.put({ b: { d: 3, c: 2 }, a: 1 }));
  for (const bad of [undefined, Number.NaN, { a: new Map() }, new Uint8Array(1), 1n, () => {}]) {
    await expect(values.put(bad)).rejects.toThrow(/^EINVAL: .*not JSON/);
  }
  expect(await codeOf(values.put("x".repeat(8 * 1024 * 1024)))).toBe("E2BIG");

  // A file's chunk has the hash that a value with its text would have.
  const text = JSON.stringify("secret".repeat(200));
  await fs.writeFile("f.json", text);
  const { hash } = await liveWorkspace().ws.values.put(JSON.parse(text));
  expect(await codeOf(values.get(hash))).toBe("NOT_FOUND");
});

test("a value stays through the grace period, and then while an event names it", async () => {
  const rig = liveWorkspace();
  const put = async (value) => (await rig.ws.values.put(value)).hash;
  const hashes = [await put("loose"), await put("put twice"), await put("n".repeat(600_000)), await put("as a key")];
  const stored = async () => {
    await rig.ws.history.gc();
    return Promise.all(hashes.map(async (hash) => (await codeOf(rig.ws.values.get(hash))) === "found"));
  };
  await rig.note({ padding: "p".repeat(70_000), links: [`/values/${hashes[2]}`] });
  await rig.ws.events.append({ kind: "other", key: hashes[3] });
  rig.time += 20 * MINUTE;
  await put("put twice");
  rig.time += 39 * MINUTE;
  expect(await stored()).toEqual([true, true, true, true]);
  rig.restart();
  rig.time += 20 * MINUTE;
  expect(await stored()).toEqual([false, true, true, true]);
  await rig.ws.events.archive({ kind: "note", keepLast: 0 });
  rig.time += 2 * MINUTE;
  expect(await stored()).toEqual([false, false, false, true]);
  expect(await rig.ws.values.get(await put("loose"))).toEqual({ value: "loose" });
});

test("the alarm collects values that nothing names, and their rows do not pile up", async () => {
  const rig = liveWorkspace();
  for (let round = 0; round < 8; round++) {
    for (let i = 0; i < 50; i++) await rig.ws.values.put([round, i]);
    await expect.poll(() => rig.storage.alarm).not.toBeNull();
    await rig.ring();
  }
  expect(rig.storage.alarm).toBeNull();
  expect(rig.storage.sql.exec("SELECT hash FROM dws_values").toArray().length).toBeLessThan(100);
});
