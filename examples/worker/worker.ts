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

/** Checked here too, so that a stranger cannot make objects by trying names. */
function hasToken(request: Request, token = ""): boolean {
  const encoder = new TextEncoder();
  const given = encoder.encode(request.headers.get("Authorization") ?? "");
  const wanted = encoder.encode(`Bearer ${token.trim()}`);
  return token.trim() !== "" && given.length === wanted.length && crypto.subtle.timingSafeEqual(given, wanted);
}

const refuse = (status: number, code: string, message: string) =>
  Response.json({ error: { code, message } }, { status });

export default {
  fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (pathname === "/health") return Response.json({ ok: true });
    if (!hasToken(request, env.TOKEN)) return refuse(401, "UNAUTHORIZED", "the token is missing or wrong");
    const name = /^\/c\/([^/]+)/.exec(pathname)?.[1];
    return name ? env.PROJECTS.getByName(name).fetch(request) : refuse(404, "NO_ROUTE", "routes are under /c/NAME");
  },
} satisfies ExportedHandler<Env>;
