/** Serves previews as docs/reference/deploy.md does: the cookie `port` stands in for a preview's host name. */
import { DurableObject } from "cloudflare:workers";
import { getWorkspace, withWorkspace } from "../packages/workspace/src/index.ts";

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

export default {
  async fetch(request, env) {
    const object = env.PROJECT.getByName("w");
    if (new URL(request.url).pathname !== "/over-rpc") return object.fetch(request);
    using ws = await getWorkspace(object);
    const terminal = await ws.shell.terminal({ command: "read line; stty size", encoding: "utf8" });
    await terminal.resize({ cols: 33, rows: 11 });
    await terminal.write("typed\r");
    return new Response((await terminal.result()).stdout);
  },
};
