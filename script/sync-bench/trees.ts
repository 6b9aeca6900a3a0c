/** Measurements on trees of many small files. */
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { bash } from "../../test/harness/child.ts";
import type { TestWorkspace } from "../../test/harness/server.ts";
import { type Measurement, median, medianOf, memoryOf, REPS, ratio, type Status, sandbox, timeOf } from "./bench.ts";

const ROUND_TRIP_MS = 50;
const IDLE_MS = 20_000;
const TICKS_PER_SECOND = 100;

export const largeTree: Measurement = async (bench) => {
  const [large, empty] = [bench.server.workspace(), bench.server.workspace()];
  const writer = await bench.mount(large);
  await sandbox(large, `cp -r ${await bench.tree(100_000)}/. .`);
  await writer.kill("SIGTERM");
  await empty.write("500/f50001", await large.read("500/f50001"));

  const untilFirstCat = async (ws: TestWorkspace): Promise<number> => {
    const start = performance.now();
    const daemon = await bench.mount(ws);
    await readFile(daemon.path("500/f50001"));
    const ms = performance.now() - start;
    await daemon.kill("SIGTERM");
    return ms;
  };
  const starts: [number, number][] = [];
  for (let rep = 0; rep < 3 * REPS; rep++) starts.push([await untilFirstCat(large), await untilFirstCat(empty)]);

  const daemon = await bench.mount(large);
  await sandbox(large, "find . -printf '%s\\n' | wc -l");
  const listedMiB = await memoryOf(daemon, "VmRSS");
  const ticks = async (): Promise<number> => {
    const [user, system] = (await readFile(`/proc/${daemon.child.process.pid}/stat`, "utf8")).split(" ").slice(13);
    return Number(user) + Number(system);
  };
  const before = { ticks: await ticks(), ...(await large.json<Status>("/status")) };
  const rows: number[] = [];
  // The counter starts again when the object hibernates, so it is read often enough to keep the object awake.
  for (let waited = 0; waited < IDLE_MS; waited += IDLE_MS / 4) {
    await sleep(IDLE_MS / 4);
    rows.push((await large.json<Status>("/status")).rowsWritten - before.rowsWritten);
  }
  const idleShare = ((await ticks()) - before.ticks) / TICKS_PER_SECOND / (IDLE_MS / 1000);
  const idle = `over ${IDLE_MS / 1000} s`;
  return [
    ratio(
      "a new daemon until its first cat, 100,000 files against one",
      median(starts.map(([ms]) => ms)),
      median(starts.map(([, ms]) => ms)),
    ),
    { what: "the daemon's memory with 100,000 files listed", value: listedMiB, unit: "MiB", detail: "resident" },
    { what: "an idle daemon's use of a core", value: 100 * idleShare, unit: "%", detail: idle },
    { what: "rows written while it is idle", value: Math.max(...rows), unit: "rows", detail: idle },
  ];
};

export const copying: Measurement = async (bench) => {
  const source = await bench.tree(10_000);
  const runs: Record<"disk" | "ours" | "idle" | "after", number[]> = { disk: [], ours: [], idle: [], after: [] };
  for (let rep = 0; rep < 2 * REPS - 1; rep++) {
    const ws = bench.server.workspace();
    const daemon = await bench.mount(ws);
    const disk = await bench.folder();
    const runTrue = (): Promise<number> => timeOf(() => sandbox(ws, "true"));
    runs.idle.push(await medianOf(runTrue, 15));
    runs.disk.push(await timeOf(() => bash(`cp -r ${source} copy`, disk)));
    runs.ours.push(await timeOf(() => sandbox(ws, `cp -r ${source} copy`)));
    runs.after.push(await runTrue());
    await daemon.kill("SIGTERM");
  }
  return [
    ratio("cp -r of 10,000 files until durable, against the disk's", median(runs.ours), median(runs.disk)),
    ratio("true right after that, against an idle true", median(runs.after), median(runs.idle)),
  ];
};

export const latency: Measurement = async (bench) => {
  const ws = bench.server.workspace();
  const source = await bench.tree(10_000);
  const proxy = await bench.proxy();
  const daemon = await bench.mount(ws, { via: proxy.url });
  const withDelay = async (sample: () => Promise<number>): Promise<[near: number, far: number]> => {
    proxy.delayMs = 0;
    const near = await medianOf(sample);
    proxy.delayMs = ROUND_TRIP_MS / 2;
    return [near, await medianOf(sample)];
  };
  await sandbox(ws, `cp -r ${source} tree`);
  const nothing = await withDelay(() => medianOf(() => timeOf(() => sandbox(ws, "true"))));
  const grep = await withDelay(async () => {
    await daemon.restart({ signal: "SIGTERM" });
    return timeOf(() => daemon.bash("grep -r no-such-text . || [ $? = 1 ]"));
  });
  const trips = (what: string, [near, far]: [number, number]) => ({
    what: `round trips in series: ${what}`,
    value: (far - near) / ROUND_TRIP_MS,
    unit: "trips",
    detail: `${far.toFixed(0)} ms at ${ROUND_TRIP_MS} ms, ${near.toFixed(0)} ms at none`,
  });
  return [trips("a new daemon's grep -r over 10,000 files", grep), trips("true", nothing)];
};
