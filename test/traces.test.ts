import { afterAll, beforeAll, expect, test } from "vitest";
import { startWorker } from "./harness/workerd.ts";

/** A streaming tail, which is how the platform collects traces. Its `fetch` gives the spans that have ended. */
const TAIL = `
  const spans = new Map();
  export default {
    tailStream: () => ({ invocationId, spanContext, event }) => {
      const keyOf = (id) => invocationId + id;
      const span = spans.get(keyOf(spanContext.spanId));
      if (event.type === "spanOpen") spans.set(keyOf(event.spanId), { name: event.name, parent: span?.name, attributes: {} });
      if (event.type === "attributes" && span) for (const { name, value } of event.info) span.attributes[name] = String(value);
      if (event.type === "spanClose" && span) span.ended = true;
    },
    fetch: () => Response.json([...spans.values()].filter(({ ended }) => ended)),
  };`;

let worker;
beforeAll(async () => {
  worker = await startWorker(new URL("./traces.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project" },
    tail: TAIL,
  });
});
afterAll(() => worker?.stop());

test("workerd's tracer gets a span for each call, route and command, with its own spans below them", async () => {
  expect(await (await worker.fetch("/calls")).json()).toEqual(["ENOENT", "x"]);
  const missing = await worker.fetch("/c/tenant-7/file/workspace/private-too", {
    headers: { authorization: "Bearer secret" },
  });
  expect([missing.status, (await missing.json()).error.code]).toEqual([404, "ENOENT"]);

  const tail = await worker.miniflare.getWorker("tail");
  const spans = async () => (await tail.fetch("http://tail/")).json();
  const ours = async () =>
    (await spans())
      .filter(({ name }) => name.startsWith("workspace "))
      .map(({ name, attributes }) => [name, attributes]);
  const named = { "workspace.name": "tenant-7" };
  await expect
    .poll(async () => Object.fromEntries(await ours()))
    .toEqual({
      "workspace fs.writeFile": named,
      "workspace history.restore": { ...named, "error.type": "ENOENT" },
      "workspace shell.exec": named,
      "workspace command": { ...named, "workspace.backend": "worker", "workspace.exec": "e" },
      "workspace GET /file/*": { ...named, "error.type": "ENOENT" },
    });
  const below = (await spans()).filter(({ parent }) => parent === "workspace fs.writeFile");
  expect(below.map(({ name }) => name)).toContain("durable_object_storage_exec");
});
