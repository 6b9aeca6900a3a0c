/** The Worker of `dws serve`, with V8's inspector attached to its isolate. */
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { TestServer } from "../../test/harness/server.ts";
import { startWorker } from "../../test/harness/workerd.ts";
import { root } from "../build/root.mjs";
import { workerdEntries } from "../build/targets.mjs";
import { type Bench, MIB } from "./bench.ts";

const SAMPLE_MS = 20;

interface HeapUsage {
  usedSize: number;
  backingStorageSize: number;
}

export interface InspectedServer {
  server: TestServer;
  /** In MiB. With `collecting`, garbage is collected before each look. */
  peaksDuring(
    work: () => Promise<unknown>,
    options?: { collecting?: boolean },
  ): Promise<{ heap: number; buffers: number }>;
}

/** `bucket` is the address of a stand-in for R2. */
export async function startInspectedServer(bench: Bench, bucket?: string): Promise<InspectedServer> {
  const server = new TestServer("");
  const worker = await startWorker(join(root, bucket ? "script/sync-bench/bucket-worker.ts" : workerdEntries.serve), {
    durableObjects: { WORKSPACES: "WorkspaceObject", CATALOG: "Catalog" },
    bindings: { TOKEN: server.token },
    serviceBindings: bucket ? { STAND_IN: { external: { address: bucket, http: {} } } } : undefined,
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
  const peaksDuring = async (work: () => Promise<unknown>, { collecting = false } = {}) => {
    const running = work().then(() => true);
    let [heap, buffers] = [0, 0];
    do {
      // workerd collects only while it serves a request, so the last call may get no answer.
      if (collecting) await Promise.race([call("HeapProfiler.collectGarbage"), running]);
      const { usedSize, backingStorageSize } = await call<HeapUsage>("Runtime.getHeapUsage");
      heap = Math.max(heap, usedSize / MIB);
      buffers = Math.max(buffers, backingStorageSize / MIB);
    } while (!(await Promise.race([running, sleep(SAMPLE_MS, false)])));
    return { heap, buffers };
  };
  return { server, peaksDuring };
}
