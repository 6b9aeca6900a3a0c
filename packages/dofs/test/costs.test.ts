import { afterAll, beforeAll, expect, test } from "vitest";
import { startWorker } from "../../../test/harness/workerd.ts";

let worker;
beforeAll(async () => {
  worker = await startWorker(new URL("./costs-worker.ts", import.meta.url), { durableObjects: { COSTS: "Costs" } });
});
afterAll(() => worker?.stop());

async function run(...call) {
  // After a long synchronous request, workerd can reset a kept-alive connection just as it is used again.
  const headers = { connection: "close" };
  const response = await worker.fetch("/", { method: "POST", headers, body: JSON.stringify(call) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

test("with history on, a new file writes two rows, or three with a chunk", async () => {
  const { tiny, small, create, overwrite } = await run("writes");
  expect(tiny).toBeLessThan(2.05);
  expect(small).toBeLessThan(3.05);
  // Alone in its commit, it also pays for its directory, the list of changes, and the event with its exec index.
  expect({ create, overwrite }).toEqual({ create: 6, overwrite: 3 });
});

test("at 100,000 files, history costs as much as the change, with the log archived", async () => {
  const { snapshot, diff, filtered, restore, undo, path, page, exported } = await run("reads", 100_000);
  expect(snapshot.written).toBeLessThanOrEqual(10);
  expect([diff.value, page.value, exported.value]).toEqual([10, 10, 10]);
  expect(filtered).toBeLessThanOrEqual(diff.read);
  for (const job of [restore, undo, path]) expect(job).toMatchObject({ left: 0, value: { conflicts: [] } });
  for (const { read } of [diff, restore, undo, path, page, exported]) expect(read).toBeLessThanOrEqual(1000);
}, 180_000);

test("a diff that leaves out 10,000 new files reads none of them", async () => {
  const diffs = await run("filteredDiffs", 10_000);
  // Only the one that excludes from all that changed has the other writer's file.
  expect(diffs.map(({ value }) => value)).toEqual([2, 3, 2, 2]);
  for (const { read } of diffs) expect(read).toBeLessThanOrEqual(1000);
});

test("collecting with both options 0 brings storage within 10% of the live tree's", async () => {
  const [churned, direct] = [await run("storage", true), await run("storage", false)];
  expect(churned).toMatchObject({ problems: [], events: 0, freedBytes: churned.full - churned.size });
  expect(churned.due).toBeUndefined();
  expect(churned.full).toBeGreaterThan(2 * direct.size);
  expect(churned.size).toBeLessThan(1.1 * direct.size);
});
