/** The template holds the repository with its packages installed, and forks itself for each job. */
import { defineProjection, errorCode, type LiveEvent, type WorkspaceApi } from "durable-workspace";
import { defineLoop, EffectError } from "durable-workspace/loop";
import type { Env } from "./env.ts";
import { type Job, pullOf, TEMPLATE } from "./job.ts";
import { forkOnce, LOOP, runInSandbox } from "./steps.ts";

/** A job's name is its scope. The first request for a name counts. */
export const requested = defineProjection({
  name: "requested",
  kinds: ["requested"],
  per: "scope",
  initial: null as Job | null,
  fold: (first, { data }: LiveEvent<Job>) => first ?? data,
});

/** A clone, in steps that also finish a broken one and bring an old one up to date. */
async function checkOut(env: Env, { git }: WorkspaceApi) {
  await git.init();
  await git.fetch({ remote: env.REPO_URL, ref: "HEAD", depth: 1 });
  await git.run(["checkout", "--force", "--detach", "FETCH_HEAD"]);
  return (await git.run(["rev-parse", "HEAD"])).trim();
}

/** Installs only if the lockfile has changed since the last install that worked. */
async function install(env: Env, workspace: WorkspaceApi, signal: AbortSignal) {
  const { fs, events } = workspace;
  const lockfile = (await fs.exists(env.LOCKFILE)) ? (await fs.stat(env.LOCKFILE)).etag : "none";
  const key = `${lockfile} ${env.INSTALL}`;
  if ((await events.latest({ kind: "packages" }))?.data === key) return false;
  // An install that is cut short has already removed the old packages.
  await events.append({ kind: "packages", data: "installing" });
  const { passed, output } = await runInSandbox(workspace, env.INSTALL, signal);
  if (!passed) throw new EffectError(`${env.INSTALL} failed: ${output}`, { retry: false });
  await events.append({ kind: "packages", data: key });
  return true;
}

export const templateLoop = (env: Env) =>
  defineLoop({
    name: LOOP,
    per: "scope",
    // All jobs use this one tree, so they take turns.
    concurrency: 1,
    retry: { attempts: 4 },
    projections: { job: requested },
    rules: [
      ({ job }) =>
        job ? ["open", "detach"].map((type) => ({ type, key: type, input: job, timeoutMs: 30 * 60_000 })) : [],
    ],
    effects: {
      async open(job: Job, { workspace, signal }) {
        const base = await checkOut(env, workspace);
        const installed = await install(env, workspace, signal);
        using pull = await forkOnce(env, workspace, TEMPLATE, pullOf(job.name));
        await pull.events.append({ kind: "opened", data: job });
        return { base, installed };
      },

      // Otherwise a reviewer could merge from the template, whose files move on with later jobs.
      async detach(job: Job, { workspace }) {
        await workspace.history.detach(pullOf(job.name)).catch((error: unknown) => {
          // It is no fork of this one: an earlier attempt has done it, or `open` failed.
          if (errorCode(error) !== "EINVAL") throw error;
        });
      },
    },
  });
