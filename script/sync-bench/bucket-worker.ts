/** The Worker of `dws serve`, with the benchmark's stand-in for R2 as its bucket. */
import type { Env } from "../../packages/cli/src/worker/env.ts";
import { WorkspaceObject as Served } from "../../packages/cli/src/worker/index.ts";
import type { ChunkBucket } from "../../packages/dofs/src/index.ts";

export { Catalog, default } from "../../packages/cli/src/worker/index.ts";

function bucketBehind(service: Fetcher): ChunkBucket {
  const ask = async (method: string, key: string, body?: Uint8Array): Promise<Response | null> => {
    const response = await service.fetch(`http://bucket/${key}`, { method, body });
    return response.status === 404 ? null : response;
  };
  const unused = (): Promise<never> => Promise.reject(new Error("the benchmark only stores and reads"));
  return { get: (key) => ask("GET", key), put: (key, value) => ask("PUT", key, value), delete: unused, list: unused };
}

export class WorkspaceObject extends Served {
  constructor(ctx: DurableObjectState, env: Env & { STAND_IN: Fetcher }) {
    super(ctx, { ...env, BUCKET: bucketBehind(env.STAND_IN) as R2Bucket });
  }
}
