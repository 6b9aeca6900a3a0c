/** Which chunks are stored, and where. Each is in exactly one place: a row, whole or as a patch; a pack; or a fork's image. */
import type { Codec, PackedChunk } from "../codec.ts";
import { FsError } from "../errors.ts";
import type { Hash } from "../model.ts";
import { MissingBaseError } from "../patch.ts";
import type { Sql } from "../sql.ts";
import { type ChunkRow, ChunkRows, DEFAULT_GRACE_MS, isPatch, type StoredChunk } from "../tables/chunks.ts";
import { Images, isImageName } from "../tables/images.ts";
import type { Inherited } from "../tables/inherited.ts";
import type { Meta } from "../tables/meta.ts";
import { liveMembers } from "../tables/pack-members.ts";
import { isPackName, Packs, type StoredPack } from "../tables/packs.ts";
import { type ObjectName, Released } from "../tables/released.ts";
import { ChunkReader } from "./reader.ts";

/** Chunks in the form in which they will be stored. Their hashes have been checked. */
export interface Arrival {
  rows: ChunkRow[];
  packs: StoredPack[];
  /** Those that came too, and were stored already. */
  known: Hash[];
}

export const hashesOf = ({ rows, packs, known }: Arrival): Hash[] => [
  ...rows.map(({ hash }) => hash),
  ...packs.flatMap(({ members }) => liveMembers(members).map(({ hash }) => hash)),
  ...known,
];

export class Chunks {
  readonly released: Released;
  readonly rows: ChunkRows;
  readonly packs: Packs;
  readonly images: Images;
  readonly reader: ChunkReader;

  constructor(
    private readonly sql: Sql,
    meta: Meta,
    readonly inherited: Inherited,
    readonly codec: Codec,
    private readonly now: () => number,
  ) {
    this.released = new Released(sql);
    this.rows = new ChunkRows(sql, this.released);
    this.packs = new Packs(sql, meta, this.released);
    this.images = new Images(sql, this.released);
    this.reader = new ChunkReader(this.rows, this.packs, inherited, codec);
  }

  get isEmpty(): boolean {
    return this.rows.list(-1, 1).length === 0 && this.packs.lastId === 0;
  }

  /** The unpacked size of a stored chunk. */
  sizeOf(hash: Hash): number | undefined {
    return this.rows.sizeOf(hash) ?? (this.packs.placeOf(hash) ?? this.inherited.image?.placeOf(hash))?.size;
  }

  /** `sizeOf` for each of those that are stored. */
  sizesOf(hashes: readonly Hash[]): Map<Hash, number> {
    const sizes = this.rows.sizesOf(hashes);
    for (const [hash, { size }] of this.packs.locate(hashes.filter((hash) => !sizes.has(hash)))) sizes.set(hash, size);
    const { image } = this.inherited;
    for (const hash of image ? hashes : []) {
      const place = sizes.has(hash) ? undefined : image?.placeOf(hash);
      if (place) sizes.set(hash, place.size);
    }
    return sizes;
  }

  lacking(hashes: readonly Hash[]): Hash[] {
    const stored = this.sizesOf(hashes);
    return hashes.filter((hash) => !stored.has(hash));
  }

  /** Whether a row relies on this object of the bucket. */
  isInBucket(name: ObjectName): boolean {
    if (isImageName(name)) return this.images.has(name);
    return isPackName(name) ? this.packs.isInBucket(name) : this.rows.info(name)?.stored === null;
  }

  /** For a workspace with no bucket. The data comes inflated. */
  get(hash: Hash): PackedChunk | undefined {
    const { found, remote } = this.reader.read([hash]);
    if (remote.length > 0)
      throw new FsError("EIO", `chunk ${hash} lives in a bucket, and this workspace was given none`);
    const data = found.get(hash);
    return data && { hash, size: data.length, data };
  }

  /** Stores one chunk unless it is there, whatever the quota. The caller made the hash, or has run `verifyChunk`. */
  put(chunk: StoredChunk): void {
    this.add(this.sift({ rows: [chunk], packs: [], known: [] }));
  }

  /** The arrival as it stands against what is stored now: no chunk in it would be stored twice. */
  sift(arrival: Arrival): Arrival {
    const known = [...this.sizesOf(hashesOf(arrival)).keys()];
    const taken = new Set(known);
    const isFirst = (hash: Hash): boolean => !taken.has(hash) && Boolean(taken.add(hash));
    const rows = arrival.rows.filter(({ hash }) => isFirst(hash));
    const packs = arrival.packs.map((pack) => ({
      ...pack,
      members: pack.members.map((it) => (it.dropped || isFirst(it.hash) ? it : { ...it, dropped: true })),
    }));
    return { rows, packs: packs.filter(({ members }) => members.some(({ dropped }) => !dropped)), known };
  }

  /** Stores what `sift` has just returned, all or nothing. */
  add({ rows, packs, known }: Arrival): void {
    const lost = rows.filter(isPatch).find(({ base }) => this.sizeOf(base) === undefined);
    if (lost) throw new MissingBaseError(lost.base);
    const now = this.now();
    this.sql.transaction(() => {
      this.rows.insert(rows, now);
      this.packs.insert(packs, now);
      // These may be old garbage, so they need a new grace period to last until the caller's commit.
      const aging = now - DEFAULT_GRACE_MS / 2;
      this.rows.renew(known, aging, now);
      this.packs.renew([...new Set(Array.from(this.packs.locate(known), ([, { pack }]) => pack.id))], aging, now);
    });
  }
}
