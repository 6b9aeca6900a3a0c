/** Runs the Worker on this machine, asks it for one pull request, and prints how that goes. */
import { randomUUID } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startGitServer } from "./git-server.mjs";
import { startModel } from "./model.mjs";
import { SAMPLE_JOB } from "./sample.mjs";
import { Sandboxes } from "./sandboxes.mjs";

const SETTINGS = ["REPO_URL", "GIT_TOKEN", "MODEL_URL", "MODEL", "MODEL_KEY", "ALLOW", "INSTALL", "LOCKFILE", "TEST"];
const POLL_MS = 500;

const folder = realpathSync(mkdtempSync(join(tmpdir(), "pull-request-")));
const token = randomUUID();
const stopping = new AbortController();
/** Run last to first. @type {(() => unknown)[]} */
const cleanups = [() => rmSync(folder, { recursive: true })];

function takeSignals() {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.removeAllListeners(signal).on(signal, () => stopping.abort());
}

/** The environment's settings, with a local server for each part that it does not name. */
async function settings() {
  const given = Object.fromEntries(SETTINGS.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
  if (!given.REPO_URL) {
    const git = await startGitServer(folder);
    cleanups.push(git.stop);
    Object.assign(given, { REPO_URL: git.url, GIT_TOKEN: git.key });
    console.log(`The repository is ${git.repository}`);
  }
  if (!given.MODEL_URL) {
    const model = await startModel();
    cleanups.push(model.stop);
    Object.assign(given, { MODEL_URL: model.url, MODEL: "scripted", MODEL_KEY: "none" });
  }
  return { ...given, TOKEN: token };
}

/** `wrangler dev`, through its API, which keeps the keys out of files and command lines. */
async function startWorker() {
  const secrets = Object.entries(await settings()).map(([name, value]) => [name, { type: "secret_text", value }]);
  // Without these, wrangler calls Cloudflare as it starts.
  Object.assign(process.env, { WRANGLER_SEND_METRICS: "false", CLOUDFLARE_CF_FETCH_ENABLED: "false" });
  const { unstable_startWorker } = await import("wrangler");
  const sandboxes = new Sandboxes(folder);
  /** @param {Request} request */
  async function fetcher(request) {
    sandboxes.launch((await worker.url).origin, await request.json());
    return new Response(null, { status: 202 });
  }
  const worker = await unstable_startWorker({
    config: fileURLToPath(new URL("../wrangler.jsonc", import.meta.url).href),
    bindings: { ...Object.fromEntries(secrets), SANDBOXES: { type: "fetcher", fetcher } },
    dev: {
      ...{ remote: false, enableContainers: false, inspector: false, logLevel: "error" },
      server: { hostname: "127.0.0.1", port: 0 },
      persist: join(folder, "state"),
    },
  });
  cleanups.push(
    () => worker.dispose(),
    () => sandboxes.stop(),
  );
  const { origin } = await worker.url;
  await call(`${origin}/c/template/status`);
  // wrangler's own listeners would end this process at once, and leave the daemons and their mounts behind.
  takeSignals();
  return origin;
}

/** @template Answer @param {string} url @param {unknown} [body] @returns {Promise<Answer>} */
async function call(url, body) {
  const headers = { authorization: `Bearer ${token}` };
  const init = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(url, { ...init, headers, signal: stopping.signal });
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

/** @param {string} pull */
async function printLink(pull) {
  const { link } = /** @type {{ link: string }} */ (await call(`${pull}/reviewers`, { name: "reviewer" }));
  console.log(
    `\nReview at ${link}\nOpen Review there, and merge each fork. Enter prints a new link, and Ctrl-C stops.\n`,
  );
}

/** @param {string} pull @param {number} agents */
async function follow(pull, agents) {
  const printed = new Set();
  for (;;) {
    const { steps } = /** @type {{ steps: import("../src/steps.ts").Step[] }} */ (await call(pull));
    for (const { step, phase, output, error } of steps) {
      // The tests' output is long, and matters only if they failed.
      const { output: log, ...facts } = Object(output);
      const line = `${step}: ${phase} ${error ?? (output ? JSON.stringify(facts) : "")}${facts.passed === false ? `\n${log}` : ""}`;
      if (phase === "start" || printed.has(line)) continue;
      printed.add(line);
      console.log(line);
      if (step === "open" && phase === "failed") throw new Error("The pull request could not be opened.");
      if (step !== `check-${agents}` || phase === "retry") continue;
      await printLink(pull);
      const input = createInterface(process.stdin).on("line", () => printLink(pull).catch(console.error));
      cleanups.push(() => input.close());
    }
    await sleep(POLL_MS, undefined, { signal: stopping.signal });
  }
}

takeSignals();
try {
  const [title, ...tasks] = process.argv.slice(2);
  if (title === undefined ? process.env.REPO_URL : tasks.length === 0) {
    throw new Error('Give a title, and a task for each agent: npm run example -- "TITLE" "TASK" "TASK"');
  }
  const job = { name: randomUUID().slice(0, 8), ...(title === undefined ? SAMPLE_JOB : { title, tasks }) };
  const origin = await startWorker();
  console.log(`The Worker is at ${origin}, and its token is ${token}`);
  await call(`${origin}/pulls`, job);
  await follow(`${origin}/pulls/${job.name}`, job.tasks.length);
} catch (error) {
  if (!stopping.signal.aborted) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
} finally {
  for (const cleanup of cleanups.reverse()) await cleanup();
}
