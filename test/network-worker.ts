/** A workspace whose `network.fetch` answers by itself, so that no request leaves the Worker. */
import { DurableObject } from "cloudflare:workers";
import { withWorkspace } from "../packages/workspace/src/index.ts";

const network = {
  allow: ["*"],
  credentials: { "localhost:1": async () => ({ "x-key": "a-long-api-key" }) },
  async fetch(request) {
    const caller = request.headers.get("x-key") === "a-long-api-key" ? "known" : "unknown";
    return new Response(`${new URL(request.url).pathname} ${caller} ${await request.text()}\n`);
  },
};

export class Project extends withWorkspace(DurableObject, () => ({ token: "secret", network })) {}

export default { fetch: (request, env) => env.PROJECT.getByName("w").fetch(request) };
