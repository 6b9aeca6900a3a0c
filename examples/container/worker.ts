import { DurableObject } from "cloudflare:workers";
import { hasToken, withWorkspace } from "durable-workspace";
import { ContainerBackend } from "durable-workspace/backends/container";
import { WorkerBackend } from "durable-workspace/backends/worker";

// The container dials its object through this.
export { WorkspaceGateway } from "durable-workspace/backends/container";

interface Env {
  PROJECTS: DurableObjectNamespace<Project>;
  LOADER: WorkerLoader;
  TOKEN: string;
}

export class Project extends withWorkspace(DurableObject<Env>, (ctx, env: Env) => ({
  token: env.TOKEN,
  backends: [new WorkerBackend({ id: "worker", loader: env.LOADER }), new ContainerBackend({ id: "sandbox", ctx })],
})) {}

const refuse = (status: number, code: string, message: string) =>
  Response.json({ error: { code, message } }, { status });

export default {
  fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (pathname === "/health") return Response.json({ ok: true });
    const name = /^\/c\/([^/]+)/.exec(pathname)?.[1];
    // A request makes the object that it names, so a stranger may not pick the name. The object checks the token
    // itself, and only it can check the inspector's cookie.
    if (name !== "default" && !hasToken(request, env.TOKEN)) {
      return refuse(401, "UNAUTHORIZED", "the token is missing or wrong");
    }
    return name ? env.PROJECTS.getByName(name).fetch(request) : refuse(404, "NO_ROUTE", "routes are under /c/NAME");
  },
} satisfies ExportedHandler<Env>;
