/** The Worker that `dws serve` runs: one Durable Object for each name under /c/. */
import { DurableObject } from "cloudflare:workers";
import { mcpRoutes } from "../../../agent/src/mcp.ts";
import { WorkerBackend } from "../../../bash/src/worker/index.ts";
import { REDIAL_HEADER } from "../../../rpc/src/protocol.ts";
import { DaemonBackend, hasToken, WorkspaceError, withWorkspace } from "../../../workspace/src/index.ts";
import { isWorkspaceName, NAME_RULE } from "../workspace-name.ts";
import { type Env, orderSandbox } from "./env.ts";

export { Catalog } from "./catalog.ts";

export class WorkspaceObject extends withWorkspace(DurableObject<Env>, (ctx, env: Env) => {
  const workspace = ctx.id.name;
  if (workspace === undefined) throw new Error("a workspace's object must be addressed by name");
  return {
    token: env.TOKEN,
    maxBytes: env.MAX_BYTES,
    sharedMemoryBytes: 1024 ** 3,
    cors: env.CORS,
    network: env.NETWORK,
    redact: env.REDACT,
    namespace: env.WORKSPACES,
    bucket: env.BUCKET,
    async beforeFork(name: string) {
      if (!isWorkspaceName(name)) throw new WorkspaceError("EINVAL", NAME_RULE);
      await catalog(env).add(name);
    },
    extensions: [mcpRoutes()],
    backends: [
      // Local workerd never lets go of an isolate, and limits the memory of none.
      new WorkerBackend({ id: "worker", loader: env.LOADER, isolate: "shared" }),
      new DaemonBackend({
        id: "sandbox",
        launch: ({ token, backend }) => orderSandbox(env, { action: "launch", workspace, token, backend }),
        stop: () => orderSandbox(env, { action: "stop", workspace }),
      }),
    ],
  };
}) {}

/** Names known to be in the catalog, which spares most requests a call to it. */
const listed = new Set<string>();
const catalog = (env: Env) => env.CATALOG.getByName("catalog");

const refuse = (status: number, code: string, detail: string, headers?: HeadersInit): Response =>
  Response.json({ error: { code, message: `${code}: ${detail}` } }, { status, headers });

const unauthorized = (): Response =>
  refuse(401, "UNAUTHORIZED", "the token is missing or wrong", { "www-authenticate": "Bearer" });

function decodeName(segment: string): string | undefined {
  try {
    const name = decodeURIComponent(segment);
    return isWorkspaceName(name) ? name : undefined;
  } catch {
    return undefined;
  }
}

async function toWorkspace(request: Request, env: Env, name: string, route: string): Promise<Response> {
  const destroying = request.method === "DELETE" && route === "";
  if (!listed.has(name)) {
    // The object checks tokens itself, since it also knows its daemons'. But only the server's may create one.
    if (!(await catalog(env).has(name))) {
      // A daemon that was cut off when its workspace was deleted must not bring the name back.
      if (request.headers.has(REDIAL_HEADER)) return refuse(410, "GONE", "this workspace was destroyed");
      if (!hasToken(request, env.TOKEN)) return route === "/health" ? Response.json({ ok: true }) : unauthorized();
      if (destroying) return refuse(404, "ENOENT", `there is no workspace named '${name}'`);
      await catalog(env).add(name);
    }
    listed.add(name);
  }
  const response = await env.WORKSPACES.getByName(name).fetch(request);
  if (destroying && response.ok) {
    await orderSandbox(env, { action: "discard", workspace: name });
    const { permanent } = await response.clone().json<{ permanent?: true }>();
    await (permanent ? catalog(env).retire(name) : catalog(env).remove(name));
    listed.delete(name);
  }
  return response;
}

export default {
  async fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (pathname === "/health") return Response.json({ ok: true });
    const [, segment, route = ""] = /^\/c\/([^/]+)(.*)$/.exec(pathname) ?? [];
    const name = segment === undefined ? undefined : decodeName(segment);
    if (name !== undefined) return toWorkspace(request, env, name, route);

    if (!hasToken(request, env.TOKEN)) return unauthorized();
    if (segment !== undefined) return refuse(400, "BAD_REQUEST", NAME_RULE);
    if (pathname === "/workspaces" && request.method === "GET") {
      return Response.json({ workspaces: await catalog(env).list() });
    }
    return refuse(404, "NO_ROUTE", `there is no ${request.method} ${pathname}; a workspace's routes are under /c/NAME`);
  },
} satisfies ExportedHandler<Env>;
