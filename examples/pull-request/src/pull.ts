/** A pull request's workspace gives each agent a fork, and pushes what a reviewer merges from those. */
import { defineProjection, getWorkspace, type LiveEvent } from "durable-workspace";
import { Conversation, defineLoop, type Effect } from "durable-workspace/loop";
import type { Env } from "./env.ts";
import { branchOf, forksOf, type Job, pullOf } from "./job.ts";
import { forkOnce, LOOP, runInSandbox } from "./steps.ts";

const AUTHOR = { name: "Agents", email: "agents@example.com" };
const CONVERSATION = "task";
const HOUR = 60 * 60_000;

type Assignment = { job: Job; fork: string; task: string };
type Merge = { seq: number; reviewer: string };

const opened = defineProjection({
  name: "opened",
  kinds: ["opened"],
  initial: null as Job | null,
  fold: (first, { data }: LiveEvent<Job>) => first ?? data,
});

const merged = defineProjection({
  name: "merged",
  kinds: ["dws.merge"],
  initial: null as Merge | null,
  fold: (_, { seq, actor }) => ({ seq, reviewer: actor ?? "the owner" }),
});

/** The agents work side by side, since all are started before the first is awaited. */
function work({ job }: { job: Job | null }): Effect[] {
  if (!job) return [];
  const assignments = forksOf(job).map((fork, i) => ({ job, fork, task: job.tasks[i] }));
  return [
    ...assignments.map((input, i) => ({ type: "assign", key: `assign-${i + 1}`, input })),
    ...assignments.map((input, i) => ({ type: "check", key: `check-${i + 1}`, input, timeoutMs: HOUR })),
  ];
}

function publish({ job, merge }: { job: Job | null; merge: Merge | null }): Effect[] {
  return job && merge ? [{ type: "push", key: `push-${merge.seq}`, input: { job, ...merge }, timeoutMs: HOUR }] : [];
}

export const pullLoop = (env: Env) =>
  defineLoop({
    name: LOOP,
    retry: { attempts: 4 },
    projections: { job: opened, merge: merged },
    rules: [work, publish],
    effects: {
      async assign({ job, fork, task }: Assignment, { workspace }) {
        using agent = await forkOnce(env, workspace, pullOf(job.name), fork);
        // Where both sides have changed .git, a merge keeps ours. So after this write, an agent's own commits and
        // settings stay in its fork, and only the files that the reviewer saw arrive.
        await workspace.fs.writeFile(".git/last-fork", fork);
        await new Conversation(agent, CONVERSATION).send(task, { id: "task" });
        return { fork };
      },

      async check({ fork, task }: Assignment, { signal, emit }) {
        using agent = await getWorkspace(env.PROJECTS.getByName(fork));
        const chat = new Conversation(agent, CONVERSATION);
        // The same id gives the turn that `assign` began.
        const { turn } = await chat.send(task, { id: "task" });
        const { status, text, reason } = await chat.wait(turn, { signal });
        // An agent may say that the tests pass when they do not.
        const report = { fork, status, answer: text ?? reason, ...(await runInSandbox(agent, env.TEST, signal)) };
        emit({ kind: report.passed ? "tests passed" : "tests failed", key: fork, data: report });
        return report;
      },

      async push({ job, seq, reviewer }: Merge & { job: Job }, { workspace, signal, emit }) {
        const { git, events } = workspace;
        // Before the tests, so that what they write is not in the commit.
        await git.add();
        const tests = await runInSandbox(workspace, env.TEST, signal);
        // If another merge came meanwhile, these tests saw a mixture. That merge has a push of its own.
        if ((await events.latest({ kind: "dws.merge" }))?.seq !== seq) return { superseded: true };
        if (!tests.passed) {
          emit({ kind: "tests failed", data: tests });
          return tests;
        }
        // An earlier attempt may have made the commit, and failed to push it.
        if ((await git.status()).some(({ index }) => index !== " " && index !== "?")) {
          await git.commit({ message: `${job.title}\n\nReviewed-by: ${reviewer}`, author: AUTHOR });
        }
        const branch = branchOf(job);
        await git.push({ remote: env.REPO_URL, ref: `HEAD:refs/heads/${branch}` });
        const pushed = { branch, commit: (await git.run(["rev-parse", "HEAD"])).trim() };
        emit({ kind: "pushed", key: branch, data: pushed });
        return { passed: true, ...pushed };
      },
    },
  });
