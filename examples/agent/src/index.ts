import { DurableObject } from "cloudflare:workers";
import type { LanguageModel } from "ai";
import { DaemonBackend, getWorkspace, hasToken, withWorkspace } from "durable-workspace";
import { WorkerBackend } from "durable-workspace/backends/worker";
import { runTurn } from "./agent.ts";
import { configuredModel, type ModelConfig } from "./model.ts";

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
})) {}

const refuse = (status: number, code: string, message: string) =>
  Response.json({ error: { code, message } }, { status });

/** `POST /c/NAME/chat` runs a turn. The other routes under `/c/NAME` are the workspace's own. */
export function agentWorker(modelFor: (env: Env) => LanguageModel): ExportedHandler<Env> {
  return {
    async fetch(request, env) {
      const [, name, route] = /^\/c\/([^/]+)(.*)$/.exec(new URL(request.url).pathname) ?? [];
      if (name === undefined) return refuse(404, "NO_ROUTE", "POST a prompt to /c/NAME/chat");
      if (!hasToken(request, env.TOKEN)) return refuse(401, "UNAUTHORIZED", "the token is missing or wrong");
      const project = env.PROJECTS.getByName(name);
      if (route !== "/chat" || request.method !== "POST") return project.fetch(request);

      const prompt = (await request.text()).trim();
      if (prompt === "") return refuse(400, "BAD_REQUEST", "send the prompt as the body");
      using workspace = await getWorkspace(project);
      try {
        return Response.json(await runTurn(workspace, modelFor(env), prompt));
      } catch (error) {
        return refuse(502, "TURN_FAILED", error instanceof Error ? error.message : String(error));
      }
    },
  };
}

export default agentWorker(configuredModel);
