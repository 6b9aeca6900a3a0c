/** Searches on the worker backend. If COMPUTER names a folder that has @cloudflare/computer installed, on its too. */
import { readdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { bash } from "../../test/harness/child.ts";
import { startWorker, type TestWorker, type TestWorkerOptions } from "../../test/harness/workerd.ts";
import { root } from "../build/root.mjs";
import { leaveOutUnused } from "../build/shell-source.mjs";
import { workerdOptions } from "../build/targets.mjs";
import { type Bench, type Figure, type Measurement, median, REPS, ratio } from "./bench.ts";

const FILES = 2000;
const WARM_UPS = 3;
const PATIENCE_MS = 30_000;
const TREE = "/workspace/tree";
/** The first matches every line of 11 files, and the second ten lines in each of 20. */
const COMMANDS: Record<string, (tree: string) => string> = {
  "grep -r": (tree) => `grep -r 'compute(123' ${tree}`,
  "grep -rnE": (tree) => `grep -rnE 'value3[0-9] = [a-z]+\\(1?7[0-9],' ${tree}`,
  find: (tree) => `find ${tree} -type f`,
  "find -name": (tree) => `find ${tree} -name 'f*7'`,
};

/** Answers the same requests as shell-worker.ts. It is text because the package is no dependency of ours. */
const COMPUTER_WORKER = `
import { DurableObject } from "cloudflare:workers";
import { getWorkspace, withWorkspace } from "@cloudflare/computer";
import { WorkerShellBackend } from "@cloudflare/computer/backends/worker-shell";
export { WorkspaceServiceProxy } from "@cloudflare/computer";

export class Project extends withWorkspace(class extends DurableObject {}, ({ ctx, env }) => {
  const workspace = { binding: "PROJECTS", id: String(ctx.id) };
  return { storage: ctx.storage, backends: [new WorkerShellBackend({ ctx, workspace, loader: env.LOADER })] };
}) {}

export default {
  async fetch(request, env) {
    using workspace = await getWorkspace(env.PROJECTS.getByName("bench"));
    if (request.method === "PUT") {
      const { directory, files } = await request.json();
      await workspace.fs.mkdir(directory, { recursive: true });
      for (const [path, text] of files) await workspace.fs.writeFile(path, text);
      return Response.json(null);
    }
    using run = await workspace.runtime.exec(await request.text(), { encoding: "utf8" });
    const { exitCode, stdout, stderr } = await run.result();
    return Response.json({ exitCode, stdout, stderr });
  },
};`;

export const workerShell: Measurement = async (bench) => {
  const source = await bench.tree(FILES);
  const workers = [await start(bench, join(root, "script/sync-bench/shell-worker.ts"))];
  if (process.env.COMPUTER) workers.push(await startComputer(bench, process.env.COMPUTER));
  for (const worker of workers) await fill(worker, source);

  const figures: Figure[] = [];
  for (const [name, commandOn] of Object.entries(COMMANDS)) {
    const expected = (await bash(commandOn(source), source)).replaceAll(source, TREE);
    const runs = workers.map((worker) => ({ worker, times: [] as number[] }));
    // A find is short, so noise counts for more.
    for (let rep = 0; rep < WARM_UPS + REPS * (name.startsWith("find") ? 10 : 2); rep++) {
      for (const { worker, times } of rep % 2 ? runs.toReversed() : runs) {
        times.push(await timeCommand(worker, commandOn(TREE), expected));
      }
    }
    const [ours = Number.NaN, theirs] = runs.map(({ times }) => median(times.slice(WARM_UPS)));
    const what = `worker backend, 2,000 files: ${name}`;
    figures.push(
      theirs === undefined
        ? { what, value: ours, unit: "ms", detail: "set COMPUTER to compare" }
        : ratio(`${what}, against theirs`, ours, theirs),
    );
  }
  return figures;
};

async function start(bench: Bench, entry: string, miniflare?: TestWorkerOptions["miniflare"]): Promise<TestWorker> {
  const worker = await startWorker(entry, { durableObjects: { PROJECTS: "Project" }, miniflare });
  bench.defer(() => worker.stop());
  return worker;
}

async function startComputer(bench: Bench, installedIn: string): Promise<TestWorker> {
  const outfile = join(await bench.folder(), "worker.js");
  const stdin = { contents: COMPUTER_WORKER, resolveDir: resolve(installedIn) };
  // It holds just-bash too, which loads on workerd only as our own shell is bundled.
  const define = { "import.meta.url": '"file:///worker.js"' };
  await build({ ...workerdOptions(), stdin, outfile, define, plugins: [leaveOutUnused()] });
  return start(bench, outfile, { compatibilityFlags: ["nodejs_compat", "experimental"] });
}

async function ask<T>(worker: TestWorker, method: "PUT" | "POST", body: string): Promise<T> {
  // Otherwise miniflare compresses the answer, which is the work of neither product.
  const headers = { "accept-encoding": "identity" };
  const response = await worker.fetch("/", { method, body, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(`${method} ${worker.url}: ${response.status} ${await response.text()}`);
  return response.json() as Promise<T>;
}

async function fill(worker: TestWorker, source: string): Promise<void> {
  for (const folder of await readdir(source)) {
    const directory = join(TREE, folder);
    const files: [string, string][] = [];
    for (const name of await readdir(join(source, folder))) {
      files.push([join(directory, name), await readFile(join(source, folder, name), "utf8")]);
    }
    await ask(worker, "PUT", JSON.stringify({ directory, files }));
  }
}

/** Fails unless the command prints the lines of `expected`, in any order. */
async function timeCommand(worker: TestWorker, command: string, expected: string): Promise<number> {
  const begun = performance.now();
  const { exitCode, stdout, stderr } = await ask<{ exitCode: number; stdout: string; stderr: string }>(
    worker,
    "POST",
    command,
  );
  const ms = performance.now() - begun;
  const sorted = (text: string): string => text.split("\n").sort().join("\n");
  if (exitCode !== 0 || sorted(stdout) !== sorted(expected)) {
    throw new Error(`${command} at ${worker.url} exited ${exitCode}, or differs from the disk's answer: ${stderr}`);
  }
  return ms;
}
