import { afterAll, beforeAll, expect, test } from "vitest";
import { startWorker } from "../../../test/harness/workerd.ts";

let worker;
beforeAll(async () => {
  const options = { durableObjects: { PROJECT: "Project" }, r2Buckets: ["BUCKET"] };
  worker = await startWorker(new URL("./fixtures/history-worker.ts", import.meta.url), options);
});
afterAll(() => worker?.stop());

async function scenario(name) {
  const response = await worker.fetch(`/${name}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

test("history works across RPC, with its marks, progress and errors", async () => {
  expect(await scenario("history")).toEqual({
    patch: expect.stringContaining("-one\n+two\n"),
    texts: ["one\n", "two\n", "two\n"],
    progress: 3,
    log: [
      ["restore after-label:turn /workspace/a", null],
      ["undo --label turn", "bob"],
      ["snapshot base", null],
    ],
    codes: ["ENOENT", "EEXIST"],
  });
});

test("an archive streams from one object to another, with memory and the bucket's chunks, and leaves none behind", async () => {
  expect(await scenario("archives")).toEqual({
    cut: "EINVAL",
    entries: 1,
    objects: [0, 0, 3],
    whole: true,
    recalled: true,
  });
});

test("an event's large data lives in the bucket until the event is archived", async () => {
  expect(await scenario("events")).toEqual({
    actor: "ann",
    whole: true,
    archived: 1,
    objects: [3, 0],
    left: [2],
    forged: "EINVAL",
  });
});

test("after workerd is killed, an undo finishes by itself and a half-copied fork can be made again", async () => {
  expect(await scenario("beforeKill")).toEqual({ finished: 0, files: expect.toSatisfy((count) => count < 1000) });
  await worker.restart();
  expect(await scenario("afterKill")).toEqual({ half: "EBUSY", files: [1000, 1000], problems: [], objects: 0 });
});
