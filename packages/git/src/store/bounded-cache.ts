/** Forgets what was used longest ago, to stay within a number of bytes. */
export class BoundedCache<Key, Value> {
  private readonly entries = new Map<Key, { value: Value; size: number }>();
  private size = 0;

  constructor(private readonly capacity: number) {}

  get(key: Key): Value | undefined {
    const entry = this.entries.get(key);
    if (!entry) return undefined;
    this.entries.delete(key);
    this.entries.set(key, entry);
    return entry.value;
  }

  set(key: Key, value: Value, bytes: number): void {
    // Each entry also costs its own objects.
    const size = bytes + 300;
    if (size > this.capacity / 2 || this.entries.has(key)) return;
    this.entries.set(key, { value, size });
    this.size += size;
    if (this.size <= this.capacity) return;
    // A quarter goes at once, since each new pass over a Map steps through all that was deleted from its front.
    for (const [oldest, entry] of this.entries) {
      if (this.size <= 0.75 * this.capacity) break;
      this.entries.delete(oldest);
      this.size -= entry.size;
    }
  }
}
