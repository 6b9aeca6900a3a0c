/** What a fork of the npm tree costs, and what a small merge reads in a large tree. */
import { startServer, type TestWorkspace } from "../../test/harness/server.ts";
import {
  Bench,
  clientOf,
  costOf,
  type Figure,
  type Measurement,
  MIB,
  median,
  REPS,
  ratio,
  type Status,
  sandbox,
  timeOf,
} from "./bench.ts";
import { npmProject } from "./npm-project.ts";

const LARGE_TREE = 100_000;
const FILES_PER_BATCH = 2000;
const READ_ALL = "grep -r no-such-text-anywhere node_modules || [ $? = 1 ]";

async function* forkCosts(bench: Bench, store: string): AsyncGenerator<Figure> {
  const ws = bench.server.workspace();
  const daemon = await bench.mount(ws);
  const project = await npmProject();
  const copyMs = await timeOf(() => daemon.bash(`cp -r ${project}/node_modules .`));
  await ws.json("/snapshots", { name: "installed" });
  await daemon.stop();
  const forks: TestWorkspace[] = [];
  const times: number[] = [];
  for (let n = 0; n <= REPS; n++) {
    const fork = bench.server.workspace();
    times.push(await timeOf(() => ws.json("/fork", { name: fork.name, at: "installed" })));
    forks.push(fork);
  }
  const fork = forks.at(-1) ?? ws;
  const [made, empty] = [await fork.json<Status>("/status"), await bench.server.workspace().json<Status>("/status")];
  yield ratio(`${store}: the first fork, against cp -r onto a mount`, times[0] ?? Number.NaN, copyMs);
  yield ratio(`${store}: a later fork, against the same`, median(times.slice(1)), copyMs);
  yield {
    what: `${store}: its rows`,
    value: made.rowsWritten - empty.rowsWritten,
    unit: "rows",
    detail: "above an empty workspace's",
  };
  const detail = `the parent has ${((await ws.json<Status>("/status")).databaseBytes / MIB).toFixed(1)}`;
  yield {
    what: `${store}: its database`,
    value: (made.databaseBytes - empty.databaseBytes) / MIB,
    unit: "MiB",
    detail,
  };

  const readings = new Map<TestWorkspace, number[]>([
    [ws, []],
    [fork, []],
  ]);
  let rows = 0;
  for (let n = 0; n < REPS; n++) {
    for (const [which, samples] of readings) {
      const { rowsWritten } = await costOf(which, async () => {
        const fresh = await bench.mount(which);
        samples.push(await timeOf(() => fresh.bash(READ_ALL)));
        await sandbox(which, "echo more >> node_modules/express/index.js");
        await fresh.stop();
      });
      if (which === fork) rows = Math.max(rows, rowsWritten);
    }
  }
  yield {
    what: `${store}: to read every file of it and edit one`,
    value: rows,
    unit: "rows",
    detail: "with a new daemon",
  };
  yield ratio(
    `${store}: that reading, against the parent's`,
    median(readings.get(fork) ?? []),
    median(readings.get(ws) ?? []),
  );
}

export const forks: Measurement = async function* (bench) {
  yield* forkCosts(bench, "SQLite alone");
  const withBucket = new Bench(await startServer({ args: ["--r2"] }));
  bench.defer(() => withBucket.end().finally(() => withBucket.server.stop()));
  yield* forkCosts(withBucket, "with R2");
};

export const merging: Measurement = async function* (bench) {
  const [ws, fork, installer] = [bench.server.workspace(), bench.server.workspace(), bench.server.workspace()];
  const { fs } = await clientOf(ws);
  for (let done = 0; done < LARGE_TREE; done += FILES_PER_BATCH) {
    const pathOf = (i: number): string => `d${Math.floor((done + i) / 100)}/f${done + i}`;
    await fs.batch(
      Array.from({ length: FILES_PER_BATCH }, (_, i) => ({
        op: "writeFile",
        path: pathOf(i),
        data: "x\n",
        recursive: true,
      })),
    );
  }
  for (const { name } of [fork, installer]) await ws.json("/fork", { name });
  for (let n = 0; n < 10; n++) await fork.write(`d${n * 97}/f${n * 9700}`, "changed\n");
  let here: Status | undefined;
  const there = await costOf(fork, async () => {
    here = await costOf(ws, () => ws.json("/merge", { from: fork.name }));
  });
  const detail = `${here?.rowsRead} in the parent and ${there.rowsRead} in the fork`;
  yield {
    what: "read to merge 10 files in a tree of 100,000",
    value: (here?.rowsRead ?? 0) + there.rowsRead,
    unit: "rows",
    detail,
  };

  const daemon = await bench.mount(installer);
  const project = await npmProject();
  const copyMs = await timeOf(() => daemon.bash(`cp -r ${project}/node_modules . && sync .`));
  yield ratio(
    "merging the npm tree, against cp -r until durable",
    await timeOf(() => ws.json("/merge", { from: installer.name })),
    copyMs,
  );
};
