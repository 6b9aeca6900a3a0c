/**
 * Which packs may hold a hash. Hashes are random, so in one sorted index each batch would touch a page for nearly every
 * chunk. Here new entries go to the root page, and a full page hands its entries down to sixteen children, by their next
 * hex digit. A batch therefore writes one row, or now and then seventeen for each level, and a lookup reads one page on
 * each level. An entry is only a hint: the pack's own list of members decides.
 */
import { viewOf } from "../bytes.ts";
import { Lru, STORE_CACHES } from "../lru.ts";
import type { Hash } from "../model.ts";
import { blobBytes, type Sql, type SqlBlob } from "../sql.ts";

export const PACK_INDEX_SCHEMA = [
  // The root is page 1, and page `n` has the children `16n` to `16n + 15`. A page stays, if empty, while it has any.
  "CREATE TABLE dws_pack_index (page INTEGER PRIMARY KEY, entries BLOB)",
];

const ROOT_PAGE = 1;
const FAN_OUT = 16;
const PREFIX_DIGITS = 8;
/** A hash's first 32 bits and a pack's id, both big-endian. A page is sorted. */
const ENTRY_BYTES = 8;
const PACK_ID_AT = 4;
const PAGE_ENTRIES = 2048;
const CACHE_BYTES = 2 * 1024 * 1024;

type Entry = bigint;

export const prefixOf = (hash: Hash): number => Number.parseInt(hash.slice(0, PREFIX_DIGITS), 16);
const digitOf = (prefix: number, level: number): number => (prefix >>> (4 * (PREFIX_DIGITS - 1 - level))) % FAN_OUT;
const packOf = (entry: Entry): number => Number(BigInt.asUintN(32, entry));

export class PackIndex {
  /** Null stands for a page that does not exist. */
  private readonly cache = new Lru<number, DataView | null>(CACHE_BYTES, STORE_CACHES);

  constructor(private readonly sql: Sql) {}

  forget(): void {
    this.cache.clear();
  }

  packsWith(prefix: number): number[] {
    const packs: number[] = [];
    for (let key = ROOT_PAGE, level = 0; level < PREFIX_DIGITS; key = key * FAN_OUT + digitOf(prefix, level++)) {
      const page = this.page(key);
      if (!page) break;
      const count = Math.floor(page.byteLength / ENTRY_BYTES);
      let [low, high] = [0, count];
      while (low < high) {
        const middle = (low + high) >> 1;
        if (page.getUint32(middle * ENTRY_BYTES) < prefix) low = middle + 1;
        else high = middle;
      }
      for (; low < count && page.getUint32(low * ENTRY_BYTES) === prefix; low++) {
        packs.push(page.getUint32(low * ENTRY_BYTES + PACK_ID_AT));
      }
    }
    return packs;
  }

  /** In `bulk` the root may grow far past a page, since handing down in each call would write all its children each time. */
  add(chunks: readonly (readonly [hash: Hash, pack: number])[], bulk: boolean): void {
    const entries = chunks.map(([hash, pack]) => (BigInt(prefixOf(hash)) << 32n) | BigInt(pack));
    const root = bulk ? [...this.entries(ROOT_PAGE), ...entries] : undefined;
    if (root && root.length <= FAN_OUT * PAGE_ENTRIES) {
      this.write(ROOT_PAGE, root);
      return;
    }
    for (let at = 0; at < entries.length; at += PAGE_ENTRIES) this.push(entries.slice(at, at + PAGE_ENTRIES));
  }

  /** Going down by number visits children before their parents. */
  pageBefore(key: number): number | undefined {
    const query = "SELECT page FROM dws_pack_index WHERE page < ? ORDER BY page DESC LIMIT 1";
    return this.sql.query<{ page: number }>(query, key)[0]?.page;
  }

  packsOn(key: number): number[] {
    return [...new Set(this.entries(key).map(packOf))];
  }

  isUnused(key: number): boolean {
    return this.entries(key).length === 0 && !this.hasChildren(key);
  }

  /** Drops the entries of these packs from a page, and the page if it is then of no use. */
  remove(key: number, packs: ReadonlySet<number>): void {
    const kept = this.entries(key).filter((entry) => !packs.has(packOf(entry)));
    // SQLite joins its half-empty pages after a delete, but not after a row has shrunk.
    this.sql.query("DELETE FROM dws_pack_index WHERE page = ?", key);
    this.cache.delete(key);
    if (kept.length > 0 || this.hasChildren(key)) this.write(key, kept);
  }

  /** Siblings fill up together. Only the fullest goes on down, which bounds one call and still keeps up. */
  private push(added: Entry[]): void {
    let page = { key: ROOT_PAGE, entries: [...this.entries(ROOT_PAGE), ...added] };
    for (let level = 0; page.entries.length > PAGE_ENTRIES && level < PREFIX_DIGITS - 1; level++) {
      const children = new Map<number, typeof page>();
      for (const entry of page.entries) {
        const key = page.key * FAN_OUT + digitOf(Number(entry >> 32n), level);
        const child = children.get(key) ?? { key, entries: this.entries(key) };
        children.set(key, child);
        child.entries.push(entry);
      }
      this.write(page.key, []);
      page = [...children.values()].reduce((a, b) => (b.entries.length > a.entries.length ? b : a));
      for (const child of children.values()) if (child !== page) this.write(child.key, child.entries);
    }
    this.write(page.key, page.entries);
  }

  private hasChildren(key: number): boolean {
    const query = "SELECT 1 FROM dws_pack_index WHERE page BETWEEN ? AND ? LIMIT 1";
    return this.sql.query(query, key * FAN_OUT, (key + 1) * FAN_OUT - 1).length > 0;
  }

  private page(key: number): DataView | null {
    let page = this.cache.get(key);
    if (page === undefined) {
      const [row] = this.sql.query<{ entries: SqlBlob | null }>(
        "SELECT entries FROM dws_pack_index WHERE page = ?",
        key,
      );
      page = row ? viewOf(row.entries ? blobBytes(row.entries) : new Uint8Array()) : null;
      this.cache.set(key, page, page?.byteLength ?? 0);
    }
    return page;
  }

  private entries(key: number): Entry[] {
    const page = this.page(key);
    const entries: Entry[] = [];
    for (let at = 0; page && at + ENTRY_BYTES <= page.byteLength; at += ENTRY_BYTES)
      entries.push(page.getBigUint64(at));
    return entries;
  }

  private write(key: number, entries: Entry[]): void {
    const bytes = new Uint8Array(entries.length * ENTRY_BYTES);
    const page = viewOf(bytes);
    for (const [i, entry] of new BigUint64Array(entries).sort().entries()) page.setBigUint64(i * ENTRY_BYTES, entry);
    this.sql.query("INSERT OR REPLACE INTO dws_pack_index VALUES (?, ?)", key, entries.length > 0 ? bytes : null);
    this.cache.set(key, page, bytes.length);
  }
}
