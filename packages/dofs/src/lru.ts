interface Entry<Value> {
  value: Value;
  bytes: number;
  used: boolean;
}

/** About what an entry's own objects take. */
const ENTRY_BYTES = 256;
/** Several go at once, since each new pass over a Map steps through all that was deleted from its front. */
const KEPT_SHARE = 7 / 8;

/**
 * Keeps the values that were used lately, up to a total size. A hit only sets a flag, and eviction passes over a flagged
 * entry once. Moving an entry on each hit would have the Map build its table anew all the time, as long-lived garbage.
 */
export class Lru<Key, Value> {
  private readonly entries = new Map<Key, Entry<Value>>();
  private bytes = 0;

  constructor(private readonly maxBytes: number) {}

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
    this.bytes += bytes;
  }

  delete(key: Key): void {
    this.bytes -= this.entries.get(key)?.bytes ?? 0;
    this.entries.delete(key);
  }

  clear(): void {
    this.entries.clear();
    this.bytes = 0;
  }

  private shrinkTo(bytes: number): void {
    for (const [key, entry] of this.entries) {
      if (this.bytes <= bytes) return;
      this.entries.delete(key);
      if (entry.used) this.entries.set(key, entry);
      else this.bytes -= entry.bytes;
      entry.used = false;
    }
  }
}
