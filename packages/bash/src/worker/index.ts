import { RpcTarget } from "cloudflare:workers";
import shell from "virtual:shell-source";
import * as z from "zod";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { checkOptions } from "../../../core/src/options.ts";
import type { Output } from "../../../exec/src/backend.ts";
import type {
  Arguments,
  HttpContinuation,
  HttpRequest,
  Operation,
  RemoteShell,
  ShellHost,
} from "../../../process/src/protocol.ts";
import { BASH_OPTIONS, BashBackend, type BashBackendOptions } from "../host/backend.ts";

export type { NetworkOptions } from "../../../exec/src/network/policy.ts";

export interface WorkerBackendOptions extends BashBackendOptions {
  /** A `worker_loaders` binding. */
  loader: WorkerLoader;
  /** "workspace" by default. With "shared", one isolate serves all workspaces, and one can take the others' memory. */
  isolate?: "workspace" | "shared";
}

const OPTIONS = BASH_OPTIONS.extend({
  loader: z.unknown().optional(),
  isolate: z.enum(["workspace", "shared"]).optional(),
});

/**
 * No option changes these, and even allowed requests go through the host. A runtime refuses a date after its own, and the
 * last wrangler for Node 20 has a runtime of 2026-04-26.
 */
const SETTINGS = { compatibilityDate: "2026-04-21", compatibilityFlags: ["nodejs_compat"], globalOutbound: null };
/** An id must always mean the same code and settings, and each new one is billed. */
const LOADER_ID = [
  "durable-workspace-shell",
  shell.digest,
  SETTINGS.compatibilityDate,
  ...SETTINGS.compatibilityFlags,
].join(":");

/** Uses only what a Worker has without nodejs_compat. */
function unpack(base64: string): Promise<ArrayBuffer> {
  const latin1 = atob(base64);
  const bytes = new Uint8Array(latin1.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = latin1.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

/** The loader asks for these only when it has no such isolate running. */
async function modules(): Promise<WorkerLoaderWorkerCode["modules"]> {
  const wasm = Object.entries(shell.wasm).map(async ([name, packed]) => [name, { wasm: await unpack(packed) }]);
  return { ...shell.scripts, ...Object.fromEntries(await Promise.all(wasm)) };
}

/** Runs commands with the built-in shell in a Dynamic Worker, on the Durable Object's own files. */
export class WorkerBackend extends BashBackend {
  constructor(options: WorkerBackendOptions) {
    checkOptions("WorkerBackend", OPTIONS, options);
    const loader = options?.loader;
    if (typeof loader?.get !== "function") {
      throw new WorkspaceError(
        "EINVAL",
        'WorkerBackend needs `loader`: add "worker_loaders": [{ "binding": "LOADER" }] to your wrangler file and pass env.LOADER',
      );
    }
    const code = async () => ({ ...SETTINGS, mainModule: "shell.js", modules: await modules() });
    super(options, ({ core }) => {
      const id = options.isolate === "shared" ? LOADER_ID : `${LOADER_ID}:${core.store.identity}`;
      const isolate = loader.get(id, code).getEntrypoint() as unknown as RemoteShell;
      return {
        run: (job, host) => isolate.run(job, new HostTarget(host)),
        judge: (job, host) => isolate.judge(job, new HostTarget(host)),
      };
    });
  }
}

/** Exposes exactly the `ShellHost` of one command over Workers RPC. */
class HostTarget extends RpcTarget implements ShellHost {
  readonly #host: ShellHost;

  constructor(host: ShellHost) {
    super();
    this.#host = host;
  }

  files<Op extends Operation>(operation: Op, args: Arguments<Op>, closed?: number[]) {
    return this.#host.files(operation, args, closed);
  }

  input() {
    return this.#host.input();
  }

  output(output: Output[]) {
    return this.#host.output(output);
  }

  request(request: HttpRequest | HttpContinuation) {
    return this.#host.request(request);
  }

  allows(url: string) {
    return this.#host.allows(url);
  }

  stopped() {
    return this.#host.stopped();
  }

  nextSignal() {
    return this.#host.nextSignal();
  }
}
