// An older runtime has no `tracing`, and a named import of it would keep the Worker from loading.
import * as workers from "cloudflare:workers";
import type { Runtime } from "../../../core/src/core.ts";
import { workerdCodec } from "./codec.ts";

export const workerdRuntime: Runtime = {
  codec: workerdCodec,
  tracing: workers.tracing,
  // The free plan allows 1,000 calls of Cloudflare's own services, and the paid one 10,000.
  limits: { cpuMs: 30_000, subrequests: 1000 },
  // Of 128 MB, the caches take 20 MiB, and the rest is for code, garbage and the application.
  sharedMemoryBytes: 72 * 1024 * 1024,

  upgrade() {
    const { 0: client, 1: socket } = new WebSocketPair();
    return { socket, response: new Response(null, { status: 101, webSocket: client }) };
  },

  // A plain object would cross as one stub for each function. RPC sees only what is on a target's prototype.
  expose<T extends object>(api: T): T {
    class Target extends workers.RpcTarget {}
    Object.defineProperties(Target.prototype, Object.getOwnPropertyDescriptors(api));
    return new Target() as T;
  },

  withLength: (body, length) => body.pipeThrough(new FixedLengthStream(length)),
};
