/** A Worker that is deployed wrongly in one way, which the first part of the path names: /FAULT/c/NAME. */
import { DurableObject } from "cloudflare:workers";
import { WorkerBackend } from "../packages/bash/src/worker/index.ts";
import { ContainerBackend } from "../packages/container/src/index.ts";
import { withWorkspace } from "../packages/workspace/src/index.ts";

const MAX_BODY_BYTES = 8_000_000;
const loads = [];

/** It starts, and nothing in it ever dials. */
function silentContainer(ctx) {
  const container = {
    running: false,
    start: () => Object.assign(container, { running: true }),
    signal: () => Object.assign(container, { running: false }),
    async monitor() {
      while (container.running) await scheduler.wait(10);
    },
    setInactivityTimeout: async () => {},
    interceptOutboundHttp: async () => {},
  };
  return { id: ctx.id, container, exports: { WorkspaceGateway: () => ({}) } };
}

const OPTIONS = {
  "no-loader": (_ctx, env) => ({ backends: [new WorkerBackend({ loader: env.MISSPELT })] }),
  "silent-container": (ctx) => ({
    backends: [new ContainerBackend({ ctx: silentContainer(ctx), startTimeoutMs: 200 })],
  }),
  "locked-bucket": () => ({
    bucket: {
      put: () => Promise.reject(new Error("put: Access Denied (10003)")),
      list: async () => ({ objects: [], truncated: false }),
    },
  }),
  loads: (_ctx, env) => {
    function get(id, code) {
      loads.push(code().then(({ compatibilityDate }) => ({ id, compatibilityDate })));
      return env.LOADER.get(id, code);
    }
    return { backends: [new WorkerBackend({ loader: { get } })] };
  },
};

export class Project extends withWorkspace(DurableObject, (ctx, env) => ({
  token: "secret",
  ...OPTIONS[ctx.id.name.split(":")[0]]?.(ctx, env),
})) {}

export default {
  async fetch(request, env) {
    const [, fault, path, name] = /^\/([^/]+)(\/c\/([^/?]+).*)?/.exec(request.url.replace(/^\w+:\/\/[^/]+/, ""));
    if (!path) return Response.json(await Promise.all(loads));
    const object = env.PROJECT.getByName(fault.startsWith("one-") ? fault : `${fault}:${name}`);
    if (fault === "no-query") return object.fetch(`http://host${path.split("?")[0]}`, request);
    if (fault === "open-door" && !request.headers.has("authorization")) {
      return object.fetch(`http://host${path}`, { headers: { authorization: "Bearer secret" } });
    }
    if (fault === "throws-on-errors") {
      const response = await object.fetch(`http://host${path}`, request);
      return response.ok ? response : new Response("Worker threw exception", { status: 500 });
    }
    if (fault !== "small-bodies" || !request.body) return object.fetch(`http://host${path}`, request);
    const body = await request.arrayBuffer();
    if (body.byteLength > MAX_BODY_BYTES) return new Response("Request Entity Too Large", { status: 413 });
    return object.fetch(`http://host${path}`, { method: request.method, headers: request.headers, body });
  },
};
