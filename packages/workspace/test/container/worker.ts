/** A Worker whose `ctx.container` is a stand-in. The test's process plays the platform: see platform.ts. */
import { DurableObject } from "cloudflare:workers";
import { ContainerBackend } from "../../../container/src/index.ts";
import { withWorkspace } from "../../src/index.ts";

export { WorkspaceGateway } from "../../../container/src/index.ts";

const UNAVAILABLE = "There is no container instance that can be provided to this Durable Object, try again later";

/** By workspace name. Like a container, it outlasts its object. */
export const machines = new Map();

export function standIn(name, env) {
  if (!machines.has(name)) machines.set(name, { running: false, opened: 0, monitors: 0, orders: 0, inactivity: [] });
  const machine = machines.get(name);
  machine.opened++;
  async function order(action, detail) {
    machine.orders++;
    await env.PLATFORM.fetch("http://platform/", { method: "POST", body: JSON.stringify({ action, name, ...detail }) });
    machine.orders--;
  }
  const mustRun = (call, wanted = true) => {
    if (machine.running !== wanted) throw new Error(`${call}() was called while running is ${machine.running}`);
  };
  return {
    get running() {
      return machine.running;
    },
    start(options) {
      mustRun("start", false);
      machine.running = true;
      void order("start", { options });
    },
    async monitor() {
      if (!machine.running) throw new Error("monitor() cannot be called on a container that is not running.");
      machine.monitors++;
      while (machine.running) await scheduler.wait(20);
      if (machine.exitCode === null) throw new Error(UNAVAILABLE);
      if (machine.exitCode !== 0) throw new Error(`Container exited with unexpected exit code: ${machine.exitCode}`);
    },
    signal(signal) {
      mustRun("signal");
      void order("signal", { signal });
    },
    async destroy() {
      await order("signal", { signal: 9 });
      while (machine.running) await scheduler.wait(20);
    },
    setInactivityTimeout: async (ms) => void machine.inactivity.push(ms),
    interceptOutboundHttp: async (host, { props }) => void Object.assign(machine, { host, props }),
    interceptAllOutboundHttp: async ({ props }) => void Object.assign(machine, { http: props }),
    interceptOutboundHttps: async (hosts, { props }) => void Object.assign(machine, { https: { [hosts]: props } }),
    getTcpPort: (port) => ({
      fetch(request) {
        const { protocol, pathname, search } = new URL(request.url);
        if (protocol !== "http:") throw new Error("a container takes no HTTPS");
        return env.LOOPBACK.fetch(`http://127.0.0.1:${port}${pathname}${search}`, request);
      },
    }),
  };
}

const POLICY = {
  allow: ["api.test"],
  credentials: { "api.test": { "x-key": "a-long-api-key" } },
  fetch: async (request) => new Response(`${request.headers.get("x-key")} ${await request.text()}`, { status: 201 }),
};

/** A second namespace, which the gateway must pass over. */
export class Another extends DurableObject {}

export class Project extends withWorkspace(DurableObject, (ctx, env) => {
  const { name } = ctx.id;
  const host = {
    id: ctx.id,
    container: name === "no-container" ? undefined : standIn(name, env),
    exports: name === "no-gateway" ? {} : { WorkspaceGateway: (options) => options },
  };
  const network = name === "policed" && POLICY;
  return { token: "secret", network, backends: [new ContainerBackend({ ctx: host, ...env.OPTIONS[name] })] };
}) {
  async fetch(request) {
    const [, action, port, path] = /^\/c\/[^/]+\/(wait|preview)\/([^/]+)(.*)/.exec(new URL(request.url).pathname) ?? [];
    if (!action) return super.fetch(request);
    const { ports } = this.workspace;
    try {
      if (action === "preview") return await ports.fetch(Number(port), new Request(`https://app.test${path}`, request));
      await ports.wait(Number(port), await request.json());
      return Response.json({});
    } catch ({ code, message }) {
      return Response.json({ error: { code, message } }, { status: 500 });
    }
  }
}

export default {
  async fetch(request, env, ctx) {
    const [, kind, name, ...rest] = new URL(request.url).pathname.split("/");
    if (kind === "c") return env.PROJECT.getByName(name).fetch(request);
    const machine = machines.get(name);
    if (kind === "machine") return Response.json(machine);
    if (kind === "exited") return Response.json(Object.assign(machine, { running: false }, await request.json()));
    const [host, ...path] = rest;
    const everyHost = kind === "https" && machine.https?.["*"];
    if (everyHost) return ctx.exports.WorkspaceGateway({ props: everyHost }).fetch(`https://${host}/`, request);
    if (host !== machine.host) return new Response("this host is not intercepted", { status: 502 });
    return ctx.exports.WorkspaceGateway({ props: machine.props }).fetch(`http://${host}/${path.join("/")}`, request);
  },
};
