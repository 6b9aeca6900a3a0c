/** Serves previews as docs/deploy.md does: the cookie `port` stands in for a preview's host name. */
import { DurableObject } from "cloudflare:workers";
import { withWorkspace } from "../packages/workspace/src/index.ts";

export class Project extends withWorkspace(DurableObject, () => ({ token: "secret" })) {
  async fetch(request) {
    const port = /port=(\d+)/.exec(request.headers.get("cookie"))?.[1];
    if (!port) return super.fetch(request);
    const grant = request.headers.get("x-grant");
    return (grant ? this.workspace.as({ grant }) : this.workspace).ports
      .fetch(Number(port), request)
      .catch(({ message }) => new Response(message, { status: 502 }));
  }
}

export default { fetch: (request, env) => env.PROJECT.getByName("w").fetch(request) };
