/** One class for all three kinds of workspace, since a fork is made in its parent's namespace. */
import { DurableObject } from "cloudflare:workers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { DaemonBackend, withWorkspace } from "durable-workspace";
import { ContainerBackend } from "durable-workspace/backends/container";
import { WorkerBackend } from "durable-workspace/backends/worker";
import { defineAgent } from "durable-workspace/loop";
import type { Env } from "./env.ts";
import { parseWorkspace, TEMPLATE } from "./job.ts";
import { pullLoop } from "./pull.ts";
import { templateLoop } from "./template.ts";

const SYSTEM = `You are a coding agent. The repository is in /workspace, with its packages installed.
Do the task, and run the tests. Do not commit or push: a person reviews your files. End with a short summary.`;

function agentLoop({ MODEL_URL: baseURL, MODEL_KEY: apiKey, MODEL }: Env) {
  const model = () => createOpenAICompatible({ name: "model", baseURL, apiKey, includeUsage: true })(MODEL);
  return defineAgent({ model, system: SYSTEM, maxSteps: 40 });
}

function sandbox(ctx: DurableObjectState, { SANDBOXES }: Env) {
  if (!SANDBOXES) return new ContainerBackend({ id: "sandbox", ctx });
  return new DaemonBackend({
    id: "sandbox",
    async launch({ token }) {
      const body = JSON.stringify({ workspace: ctx.id.name, token });
      const response = await SANDBOXES.fetch("http://sandboxes/", { method: "POST", body });
      if (!response.ok) throw new Error(await response.text());
    },
  });
}

/** The object adds the key to requests for this one repository, on their way out. */
function repositoryAccess({ REPO_URL, GIT_TOKEN }: Env) {
  const folder = REPO_URL.replace(/\/?$/, "/");
  const authorization = `Basic ${btoa(`x-access-token:${GIT_TOKEN}`)}`;
  return { allow: [folder], credentials: GIT_TOKEN ? { [folder]: { authorization } } : {} };
}

export class Project extends withWorkspace(DurableObject<Env>, (ctx, env: Env) => {
  const name = ctx.id.name ?? "";
  const loop = name === TEMPLATE ? templateLoop : parseWorkspace(name)?.isAgent === false ? pullLoop : agentLoop;
  // A command can use a key that it cannot read. So the key goes only to a backend that runs our own git calls,
  // and neither a model's commands nor the repository's scripts.
  const network = loop === agentLoop ? undefined : repositoryAccess(env);
  return {
    token: env.TOKEN,
    namespace: env.PROJECTS,
    backends: [new WorkerBackend({ id: "worker", loader: env.LOADER, network }), sandbox(ctx, env)],
    network: { allow: env.ALLOW.split(/[\s,]+/).filter(Boolean) },
    ...loop(env),
  };
}) {}
