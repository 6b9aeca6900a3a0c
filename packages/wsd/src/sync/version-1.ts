import { openPack, type Pack, type PackedChunk, packChunk, packOfOne } from "../../../dofs/src/index.ts";
import type { AuthorityApi } from "../../../rpc/src/index.ts";
import { nativeCodec } from "../codec.ts";

/** Makes the calls of version 2 out of those that an authority of version 1 has. It takes no patch, and no abridged write. */
export function overVersion1(authority: AuthorityApi): AuthorityApi {
  return {
    ...authority,
    syncAbridged: async () => null,
    async putPacks(packs, patches) {
      if (packs.length > 0) await authority.putChunks(packs.flatMap(oneByOne));
      return { unpatched: patches.map(({ hash }) => hash), storageMs: 0 };
    },
    async getPacks(hashes) {
      const chunks = await authority.getChunks(hashes);
      return { answered: chunks.length, packs: chunks.flatMap((it) => (it ? [packOfOne(it)] : [])), storageMs: 0 };
    },
  };
}

function oneByOne(pack: Pack): PackedChunk[] {
  const [[hash, other], [size]] = [pack.hashes, pack.sizes];
  if (hash && size && !other) return [{ hash, size, data: pack.data }];
  return openPack(nativeCodec, pack).map((chunk) => packChunk(nativeCodec, chunk.bytes, chunk.hash));
}
