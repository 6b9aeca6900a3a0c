interface Entry<Value> {
  value: Value;
  bytes: number;
  used: boolean;
}

/** About what an entry's own objects take. */
const ENTRY_BYTES = 256;
/** Several go at once, since each new pass over a Map steps through all that was deleted from its front. */
const KEPT_SHARE = 7 / 8;

/** A size for many caches together. They hold only data, so any of them may empty another. */
export class CachePool {
  bytes = 0;
  /** Those that hold anything, with the one that grew last at the end. */
  readonly caches = new Set<{ clear(): void }>();

  constructor(readonly maxBytes: number) {}
}

/** For the caches of all the stores in one isolate. That of an object that was evicted goes when others need its room. */
export const STORE_CACHES = new CachePool(20 * 1024 * 1024);

/**
 * Keeps the values that were used lately, up to a total size. A hit only sets a flag, and eviction passes over a flagged
 * entry once. Moving an entry on each hit would have the Map build its table anew all the time, as long-lived garbage.
 */
export class Lru<Key, Value> {
  private readonly entries = new Map<Key, Entry<Value>>();
  private bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly pool?: CachePool,
  ) {}

  get(key: Key): Value | undefined {
    const entry = this.entries.get(key);
    if (entry) entry.used = true;
    return entry?.value;
  }

  /** A value that would take over half of the room is not kept. */
  set(key: Key, value: Value, valueBytes: number): void {
    this.delete(key);
    const bytes = valueBytes + ENTRY_BYTES;
    if (bytes > this.maxBytes / 2) return;
    if (this.bytes + bytes > this.maxBytes) this.shrinkTo(KEPT_SHARE * this.maxBytes - bytes);
    this.entries.set(key, { value, bytes, used: false });
    this.grow(bytes);
    const { pool } = this;
    if (!pool) return;
    pool.caches.delete(this);
    pool.caches.add(this);
    for (const cache of pool.caches) {
      if (pool.bytes <= pool.maxBytes) return;
      cache.clear();
    }
  }

  delete(key: Key): void {
    this.grow(-(this.entries.get(key)?.bytes ?? 0));
    this.entries.delete(key);
  }

  clear(): void {
    this.entries.clear();
    this.grow(-this.bytes);
    this.pool?.caches.delete(this);
  }

  private grow(bytes: number): void {
    this.bytes += bytes;
    if (this.pool) this.pool.bytes += bytes;
  }

  private shrinkTo(bytes: number): void {
    for (const [key, entry] of this.entries) {
      if (this.bytes <= bytes) return;
      this.entries.delete(key);
      if (entry.used) this.entries.set(key, entry);
      else this.grow(-entry.bytes);
      entry.used = false;
    }
  }
}
