/** A workspace whose object tells which run of it this is, and crashes when asked. */
import { DurableObject } from "cloudflare:workers";
import { withWorkspace } from "../packages/workspace/src/index.ts";

export class Project extends withWorkspace(DurableObject, () => ({ token: "secret" })) {
  #run = crypto.randomUUID();

  run() {
    return this.#run;
  }

  crash() {
    this.ctx.abort("a test asked for it");
  }
}

export default {
  async fetch(request, env) {
    const object = env.PROJECT.getByName("w");
    const { pathname } = new URL(request.url);
    if (pathname === "/run") return new Response(await object.run());
    if (pathname === "/crash") return new Response(await object.crash().catch(String));
    return object.fetch(request);
  },
};
