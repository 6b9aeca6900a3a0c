/** Stores windows as they come: small ones together in packs, edits as patches, and to a bucket side by side. */
import {
  type ChunkRef,
  type ChunkStore,
  type Hash,
  MAX_PACK_BYTES,
  MAX_PACK_CHUNKS,
  type PutOptions,
  SMALL_CHUNK_BYTES,
} from "../../dofs/src/index.ts";
import { Claim } from "./lookahead.ts";

type OpenRef = [window: number, hash: Hash];

export class ChunkWriter {
  private readonly claim: Claim;
  private readonly running = new Set<Promise<void>>();
  private failure?: { error: unknown };
  private gathered: { ref: OpenRef; bytes: Uint8Array }[] = [];
  private gatheredBytes = 0;

  constructor(
    readonly chunks: ChunkStore,
    private readonly options: PutOptions,
  ) {
    this.claim = new Claim(chunks);
  }

  /** Runs `work`, which adds windows, and stores them all. Nothing is under way once it ends, also if it fails. */
  async storing<T>(work: () => Promise<T>): Promise<T> {
    try {
      const result = await work();
      await this.flush();
      return result;
    } finally {
      await Promise.all(this.running);
      this.claim.end();
    }
  }

  /**
   * Takes a trimmed window, whose buffer is the caller's again once this resolves. `base` is the chunk that it takes
   * the place of. The result has no hash until the next `flush` has resolved.
   */
  async add(window: number, bytes: Uint8Array, base?: Hash): Promise<ChunkRef> {
    const ref: OpenRef = [window, ""];
    if (base === undefined && bytes.length <= SMALL_CHUNK_BYTES) {
      const isFull = this.gatheredBytes + bytes.length > MAX_PACK_BYTES || this.gathered.length === MAX_PACK_CHUNKS;
      if (isFull) await this.putGathered();
      this.gathered.push({ ref, bytes: new Uint8Array(bytes) });
      this.gatheredBytes += bytes.length;
    } else {
      await this.start(async (outlastsCall) => {
        ref[1] = await this.chunks.putBytes(outlastsCall ? new Uint8Array(bytes) : bytes, { ...this.options, base });
      });
    }
    return ref;
  }

  async flush(): Promise<void> {
    await this.putGathered();
    await Promise.all(this.running);
    if (this.failure) throw this.failure.error;
  }

  private async putGathered(): Promise<void> {
    const { gathered } = this;
    if (gathered.length === 0) return;
    [this.gathered, this.gatheredBytes] = [[], 0];
    await this.start(async () => {
      const windows = gathered.map(({ bytes }) => bytes);
      const hashes = await this.chunks.putMany(windows, this.options);
      for (const [i, { ref }] of gathered.entries()) ref[1] = hashes[i] ?? "";
    });
  }

  /** With a slot, the put goes on behind the caller. Without one, and with none to wait for, the caller waits for it. */
  private async start(put: (outlastsCall: boolean) => Promise<void>): Promise<void> {
    for (;;) {
      if (this.failure) throw this.failure.error;
      if (this.claim.take()) break;
      if (this.running.size === 0) return put(false);
      await Promise.race(this.running);
    }
    const task: Promise<void> = put(true)
      .catch((error: unknown) => {
        this.failure ??= { error };
      })
      .finally(() => {
        this.running.delete(task);
        this.claim.give();
      });
    this.running.add(task);
  }
}
