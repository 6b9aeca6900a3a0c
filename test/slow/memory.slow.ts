import { expect, it, onTestFailed, onTestFinished } from "vitest";
import { startServer } from "../harness/server.ts";

const FACTS = 100_000;
const HUB_EDGES = 10_000;
const BATCH = 2000;

const factAt = (i) =>
  i < HUB_EDGES
    ? { subject: "hub", relation: "has", object: `item node${i}` }
    : { subject: `item node${i % 30_000}`, relation: `r${i % 7}`, object: `item node${(i * 7919) % 29_989}` };

it("reads rows in proportion to recall's limit, at 100,000 facts with a hub of 10,000 edges", async () => {
  const server = await startServer();
  onTestFinished(() => server.stop());
  onTestFailed(() => console.error(server.child.stderr));
  const ws = server.workspace();
  // On a busy machine, workerd's five-second idle timer can close a kept connection under the next request.
  async function memory(action, params) {
    const body = JSON.stringify({ action, params });
    const response = await ws.fetch("/memory", { method: "POST", headers: { connection: "close" }, body });
    expect(response.status).toBe(200);
    return response.json();
  }
  const counted = async (counter, work) => {
    const before = await ws.json("/status");
    await work();
    return (await ws.json("/status"))[counter] - before[counter];
  };

  const written = await counted("rowsWritten", async () => {
    for (let i = 0; i < FACTS; i += BATCH) {
      await memory("commit", { triplets: Array.from({ length: BATCH }, (_, k) => factAt(i + k)) });
    }
  });
  const summary = await memory("introspect");
  expect([summary.facts, summary.top[0]]).toEqual([FACTS, { name: "hub", degree: HUB_EDGES }]);
  const report = [`${written / FACTS} rows written for each fact`];

  // The hub, one of its neighbours, a word and a prefix that every entity has, and a sentence.
  for (const query of ["hub", "node77", "item", "nod", "which item is in the hub"]) {
    for (const limit of [10, 50, 500]) {
      const read = await counted("rowsRead", async () => {
        expect((await memory("recall", { query, limit, depth: 5 })).facts).toHaveLength(limit);
      });
      report.push(`${query}, limit ${limit}: ${read} rows read`);
      expect.soft(read, `${query}, limit ${limit}`).toBeLessThan(20 * limit + 100);
    }
  }
  console.log(report.join("\n"));
});
