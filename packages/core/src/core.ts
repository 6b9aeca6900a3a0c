import { BucketTier, type ChunkBucket, ChunkStore, type Codec, MemoryShare, Store } from "../../dofs/src/index.ts";
import { Alarms } from "./alarms.ts";
import { Allowance, COST_MS, costedCodec, type EventLimits } from "./allowance.ts";
import { WorkspaceError } from "./errors.ts";
import { createLog, type Log } from "./log.ts";
import { Meter } from "./meter.ts";
import { patientBucket } from "./patient-bucket.ts";
import { registryOf } from "./peer.ts";
import { Secrets } from "./secrets.ts";
import { type InSpan, spansIn, type Tracing } from "./spans.ts";
import { CountingSql, type WorkspaceStorage } from "./storage.ts";
import type { StorageOptions } from "./storage-options.ts";
import { Terms } from "./terms.ts";

/** The part of a Durable Object's `ctx` that lets sockets outlast hibernation. */
export type SocketHost = Pick<DurableObjectState, "acceptWebSocket" | "getWebSockets" | "getTags">;

export interface CoreOptions extends StorageOptions {
  storage: WorkspaceStorage;
  /** With it, daemons' sockets let the object hibernate, and the log has the object's name. */
  ctx?: SocketHost & { id?: { name?: string; toString(): string }; tracing?: Tracing };
  /** The bearer token of the HTTP routes. Without one they refuse everything. */
  token?: string;
  /** The size past which the workspace takes no more content. */
  maxBytes?: number;
  /** What transfers and `/tmp` may hold, in all the workspaces of this isolate together. */
  sharedMemoryBytes?: number;
  /** Values to mask in the text and output of commands, and in the events that are appended. */
  redact?: string[];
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
  /** What the platform allows from one incoming event to the next. */
  limits?: EventLimits;
  /** For a `ctx` that has none. */
  tracing?: Tracing;
  /** The default of the option of that name. */
  sharedMemoryBytes?: number;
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
  readonly allowance: Allowance;
  readonly meter: Meter;
  /** Use this one and not the option, since it tries again and keeps within the allowance. */
  readonly bucket: ChunkBucket | undefined;
  /** The object's name, or else its id. It is for people, and need not be unique. */
  readonly name: string;
  readonly log: Log;
  readonly inSpan: InSpan;
  readonly terms: Terms;
  readonly secrets: Secrets;
  /** Each is awaited before events are dropped from the log, so that projections and watchers can read them first. */
  readonly beforeArchive = new Set<(through?: number, kind?: string) => void | Promise<void>>();
  private readonly lifetime = new AbortController();

  constructor(
    readonly options: CoreOptions,
    readonly runtime: Runtime,
    readonly sql: CountingSql = new CountingSql(options.storage),
  ) {
    const { maxBytes, checkpoints, sharedMemoryBytes = runtime.sharedMemoryBytes } = options;
    checkAmounts({ sharedMemoryBytes });
    checkAmounts({ maxBytes, "checkpoints.keep": checkpoints?.keep, "checkpoints.maxAgeMs": checkpoints?.maxAgeMs });
    const retention = { keepCheckpoints: checkpoints?.keep, checkpointMs: checkpoints?.maxAgeMs };
    const before = { rowsWritten: sql.rowsWritten, rowsRead: sql.rowsRead };
    sql.onQuery = undefined;
    const codec = runtime.limits ? costedCodec(runtime.codec, (ms) => this.allowance.spend(ms)) : runtime.codec;
    this.store = new Store({ sql, codec, maxBytes, retention, now: runtime.now });
    this.name = options.ctx?.id?.name ?? options.ctx?.id?.toString() ?? this.store.identity;
    this.log = createLog(this.name, options.token, this.closed);
    this.inSpan = spansIn(options.ctx?.tracing ?? runtime.tracing, this.name);
    this.alarms = new Alarms(sql, options.storage, this.store.now, this.log);
    this.allowance = new Allowance(runtime.limits, this, this.store.now);
    this.meter = new Meter(this.store, sql, before, this.closed, this.log);
    const memory = new MemoryShare(options.ctx?.id?.toString() ?? this.store.identity, sharedMemoryBytes);
    sql.onQuery = (rows) => {
      memory.touch();
      this.meter.check();
      this.allowance.spend((rows + 1) * COST_MS.row);
    };
    this.bucket = options.bucket ? patientBucket(options.bucket, this.allowance) : undefined;
    const remote = { bucket: this.bucket, prefix: options.prefix };
    const tier = new BucketTier(this.store, remote, (family) => registryOf(this, family), this.closed);
    this.chunks = new ChunkStore(this.store, tier, runtime.localPacks, memory);
    this.secrets = new Secrets(options.redact ?? []);
    this.terms = new Terms(this.alarms, this.store.now, this.closed, this.log);
  }

  /** Aborts when the workspace is closed or destroyed. */
  get closed(): AbortSignal {
    return this.lifetime.signal;
  }

  close(reason: Error): void {
    this.lifetime.abort(reason);
    this.allowance.wake();
    this.chunks.memory.close();
  }
}
