import type { Hasher } from "../codec.ts";
import { FsError } from "../errors.ts";
import { Lru, STORE_CACHES } from "../lru.ts";
import type { Hash } from "../model.ts";
import type { Pack } from "../pack.ts";
import { blobBytes, type Sql, type SqlBlob } from "../sql.ts";
import { IMPORTING, type Meta } from "./meta.ts";
import { PackIndex, prefixOf } from "./pack-index.ts";
import { liveMembers, type Member, PackMembers, totalSize } from "./pack-members.ts";
import type { ObjectName, Released } from "./released.ts";

export const PACKS_SCHEMA = [
  // `stored` is the length of its data, or NULL if a bucket holds that.
  `CREATE TABLE dws_packs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL, size INTEGER NOT NULL, created INTEGER NOT NULL, stored INTEGER,
    members BLOB NOT NULL
  )`,
  "CREATE INDEX dws_packs_in_bucket ON dws_packs (name) WHERE stored IS NULL",
  // Apart, so that a change to a pack's members or age does not write its data again.
  "CREATE TABLE dws_pack_data (id INTEGER PRIMARY KEY, data BLOB NOT NULL)",
];

const NAME_PREFIX = "pack-";
/** The meta key of a value that is new after each change to the packs or their index. */
const STAMP = "pack-stamp";
const CACHE_BYTES = 2 * 1024 * 1024;
const CACHED_ROW_BYTES = 256;

/** `data` is null if the bytes live in a bucket. */
export interface StoredPack {
  name: ObjectName;
  members: Member[];
  data: Uint8Array | null;
}

export interface PackInfo {
  id: number;
  name: ObjectName;
  /** Inflated, with the dropped members. */
  size: number;
  /** Its bytes in the database; null if they live in a bucket. */
  stored: number | null;
  members: PackMembers;
}

/** Where a chunk lies in a pack. */
export interface PackPlace {
  pack: PackInfo;
  offset: number;
  size: number;
}

type PackRow = Omit<PackInfo, "members"> & { created: number; members: SqlBlob };

const fromRow = (row: PackRow) => ({ ...row, members: new PackMembers(blobBytes(row.members)) });

export const isPackName = (name: ObjectName): boolean => name.startsWith(NAME_PREFIX);

/** The name comes from the members' hashes, so in any workspace of a family it stands for the same bytes. */
export function toStoredPack(hash: Hasher, { hashes, sizes, data }: Pack): StoredPack & { data: Uint8Array } {
  const members = hashes.map((member, i) => ({ hash: member, size: sizes[i] ?? 0, dropped: false }));
  return { name: NAME_PREFIX + hash(new TextEncoder().encode(hashes.join(""))), members, data };
}

/** Lists of members and pages of the index are cached. The stamp tells when a rollback has made the caches wrong. */
export class Packs {
  private readonly index: PackIndex;
  private readonly cache = new Lru<number, PackInfo>(CACHE_BYTES, STORE_CACHES);
  private stamp: string | undefined;

  constructor(
    private readonly sql: Sql,
    private readonly meta: Meta,
    private readonly released: Released,
  ) {
    this.index = new PackIndex(sql);
  }

  get lastId(): number {
    return this.sql.query<{ id: number | null }>("SELECT max(id) AS id FROM dws_packs")[0]?.id ?? 0;
  }

  /** Those of the chunks that are in packs. It gives one at a time, so that few lists of members are in memory. */
  *locate(hashes: readonly Hash[]): Generator<[Hash, PackPlace], undefined> {
    if (hashes.length === 0) return;
    this.checkStamp();
    if (this.stamp === undefined) return;
    for (const hash of hashes) {
      const prefix = prefixOf(hash);
      for (const id of this.index.packsWith(prefix)) {
        const pack = this.cached(id);
        const place = pack?.members.find(hash, prefix);
        if (!pack || !place) continue;
        yield [hash, { pack, offset: place.offset, size: place.size }];
        break;
      }
    }
  }

  placeOf(hash: Hash): PackPlace | undefined {
    return this.locate([hash]).next().value?.[1];
  }

  /** Null if it lives in a bucket. */
  dataOf({ id, name, stored }: Pick<PackInfo, "id" | "name" | "stored">): Uint8Array | null {
    if (stored === null) return null;
    const [row] = this.sql.query<{ data: SqlBlob }>("SELECT data FROM dws_pack_data WHERE id = ?", id);
    if (!row) throw new FsError("EIO", `${name} has lost its data`);
    return blobBytes(row.data);
  }

  /** Whether the pack is still stored, with the same members. */
  isCurrent({ id, members }: PackInfo): boolean {
    return this.sql.query("SELECT 1 FROM dws_packs WHERE id = ? AND members = ?", id, members.bytes).length > 0;
  }

  /** When the newest of the packs was stored or renewed. */
  createdOf(ids: readonly number[]): number {
    const query = "SELECT max(created) AS created FROM dws_packs WHERE id IN (SELECT value FROM json_each(?))";
    return this.sql.query<{ created: number | null }>(query, JSON.stringify(ids))[0]?.created ?? 0;
  }

  /** Up to `limit` packs, in the order that they were stored. */
  list(afterId: number, limit: number): (PackInfo & { created: number })[] {
    return this.sql
      .query<PackRow>("SELECT * FROM dws_packs WHERE id > ? ORDER BY id LIMIT +?", afterId, limit)
      .map(fromRow);
  }

  namesInBucket(after: ObjectName, limit: number): ObjectName[] {
    const query = "SELECT name FROM dws_packs WHERE stored IS NULL AND name > ? ORDER BY name LIMIT +?";
    return this.sql.query<{ name: ObjectName }>(query, after, limit).map(({ name }) => name);
  }

  isInBucket(name: ObjectName): boolean {
    return this.sql.query("SELECT 1 FROM dws_packs WHERE stored IS NULL AND name = ? LIMIT 1", name).length > 0;
  }

  /** The members that are not dropped must be stored nowhere else once the caller's transaction ends. */
  insert(packs: readonly StoredPack[], created: number): void {
    if (packs.length === 0) return;
    this.change(() => {
      const entries: [Hash, number][] = [];
      let id = this.lastId;
      for (const { name, members, data } of packs) {
        this.sql.query(
          "INSERT INTO dws_packs (id, name, size, created, stored, members) VALUES (?, ?, ?, ?, ?, ?)",
          ++id,
          name,
          totalSize(members),
          created,
          data?.length ?? null,
          PackMembers.of(members).bytes,
        );
        if (data) this.sql.query("INSERT OR REPLACE INTO dws_pack_data VALUES (?, ?)", id, data);
        else this.released.forget([name]);
        for (const { hash } of liveMembers(members)) entries.push([hash, id]);
      }
      this.index.add(entries, this.meta.get(IMPORTING) !== undefined);
    });
  }

  /** Gives a new time to those of the packs that are older than `before`. */
  renew(ids: readonly number[], before: number, now: number): void {
    const query = "UPDATE dws_packs SET created = ? WHERE id IN (SELECT value FROM json_each(?)) AND created < ?";
    if (ids.length > 0) this.sql.query(query, now, JSON.stringify(ids), before);
  }

  /** For collection, to drop members. */
  setMembers({ id }: PackInfo, members: readonly Member[]): void {
    this.change(() => {
      this.sql.query("UPDATE dws_packs SET members = ? WHERE id = ?", PackMembers.of(members).bytes, id);
      this.cache.delete(id);
    });
  }

  /** For collection. Their entries stay in the index until `pruneIndex`. */
  delete(packs: readonly PackInfo[]): void {
    this.change(() => {
      for (const { id, name, stored } of packs) {
        this.sql.query("DELETE FROM dws_packs WHERE id = ?", id);
        if (stored === null) this.released.add([name]);
        else this.sql.query("DELETE FROM dws_pack_data WHERE id = ?", id);
        this.cache.delete(id);
      }
    });
  }

  /** Takes the packs that are gone out of the index, one page in each step. */
  *pruneIndex(): Generator<void, void, void> {
    const { index } = this;
    const query =
      "SELECT value AS id FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM dws_packs p WHERE p.id = value)";
    for (let before = Number.MAX_SAFE_INTEGER; ; yield) {
      const page = index.pageBefore(before);
      if (page === undefined) return;
      this.checkStamp();
      const gone = this.sql.query<{ id: number }>(query, JSON.stringify(index.packsOn(page))).map(({ id }) => id);
      if (gone.length > 0 || index.isUnused(page)) this.change(() => index.remove(page, new Set(gone)));
      before = page;
    }
  }

  /** Empties the caches, so that what follows is read from the database. */
  forget(): void {
    this.cache.clear();
    this.index.forget();
  }

  private cached(id: number): PackInfo | undefined {
    const cached = this.cache.get(id);
    if (cached) return cached;
    const [pack] = this.sql.query<PackRow>("SELECT * FROM dws_packs WHERE id = ?", id).map(fromRow);
    if (pack) this.cache.set(id, pack, CACHED_ROW_BYTES + pack.members.bytes.length);
    return pack;
  }

  private checkStamp(): void {
    const stamp = this.meta.get<string>(STAMP);
    if (stamp !== this.stamp) this.forget();
    this.stamp = stamp;
  }

  private change(write: () => void): void {
    this.checkStamp();
    this.sql.transaction(() => {
      this.stamp = crypto.randomUUID();
      this.meta.set(STAMP, this.stamp);
      write();
    });
  }
}
