import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Plugin } from "esbuild";
import type { MiniflareOptions, WorkerOptions } from "miniflare";
import { workerdSettings } from "../../packages/cli/src/runtime/workerd-settings.ts";
import { workerdOptions } from "../../script/build/targets.mjs";
import { fetchOnce } from "./fetch-once.ts";
import { Miniflare } from "./miniflare.ts";
import { reservePort } from "./reserve-port.ts";

export { needs } from "./needs.ts";

export interface TestWorkerOptions {
  /** Binding name to exported class. Each is backed by SQLite. */
  durableObjects?: Record<string, string>;
  /** Plain values on `env`. */
  bindings?: WorkerOptions["bindings"];
  r2Buckets?: string[];
  serviceBindings?: WorkerOptions["serviceBindings"];
  /** Where objects and buckets are stored. The default is a folder that `stop` deletes. */
  persist?: string;
  /** The source of a second Worker, named "tail", which gets this one's traces as a streaming tail. */
  tail?: string;
  /** Laid over all the rest. */
  miniflare?: Partial<MiniflareOptions>;
}

export interface TestWorker {
  /** `http://127.0.0.1:PORT`, the same after a restart. */
  readonly url: string;
  readonly miniflare: InstanceType<typeof Miniflare>;
  fetch(path: string, init?: RequestInit): Promise<Response>;
  /** Ends workerd and starts it again on the same storage, as a deploy does. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

/** The shell that build.ts has bundled already. Outside Vitest there is none, and the usual plugin bundles one. */
const bundledShell: Plugin = {
  name: "bundled-shell",
  setup(plugin) {
    const path = process.env.DWS_TEST_SHELL;
    if (path) plugin.onResolve({ filter: /^virtual:shell-source$/ }, () => ({ path }));
  },
};

/** Bundles as the product is bundled. */
export async function bundleWorker(options: BuildOptions): Promise<void> {
  const usual = workerdOptions();
  await build({ ...usual, plugins: [bundledShell, ...(usual.plugins ?? [])], ...options });
}

function withTail(settings: MiniflareOptions & WorkerOptions, script: string): MiniflareOptions {
  const { compatibilityDate, compatibilityFlags = [] } = settings;
  const flags = [...compatibilityFlags, "streaming_tail_worker", "tail_worker_user_spans"];
  const traced = { ...settings, compatibilityFlags: flags, streamingTails: ["tail"] };
  return { ...settings, workers: [traced, { name: "tail", modules: true, script, compatibilityDate }] };
}

/** Bundles a TypeScript Worker, and runs it on workerd with a `LOADER` binding. */
export async function startWorker(entryFile: string | URL, options: TestWorkerOptions = {}): Promise<TestWorker> {
  const folder = await mkdtemp(join(tmpdir(), "dws-worker-"));
  const outdir = join(folder, "code");
  const entry = entryFile instanceof URL ? fileURLToPath(entryFile.href) : entryFile;
  const classes = Object.entries(options.durableObjects ?? {});
  const settings = (port: number) =>
    ({
      ...workerdSettings(outdir, "worker.js"),
      host: "127.0.0.1",
      port,
      defaultPersistRoot: options.persist ?? join(folder, "state"),
      durableObjects: Object.fromEntries(classes.map(([name, className]) => [name, { className, useSQLite: true }])),
      bindings: options.bindings,
      r2Buckets: options.r2Buckets,
      serviceBindings: options.serviceBindings,
      ...options.miniflare,
    }) as MiniflareOptions & WorkerOptions;
  const launch = (port: number) =>
    new Miniflare(options.tail ? withTail(settings(port), options.tail) : settings(port));

  await bundleWorker({ entryPoints: { worker: entry }, outdir });
  let miniflare = launch(0);
  const stop = () => miniflare.dispose().finally(() => rm(folder, { recursive: true, force: true }));
  const address = await miniflare.ready.catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  return {
    url: address.origin,
    get miniflare() {
      return miniflare;
    },
    fetch: (path, init) => fetchOnce(new URL(path, address), init),
    async restart() {
      await miniflare.dispose();
      await reservePort(Number(address.port));
      miniflare = launch(Number(address.port));
      await miniflare.ready;
    },
    stop,
  };
}
