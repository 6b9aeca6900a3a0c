/** The Worker of `dws serve`, with V8's inspector attached to its isolate. */
import { once } from "node:events";
import { join } from "node:path";
import WebSocket from "ws";
import { TestServer } from "../../test/harness/server.ts";
import { startWorker } from "../../test/harness/workerd.ts";
import { root } from "../build/root.mjs";
import { workerdEntries } from "../build/targets.mjs";
import type { Bench } from "./bench.ts";

export interface InspectedServer {
  server: TestServer;
  /** One call of the DevTools protocol. */
  call<T>(method: string): Promise<T>;
}

export async function startInspectedServer(bench: Bench): Promise<InspectedServer> {
  const server = new TestServer("");
  const worker = await startWorker(join(root, workerdEntries.serve), {
    durableObjects: { WORKSPACES: "WorkspaceObject", CATALOG: "Catalog" },
    bindings: { TOKEN: server.token },
    miniflare: { name: "dws", inspectorPort: 0 },
  });
  bench.defer(() => worker.stop());
  server.port = Number(new URL(worker.url).port);

  const socket = new WebSocket(new URL("/core:user:dws", await worker.miniflare.getInspectorURL()).href);
  bench.defer(async () => socket.terminate());
  await once(socket, "open");
  const waiting = new Map<number, (reply: { result?: unknown; error?: unknown }) => void>();
  socket.on("message", (data) => {
    const reply = JSON.parse(String(data));
    waiting.get(reply.id)?.(reply);
  });
  const call = <T>(method: string): Promise<T> =>
    new Promise((resolve, reject) => {
      const id = waiting.size + 1;
      waiting.set(id, ({ result, error }) => (error ? reject(new Error(JSON.stringify(error))) : resolve(result as T)));
      socket.send(JSON.stringify({ id, method }));
    });
  return { server, call };
}
