import type { Core } from "../../core/src/core.ts";
import { errorCode, WorkspaceError } from "../../core/src/errors.ts";
import type { ReplicaHub } from "../../exec/src/replicas/hub.ts";
import type { Shell } from "../../exec/src/shell/shell.ts";

/** The two sizes are as of now, and the rest are sums over the workspace's life. */
export interface WorkspaceMeter {
  rowsWritten: number;
  rowsRead: number;
  databaseBytes: number;
  /** As stored, after compression. */
  bucketBytes: number;
  commands: number;
  /** How long the machines that the workspace started were up, and how long commands ran on other backends. */
  backendSeconds: number;
}

/** Listing the bucket costs a request for each thousand objects, so the sum is kept until a row changes. */
const listings = new WeakMap<Core, { rowsWritten: number; bytes: number }>();

async function bucketBytesOf(core: Core): Promise<number> {
  core.meter.settle();
  const { rowsWritten } = core.sql;
  const known = listings.get(core);
  if (known?.rowsWritten === rowsWritten) return known.bytes;
  const bytes = await core.chunks.tier.storedBytes().catch((cause: unknown) => {
    core.closed.throwIfAborted();
    const why = cause instanceof Error ? cause.message : String(cause);
    throw new WorkspaceError(errorCode(cause) ?? "EIO", `the bucket could not be listed (${why})`, { cause });
  });
  core.closed.throwIfAborted();
  listings.set(core, { rowsWritten, bytes });
  return bytes;
}

export async function meterOf(core: Core, hub: ReplicaHub, shell: Shell): Promise<WorkspaceMeter> {
  core.closed.throwIfAborted();
  const bucketBytes = await bucketBytesOf(core);
  const commands = shell.started;
  const { rowsWritten, rowsRead, backendMs } = core.meter.settle();
  const backendSeconds = (backendMs + hub.lives.openMs) / 1000;
  return { rowsWritten, rowsRead, databaseBytes: core.sql.size(), bucketBytes, commands, backendSeconds };
}
