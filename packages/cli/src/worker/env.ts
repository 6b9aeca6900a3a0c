import type { NetworkOptions } from "../../../workspace/src/index.ts";
import type { Catalog } from "./catalog.ts";

/** What the Worker asks of the server's process. `discard` stops the daemon and deletes its cache. */
export type SandboxOrder =
  | { action: "launch"; workspace: string; token: string; backend: string }
  | { action: "stop" | "discard"; workspace: string };

export interface Env {
  TOKEN: string;
  WORKSPACES: DurableObjectNamespace;
  CATALOG: DurableObjectNamespace<Catalog>;
  BUCKET?: R2Bucket;
  MAX_BYTES?: number;
  CORS?: string[];
  NETWORK?: NetworkOptions;
  REDACT?: string[];
  LOADER: WorkerLoader;
  SANDBOXES: Fetcher;
}

export async function orderSandbox(env: Env, order: SandboxOrder): Promise<void> {
  const response = await env.SANDBOXES.fetch("http://sandboxes/", {
    method: "POST",
    headers: { authorization: `Bearer ${env.TOKEN}` },
    body: JSON.stringify(order),
  });
  if (!response.ok) throw new Error(await response.text());
}
