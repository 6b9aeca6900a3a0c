/**
 * Notes where an image's chunks are. With a bucket they all end up in objects that the family's registry holds for the
 * image, so a fork stores none. Without one they are loose, and each fork gets a copy.
 */
import type { BucketObject } from "../bucket-tier.ts";
import type { ChunkStore } from "../chunk-store.ts";
import { missingChunk } from "../errors.ts";
import type { Hash } from "../model.ts";
import { MAX_PACK_BYTES } from "../pack.ts";
import type { Store } from "../store.ts";
import type { StoredImage } from "../tables/images.ts";
import { prefixOf } from "../tables/pack-index.ts";
import { toStoredPack } from "../tables/packs.ts";
import type { ObjectName } from "../tables/released.ts";
import type { ImageObject } from "./image.ts";
import type { ImageWriter } from "./writer.ts";

/** A place is a prefix and an object's number in one double, so that all can be sorted in 16 MiB. Further chunks are loose. */
const MAX_PLACES = 2 ** 21;
/** How many hashes and names are remembered. Forgetting one only lists it twice. */
const REMEMBERED = 65_536;
const HASHES_PER_GROUP = 1024;
const UPLOAD_BYTES = 8 * 1024 * 1024;
/** Stands for a pack's id in the group of chunks that are in none. */
const UNPACKED = 0;

interface Group {
  hashes: Hash[];
  bytes: number;
}

export class ImageContent {
  private readonly seen = new Set<Hash>();
  private readonly numbers = new Map<ObjectName, number>();
  /** The chunks in the database, by the pack that they are in. */
  private readonly groups = new Map<number, Group>();
  private places = new Float64Array(1024);
  private readonly count = { places: 0, objects: 0, loose: 0 };

  constructor(
    private readonly store: Store,
    private readonly chunks: ChunkStore,
    private readonly writer: ImageWriter,
    private readonly image: StoredImage,
  ) {}

  async add(given: readonly Hash[]): Promise<void> {
    const { rows, packs, inherited } = this.store.chunks;
    const rest = new Set(given.filter((hash) => !this.seen.has(hash) && this.seen.add(hash)));
    const shares = this.image.shared && this.count.places + rest.size < MAX_PLACES;
    const held: BucketObject[] = [];
    const place = (hash: Hash, name: ObjectName, describe: () => ImageObject): void => {
      if (!this.numbers.has(name)) held.push({ name, data: null });
      this.place(hash, this.numbers.get(name) ?? this.list(describe()));
    };
    for (const [hash, { pack, size }] of packs.locate([...rest])) {
      rest.delete(hash);
      if (pack.stored !== null || !shares) this.group(pack.id, hash, size);
      else {
        place(hash, pack.name, () => {
          const members = pack.members.all();
          return { name: pack.name, hashes: members.map((it) => it.hash), sizes: members.map((it) => it.size) };
        });
      }
    }
    for (const hash of rest) {
      const [earlier, row] = [inherited.image?.placeOf(hash), rows.info(hash)];
      const size = (earlier ?? row)?.size;
      if (size === undefined) throw missingChunk(hash);
      if (shares && earlier) place(hash, earlier.object.name, () => earlier.object);
      else if (shares && row?.stored === null) place(hash, hash, () => ({ name: hash, hashes: [hash], sizes: [size] }));
      else this.group(UNPACKED, hash, size);
    }
    // No `await` came since the objects were found, so collection cannot have let go of one.
    await this.chunks.tier.holdFor(this.image.name, held);
    if (this.seen.size > REMEMBERED) await this.settleGroups();
  }

  async finish(): Promise<void> {
    await this.settleGroups();
    for (const place of this.places.subarray(0, this.count.places).sort()) {
      this.writer.add("places", [Math.floor(place / MAX_PLACES), "", place % MAX_PLACES]);
    }
  }

  private group(pack: number, hash: Hash, size: number): void {
    const group = this.groups.get(pack) ?? { hashes: [], bytes: 0 };
    this.groups.set(pack, group);
    group.hashes.push(hash);
    group.bytes += size;
  }

  private list({ name, hashes, sizes }: ImageObject): number {
    this.writer.add("objects", [this.count.objects, name, hashes, sizes]);
    this.numbers.set(name, this.count.objects);
    return this.count.objects++;
  }

  private place(hash: Hash, object: number): void {
    if (this.count.places === this.places.length) {
      const grown = new Float64Array(2 * this.places.length);
      grown.set(this.places);
      this.places = grown;
    }
    this.places[this.count.places++] = prefixOf(hash) * MAX_PLACES + object;
  }

  /** Less than a pack's worth is quicker to copy than to fetch. */
  private async settleGroups(): Promise<void> {
    const groups = [...this.groups.values()];
    const uploads =
      this.image.shared &&
      !this.chunks.localPacks &&
      this.count.places + this.seen.size < MAX_PLACES &&
      groups.reduce((sum, { bytes }) => sum + bytes, 0) > MAX_PACK_BYTES;
    for (const memory of [this.groups, this.seen, this.numbers]) memory.clear();
    if (uploads) return this.upload(groups.flatMap(({ hashes }) => hashes));
    for (const { hashes } of groups) {
      for (let at = 0; at < hashes.length; at += HASHES_PER_GROUP) {
        this.writer.add("loose", [this.count.loose++, "", hashes.slice(at, at + HASHES_PER_GROUP)]);
      }
    }
  }

  private async upload(hashes: Hash[]): Promise<void> {
    const { codec, chunks } = this.store;
    const sizes = chunks.sizesOf(hashes);
    let [batch, bytes]: [Hash[], number] = [[], 0];
    for (const [at, hash] of hashes.entries()) {
      batch.push(hash);
      bytes += sizes.get(hash) ?? 0;
      if (bytes < UPLOAD_BYTES && at < hashes.length - 1) continue;
      const objects = (await this.chunks.getAllPacks(batch)).map((pack) => {
        const { name } = toStoredPack(codec.hash, pack);
        const number = this.list({ ...pack, name });
        for (const member of pack.hashes) this.place(member, number);
        return { name, data: pack.data };
      });
      await this.chunks.tier.holdFor(this.image.name, objects);
      [batch, bytes] = [[], 0];
    }
  }
}
