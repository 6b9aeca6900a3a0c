/** A Worker for workerd's own tracer to watch. GET /calls makes some calls through a stub. */
import { DurableObject } from "cloudflare:workers";
import { WorkerBackend } from "../packages/bash/src/worker/index.ts";
import { getWorkspace, withWorkspace } from "../packages/workspace/src/index.ts";

export class Project extends withWorkspace(DurableObject, (_ctx, env) => ({
  token: "secret",
  backends: [new WorkerBackend({ loader: env.LOADER })],
})) {}

export default {
  async fetch(request, env) {
    const object = env.PROJECT.getByName("tenant-7");
    if (new URL(request.url).pathname !== "/calls") return object.fetch(request);
    using workspace = await getWorkspace(object);
    await workspace.fs.writeFile("private", "x");
    const refused = await workspace.history.restore("private").catch(({ code }) => code);
    using handle = await workspace.shell.exec("cat private", { id: "e", encoding: "utf8" });
    return Response.json([refused, (await handle.result()).stdout]);
  },
};
