import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { createClient } from "../../packages/inspector/src/client/index.ts";
import { startWorker } from "../harness/workerd.ts";

const headers = { authorization: "Bearer secret" };
let worker;

beforeAll(async () => {
  worker = await startWorker(new URL("../../packages/workspace/test/fixtures/live-worker.ts", import.meta.url), {
    durableObjects: { PROJECTS: "Project" },
  });
});
afterAll(() => worker?.stop());

async function call(path, method = "GET", body = undefined) {
  const response = await worker.fetch(`/c/${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

test("the object hibernates under a waiting client, whose socket then gets the next change", async () => {
  let sockets = 0;
  class Counted extends WebSocket {
    number = ++sockets;
  }
  const client = createClient({ url: `${worker.url}/c/asleep`, token: "secret", WebSocket: Counted });
  onTestFinished(() => client.close());
  const title = client.projection("title");
  await expect.poll(() => sockets).toBe(1);
  const { run } = await call("asleep/inside");
  // Any request would keep it awake, so there is no condition to wait on.
  await sleep(15_000);
  await call("asleep/title", "PUT", { title: "Awake" });
  expect((await call("asleep/inside")).run).not.toBe(run);
  await expect.poll(() => title.getSnapshot().value).toBe("Awake");
  expect(sockets).toBe(1);
});

test("a stalled reader of /watch is left behind in the log, with nothing queued for it", async () => {
  const [response] = await once(get(`${worker.url}/c/behind/watch`, { headers }), "response");
  onTestFinished(() => response.destroy());
  const commits = 40;
  // Each commit is about a megabyte of paths, so all of them are far more than the kernel's buffers hold.
  for (let i = 0; i < commits; i++) await call("behind/wide");
  await call("behind/events/archive", "POST", { kind: "commit", keepLast: 0 });
  const received = await text(response);
  expect(received).toMatch(/CURSOR_EXPIRED/);
  expect(received.match(/^event: change/gm).length).toBeLessThan(commits / 2);
});
