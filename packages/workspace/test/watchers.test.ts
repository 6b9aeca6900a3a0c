import { beforeAll, expect, test, vi } from "vitest";
import { liveWorkspace } from "./live-workspace.ts";

beforeAll(() => void vi.spyOn(console, "error").mockImplementation(() => {}));

const dataOf = (handle) => handle.mock.calls.map(([{ events }]) => events.map(({ data }) => data));

test("an event watcher sets an alarm only for an event that it wants, and none is left afterwards", async () => {
  const handle = vi.fn();
  const rig = liveWorkspace({ watchers: [{ name: "big", kinds: ["note"], when: ({ data }) => data > 10, handle }] });
  await rig.note(1);
  await rig.ws.fs.writeFile("a", "1");
  expect(await rig.alarm()).toBe(null);
  await rig.note(11);
  await rig.note(12);
  await rig.ring();
  expect(dataOf(handle)).toEqual([[11, 12]]);
  rig.restart();
  expect(await rig.alarm()).toBe(null);
});

test("a handler that fails gets the same events later and later, across restarts, and holds no other back", async () => {
  const [flaky, steady] = [vi.fn().mockRejectedValue(new Error("down")), vi.fn()];
  const watchers = Object.entries({ flaky, steady }).map(([name, handle]) => ({ name, kinds: ["note"], handle }));
  const rig = liveWorkspace({ watchers });
  await rig.note(1);
  const waits = [];
  for (let i = 0; i < 3; i++) {
    await rig.ring();
    rig.restart();
    waits.push((await rig.alarm()) - rig.time);
  }
  expect(waits).toEqual([1000, 2000, 4000]);
  expect((await rig.ws.watchers.list())[0]).toMatchObject({ name: "flaky", failures: 3, error: "down", cursor: 0 });
  flaky.mockResolvedValue(undefined);
  await rig.ring();
  expect([dataOf(flaky), dataOf(steady)]).toEqual([[[1], [1], [1], [1]], [[1]]]);
  expect(flaky.mock.lastCall[0].attempt).toBe(4);
  expect(await rig.alarm()).toBe(null);
});

test("a long backlog arrives in order, in bounded batches, also if it built up while the watcher was not registered", async () => {
  const handle = vi.fn();
  const rig = liveWorkspace({ watchers: [{ name: "all", kinds: ["note"], handle }] });
  await rig.ws.close();
  rig.restart({});
  const numbers = Array.from({ length: 600 }, (_, i) => i);
  await rig.ws.events.appendBatch(numbers.map((data) => ({ kind: "note", data })));
  rig.restart();
  while ((await rig.alarm()) !== null) await rig.ring();
  expect(dataOf(handle).map((batch) => batch.length)).toEqual([256, 256, 88]);
  expect(dataOf(handle).flat()).toEqual(numbers);
});

test("a watcher is told of archived events that it had not seen, and of no others", async () => {
  const [behind, level] = [vi.fn(), vi.fn()];
  const rig = liveWorkspace({
    watchers: [
      { name: "behind", kinds: ["note"], handle: behind },
      { name: "level", kinds: ["note"], when: () => false, handle: level },
    ],
  });
  for (const number of [1, 2, 3]) await rig.note(number);
  await rig.ws.events.archive({ kind: "note", keepLast: 1 });
  rig.restart();
  await rig.ring();
  expect(behind.mock.calls).toMatchObject([[{ missed: { after: 0, through: 2 }, events: [{ data: 3 }] }]]);
  expect(level).not.toHaveBeenCalled();
  expect(await rig.alarm()).toBe(null);
});

test("a projection watcher wakes each time its condition turns true, even if it is false again by then", async () => {
  const handle = vi.fn();
  const rig = liveWorkspace({
    watchers: [{ name: "full", projection: "usage", when: ({ bytes }) => bytes > 3, handle }],
  });
  const write = async (text) => {
    await rig.ws.fs.writeFile("a", text);
    return rig.alarm();
  };
  expect(await write("1")).toBe(null);
  await write("1234");
  await write("1");
  rig.restart();
  await rig.ring();
  await write("12345");
  await rig.ring();
  expect(await write("123456")).toBe(null);
  expect(handle.mock.calls.map(([{ value }]) => value.bytes)).toEqual([4, 5]);
});

test("a probe runs on its interval across restarts, and removing it clears the alarm", async () => {
  const handle = vi.fn();
  const probe = async ({ fs }) => (await fs.exists("flag")) && "raised";
  const rig = liveWorkspace({ watchers: [{ name: "flag", everyMs: 30_000, probe, handle }] });
  const start = rig.time;
  await rig.ring();
  expect(handle).not.toHaveBeenCalled();
  await rig.ws.fs.writeFile("flag", "");
  rig.time += 3000;
  rig.restart();
  await rig.ring();
  expect([Math.round((rig.time - start) / 1000), handle.mock.lastCall[0].value]).toEqual([60, "raised"]);
  await rig.ws.watchers.remove("flag");
  expect(await rig.alarm()).toBe(null);
});

test("a condition that throws is reported, and commits go on", async () => {
  const rig = liveWorkspace({
    watchers: [{ name: "bad", kinds: ["commit"], when: ({ nope }) => nope.x, handle() {} }],
  });
  await rig.ws.fs.writeFile("a", "1");
  await rig.ring();
  expect(await rig.ws.watchers.list()).toMatchObject([{ failures: 1, error: expect.stringMatching(/undefined/) }]);
  expect(() => rig.ws.watchers.register({ name: "x", kinds: [], handle() {} })).toThrow(/EINVAL.*kinds/);
});

test("fs.watch refuses to resume across archived commits", async () => {
  const { ws } = liveWorkspace();
  for (const name of ["a", "b", "c"]) await ws.fs.writeFile(name, "1");
  const slow = ws.fs.watch(".", { after: 1 });
  await ws.events.archive({ kind: "commit", keepLast: 1 });
  await expect(slow.next()).rejects.toThrow(/CURSOR_EXPIRED/);
  expect(() => ws.fs.watch(".", { after: 1 })).toThrow(/CURSOR_EXPIRED/);
  expect((await ws.fs.watch(".", { after: 2 }).next()).value.changes).toEqual([
    { path: "/workspace/c", type: "added" },
  ]);
});
