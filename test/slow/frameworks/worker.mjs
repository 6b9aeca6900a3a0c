/** Think's block of the docs as a Worker. `POST /turn` runs one turn, and the rest is the workspace's own routes. */
import { DurableObject } from "cloudflare:workers";
import { getAgentByName } from "agents";
import { withWorkspace } from "durable-workspace";
import { WorkerBackend } from "durable-workspace/backends/worker";
import { PROGRAM, RUN, scriptedModel } from "./script.mjs";
import { Assistant as Documented } from "./think.ts";

const CALLS = [
  ["write", { path: "/workspace/src/sum.cjs", content: PROGRAM }],
  ["exec", { command: RUN }],
  ["read", { path: "/workspace/out.txt" }],
  ["read", { path: "/workspace/shot.png" }],
  ["edit", { path: "/workspace/out.txt", edits: [{ oldText: "sum", newText: "total" }] }],
  ["ls", { path: "/workspace" }],
  ["find", { pattern: "**/*.cjs" }],
  ["grep", { query: "café" }],
];

export class Project extends withWorkspace(DurableObject, (_, env) => ({
  token: env.TOKEN,
  backends: [new WorkerBackend({ id: "worker", loader: env.LOADER })],
})) {}

export class Assistant extends Documented {
  async play() {
    let seen;
    globalThis.model = scriptedModel(CALLS, (results) => {
      seen = results;
    });
    const { requestId } = await this.saveMessages([{ id: "m", role: "user", parts: [{ type: "text", text: "Add." }] }]);
    return { label: requestId, seen };
  }
}

export default {
  async fetch(request, env) {
    if (new URL(request.url).pathname !== "/turn") return env.PROJECTS.getByName("demo").fetch(request);
    return Response.json(await (await getAgentByName(env.ASSISTANTS, "demo")).play());
  },
};
