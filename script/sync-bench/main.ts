import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { startServer } from "../../test/harness/server.ts";
import { Bench, type Figure, type Measurement } from "./bench.ts";
import { bucket } from "./bucket.ts";
import { forks, merging } from "./forks.ts";
import { memory, scaling } from "./growth.ts";
import { appends, coldOverwrite, randomWrites } from "./small-writes.ts";
import { cost, filteredDiff, packing } from "./storage.ts";
import { thinLink } from "./thin-link.ts";
import { transfer } from "./transfer.ts";
import { copying, largeTree, latency } from "./trees.ts";
import { wake } from "./wake.ts";
import { workerShell } from "./worker-shell.ts";

const MEASUREMENTS: Record<string, Measurement> = {
  copying,
  latency,
  wake,
  thinLink,
  appends,
  randomWrites,
  coldOverwrite,
  cost,
  packing,
  filteredDiff,
  forks,
  merging,
  transfer,
  bucket,
  largeTree,
  scaling,
  memory,
  workerShell,
};

const { json } = parseArgs({ options: { json: { type: "string" } } }).values;
const only = new RegExp(process.env.ONLY ?? "");
const figures: Figure[] = [];
for (const [name, measure] of Object.entries(MEASUREMENTS)) {
  if (!only.test(name)) continue;
  const server = await startServer();
  const bench = new Bench(server);
  try {
    for await (const figure of await measure(bench)) {
      figures.push(figure);
      console.log(
        `${figure.what.padEnd(66)} ${figure.value.toFixed(2).padStart(7)} ${figure.unit.padEnd(5)} ${figure.detail}`,
      );
    }
  } finally {
    await bench.end();
    await server.stop();
  }
}
if (json) await writeFile(json, `${JSON.stringify(figures, null, 2)}\n`);
