/** The real Durable Object on local workerd. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type * as MiniflareModule from "miniflare";
import { builtFile } from "../built-files.ts";
import { CliError, codeOf, messageOf } from "../errors.ts";
import type { SandboxOrder } from "../worker/env.ts";
import type { DataFolder } from "./data-folder.ts";
import type { Policy } from "./policy-file.ts";
import { Sandboxes } from "./sandboxes.ts";
import { workerdSettings } from "./workerd-settings.ts";

const require = createRequire(import.meta.url);

export interface ServerOptions {
  data: DataFolder;
  host: string;
  port: number;
  token: string;
  r2?: boolean;
  maxBytes?: number;
  cors?: string[];
  network?: Policy;
  redact?: string[];
  log(line: string): void;
}

export interface LocalServer {
  /** With the host as it was asked for. */
  url: string;
  /** With a host that this machine can dial. */
  localUrl: string;
  stop(): Promise<void>;
}

const LOOPBACK_OF: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };
const origin = (host: string, port: string): string => `http://${host.includes(":") ? `[${host}]` : host}:${port}`;

/** workerd reports a bad address with a stack of its own, so the address is tried here first. */
async function checkAddress(host: string, port: number): Promise<void> {
  for (let tries = 1; ; tries++) {
    const probe = createServer();
    try {
      await once(probe.listen(port, host), "listening");
      await once(probe.close(), "close");
      return;
    } catch (error) {
      const code = codeOf(error) ?? "EIO";
      if (code !== "EADDRINUSE") throw new CliError(code, `cannot listen on ${host}, port ${port} (${code})`);
      if (tries === 10) throw new CliError(code, `port ${port} on ${host} is in use; choose another with --port`);
      // The workerd of a server that was just killed may still be on its way out.
      await sleep(30);
    }
  }
}

export function workerdPath(): string {
  const fromMiniflare = createRequire(require.resolve("miniflare"));
  return process.env.MINIFLARE_WORKERD_PATH ?? (fromMiniflare("workerd") as { default: string }).default;
}

/** The policy decides what the Worker reaches, so workerd itself refuses no address. */
const ONLINE = { network: { allow: ["public", "private"], tlsOptions: { trustBrowserCas: true } } };

/** miniflare exits at once on these signals, which would cut off the sandboxes' last writes. */
function keepingSignals<T>(create: () => T): T {
  const before = (["SIGINT", "SIGTERM"] as const).map((signal) => ({ signal, ours: process.listeners(signal) }));
  const created = create();
  for (const { signal, ours } of before) {
    for (const listener of process.listeners(signal)) if (!ours.includes(listener)) process.off(signal, listener);
  }
  return created;
}

export async function startServer(options: ServerOptions): Promise<LocalServer> {
  const { data, host, port, token, r2, maxBytes, cors, network, redact, log } = options;
  await checkAddress(host, port);
  if (r2) await mkdir(data.bucket, { recursive: true });
  // Files may need the bucket from then on, also under a server that a command starts for itself.
  const bucket = existsSync(data.bucket) ? { r2Buckets: { BUCKET: "chunks" }, r2Persist: data.bucket } : {};
  const sandboxes = new Sandboxes(data, log);
  process.env.DWS_WORKERD = workerdPath();
  process.env.MINIFLARE_WORKERD_PATH = builtFile("workerd.sh");
  // Loaded late and as CommonJS: it is large, and `import` would first scan all of it for exports.
  const { Miniflare, Response } = require("miniflare") as typeof MiniflareModule;

  let localUrl = "";
  const takeOrder = async (request: MiniflareModule.Request) => {
    // miniflare carries this binding over a loopback port, which other users of the machine can reach.
    if (request.headers.get("authorization") !== `Bearer ${token}`) return new Response(null, { status: 401 });
    return sandboxes.carryOut((await request.json()) as SandboxOrder, localUrl).then(
      () => new Response(null, { status: 204 }),
      (error: unknown) => new Response(messageOf(error), { status: 500 }),
    );
  };

  const miniflare = keepingSignals(
    () =>
      new Miniflare({
        ...workerdSettings(builtFile("workerd"), "serve.js"),
        // The Worker's name and the class names make up the path of the stored objects. They must never change.
        name: "dws",
        durableObjects: {
          WORKSPACES: { className: "WorkspaceObject", useSQLite: true },
          CATALOG: { className: "Catalog", useSQLite: true },
        },
        durableObjectsPersist: data.objects,
        ...bucket,
        bindings: {
          TOKEN: token,
          ...(maxBytes && { MAX_BYTES: maxBytes }),
          ...(cors && { CORS: cors }),
          ...(network && { NETWORK: network }),
          ...(redact && { REDACT: redact }),
        },
        ...(network && { outboundService: ONLINE }),
        serviceBindings: { SANDBOXES: takeOrder },
        // Clients reach the Worker itself. miniflare's own entry, with its development routes, stays on loopback.
        unsafeDirectSockets: [{ host, port }],
        host: "127.0.0.1",
        port: 0,
        handleStructuredLogs: ({ message }: { message: string }) => log(message),
      }),
  );
  const bound = (await miniflare.unsafeGetDirectURL()).port || "80";
  localUrl = origin(LOOPBACK_OF[host] ?? host, bound);
  return {
    url: origin(host, bound),
    localUrl,
    stop: () => sandboxes.close().finally(() => miniflare.dispose()),
  };
}
