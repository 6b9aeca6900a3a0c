import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { liveWorkspace } from "../../workspace/test/live-workspace.ts";
import { createClient } from "../src/client/index.ts";

function connect(fetch, options = {}) {
  const client = createClient({ url: "http://127.0.0.1/c/w", token: "t", WebSocket: null, fetch, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** A client on a workspace's own routes, over a link that the test can cut. */
function linked(options) {
  const rig = liveWorkspace();
  onTestFinished(() => rig.ws.close());
  const link = { up: true };
  const client = connect(async (url, init) => {
    const response = link.up && (await rig.ws.fetch(new Request(url, init)));
    init.signal?.throwIfAborted();
    if (!link.up || !response) throw new TypeError("fetch failed");
    return response;
  }, options);
  const notes = (count) => rig.ws.events.appendBatch(Array.from({ length: count }, () => ({ kind: "note" })));
  const seqs = () => client.events.getSnapshot().events.map(({ seq }) => seq);
  return { rig, link, client, notes, seqs };
}

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

test("for any order and repetition of baselines, pushes and replies, the client ends on the highest sequence", async () => {
  const arrival = fc.record({
    way: fc.constantFrom("baseline", "push", "reply"),
    seq: fc.integer({ min: 1, max: 12 }),
  });
  const property = fc.asyncProperty(fc.array(arrival, { minLength: 1, maxLength: 20 }), async (arrivals) => {
    const pulls = [];
    const client = connect(async (url, { body, signal }) => {
      if (!url.endsWith("/title")) {
        return new Promise((resolve, reject) => {
          pulls.push(resolve);
          signal.addEventListener("abort", reject);
        });
      }
      const { title } = JSON.parse(body);
      return Response.json({ seq: Number(title), value: title });
    });
    const title = client.projection("title");
    const seen = [];
    title.subscribe(() => seen.push(title.getSnapshot().seq));
    const pulled = async () => {
      while (pulls.length === 0) await new Promise(setImmediate);
    };
    for (const { way, seq } of arrivals) {
      await pulled();
      const projections = { title: { seq, value: String(seq), tick: 1 } };
      const frame = { identity: "w", seq: 12, through: 12, tick: 1, events: [], tail: way === "baseline", projections };
      if (way === "reply") await client.setTitle(String(seq));
      else pulls.pop()(Response.json(frame));
    }
    await pulled();
    client.close();
    const all = arrivals.map(({ seq }) => seq);
    expect(title.getSnapshot()).toEqual({ seq: Math.max(...all), value: String(Math.max(...all)) });
    expect(seen).toEqual(all.filter((seq, i) => seq > Math.max(0, ...all.slice(0, i))));
  });
  await fc.assert(property, { seed: 8, numRuns: 100 });
});

test("a reply settles the value at once, and the push that follows does nothing", async () => {
  const { client } = linked();
  const { subscribe, getSnapshot } = client.projection("title");
  await expect.poll(getSnapshot).toEqual({ seq: 0, value: null });
  const listener = vi.fn();
  subscribe(listener);
  await client.setTitle("Plan");
  const settled = getSnapshot();
  expect(settled).toEqual({ seq: 1, value: "Plan" });
  await expect.poll(() => client.status.getSnapshot().seq).toBe(1);
  expect(getSnapshot()).toBe(settled);
  expect(listener).toHaveBeenCalledTimes(1);
});

test("values stay while offline, and the client resumes with each event once", async () => {
  const { rig, link, client, notes } = linked();
  const heard = [];
  client.onEvents((events) => heard.push(...events.map(({ seq }) => seq)));
  const usage = client.projection("usage");
  await rig.ws.fs.writeFile("a", "123");
  await expect.poll(() => usage.getSnapshot()?.value.bytes).toBe(3);
  link.up = false;
  await rig.ws.fs.writeFile("b", "45");
  await notes(600);
  await expect.poll(() => client.status.getSnapshot().state).toBe("offline");
  expect(usage.getSnapshot().value.bytes).toBe(3);
  link.up = true;
  await expect.poll(() => heard).toEqual(range(1, 602));
  expect(usage.getSnapshot().value).toEqual({ files: 2, bytes: 5 });
});

test("an event is heard once, also when others were archived while the client was away", async () => {
  const { rig, link, client, notes } = linked();
  const heard = [];
  client.onEvents((events, skipped) => heard.push([events.map(({ kind }) => kind).join(), skipped]));
  await rig.ws.setTitle("Plan");
  await expect.poll(() => heard.map(([kinds]) => kinds)).toContain("title");
  heard.length = 0;
  link.up = false;
  await notes(2);
  await expect.poll(() => client.status.getSnapshot().state).toBe("offline");
  await rig.ws.events.archive({ kind: "note", keepLast: 1 });
  link.up = true;
  await expect.poll(() => heard).toEqual([["note", true]]);
});

test("a name that no projection can have is refused at once, and the other values go on", async () => {
  const { rig, client } = linked();
  const title = client.projection("title");
  for (const name of ["my notes", "", "x".repeat(65)]) expect(() => client.projection(name)).toThrow(RangeError);
  await rig.ws.setTitle("Plan");
  await expect.poll(() => title.getSnapshot()?.value).toBe("Plan");
});

test("a new version's value replaces the old at the same sequence, and a destroyed workspace starts again", async () => {
  const { rig, client, notes, seqs } = linked();
  await notes(3);
  const count = client.projection("count");
  for (const step of [1, 10]) {
    await rig.ws.projections.register({ name: "count", version: step, initial: 0, fold: (value) => value + step });
    await expect.poll(count.getSnapshot).toEqual({ seq: 3, value: 3 * step });
  }
  await rig.ws.destroy();
  await notes(1);
  await expect.poll(seqs).toEqual([1]);
  expect(count.getSnapshot()).toBe(undefined);
});

test("the window is bounded, pages both ways and keeps each event's identity", async () => {
  const { client, notes, seqs } = linked({ capacity: 50 });
  await notes(200);
  await expect.poll(seqs).toEqual(range(151, 200));
  const kept = client.events.getSnapshot().events[5];
  await client.events.loadOlder(30);
  await notes(5);
  await expect.poll(() => client.status.getSnapshot().seq).toBe(205);
  expect(seqs()).toEqual(range(121, 170));
  await client.events.loadNewer(20);
  await client.events.loadNewer(20);
  expect(client.events.getSnapshot().events[0]).toBe(kept);
  expect(client.events.getSnapshot()).toMatchObject({ hasOlder: true, hasNewer: false, loading: false });
  client.events.hold(true);
  await notes(1);
  await expect.poll(() => client.events.getSnapshot().hasNewer).toBe(true);
  while (client.events.getSnapshot().hasOlder) await client.events.loadOlder();
  expect(seqs()).toEqual(range(1, 50));
  await client.events.loadLatest();
  expect(seqs()).toEqual(range(157, 206));
});

test("a wrong token is final, and says so", async () => {
  const { client } = linked({ token: "wrong" });
  await expect.poll(client.status.getSnapshot).toMatchObject({ state: "refused", error: { code: "UNAUTHORIZED" } });
});
