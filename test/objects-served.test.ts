import { afterAll, beforeAll, expect, test } from "vitest";
import { startServer } from "./harness/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

test("objects and values are served, refuse bad input, and outlast a kill", async () => {
  const ws = server.workspace();
  const ticket = await ws.json("/objects", { type: "ticket", externalId: "T-1" });
  expect(ticket).toEqual({ id: expect.any(String), type: "ticket", externalId: "T-1" });
  const { hash } = await ws.json("/values", { value: null });
  await ws.json("/object-types", { type: "user", schema: { type: "string" } });
  await server.restart();
  expect(await ws.json("/objects", { type: "ticket", externalId: "T-1" })).toEqual(ticket);
  expect(await ws.json(`/objects/${ticket.id}`)).toEqual(ticket);
  expect(await ws.json("/objects?type=ticket")).toEqual({ objects: [ticket] });
  expect(await ws.json(`/values/${hash}`)).toEqual({ value: null });

  for (const [status, route, body] of [
    [404, "/objects/none"],
    [404, `/values/${"0".repeat(64)}`],
    [400, "/objects?kind=ticket"],
    [400, "/objects?limit=0"],
    [400, "/objects", "{}"],
    [400, "/objects", '{"type":"user","data":5}'],
    [400, "/objects", '{"type":"ticket","external_id":"T-1"}'],
    [400, "/values", "{}"],
    [400, "/values", '{"value":1e999}'],
    [400, "/values", `{"value":${"[".repeat(8000)}${"]".repeat(8000)}}`],
  ]) {
    const response = await ws.fetch(route, { method: body ? "POST" : "GET", body });
    expect(response.status, `${route} ${await response.text()}`).toBe(status);
  }
});

test("dws creates objects, puts values, and reads a scope", async () => {
  const ws = server.workspace();
  const dws = async (...args) => (await ws.dws(args)).stdout.trim();
  const id = await dws("objects", "create", "ticket", '{"a":1}', "--external-id", "T-1");
  expect(JSON.parse(await dws("objects", "get", id))).toMatchObject({ id, data: { a: 1 } });
  expect(await dws("objects", "--type", "ticket")).toMatch(new RegExp(`${id} +ticket +T-1`));
  expect(await dws("values", "get", await dws("values", "put", "[1]"))).toBe("[1]");
  await dws("events", "append", "moved", "7", "--scope", "s", "--object", id);
  expect(JSON.parse(await dws("events", "--scope", "s", "--json")).events).toMatchObject([{ object: id, data: 7 }]);
  await dws("projections", "last", "--per", "scope", "--fold", "data");
  expect(await dws("projections", "last", "--scope", "s")).toBe("7");
});

test("one scope's event among 100,000 others is found and folded without reading them", async () => {
  const ws = server.workspace();
  const others = Array.from({ length: 1000 }, (_, i) => ({ kind: "said", scope: i % 2 ? `s${i}` : undefined }));
  const cost = async (work) => {
    const before = await ws.json("/status");
    await work();
    const after = await ws.json("/status");
    const idle = await ws.json("/status");
    return {
      read: 2 * after.rowsRead - before.rowsRead - idle.rowsRead,
      written: after.rowsWritten - before.rowsWritten,
    };
  };
  expect((await cost(() => ws.json("/events", { kind: "said" }))).written).toBe(2);
  expect((await cost(() => ws.json("/events", { kind: "said", scope: "s" }))).written).toBe(3);
  for (let i = 0; i < 100; i++) {
    if (i === 50) await ws.json("/events", { kind: "said", scope: "rare", data: 7 });
    await ws.json("/events", { events: others });
  }
  await ws.fetch("/projections/last", { method: "PUT", body: '{"per":"scope","initial":0,"fold":"data"}' });
  const costs = [];
  for (const [route, reply] of [
    ["/events?scope=rare", { events: [{ data: 7 }] }],
    ["/events?scope=rare&kind=said&reverse=true", { events: [{ data: 7 }] }],
    ["/projections/last?scope=rare", { value: 7 }],
  ]) {
    costs.push((await cost(async () => expect(await ws.json(route)).toMatchObject(reply))).read);
  }
  expect(Math.max(...costs)).toBeLessThan(100);
});
