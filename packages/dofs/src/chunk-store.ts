import type { BucketTier } from "./bucket-tier.ts";
import { type PackedChunk, packChunk, unpackChunk } from "./codec.ts";
import { FsError } from "./errors.ts";
import type { Hash } from "./model.ts";
import { makePacks, type Pack, verifyPack } from "./pack.ts";
import { MissingBaseError, type Patch, verifyPatch } from "./patch.ts";
import { chunksFit } from "./quota.ts";
import type { Store } from "./store.ts";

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

export interface PutBytesOptions extends PutOptions {
  /** The chunk that the window held before. If little has changed, only that is stored. */
  base?: Hash;
}

export interface Reclaimer {
  /** Frees `bytes` if it can. If `patient`, it first gives mounts a moment to let go of what others have deleted. */
  reclaim(bytes: number, patient: boolean): Promise<void>;
  /** Garbage that will go as soon as mounts that are answering have caught up. */
  readonly soonFreeBytes: number;
}

/** Room for a mount's largest write, with some to spare. */
const LOW_WATER_BYTES = 2 * 1024 * 1024;

/** A chunk's bytes, wherever they are. It is asynchronous so that they need not be in SQLite. */
export class ChunkStore {
  /** Each is asked right before a chunk that no file names is deleted, and spares it by returning true. */
  readonly keepers = new Set<(hash: Hash) => boolean>();
  /** Collection sets it. */
  reclaimer?: Reclaimer;
  private readonly pins = new Set<Pin>();

  constructor(
    private readonly store: Store,
    readonly tier: BucketTier,
  ) {}

  /** Stores all of the chunks or none. The caller made their hashes, or has run `verifyChunk`. */
  async put(chunks: readonly PackedChunk[], { overdraft = 0, pin }: PutOptions = {}): Promise<void> {
    const { store, tier } = this;
    for (const { hash } of chunks) pin?.hashes.add(hash);
    const local = chunks.filter((chunk) => !tier.takes(chunk));
    const bytesOf = (some: readonly PackedChunk[]): number => some.reduce((sum, { data }) => sum + data.length, 0);
    const lacking = (some: readonly PackedChunk[]): PackedChunk[] => {
      const hashes = new Set(store.chunks.lacking(some.map(({ hash }) => hash)));
      return some.filter(({ hash }) => hashes.has(hash));
    };
    const fits = (): boolean => chunksFit(store, local, overdraft);
    if (!fits()) await this.makeRoom(bytesOf(lacking(local)), { patient: overdraft === 0 });
    const record = (uploaded: readonly PackedChunk[]): void =>
      store.putChunks([...local, ...uploaded.map((chunk) => ({ ...chunk, data: null }))], overdraft);
    const remote = lacking(chunks.filter((chunk) => tier.takes(chunk)));
    // What does not fit is refused here, before anything is uploaded.
    if (remote.length === 0 || !fits()) record([]);
    else await tier.upload(remote, () => record(remote));
  }

  /** Checks each chunk against its hash, and stores all of them or none. */
  async putPacks(packs: readonly Pack[], options: PutOptions = {}): Promise<void> {
    const { codec } = this.store;
    const chunks = packs.flatMap((pack) => verifyPack(codec, pack));
    await this.put(
      chunks.map(({ hash, bytes }) => packChunk(codec, bytes, hash)),
      options,
    );
  }

  /** Checks the result against its hash, and stores it. A `MissingBaseError` asks for the whole chunk. */
  async putPatch(patch: Patch, options: PutOptions = {}): Promise<void> {
    options.pin?.hashes.add(patch.hash);
    if (this.has(patch.hash)) return;
    const [base] = await this.getMany([patch.base]);
    if (!base) throw new MissingBaseError(patch.base);
    await this.putBytes(verifyPatch(this.store.codec, base, patch), options);
  }

  /** Hashes trimmed windows and stores them, the small ones in packs. The caller bounds their total size. */
  async putMany(windows: readonly Uint8Array[], options: PutOptions = {}): Promise<Hash[]> {
    const chunks = windows.map((bytes) => packChunk(this.store.codec, bytes));
    await this.put(chunks, options);
    return chunks.map(({ hash }) => hash);
  }

  /** The bytes of each chunk that is stored. Each pack is opened once. The caller bounds their total size. */
  getMany(hashes: readonly Hash[]): Promise<(Uint8Array | undefined)[]> {
    return Promise.all(hashes.map((hash) => (this.has(hash) ? this.getBytes(hash) : undefined)));
  }

  /** Those of the chunks that are stored and no others, each once, in any order. The caller bounds their total size. */
  async getPacks(hashes: readonly Hash[]): Promise<Pack[]> {
    const wanted = [...new Set(hashes)];
    const found = await this.getMany(wanted);
    return makePacks(
      this.store.codec,
      wanted.flatMap((hash, i) => (found[i] ? [{ hash, bytes: found[i] }] : [])),
    );
  }

  /** Hashes and stores one trimmed window. */
  async putBytes(bytes: Uint8Array, options: PutBytesOptions = {}): Promise<Hash> {
    const hash = this.store.codec.hash(bytes);
    options.pin?.hashes.add(hash);
    if (!this.has(hash)) await this.put([packChunk(this.store.codec, bytes, hash)], options);
    return hash;
  }

  /** With less than this free, the workspace is nearly full. */
  get lowWaterBytes(): number {
    return Math.min(LOW_WATER_BYTES, this.store.maxBytes / 4);
  }

  /** If the workspace is nearly full, collects and drops old checkpoints. Otherwise it costs nothing. */
  async makeRoom(bytes = this.lowWaterBytes, { patient = true } = {}): Promise<void> {
    if (this.store.freeBytes < bytes) await this.reclaimer?.reclaim(bytes, patient);
  }

  /** What a mount may still write. It is told of room that its own next answer will make, or it would refuse too soon. */
  get roomForMounts(): number {
    const { maxBytes, sql } = this.store;
    return Math.max(0, maxBytes - sql.size() + (this.reclaimer?.soonFreeBytes ?? 0));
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

  /** Changes when work under way takes or lets go of chunks. */
  get inUseCount(): number {
    return [...this.pins].reduce((sum, { hashes }) => sum + hashes.size, 0);
  }
}
