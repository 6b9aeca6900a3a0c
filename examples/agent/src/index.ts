import { DurableObject } from "cloudflare:workers";
import { DaemonBackend, hasToken, withWorkspace } from "durable-workspace";
import { WorkerBackend } from "durable-workspace/backends/worker";
import { codingAgent } from "./agent.ts";
import type { ModelConfig } from "./model.ts";

interface Env extends ModelConfig {
  PROJECTS: DurableObjectNamespace<Project>;
  LOADER: WorkerLoader;
  TOKEN?: string;
}

export class Project extends withWorkspace(DurableObject<Env>, (_ctx, env: Env) => ({
  token: env.TOKEN,
  backends: [
    new WorkerBackend({ id: "worker", loader: env.LOADER }),
    // With no `launch`, commands wait for a daemon that you start yourself.
    new DaemonBackend({ id: "sandbox" }),
  ],
  ...codingAgent(env),
})) {}

const refuse = (status: number, code: string, message: string) =>
  Response.json({ error: { code, message } }, { status });

export default {
  async fetch(request, env) {
    const [, name] = /^\/c\/([^/]+)/.exec(new URL(request.url).pathname) ?? [];
    if (name === undefined) return refuse(404, "NO_ROUTE", "POST a message to /c/NAME/agents/agent/CHAT/messages");
    if (!hasToken(request, env.TOKEN)) return refuse(401, "UNAUTHORIZED", "the token is missing or wrong");
    return env.PROJECTS.getByName(name).fetch(request);
  },
} satisfies ExportedHandler<Env>;
