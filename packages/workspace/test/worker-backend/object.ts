/** A Durable Object with a store and the worker backend, whose methods a test calls over HTTP or a socket. */
import { DurableObject, RpcTarget } from "cloudflare:workers";
import { WorkerBackend } from "../../../bash/src/worker/index.ts";
import { Core } from "../../../core/src/core.ts";
import { Fs } from "../../../vfs/src/fs.ts";
import { workerdCodec } from "../../src/workerd/codec.ts";
import { fromWire, toWire } from "./wire.ts";

/** Passes the shell's calls on, and counts those about files. */
class Counter extends RpcTarget {
  constructor(host, count) {
    super();
    Object.assign(this, { host, count });
  }
  files(...args) {
    // How often the cache is checked depends on the machine's speed.
    if (args[0] !== "check") this.count();
    return this.host.files(...args);
  }
  input() {
    return this.host.input();
  }
  output(output) {
    return this.host.output(output);
  }
  request(request) {
    return this.host.request(request);
  }
  stopped() {
    return this.host.stopped();
  }
  nextSignal() {
    return this.host.nextSignal();
  }
}

export class TestObject extends DurableObject {
  core = new Core({ storage: this.ctx.storage }, { codec: workerdCodec });
  printed = new Map();
  roundTrips = 0;
  loads = [];
  requests = [];
  backend = this.newBackend();

  newBackend(network) {
    const loader = {
      get: (id, code) => {
        this.loads.push({ id, code });
        const shell = this.env.LOADER.get(id, code).getEntrypoint();
        const run = (job, host) => shell.run(job, new Counter(host, () => this.roundTrips++));
        return { getEntrypoint: () => ({ run }) };
      },
    };
    return new WorkerBackend({ loader, network, isolate: "shared" });
  }

  async fetch(request) {
    if (request.method === "POST") return new Response(await this.answer(await request.text()));
    const { 0: client, 1: server } = new WebSocketPair();
    server.accept();
    server.addEventListener("message", async ({ data }) => server.send(await this.answer(data)));
    return new Response(null, { status: 101, webSocket: client });
  }

  async answer(message) {
    const [method, ...args] = fromWire(message);
    try {
      return toWire({ value: await this[method](...args) });
    } catch (error) {
      return toWire({ error: { code: error.code, message: error.message } });
    }
  }

  fs(method, ...args) {
    return new Fs(this.core, {})[method](...args);
  }

  async run(command, { id = crypto.randomUUID(), cwd = "/workspace", env = {}, stdin, timeoutMs } = {}) {
    const output = [];
    this.printed.set(id, output);
    const before = this.roundTrips;
    await this.backend.connect({ core: this.core, backendIds: () => ["worker", "sandbox"] });
    const input = stdin === undefined ? undefined : new Blob([stdin]).stream();
    const origin = { exec: id, actor: "tester" };
    const exit = await this.backend.run({ id, command, cwd, env, stdin: input, timeoutMs, origin }, async (pieces) => {
      output.push(...pieces);
    });
    return { ...exit, ...this.output(id), roundTrips: this.roundTrips - before };
  }

  output(id) {
    const of = (name) => Buffer.concat((this.printed.get(id) ?? []).filter((o) => o.name === name).map((o) => o.value));
    return { stdout: of("stdout").toString(), stderr: of("stderr").toString(), bytes: of("stdout") };
  }

  kill(id, signal) {
    return this.backend.kill(id, signal);
  }

  query(statement, ...parameters) {
    return this.core.sql.query(statement, ...parameters);
  }

  async seen() {
    const loads = this.loads.map(async ({ id, code }) => ({ id, globalOutbound: (await code()).globalOutbound }));
    return { loads: await Promise.all(loads), requests: this.requests };
  }

  /** Turns the network on, with a mock behind it: no request leaves this object. */
  allow(allow) {
    const fetch = async (request) => {
      this.requests.push(request.url);
      const to = new URL(request.url).searchParams.get("redirect");
      if (to) return new Response(null, { status: 302, headers: { location: to } });
      return new Response(request.method === "POST" ? request.body : `mock ${new URL(request.url).pathname}\n`);
    };
    this.backend = this.newBackend({ allow, fetch });
  }
}

export default {
  fetch: (request, env) => env.OBJECTS.getByName(new URL(request.url).pathname).fetch(request),
};
