/** A workspace whose shell may reach the test's git server. */
import { DurableObject } from "cloudflare:workers";
import { WorkerBackend } from "../../../bash/src/worker/index.ts";
import { getWorkspace, withWorkspace } from "../../../workspace/src/index.ts";

export class Project extends withWorkspace(DurableObject, (_, env) => ({
  token: "secret",
  backends: [
    new WorkerBackend({
      isolate: "shared",
      loader: env.LOADER,
      network: { allow: [env.GIT_URL], fetch: (request) => env.GIT_SERVER.fetch(request) },
    }),
  ],
})) {
  /** Every row of every table, as text. */
  rows() {
    const { sql } = this.ctx.storage;
    const tables = sql.exec("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'dws%'").toArray();
    const rows = tables.flatMap(({ name }) => sql.exec(`SELECT * FROM ${name}`).toArray());
    const text = (value) => (value instanceof ArrayBuffer ? Buffer.from(value).toString("latin1") : value);
    // Miniflare would spend many seconds compressing these megabytes if they were marked as text.
    const headers = { "content-type": "application/octet-stream" };
    return new Response(rows.map((row) => Object.values(row).map(text).join(" ")).join("\n"), { headers });
  }
}

export default {
  async fetch(request, env) {
    const [, kind, name] = new URL(request.url).pathname.split("/");
    const object = env.PROJECT.getByName(name);
    if (kind === "c") return object.fetch(request);
    if (kind === "rows") return object.rows();
    using workspace = await getWorkspace(object);
    const [method, options] = await request.json();
    return Response.json((await workspace.git[method](options)) ?? null);
  },
};
