/** A workspace on workerd, and scenarios that reach it over Workers RPC. */
import { DurableObject } from "cloudflare:workers";
import { WorkerBackend } from "../../../bash/src/worker/index.ts";
import { ContainerBackend } from "../../../container/src/index.ts";
import { getWorkspace, Workspace, withWorkspace } from "../../src/index.ts";
import { CALLS, nestedText, unrefused } from "./calls.ts";

const echo = () => [{ method: "GET", path: "/echo", handle: ({ url }) => Response.json({ search: url.search }) }];

export class Project extends withWorkspace(DurableObject, (ctx, env) => ({
  token: "secret",
  maxBytes: ctx.id.name === "small" ? 2 * 1024 * 1024 : undefined,
  backends: [new WorkerBackend({ loader: env.LOADER })],
  extensions: [echo],
})) {
  routes() {
    return this.workspace.lifetime.parts.routes.map(({ method, path }) => `${method} ${path}`);
  }

  constructors() {
    const { ctx, env } = this;
    const made = (configure) => new (withWorkspace(class {}, configure))(ctx, env);
    const attempts = [
      () => new Workspace({ storage: ctx.storage, maxbytes: 5 }),
      () => made(() => ({ tokn: "secret" })),
      () => made(async () => ({ token: "secret" })),
      () => made({ token: "secret" }),
      () => new WorkerBackend({ loader: env.LOADER, network: { allow: ["*"], deny: ["x"] } }),
      () => new ContainerBackend({ ctx, start: { enableInternet: false } }),
    ];
    return attempts.map((attempt) => {
      try {
        return attempt() && "accepted";
      } catch (error) {
        return error.message;
      }
    });
  }

  /** As release 0.1.0 stored it, which had no limit: one in the log and one in chunks. */
  async storeDeep() {
    const { store, chunks, sql } = this.workspace.lifetime.parts.core;
    const large = new TextEncoder().encode(nestedText(40_000));
    const $stored = { bytes: large.length, chunks: [await chunks.putBytes(large)] };
    const seq = store.events.append({ kind: "deep", data: 0 });
    sql.query("UPDATE dws_events SET data = ? WHERE seq = ?", nestedText(8000), seq);
    store.events.append({ kind: "deep", data: { $stored } });
  }
}

const scenarios = {
  routes: (object) => object.routes(),
  constructors: (object) => object.constructors(),
  storeDeep: (object) => object.storeDeep(),
  async stub(object) {
    using workspace = await getWorkspace(object);
    const names = Object.keys(CALLS).filter((name) => name !== "stub" && name !== "watchers.register");
    return await unrefused(workspace, names);
  },
  async deepEvents(object) {
    using workspace = await getWorkspace(object);
    return (await workspace.events.query({ kind: "deep" })).events.map(({ data }) => data);
  },
};

export default {
  async fetch(request, env) {
    const [, kind, name, scenario] = new URL(request.url).pathname.split("/");
    const object = env.PROJECT.getByName(name);
    return kind === "c" ? object.fetch(request) : Response.json((await scenarios[scenario](object)) ?? null);
  },
};
