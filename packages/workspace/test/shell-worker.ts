import { DurableObject } from "cloudflare:workers";
import { DaemonBackend, Workspace, withWorkspace } from "../src/index.ts";

export class Project extends withWorkspace(DurableObject, (ctx, env) => {
  async function launch(order) {
    const response = await env.LAUNCHER.fetch("http://launcher/", { method: "POST", body: JSON.stringify(order) });
    if (!response.ok) throw new Error(await response.text());
  }
  return { token: "secret", backends: ctx.id.name === "launched" ? [new DaemonBackend({ id: "box", launch })] : [] };
}) {
  crash() {
    this.ctx.abort();
  }
}

/** With no `ctx`, so its sockets are plain ones. */
export class Plain extends DurableObject {
  workspace = new Workspace({ storage: this.ctx.storage, token: "secret" });

  fetch(request) {
    return this.workspace.fetch(request);
  }
}

async function overRpc(project) {
  const { shell } = await project.stub();
  const direct = await shell.exec("cat; exit 3", { encoding: "utf8", stdin: new Blob(["streamed"]).stream() });
  const sleeper = await shell.exec("echo up; sleep 60", { encoding: "utf8" });
  const events = [];
  for await (const { value } of { [Symbol.asyncIterator]: () => sleeper }) {
    events.push(value);
    await sleeper.kill();
  }
  return Response.json({ direct: await direct.result(), events });
}

export default {
  fetch(request, env) {
    const [, , name, action] = new URL(request.url).pathname.split("/");
    const project = (name === "plain" ? env.PLAIN : env.PROJECT).getByName(name);
    if (action === "crash") return project.crash().catch(() => new Response());
    return action === "rpc" ? overRpc(project) : project.fetch(request);
  },
};
