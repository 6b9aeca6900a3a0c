import { type Arrival, Chunks } from "./chunks/catalog.ts";
import { arrivalOf, planChunks, planEdit } from "./chunks/intake.ts";
import type { Codec, PackedChunk } from "./codec.ts";
import { contentTag, EMPTY_CONTENT } from "./content.ts";
import { FsError } from "./errors.ts";
import { History } from "./history/history.ts";
import { Image } from "./image/image.ts";
import { DEFAULT_MAX_BYTES } from "./limits.ts";
import {
  type ContentTag,
  type Hash,
  type Inode,
  type InodeId,
  type Name,
  NO_INODE,
  newAttributes,
  type Origin,
  type Revision,
  ROOT,
  S_IFDIR,
  timeFromMs,
  WORKSPACE,
} from "./model.ts";
import { chunksFit, hasRoomForReplicas, noRoomIn, refusalOf } from "./quota.ts";
import { writeRevision } from "./revision-writer.ts";
import { migrate, STORE_MIGRATIONS } from "./schema.ts";
import type { Sql } from "./sql.ts";
import { Changes } from "./tables/changes.ts";
import { Checkpoints, DEFAULT_RETENTION, type Retention } from "./tables/checkpoints.ts";
import { Dirents, type ListedEntry } from "./tables/dirents.ts";
import { Events } from "./tables/events.ts";
import type { Images } from "./tables/images.ts";
import { Inherited } from "./tables/inherited.ts";
import { Inodes } from "./tables/inodes.ts";
import { Jobs } from "./tables/jobs.ts";
import { IMPORTING, Meta } from "./tables/meta.ts";
import { PastRows } from "./tables/past-rows.ts";
import { Points } from "./tables/points.ts";
import { Relatives } from "./tables/relatives.ts";
import { Replicas } from "./tables/replicas.ts";
import { Stages } from "./tables/stages.ts";
import { countFiles, type FileCount, glance } from "./tables/summaries.ts";
import type { Tables } from "./tables/tables.ts";
import { Transaction, type TreeReader } from "./transaction.ts";
import { GarbageSignal } from "./upkeep/garbage-signal.ts";
import { RecentDrops } from "./upkeep/recent-drops.ts";

export { NoRoomError } from "./quota.ts";

export interface StoreOptions {
  sql: Sql;
  codec: Codec;
  /** The size past which the workspace takes no more content. */
  maxBytes?: number;
  retention?: Partial<Retention>;
  /** Milliseconds since 1970. */
  now?: () => number;
}

/** The authority's tree. It keeps only caches in memory, so an eviction or a rollback loses nothing. */
export class Store implements Tables, TreeReader {
  readonly sql: Sql;
  readonly codec: Codec;
  readonly maxBytes: number;
  readonly now: () => number;
  readonly meta: Meta;
  readonly inherited: Inherited;
  readonly images: Images;
  readonly inodes: Inodes;
  readonly dirents: Dirents;
  readonly chunks: Chunks;
  readonly events: Events;
  readonly replicas: Replicas;
  readonly past: PastRows;
  readonly changes: Changes;
  readonly points: Points;
  readonly checkpoints: Checkpoints;
  readonly jobs: Jobs;
  readonly relatives: Relatives;
  readonly stages: Stages;
  readonly garbage: GarbageSignal;
  readonly drops: RecentDrops;
  readonly history: History;
  /** Tells this workspace from every other, so that a daemon's cache is never applied to the wrong one. */
  readonly identity: string;
  /** Set while it holds part of a fork, which nobody may read or change. */
  importing: boolean;
  private committing = false;

  constructor({ sql, codec, maxBytes = DEFAULT_MAX_BYTES, retention, now = () => Date.now() }: StoreOptions) {
    this.sql = sql;
    this.codec = codec;
    this.maxBytes = maxBytes;
    this.now = now;
    this.meta = new Meta(sql);
    this.inherited = new Inherited(sql);
    this.inodes = new Inodes(sql, this.inherited);
    this.dirents = new Dirents(sql, this.inodes, this.inherited);
    this.chunks = new Chunks(sql, this.meta, this.inherited, codec, now);
    this.images = this.chunks.images;
    this.events = new Events(sql, now);
    this.replicas = new Replicas(sql, now, () => this.checkWhole());
    this.past = new PastRows(sql, this.inherited);
    this.changes = new Changes(sql);
    this.points = new Points(sql, now);
    this.checkpoints = new Checkpoints(sql, now, {
      keepCheckpoints: retention?.keepCheckpoints ?? DEFAULT_RETENTION.keepCheckpoints,
      checkpointMs: retention?.checkpointMs ?? DEFAULT_RETENTION.checkpointMs,
    });
    this.jobs = new Jobs(sql);
    this.garbage = new GarbageSignal(this.meta, now);
    this.relatives = new Relatives(sql, this.garbage);
    this.stages = new Stages(sql, codec);
    this.history = new History(this);
    this.identity = sql.transaction(() => {
      migrate(sql, "store", STORE_MIGRATIONS);
      return this.meta.get<string>("identity") ?? this.initialize();
    });
    const image = this.images.list().find(({ inherited }) => inherited);
    this.inherited.image = image && new Image(this.images, codec, image.name);
    this.drops = new RecentDrops(this.rev);
    this.importing = this.meta.get(IMPORTING) !== undefined;
  }

  get rev(): Revision {
    return this.events.head().rev;
  }

  get freeBytes(): number {
    return Math.max(0, this.maxBytes - this.sql.size());
  }

  /** The only way to change the tree. All of `work` becomes one revision, or none of it does. */
  commit<T>(origin: Origin, work: (tx: Transaction) => T): { rev: Revision; value: T } {
    if (this.committing) throw new Error("a commit cannot start inside another");
    this.committing = true;
    try {
      return this.sql.transaction(() => {
        this.checkWhole();
        const head = this.events.head();
        const tx = new Transaction(this, head.seq + 1, timeFromMs(this.now()), head.nextId, () =>
          hasRoomForReplicas(this),
        );
        const value = work(tx);
        this.checkQuota(tx, origin);
        return { rev: writeRevision(this, tx, origin, head.rev) ? tx.rev : head.rev, value };
      });
    } finally {
      this.committing = false;
    }
  }

  checkWhole(): void {
    if (this.importing) throw new FsError("EBUSY", "this fork is not fully copied; wait, or if it failed, fork again");
  }

  inode(id: InodeId): Inode | undefined {
    this.checkWhole();
    return this.inodes.get(id);
  }

  child(dir: Inode, name: Name): Inode | undefined {
    const entry = this.dirents.get(dir.id, name);
    return entry && this.inodes.get(entry.child);
  }

  /** Up to `limit` entries whose names sort after `after`. The page may be short although `done` is false. */
  list(dir: Inode, after: Name, limit: number): { entries: ListedEntry[]; done: boolean } {
    return this.dirents.listInodes(dir.id, after, limit);
  }

  /**
   * A quicker `list`, only for showing and reading. Its inodes may lack their owner and xattrs. A file over
   * `contentUpTo` bytes, which is at most one window, may have only its size.
   */
  glance(dir: Inode, after: Name, limit: number, contentUpTo: number): { entries: ListedEntry[]; done: boolean } {
    if (this.inherited.image) return this.list(dir, after, limit);
    return glance(this.sql, dir.id, after, limit, contentUpTo);
  }

  /** The regular files among the next `limit` inodes by id, and their total size. */
  countFiles(after: InodeId, limit: number): FileCount {
    return countFiles(this.sql, this.inherited, after, limit);
  }

  /** Stores all of it or none, within the quota. */
  putArrival(arrival: Arrival, overdraft = 0): void {
    const sifted = this.chunks.sift(arrival);
    if (!chunksFit(this, sifted, overdraft)) throw noRoomIn(this);
    this.chunks.add(sifted);
  }

  /** `ChunkStore.put` for a caller that cannot wait. */
  putChunks(chunks: readonly PackedChunk[]): void {
    this.putArrival(planChunks(this.chunks, chunks));
  }

  /** `ChunkStore.putBytes` for a caller that cannot wait. Nothing pins the chunk, so call it in the commit that names it. */
  putBytes(bytes: Uint8Array, base?: Hash): Hash {
    const { chunks } = this;
    const chunk = { hash: this.codec.hash(bytes), bytes };
    if (chunks.sizeOf(chunk.hash) !== undefined) return chunk.hash;
    this.putArrival(arrivalOf(chunks, chunk, base === undefined ? undefined : planEdit(chunks, base, chunk)));
    return chunk.hash;
  }

  /** Those of the chunks that can be read without asking a bucket. The caller bounds their total size. */
  bytesAtHand(hashes: readonly Hash[]): Map<Hash, Uint8Array> {
    return this.chunks.reader.read(hashes).found;
  }

  tagOf({ content }: Inode): ContentTag {
    return contentTag(content, this.codec.hash);
  }

  private checkQuota(tx: Transaction, { exec }: Origin): void {
    // A replica would send a refused commit again for ever, so the transaction refuses its operations one by one.
    const refusal = tx.author === null && !tx.isPrepaid ? refusalOf(this, tx) : undefined;
    // An undo or a restore always runs, since it may be the way out of a full workspace.
    if (refusal && (exec === undefined || exec !== this.jobs.first<{ id: string }>()?.state.id)) throw refusal;
  }

  /** Revision 0 is the root with an empty `/workspace`. */
  private initialize(): string {
    const directory = { ...newAttributes(S_IFDIR | 0o755, timeFromMs(this.now())), rev: 0, content: EMPTY_CONTENT };
    this.inodes.put([
      { ...directory, id: ROOT, nlink: 3, parent: NO_INODE, name: "" },
      { ...directory, id: WORKSPACE, nlink: 2, parent: ROOT, name: "workspace" },
    ]);
    this.dirents.write(0, [[ROOT, "workspace", WORKSPACE, false]]);
    const identity = crypto.randomUUID();
    this.meta.set("identity", identity);
    return identity;
  }
}
