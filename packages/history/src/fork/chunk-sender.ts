/** Gives a new fork chunks, in the cheapest form that its release takes. */
import type { Core } from "../../../core/src/core.ts";
import type { ForkWelcome } from "../../../core/src/peer.ts";
import {
  type Hash,
  MAX_DEAD_SHARE,
  openPack,
  type Pack,
  packChunk,
  SMALL_CHUNK_BYTES,
  type StoredChunk,
  type StoredPack,
} from "../../../dofs/src/index.ts";

const BYTES_PER_CALL = 8 * 1024 * 1024;
const PACKS_PER_CALL = 64;

/** What lies in the family's bucket goes as its name alone, with no data. */
export interface ChunkBatch {
  /** Packed anew, so the fork checks them. */
  copies: Pack[];
  rows: StoredChunk[];
  packs: StoredPack[];
  bytes: number;
}

export class ChunkSender {
  constructor(
    private readonly core: Core,
    private readonly fork: ForkWelcome,
    private readonly deliver: (batch: ChunkBatch) => Promise<void>,
  ) {}

  async send(hashes: readonly Hash[]): Promise<void> {
    const { chunks, store } = this.core;
    for (const lacking = new Set(hashes); lacking.size > 0; ) {
      const { copied, rows, packs } = this.take(lacking);
      const deliver = async (): Promise<void> => {
        const copies = await chunks.getAllPacks(copied);
        const bytes = [...copies, ...rows, ...packs].reduce((sum, { data }) => sum + (data?.length ?? 0), 0);
        for (const pack of this.fork.takesPacks ? [] : copies.splice(0)) {
          rows.push(
            ...openPack(store.codec, pack).map((it) => packChunk(store.codec, new Uint8Array(it.bytes), it.hash)),
          );
        }
        await this.deliver({ copies, rows, packs, bytes });
      };
      // The pinned revision keeps the chunks, but not the pack that they are in, which collection may rewrite.
      await chunks.tier.keep(
        packs.map(({ name }) => name),
        deliver(),
      );
    }
  }

  /** Takes a call's worth out of `lacking`. */
  private take(lacking: Set<Hash>): { copied: Hash[]; rows: StoredChunk[]; packs: StoredPack[] } {
    const { chunks } = this.core.store;
    // What is small is packed anew with its like.
    const goesAsStored = (size: number): boolean => this.fork.identity !== undefined && size > SMALL_CHUNK_BYTES;
    const batch: ReturnType<ChunkSender["take"]> = { copied: [], rows: [], packs: [] };
    let bytes = 0;
    for (const hash of lacking) {
      if (bytes >= BYTES_PER_CALL || batch.packs.length === PACKS_PER_CALL) break;
      const pack = chunks.packs.placeOf(hash)?.pack;
      if (!pack) {
        lacking.delete(hash);
        const row = chunks.rows.find(hash);
        const whole = row && !("base" in row) && (!row.data || goesAsStored(row.size)) ? row : undefined;
        if (whole) batch.rows.push(whole);
        else batch.copied.push(hash);
        bytes += whole ? (whole.data?.length ?? 0) : (chunks.sizeOf(hash) ?? 0);
        continue;
      }
      const members = pack.members.all().map((it) => ({ ...it, dropped: it.dropped || !lacking.delete(it.hash) }));
      const wanted = members.filter(({ dropped }) => !dropped);
      const size = wanted.reduce((sum, member) => sum + member.size, 0);
      if (pack.stored === null && this.fork.takesPacks) {
        batch.packs.push({ name: pack.name, members: pack.members.all(), data: null });
      } else if (goesAsStored(size) && size >= pack.size * (1 - MAX_DEAD_SHARE)) {
        batch.packs.push({ name: pack.name, members, data: chunks.packs.dataOf(pack) });
        bytes += pack.stored ?? 0;
      } else {
        batch.copied.push(...wanted.map((member) => member.hash));
        bytes += size;
      }
    }
    return batch;
  }
}
