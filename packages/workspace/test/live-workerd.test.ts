import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { startWorker } from "../../../test/harness/workerd.ts";
import { createClient } from "../../inspector/src/client/index.ts";

const headers = { authorization: "Bearer secret" };
const receiver = { taking: true, refused: 0, taken: [] };
let worker;

async function receive(request) {
  const batch = await request.json();
  if (receiver.taking) receiver.taken.push(...batch);
  else receiver.refused++;
  return new Response(null, { status: receiver.taking ? 200 : 503 });
}

beforeAll(async () => {
  worker = await startWorker(new URL("./fixtures/live-worker.ts", import.meta.url), {
    durableObjects: { PROJECTS: "Project" },
    serviceBindings: { TEST: receive },
  });
});
afterAll(() => worker?.stop());

async function call(path, method = "GET", body = undefined) {
  return (await worker.fetch(`/c/${path}`, { method, headers, body: JSON.stringify(body) })).json();
}

/** The workerd that this test's own process started. */
function workerdPid() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,comm="], { encoding: "utf8" }).split("\n");
  const rows = lines.map((line) => line.trim().split(/\s+/));
  const own = rows.filter(([, parent, name]) => Number(parent) === process.pid && name.endsWith("workerd"));
  expect(own).toHaveLength(1);
  return Number(own[0][0]);
}

async function openSocket(name) {
  const socket = new WebSocket(`${worker.url.replace("http", "ws")}/c/${name}/live`, { headers });
  onTestFinished(() => socket.terminate());
  const frames = [];
  socket.on("message", (data) => frames.push(JSON.parse(String(data))));
  await once(socket, "open");
  const pull = ({ identity, through: after, tick, ack } = {}) =>
    socket.send(JSON.stringify({ identity, after, tick, ack, capacity: 100, projections: ["usage"] }));
  return { socket, frames, pull };
}

test("a watcher fires after workerd is killed and started again, and then the workspace has no alarm", async () => {
  expect((await call("killed/inside")).alarm).toBe(null);
  receiver.taking = false;
  await call("killed/events", "POST", { kind: "note", data: "before the kill" });
  await expect.poll(() => receiver.refused).toBeGreaterThan(0);
  process.kill(workerdPid(), "SIGKILL");
  await worker.restart();
  receiver.taking = true;
  // No request is made: the stored alarm alone wakes the object.
  await expect.poll(() => receiver.taken).toEqual(["before the kill"]);
  await expect.poll(async () => (await call("killed/inside")).alarm).toBe(null);
  await call("killed/file/workspace/a", "PUT", "no watcher wants this");
  expect((await call("killed/inside")).alarm).toBe(null);
});

test("projections, expressions included, work over RPC", async () => {
  expect(await call("rpc/rpc")).toMatchObject([
    { seq: 1, value: ["title"] },
    { seq: 1, value: 0 },
    [{ name: "report" }],
  ]);
  expect(await call("rpc/projections/title")).toEqual({ seq: 1, value: "Over RPC" });
});

test("the client follows on a socket with no token in its URL, and resumes after a restart", async () => {
  const sockets = [];
  class Recorded extends WebSocket {
    messages = 0;
    constructor(url, protocols) {
      super(url, protocols);
      sockets.push(this.on("message", () => this.messages++));
    }
  }
  const client = createClient({ url: `${worker.url}/c/pushed`, token: "secret", WebSocket: Recorded });
  onTestFinished(() => client.close());
  const usage = client.projection("usage");
  for (const files of [1, 2]) {
    if (files === 2) await worker.restart();
    await expect.poll(() => sockets.at(-1)?.readyState === WebSocket.OPEN && sockets.length >= files).toBe(true);
    await call(`pushed/file/workspace/${files}`, "PUT", 1);
    await expect.poll(() => usage.getSnapshot().value.files).toBe(files);
    expect(sockets.at(-1).messages).toBeGreaterThan(0);
  }
  expect(client.events.getSnapshot().events).toEqual((await call("pushed/events")).events);
  expect(sockets.map(({ url }) => url).join()).not.toMatch(/secret|\?/);

  const stranger = new WebSocket(sockets[0].url, ["dws.live.1", "dws.bearer.6e6f"]);
  expect((await once(stranger, "error"))[0].message).toMatch(/401/);
});

test("a stalled client is sent one frame however much is committed, and costs commits no row", async () => {
  const rowsFor = async (name) => {
    const before = await call(`${name}/status`);
    for (let i = 0; i < 40; i++) await call(`${name}/file/workspace/f${i}`, "PUT", i);
    const after = await call(`${name}/status`);
    return [after.rowsRead - before.rowsRead, after.rowsWritten - before.rowsWritten];
  };
  const { frames, pull } = await openSocket("stalled");
  pull();
  await expect.poll(() => frames.length).toBe(1);
  // Pulls that do not repeat the frame's `ack` are from a client that has not read it.
  for (let i = 0; i < 20; i++) pull();
  expect(await rowsFor("stalled")).toEqual(await rowsFor("alone"));
  pull(frames[0]);
  await expect.poll(() => frames.at(-1).seq).toBe(40);
  expect(frames).toHaveLength(2);
  expect(frames[1].events).toHaveLength(40);
});

test("a socket that sends anything but a pull is closed", async () => {
  const { socket } = await openSocket("rude");
  socket.send("{");
  expect((await once(socket, "close"))[0]).toBe(1008);
});
