import { FsError, type Hash, type PackedChunk, packChunk, type Store, unpackChunk } from "../../dofs/src/index.ts";
import type { BucketTier } from "./history/bucket-tier.ts";

/** Keeps chunks from collection until it is released. It lives in memory, as the work that holds it does. */
export interface Pin {
  readonly hashes: Set<Hash>;
  release(): void;
}

export interface PutOptions {
  /** How far past `maxBytes` this may go, so that a daemon's delete is not stuck behind its refused upload. */
  overdraft?: number;
  pin?: Pin;
}

/** Room for a mount's largest write, with some to spare. */
const LOW_WATER_BYTES = 2 * 1024 * 1024;
const LOOSE_MS = 30_000;
const MAX_LOOSE = 65_536;

/** A chunk's bytes, wherever they are. It is asynchronous so that they need not be in SQLite. */
export class ChunkStore {
  /** Each is asked right before a chunk that no file names is deleted, and spares it by returning true. */
  readonly keepers = new Set<(hash: Hash) => boolean>();
  /** Frees `bytes` if it can. Collection sets it. */
  reclaim?: (bytes: number) => Promise<void>;
  private readonly pins = new Set<Pin>();

  /** What daemons have uploaded since the last commit. Nothing pins it, and its own commit is on the way. */
  private loose = { rev: -1, time: 0, hashes: new Set<Hash>() };

  constructor(
    private readonly store: Store,
    readonly tier: BucketTier,
  ) {}

  /** Stores all of the chunks or none. The caller made their hashes, or has run `verifyChunk`. */
  async put(chunks: readonly PackedChunk[], { overdraft = 0, pin }: PutOptions = {}): Promise<void> {
    const { store, tier } = this;
    const keep = pin?.hashes ?? this.looseHashes();
    for (const { hash } of chunks) keep.add(hash);
    const local = chunks.filter((chunk) => !tier.takes(chunk));
    const bytesOf = (some: readonly PackedChunk[]): number => some.reduce((sum, { data }) => sum + data.length, 0);
    const lacking = (some: readonly PackedChunk[]): PackedChunk[] => {
      const hashes = new Set(store.chunks.lacking(some.map(({ hash }) => hash)));
      return some.filter(({ hash }) => hashes.has(hash));
    };
    const fits = (): boolean => {
      const room = Math.max(0, store.maxBytes + overdraft - store.sql.size());
      return bytesOf(local) <= room || bytesOf(lacking(local)) <= room;
    };
    if (!fits()) await this.makeRoom(bytesOf(lacking(local)));
    if (!fits()) {
      throw new FsError("ENOSPC", `no space left in the workspace, which holds at most ${store.maxBytes} bytes`);
    }
    const record = (uploaded: readonly PackedChunk[]): void =>
      store.sql.transaction(() =>
        store.chunks.putAll([...local, ...uploaded.map((chunk) => ({ ...chunk, data: null }))]),
      );
    const remote = lacking(chunks.filter((chunk) => tier.takes(chunk)));
    if (remote.length === 0) record([]);
    else await tier.upload(remote, () => record(remote));
  }

  /** Hashes and stores one trimmed window. */
  async putBytes(bytes: Uint8Array, options: PutOptions = {}): Promise<Hash> {
    const hash = this.store.codec.hash(bytes);
    options.pin?.hashes.add(hash);
    if (!this.has(hash)) await this.put([packChunk(this.store.codec, bytes, hash)], options);
    return hash;
  }

  /** If the workspace is nearly full, collects and drops old checkpoints. Otherwise it costs nothing. */
  async makeRoom(bytes = Math.min(LOW_WATER_BYTES, this.store.maxBytes / 4)): Promise<void> {
    if (this.store.freeBytes < bytes) await this.reclaim?.(bytes);
  }

  has(hash: Hash): boolean {
    return this.store.chunks.sizeOf(hash) !== undefined;
  }

  async getPacked(hash: Hash): Promise<PackedChunk | undefined> {
    const chunk = this.store.chunks.find(hash);
    const data = chunk && (chunk.data ?? (await this.tier.read(hash)));
    return chunk && data && { ...chunk, data };
  }

  /** A chunk that is gone gives ESTALE, never zeros. */
  async getBytes(hash: Hash): Promise<Uint8Array> {
    const chunk = await this.getPacked(hash);
    if (!chunk) throw new FsError("ESTALE", `chunk ${hash} is not stored; it may have been collected`);
    return unpackChunk(this.store.codec, chunk);
  }

  pin(hashes: Iterable<Hash> = []): Pin {
    const pin: Pin = { hashes: new Set(hashes), release: () => void this.pins.delete(pin) };
    this.pins.add(pin);
    return pin;
  }

  isPinned(hash: Hash): boolean {
    return this.isInUse(hash) || [...this.keepers].some((keeps) => keeps(hash));
  }

  /** Whether work under way holds the chunk. */
  isInUse(hash: Hash): boolean {
    for (const { hashes } of this.pins) if (hashes.has(hash)) return true;
    return false;
  }

  /** Whether the chunk was just uploaded for a commit that has yet to come. */
  isLoose(hash: Hash): boolean {
    return this.loose.hashes.has(hash) && this.hasLoose();
  }

  /** Changes when work under way takes or lets go of chunks. */
  get inUseCount(): number {
    return [...this.pins].reduce((sum, { hashes }) => sum + hashes.size, this.hasLoose() ? this.loose.hashes.size : 0);
  }

  private hasLoose(): boolean {
    return this.loose.rev === this.store.rev && this.store.now() < this.loose.time + LOOSE_MS;
  }

  private looseHashes(): Set<Hash> {
    const { store } = this;
    const hashes = this.hasLoose() && this.loose.hashes.size < MAX_LOOSE ? this.loose.hashes : new Set<Hash>();
    this.loose = { rev: store.rev, time: store.now(), hashes };
    // The daemon may die before it commits.
    store.garbage.raise();
    return hashes;
  }
}
