import { FsError, type Hash, type PackedChunk, packChunk, type Store, unpackChunk } from "../../dofs/src/index.ts";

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

/** The only way to a chunk's bytes. It is asynchronous so that they need not be in SQLite. */
export class ChunkStore {
  /** Each is asked right before a chunk that no file names is deleted, and spares it by returning true. */
  readonly keepers = new Set<(hash: Hash) => boolean>();
  /** Frees `bytes` if it can. Collection sets it. */
  reclaim?: (bytes: number) => Promise<void>;
  private readonly pins = new Set<Pin>();

  constructor(private readonly store: Store) {}

  /** Stores all of the chunks or none. The caller made their hashes, or has run `verifyChunk`. */
  async put(chunks: readonly PackedChunk[], { overdraft = 0, pin }: PutOptions = {}): Promise<void> {
    const { store } = this;
    for (const { hash } of chunks) pin?.hashes.add(hash);
    const bytesOf = (some: readonly PackedChunk[]): number => some.reduce((sum, { data }) => sum + data.length, 0);
    const room = Math.max(0, store.maxBytes + overdraft - store.sql.size());
    if (bytesOf(chunks) > room && bytesOf(chunks.filter(({ hash }) => !this.has(hash))) > room) {
      throw new FsError("ENOSPC", `no space left in the workspace, which holds at most ${store.maxBytes} bytes`);
    }
    store.sql.transaction(() => {
      for (const chunk of chunks) store.chunks.put(chunk);
    });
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
    return this.store.chunks.get(hash);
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
    for (const { hashes } of this.pins) if (hashes.has(hash)) return true;
    return [...this.keepers].some((keeps) => keeps(hash));
  }
}
