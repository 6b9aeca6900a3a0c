import type { BucketObject, BucketTier } from "./bucket-tier.ts";
import { type Arrival, hashesOf } from "./chunks/catalog.ts";
import { fetchChunks, fetchPacks } from "./chunks/fetch.ts";
import { arrivalOf, planChunks, planEdit, planPacks, planPatch } from "./chunks/intake.ts";
import type { Chunk, PackedChunk } from "./codec.ts";
import { FsError, missingChunk } from "./errors.ts";
import { MemoryShare } from "./memory-share.ts";
import type { Hash } from "./model.ts";
import { makePacks, openPack, type Pack, packSize, SMALL_CHUNK_BYTES } from "./pack.ts";
import { MissingBaseError, type Patch, verifyPatch } from "./patch.ts";
import { chunksFit, noRoomIn, roomFor } from "./quota.ts";
import type { Store } from "./store.ts";
import { isPatch, type StoredChunk, type StoredPatch } from "./tables/chunks.ts";
import type { StoredPack } from "./tables/packs.ts";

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
    /** Keeps new packs in the database, whatever their size. */
    readonly localPacks = false,
    /** Where those who move chunks say how much they hold. */
    readonly memory = new MemoryShare(),
  ) {}

  /** Stores all of the chunks or none, the small ones in packs. The caller made their hashes, or has run `verifyChunk`. */
  async put(chunks: readonly PackedChunk[], options: PutOptions = {}): Promise<void> {
    await this.write(planChunks(this.store.chunks, chunks), options);
  }

  /** Checks each chunk against its hash, and stores all of them or none. */
  async putPacks(packs: readonly Pack[], options: PutOptions = {}): Promise<void> {
    await this.write(planPacks(this.store.chunks, packs), options);
  }

  /** Hashes trimmed windows and stores them, the small ones in packs. The caller bounds their total size. */
  async putMany(windows: readonly Uint8Array[], options: PutOptions = {}): Promise<Hash[]> {
    const chunks = windows.map((bytes) => ({ hash: this.store.codec.hash(bytes), bytes }));
    await this.write(planChunks(this.store.chunks, chunks), options);
    return chunks.map(({ hash }) => hash);
  }

  /** Hashes and stores one trimmed window. */
  async putBytes(bytes: Uint8Array, { base, ...options }: PutBytesOptions = {}): Promise<Hash> {
    const chunk = { hash: this.store.codec.hash(bytes), bytes };
    options.pin?.hashes.add(chunk.hash);
    if (this.has(chunk.hash)) return chunk.hash;
    await this.writeWindow(chunk, base === undefined ? undefined : planEdit(this.store.chunks, base, chunk), options);
    return chunk.hash;
  }

  /** Checks the result against its hash, and stores it. A `MissingBaseError` asks for the whole chunk. */
  async putPatch(patch: Patch, options: PutOptions = {}): Promise<void> {
    const { chunks, codec } = this.store;
    if (this.has(patch.hash)) return this.write({ rows: [], packs: [], known: [patch.hash] }, options);
    const [base] = await this.getMany([patch.base]).catch((error: unknown) => {
      // The whole chunk also gets past a base that is damaged, or that the bucket does not give just now.
      if (error instanceof FsError) return [];
      throw error;
    });
    if (!base) throw new MissingBaseError(patch.base);
    const chunk = { hash: patch.hash, bytes: verifyPatch(codec, base, patch) };
    await this.writeWindow(chunk, planPatch(chunks, patch), options);
    // Under a hold, the commit that follows needs these bytes without waiting.
    chunks.reader.remember(chunk.hash, chunk.bytes);
  }

  /**
   * For a fork: takes on chunks and packs as its parent stores them, which checked them on arrival. Those without data
   * are in the family's bucket.
   */
  async adopt(rows: StoredChunk[], packs: StoredPack[]): Promise<void> {
    const part = (copied: boolean): Arrival => {
      const belongs = ({ data }: StoredChunk | StoredPack): boolean => (data !== null) === copied;
      return { rows: rows.filter(belongs), packs: packs.filter(belongs), known: [] };
    };
    const shared = part(false);
    const names = [...shared.rows.map(({ hash }) => hash), ...shared.packs.map(({ name }) => name)];
    const objects = names.map((name) => ({ name, data: null }));
    if (objects.length > 0) await this.tier.upload(objects, () => this.store.putArrival(shared));
    if (objects.length < rows.length + packs.length) await this.write(part(true), {});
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

  /** The bytes of each chunk that is stored. Each pack is opened once. The caller bounds their total size. */
  async getMany(hashes: readonly Hash[]): Promise<(Uint8Array | undefined)[]> {
    const found = await fetchChunks(this.store.chunks, this.tier, hashes);
    return hashes.map((hash) => found.get(hash));
  }

  /** Those of the chunks that are stored and no others, each once, in any order. The caller bounds their total size. */
  getPacks(hashes: readonly Hash[]): Promise<Pack[]> {
    return fetchPacks(this.store.chunks, this.tier, hashes);
  }

  /**
   * `getPacks` for a copy of chunks that a retained revision names, so a missing one is damage. Small packs are joined,
   * since each would cost its receiver rows or a request.
   */
  async getAllPacks(hashes: readonly Hash[]): Promise<Pack[]> {
    const packs = await this.getPacks(hashes);
    const found = new Set(packs.flatMap((pack) => pack.hashes));
    const missing = hashes.find((hash) => !found.has(hash));
    if (missing) throw missingChunk(missing);
    const small = packs.filter((pack) => packSize(pack) <= SMALL_CHUNK_BYTES);
    if (small.length < 2) return packs;
    const { codec } = this.store;
    const joined = makePacks(
      codec,
      small.flatMap((pack) => openPack(codec, pack)),
    );
    return [...packs.filter((pack) => packSize(pack) > SMALL_CHUNK_BYTES), ...joined];
  }

  async getPacked(hash: Hash): Promise<PackedChunk | undefined> {
    const [pack] = await this.getPacks([hash]);
    return pack && { hash, size: packSize(pack), data: pack.data };
  }

  /** A chunk that is gone gives ESTALE, never zeros. */
  async getBytes(hash: Hash): Promise<Uint8Array> {
    const [bytes] = await this.getMany([hash]);
    if (!bytes) throw new FsError("ESTALE", `chunk ${hash} is not stored; it may have been collected`);
    return bytes;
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

  private async writeWindow(chunk: Chunk, patch: StoredPatch | undefined, options: PutOptions): Promise<void> {
    const { store, tier } = this;
    let arrival = arrivalOf(store.chunks, chunk, patch);
    if (patch && tier.hasBucket && !chunksFit(store, arrival, options.overdraft)) {
      // A patch needs room in the database, and a whole chunk in the bucket does not.
      const whole = arrivalOf(store.chunks, chunk);
      if (whole.rows.every(({ data }) => data && tier.takes(data))) arrival = whole;
    }
    await this.write(arrival, options);
    if (patch) store.chunks.reader.remember(chunk.hash, chunk.bytes);
  }

  /** Sends what is large to the bucket, and then stores all the rows in one transaction. */
  private async write(planned: Arrival, { overdraft = 0, pin }: PutOptions): Promise<void> {
    const { store, tier } = this;
    const hashes = hashesOf(planned);
    for (const hash of hashes) pin?.hashes.add(hash);
    const objects: BucketObject[] = [];
    const offload = <T extends { data: Uint8Array | null }>(name: string, item: T): T | (T & { data: null }) => {
      if (!item.data || !tier.takes(item.data)) return item;
      objects.push({ name, data: item.data });
      return { ...item, data: null };
    };
    const arrival: Arrival = {
      rows: planned.rows.map((row) => (isPatch(row) ? row : offload(row.hash, row))),
      packs: this.localPacks ? planned.packs : planned.packs.map((pack) => offload(pack.name, pack)),
      known: planned.known,
    };
    const fits = (): boolean => chunksFit(store, arrival, overdraft);
    const record = (): void => store.putArrival(arrival, overdraft);
    if (objects.length === 0 && fits()) return record();

    // The plan counts on chunks that are stored now, so they must outlast the wait.
    const reliedOn = this.pin([...arrival.known, ...arrival.rows.filter(isPatch).map(({ base }) => base)]);
    try {
      if (!fits()) await this.makeRoom(roomFor(arrival), { patient: overdraft === 0 });
      // What does not fit is refused before anything is uploaded.
      if (objects.length === 0) record();
      else if (fits()) await tier.upload(objects, record);
      else throw noRoomIn(store);
    } finally {
      reliedOn.release();
    }
  }
}
