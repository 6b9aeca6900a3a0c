import { DurableObject } from "cloudflare:workers";
import { withWorkspace } from "durable-workspace";
import { WorkerBackend } from "durable-workspace/backends/worker";

interface Env {
  PROJECTS: DurableObjectNamespace<Project>;
  LOADER: WorkerLoader;
  TOKEN: string;
}

export class Project extends withWorkspace(DurableObject<Env>, (_ctx, env: Env) => ({
  token: env.TOKEN,
  backends: [new WorkerBackend({ id: "worker", loader: env.LOADER })],
})) {}

/** A request makes the object that it names, so a stranger must not be free to try names. */
const NAMES = new Set(["default"]);

export default {
  fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (pathname === "/health") return Response.json({ ok: true });
    const name = /^\/c\/([^/]+)/.exec(pathname)?.[1] ?? "";
    // The object checks the token, which a socket carries in its protocols, or else the inspector's cookie.
    if (NAMES.has(name)) return env.PROJECTS.getByName(name).fetch(request);
    const error = { code: "NO_ROUTE", message: "routes are under /c/NAME, for each NAME that worker.ts lists" };
    return Response.json({ error }, { status: 404 });
  },
} satisfies ExportedHandler<Env>;
