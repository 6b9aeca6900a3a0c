import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { Store } from "../../dofs/src/index.ts";
import { Holding } from "../../dofs/src/sync/hold.ts";
import { Merge } from "../../dofs/src/sync/merge.ts";
import { PastRows } from "../../dofs/src/tables/past-rows.ts";
import { Replicas } from "../../dofs/src/tables/replicas.ts";
import { RecentDrops } from "../../dofs/src/upkeep/recent-drops.ts";
import { Queue } from "../src/replica/queue.ts";
import { Refusals } from "../src/replica/refusals.ts";
import { Simulation } from "./simulator/simulation.ts";

/** `SIM_SEEDS=10000` makes the long run, and `SIM_FIRST=N SIM_SEEDS=1` repeats one seed. */
const FIRST = Number(process.env.SIM_FIRST ?? 1);
const SEEDS = Number(process.env.SIM_SEEDS ?? 200);

const folder = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "dws-simulator-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

function simulate(first: number, count: number) {
  const totals = { refused: 0, attributed: 0, filled: 0, patches: 0, passed: 0 };
  for (let seed = first; seed < first + count; seed++) {
    const simulation = new Simulation(seed, folder);
    try {
      simulation.run();
    } catch (error) {
      error.message = `seed ${seed}: ${error.message}\n${simulation.log.join("\n")}`;
      throw error;
    }
    const counts = { ...simulation.ledger.counts, ...simulation.space.counts };
    for (const key of Object.keys(totals)) totals[key] += counts[key];
  }
  return totals;
}

test("replicas converge on the authority's tree and lose no write", { timeout: 60_000 + SEEDS * 1000 }, () => {
  const { attributed, ...rare } = simulate(FIRST, SEEDS);
  // A run of a few seeds may well have none of these.
  for (const [what, count] of Object.entries(rare)) expect(count, what).toBeGreaterThanOrEqual(Math.floor(SEEDS / 10));
  expect(attributed).toBeGreaterThanOrEqual(Math.floor(SEEDS / 2));
});

test("the simulator notices a delete that the authority lets follow a refused write", () => {
  vi.spyOn(Holding.prototype, "refused").mockImplementation(() => {});
  expect(() => simulate(1, 100)).toThrow(/writes were lost/);
});

test("the simulator notices a delete that the replica lets follow a refused write", () => {
  vi.spyOn(Refusals.prototype, "checkDestroy").mockImplementation(() => {});
  expect(() => simulate(1, 200)).toThrow(/writes were lost/);
});

test("the simulator notices a write that is folded into another command's", () => {
  vi.spyOn(Queue.prototype, "crossesAuthors").mockReturnValue(false);
  expect(() => simulate(1, 100)).toThrow(/marked with the wrong command/);
});

test("the simulator notices a collection that does not wait for a replica", () => {
  vi.spyOn(RecentDrops.prototype, "isUnknownTo").mockReturnValue(false);
  expect(() => simulate(1, 200)).toThrow(/collection took/);
});

test("the simulator notices a write with no guard", () => {
  const { write } = Merge.prototype;
  vi.spyOn(Merge.prototype, "write").mockImplementation(function (operation, held) {
    const current = this.finder.find(operation.id);
    write.call(
      this,
      current ? { ...operation, base: Store.prototype.tagOf.call(this.store, current) } : operation,
      held,
    );
  });
  expect(() => simulate(1, 100)).toThrow(/writes were lost/);
});

test("the simulator notices a commit that is applied twice", () => {
  const { find } = Replicas.prototype;
  vi.spyOn(Replicas.prototype, "find").mockImplementation(function (key) {
    const replica = find.call(this, key);
    return replica && { ...replica, sequence: 0 };
  });
  expect(() => simulate(1, 100)).toThrow(/applied again/);
});

test("the simulator notices a past that is not kept", () => {
  vi.spyOn(PastRows.prototype, "keepInode").mockImplementation(() => {});
  expect(() => simulate(1, 100)).toThrow(/^seed/);
});
