/** Reads that may have to ask the bucket. Their requests go out side by side. */
import type { BucketTier } from "../bucket-tier.ts";
import type { Hash } from "../model.ts";
import { makePacks, type Pack } from "../pack.ts";
import { isPatch } from "../tables/chunks.ts";
import type { ObjectName } from "../tables/released.ts";
import type { Chunks } from "./catalog.ts";

/** The bytes of those of the chunks that are stored. */
export async function fetchChunks(
  chunks: Chunks,
  tier: BucketTier,
  hashes: readonly Hash[],
): Promise<Map<Hash, Uint8Array>> {
  const { found, remote } = chunks.reader.read(hashes);
  const moved: Hash[] = [];
  await Promise.all(
    remote.map(async ({ name, hashes: inside, isInherited, finish }) => {
      const data = await tier.read(name);
      if (data) finish(data);
      // Collection may have rewritten the pack, or folded the patch, while the request was on its way.
      else if (!isInherited && !chunks.isInBucket(name)) moved.push(...inside);
    }),
  );
  if (moved.length > 0) for (const [hash, bytes] of await fetchChunks(chunks, tier, moved)) found.set(hash, bytes);
  return found;
}

type AsStored = Omit<Pack, "data"> & { name: ObjectName; data: Uint8Array | null };

/** The whole chunks among the hashes, and the packs that hold nothing else. */
function storedWhole({ rows, packs, inherited }: Chunks, hashes: readonly Hash[]): AsStored[] {
  const whole: AsStored[] = [];
  for (const row of rows.findAll(hashes)) {
    if (!isPatch(row)) whole.push({ name: row.hash, hashes: [row.hash], sizes: [row.size], data: row.data });
  }
  const wantedBytes = new Map<number, number>();
  for (const [, { pack, size }] of packs.locate(hashes)) {
    const bytes = (wantedBytes.get(pack.id) ?? 0) + size;
    wantedBytes.set(pack.id, bytes);
    if (bytes < pack.size) continue;
    const members = pack.members.all();
    const [inside, sizes] = [members.map(({ hash }) => hash), members.map((member) => member.size)];
    whole.push({ name: pack.name, hashes: inside, sizes, data: packs.dataOf(pack) });
  }
  const wantedChunks = new Map<ObjectName, number>();
  for (const hash of inherited.image ? hashes : []) {
    const object = inherited.image?.placeOf(hash)?.object;
    if (!object) continue;
    wantedChunks.set(object.name, (wantedChunks.get(object.name) ?? 0) + 1);
    if (wantedChunks.get(object.name) === object.hashes.length) whole.push({ ...object, data: null });
  }
  return whole;
}

/** Those of the chunks that are stored, and no others. What is wanted whole goes as it lies, and the rest is packed anew. */
export async function fetchPacks(chunks: Chunks, tier: BucketTier, hashes: readonly Hash[]): Promise<Pack[]> {
  const packAnew = async (some: Hash[]): Promise<Pack[]> => {
    const found = await fetchChunks(chunks, tier, some);
    const present = some.flatMap((hash) => {
      const bytes = found.get(hash);
      return bytes ? [{ hash, bytes }] : [];
    });
    return makePacks(chunks.codec, present);
  };
  const asItLies = async ({ name, data, ...pack }: AsStored): Promise<Pack[]> => {
    const stored = data ?? (await tier.read(name));
    return stored ? [{ ...pack, data: stored }] : packAnew(pack.hashes);
  };
  const rest = new Set(hashes);
  const whole = storedWhole(chunks, [...rest]);
  for (const pack of whole) for (const hash of pack.hashes) rest.delete(hash);
  return (await Promise.all([...whole.map(asItLies), packAnew([...rest])])).flat();
}
