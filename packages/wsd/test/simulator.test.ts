import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { Store } from "../../dofs/src/index.ts";
import { Merge } from "../../dofs/src/sync/merge.ts";
import { PastRows } from "../../dofs/src/tables/past-rows.ts";
import { Replicas } from "../../dofs/src/tables/replicas.ts";
import { Simulation } from "./simulator/simulation.ts";

/** `SIM_SEEDS=10000` makes the long run, and `SIM_FIRST=N SIM_SEEDS=1` repeats one seed. */
const FIRST = Number(process.env.SIM_FIRST ?? 1);
const SEEDS = Number(process.env.SIM_SEEDS ?? 300);

const folder = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "dws-simulator-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

function simulate(first: number, count: number) {
  for (let seed = first; seed < first + count; seed++) {
    const simulation = new Simulation(seed, folder);
    try {
      simulation.run();
    } catch (error) {
      error.message = `seed ${seed}: ${error.message}\n${simulation.log.join("\n")}`;
      throw error;
    }
  }
}

test("replicas converge on the authority's tree and lose no write", { timeout: 60_000 + SEEDS * 500 }, () => {
  simulate(FIRST, SEEDS);
});

test.each([
  ["a write through an outdated name of a revived file shows under its present one", 4046],
  ["a file that was deleted after a collection began can be edited by a replica that has yet to hear", 5396],
  ["a node that follows a second conflict copy leaves the first one's name", 8061],
  ["a partly listed directory that was emptied is listed again once the log is archived", 8244],
  ["removing a conflict copy's name of an unlinked file leaves its link count at zero", 9210],
])("%s", (_, seed) => {
  simulate(seed, 1);
});

test("the simulator notices a write with no guard", () => {
  const { write } = Merge.prototype;
  vi.spyOn(Merge.prototype, "write").mockImplementation(function (operation) {
    const current = this.finder.find(operation.id);
    write.call(this, current ? { ...operation, base: Store.prototype.tagOf.call(this.store, current) } : operation);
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
