/**
 * Searches and git on the worker backend. COMPUTER names a folder that has @cloudflare/computer and its peers, and RELEASE
 * a built checkout of an earlier version, to compare with.
 */
import { readdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { bash } from "../../test/harness/child.ts";
import { startWorker, type TestWorker } from "../../test/harness/workerd.ts";
import { root } from "../build/root.mjs";
import { leaveOutUnused } from "../build/shell-source.mjs";
import { workerdOptions } from "../build/targets.mjs";
import { type Bench, type Figure, type Measurement, median, REPS, ratio } from "./bench.ts";

interface Trial {
  before?: string;
  command: string;
  expected?: string;
  check?: [command: string, expected: string];
  /** How many times `REPS`. */
  runs: number;
}

const FILES = 2000;
const WARM_UPS = 3;
const PATIENCE_MS = 120_000;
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
import { createGitClient } from "@cloudflare/computer/git";
import { WorkerShellBackend } from "@cloudflare/computer/backends/worker-shell";
export { WorkspaceServiceProxy } from "@cloudflare/computer";

export class Project extends withWorkspace(class extends DurableObject {}, ({ ctx, env }) => {
  const workspace = { binding: "PROJECTS", id: String(ctx.id) };
  const backends = [new WorkerShellBackend({ ctx, workspace, loader: env.LOADER })];
  return { storage: ctx.storage, git: createGitClient(), backends };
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

const IN_TREE = `cd ${TREE} && `;
/** What is timed, what comes before each run, and a check afterwards with its output. */
const GIT: Record<string, Trial> = {
  "git add and commit them all": {
    before: `${IN_TREE}rm -rf .git && git init && git config user.name A && git config user.email a@example.com`,
    command: `${IN_TREE}git add . && git commit -m first`,
    check: [`${IN_TREE}git ls-files | wc -l`, `${FILES}\n`],
    runs: 1,
  },
  "git status": {
    before: `${IN_TREE}echo more >> 0/f1`,
    command: `${IN_TREE}git status --short`,
    expected: " M 0/f1\n",
    runs: 2,
  },
  "git commit of one": {
    before: `${IN_TREE}echo more >> 0/f1 && git add 0/f1`,
    command: `${IN_TREE}git commit -m next`,
    check: [`${IN_TREE}git status --short`, ""],
    runs: 2,
  },
};

export const workerShell: Measurement = async (bench) => {
  const { COMPUTER, RELEASE } = process.env;
  const source = await bench.tree(FILES);
  const ours = await startCheckout(bench, root);
  const workers = COMPUTER ? [ours, await startComputer(bench, COMPUTER)] : [ours];
  for (const worker of workers) await fill(worker, source);

  const figures: Figure[] = [];
  const measure = async (what: string, trial: Trial, among: TestWorker[], variable: string): Promise<void> => {
    const [ms = Number.NaN, theirs] = await inTurns(among, trial);
    const alone = { what, value: ms, unit: "ms", detail: `set ${variable} to compare` };
    figures.push(theirs === undefined ? alone : ratio(`${what}, against theirs`, ms, theirs));
  };
  const trials: Record<string, Trial> = {};
  for (const [name, commandOn] of Object.entries(COMMANDS)) {
    const expected = (await bash(commandOn(source), source)).replaceAll(source, TREE);
    // A find is short, so noise counts for more.
    trials[name] = { command: commandOn(TREE), expected, runs: name.startsWith("find") ? 10 : 2 };
  }
  for (const [name, trial] of Object.entries({ ...trials, ...GIT })) {
    await measure(`worker backend, 2,000 files: ${name}`, trial, workers, "COMPUTER");
  }
  const pair = [await startCheckout(bench, root), ...(RELEASE ? [await startCheckout(bench, RELEASE)] : [])];
  await measure("worker backend: a warm echo", { command: "echo hi", expected: "hi\n", runs: 100 }, pair, "RELEASE");
  return figures;
};

/** The median time of each worker. */
async function inTurns(workers: TestWorker[], { before, command, expected, check, runs }: Trial): Promise<number[]> {
  const all = workers.map((worker) => ({ worker, times: [] as number[] }));
  for (let rep = 0; rep < WARM_UPS + REPS * runs; rep++) {
    for (const { worker, times } of rep % 2 ? all.toReversed() : all) {
      if (before) await timeCommand(worker, before);
      times.push(await timeCommand(worker, command, expected));
      if (check) await timeCommand(worker, ...check);
    }
  }
  return all.map(({ times }) => median(times.slice(WARM_UPS)));
}

/** The Worker's imports resolve in `folder`. */
async function start(
  bench: Bench,
  contents: string,
  folder: string,
  compatibilityFlags: string[],
): Promise<TestWorker> {
  const outfile = join(await bench.folder(), "worker.js");
  const stdin = { contents, resolveDir: resolve(folder), loader: "ts" as const };
  // just-bash, which @cloudflare/computer holds too, loads on workerd only so.
  const define = { "import.meta.url": '"file:///worker.js"' };
  // Its git needs a CommonJS package, which requires Node's own modules.
  const banner = { js: 'var require = process.getBuiltinModule("node:module").createRequire("/worker.js");' };
  await build({ ...workerdOptions(), stdin, outfile, define, banner, plugins: [leaveOutUnused()] });
  const worker = await startWorker(outfile, {
    durableObjects: { PROJECTS: "Project" },
    miniflare: { compatibilityFlags },
  });
  bench.defer(() => worker.stop());
  return worker;
}

async function startCheckout(bench: Bench, checkout: string): Promise<TestWorker> {
  const contents = await readFile(join(root, "script/sync-bench/shell-worker.ts"), "utf8");
  return start(bench, contents, checkout, ["nodejs_compat"]);
}

const startComputer = (bench: Bench, installedIn: string): Promise<TestWorker> =>
  start(bench, COMPUTER_WORKER, installedIn, ["nodejs_compat", "experimental"]);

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

/** Fails unless the command succeeds, and prints the lines of `expected`, in any order. */
async function timeCommand(worker: TestWorker, command: string, expected?: string): Promise<number> {
  const begun = performance.now();
  const { exitCode, stdout, stderr } = await ask<{ exitCode: number; stdout: string; stderr: string }>(
    worker,
    "POST",
    command,
  );
  const ms = performance.now() - begun;
  const sorted = (text: string): string => text.split("\n").sort().join("\n");
  if (exitCode !== 0 || sorted(stdout) !== sorted(expected ?? stdout)) {
    throw new Error(`${command} at ${worker.url} exited ${exitCode}, or differs from the disk's answer: ${stderr}`);
  }
  return ms;
}
