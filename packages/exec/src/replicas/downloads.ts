/** Gathers the chunks that a daemon asks for. All those of one call are read at once. */

import type { Core } from "../../../core/src/core.ts";
import { type Hash, type Pack, type PackedChunk, packChunk, SMALL_CHUNK_BYTES } from "../../../dofs/src/index.ts";
import { MAX_CHUNK_BATCH, MAX_CHUNK_BATCH_BYTES, MAX_DOWNLOAD_BYTES } from "../../../rpc/src/index.ts";
import type { SharedBudget } from "./budget.ts";

interface Batch {
  answered: number;
  /** The size of each that is stored. One that arrives later is left out, since the reply has no room for it. */
  stored: Map<Hash, number>;
  bytes: number;
}

export class Downloads {
  constructor(
    private readonly core: Core,
    private readonly budget: SharedBudget,
  ) {}

  async getPacks(hashes: Hash[]): Promise<{ answered: number; packs: Pack[] }> {
    const { answered, stored, bytes } = this.firstBatch(hashes, MAX_DOWNLOAD_BYTES);
    return { answered, packs: await this.budget.read(bytes, () => this.core.chunks.getPacks([...stored.keys()])) };
  }

  async getChunks(hashes: Hash[]): Promise<(PackedChunk | null)[]> {
    const { answered, stored, bytes } = this.firstBatch(hashes, MAX_CHUNK_BATCH_BYTES);
    const found = await this.budget.read(bytes, () => this.oneByOne(stored));
    return hashes.slice(0, answered).map((hash) => found.get(hash) ?? null);
  }

  /** A large chunk goes out as it is stored. A small one has to come out of its pack. */
  private async oneByOne(stored: Map<Hash, number>): Promise<Map<Hash, PackedChunk | undefined>> {
    const { chunks, store } = this.core;
    const [small, large]: [Hash[], Hash[]] = [[], []];
    for (const [hash, size] of stored) (size > SMALL_CHUNK_BYTES ? large : small).push(hash);
    const [opened, packed] = await Promise.all([
      chunks.getMany(small),
      Promise.all(large.map((hash) => chunks.getPacked(hash))),
    ]);
    const found = new Map(large.map((hash, i) => [hash, packed[i]]));
    for (const [i, hash] of small.entries()) found.set(hash, opened[i] && packChunk(store.codec, opened[i], hash));
    return found;
  }

  private firstBatch(hashes: Hash[], maxBytes: number): Batch {
    const first = hashes.slice(0, MAX_CHUNK_BATCH);
    const sizes = this.core.store.chunks.sizesOf([...new Set(first)]);
    const batch: Batch = { answered: 0, stored: new Map(), bytes: 0 };
    for (const hash of first) {
      const size = sizes.get(hash) ?? 0;
      if (batch.bytes + size > maxBytes) break;
      if (size > 0) batch.stored.set(hash, size);
      batch.bytes += size;
      batch.answered++;
    }
    return batch;
  }
}
