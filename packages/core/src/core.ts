import { BucketTier, ChunkStore, type Codec, Store } from "../../dofs/src/index.ts";
import { Alarms } from "./alarms.ts";
import { WorkspaceError } from "./errors.ts";
import { registryOf } from "./peer.ts";
import { CountingSql, type WorkspaceStorage } from "./storage.ts";
import type { StorageOptions } from "./storage-options.ts";

/** The part of a Durable Object's `ctx` that lets sockets outlast hibernation. */
export type SocketHost = Pick<DurableObjectState, "acceptWebSocket" | "getWebSockets" | "getTags">;

export interface CoreOptions extends StorageOptions {
  storage: WorkspaceStorage;
  /** With it, daemons' sockets let the object hibernate. */
  ctx?: SocketHost;
  /** The bearer token of the HTTP routes. Without one they refuse everything. */
  token?: string;
  /** The size past which the workspace takes no more content. */
  maxBytes?: number;
}

/** What differs between runtimes. Each entry point brings its own. */
export interface Runtime {
  codec: Codec;
  /** Makes a WebSocket that is not yet accepted, and the response that hands its other end to the client. */
  upgrade?(): { socket: WebSocket; response: Response };
  /** Makes an object's properties callable across Workers RPC. */
  expose?<T extends object>(api: T): T;
  /** Makes a response body send its length, so that a client can tell a cut download from a whole one. */
  withLength?(body: ReadableStream<Uint8Array>, length: number): ReadableStream<Uint8Array>;
  /** Keeps packs out of the bucket, where programs read small files without waiting. */
  localPacks?: boolean;
  now?: () => number;
}

function checkAmounts(amounts: Record<string, number | undefined>): void {
  for (const [name, value] of Object.entries(amounts)) {
    if (value === undefined || (Number.isSafeInteger(value) && value >= 0)) continue;
    throw new WorkspaceError("EINVAL", `the option ${name} must be a whole number of 0 or more, not ${String(value)}`);
  }
}

/** What every part of a workspace stands on. `destroy()` ends a core, and the next call makes a new one. */
export class Core {
  readonly store: Store;
  readonly chunks: ChunkStore;
  readonly alarms: Alarms;
  /** Each is awaited before events are dropped from the log, so that projections and watchers can read them first. */
  readonly beforeArchive = new Set<(through?: number, kind?: string) => void | Promise<void>>();
  private readonly lifetime = new AbortController();

  constructor(
    readonly options: CoreOptions,
    readonly runtime: Runtime,
    readonly sql: CountingSql = new CountingSql(options.storage),
  ) {
    const { maxBytes, checkpoints } = options;
    checkAmounts({ maxBytes, "checkpoints.keep": checkpoints?.keep, "checkpoints.maxAgeMs": checkpoints?.maxAgeMs });
    const retention = { keepCheckpoints: checkpoints?.keep, checkpointMs: checkpoints?.maxAgeMs };
    this.store = new Store({ sql, codec: runtime.codec, maxBytes, retention, now: runtime.now });
    const tier = new BucketTier(this.store, options, (family) => registryOf(options.namespace, family), this.closed);
    this.chunks = new ChunkStore(this.store, tier, runtime.localPacks);
    this.alarms = new Alarms(sql, options.storage, this.store.now);
  }

  /** Aborts when the workspace is closed or destroyed. */
  get closed(): AbortSignal {
    return this.lifetime.signal;
  }

  close(reason: Error): void {
    this.lifetime.abort(reason);
  }
}
