/**
 * The order in which gawk's `for (k in a)` gives keys. No standard fixes it, but it shows in the output of many
 * programs. It follows from the kinds of table that gawk uses, and from the order in which keys came and went, so the
 * classes here track where each key would lie. They hold no values.
 */

/** A subscript that is a 32-bit integer is always a number. */
export type Key = number | string;

export interface KeyOrder {
  add(key: Key): void;
  /** Gives what stands in its place afterwards. The key must be there. */
  remove(key: Key): KeyOrder | undefined;
  list(): Key[];
  /** Whether gawk keeps this key without its text. */
  isBareNumber(key: Key): boolean;
}

export type BytesOf = (text: string) => string;

const TABLE_SIZES = [13, 127, 1021, 8191, 131_071, 1_048_573, 8_388_593];
const MAX_AVERAGE_CHAIN = 2;

/** A hash table with chains. Each chain is kept here with its newest key last. */
abstract class Chains<K extends Key> {
  protected size = 0;
  private chains: (K[] | undefined)[] = new Array(TABLE_SIZES[0]);

  protected abstract hash(key: K): number;

  /** A chain, as gawk walks it. */
  protected abstract walk(chain: K[]): K[];

  protected chainOf(key: K): K[] {
    return this.chains[this.hash(key) % this.chains.length] ?? [];
  }

  protected insert(key: K): void {
    if (Math.floor(++this.size / this.chains.length) > MAX_AVERAGE_CHAIN) {
      const keys = this.keys();
      this.chains = new Array(TABLE_SIZES[TABLE_SIZES.indexOf(this.chains.length) + 1]);
      for (const old of keys) this.place(old);
    }
    this.place(key);
  }

  protected keys(): K[] {
    const keys: K[] = [];
    for (const chain of this.chains) if (chain) for (const key of this.walk(chain)) keys.push(key);
    return keys;
  }

  private place(key: K): void {
    const at = this.hash(key) % this.chains.length;
    const chain = this.chains[at];
    if (chain) chain.push(key);
    else this.chains[at] = [key];
  }
}

class Strings extends Chains<Key> implements KeyOrder {
  constructor(private readonly bytesOf: BytesOf) {
    super();
  }

  /** The sdbm hash, over signed bytes. */
  protected hash(key: Key): number {
    const bytes = this.bytesOf(String(key));
    let hash = 0;
    for (let i = 0; i < bytes.length; i++) hash = (Math.imul(hash, 65_599) + ((bytes.charCodeAt(i) << 24) >> 24)) | 0;
    return hash >>> 0;
  }

  protected walk(chain: Key[]): Key[] {
    return chain.toReversed();
  }

  add(key: Key): void {
    this.insert(key);
  }

  remove(key: Key): KeyOrder | undefined {
    const chain = this.chainOf(key);
    chain.splice(chain.indexOf(key), 1);
    return --this.size > 0 ? this : undefined;
  }

  list(): Key[] {
    return this.keys();
  }

  isBareNumber(): boolean {
    return false;
  }
}

/** For an array whose first key was negative. Each link of a chain holds two keys, and strings lie apart. */
class Integers extends Chains<number> implements KeyOrder {
  private others: KeyOrder | undefined;

  constructor(private readonly bytesOf: BytesOf) {
    super();
  }

  /** The last rounds of Paul Hsieh's hash. */
  protected hash(key: number): number {
    let hash = key ^ (key << 3);
    hash = (hash + (hash >>> 5)) | 0;
    hash ^= hash << 4;
    hash = (hash + (hash >>> 17)) | 0;
    hash ^= hash << 25;
    return (hash + (hash >>> 6)) >>> 0;
  }

  protected walk(chain: number[]): number[] {
    const keys: number[] = [];
    for (let at = (chain.length - 1) & ~1; at >= 0; at -= 2) keys.push(...chain.slice(at, at + 2));
    return keys;
  }

  add(key: Key): void {
    if (typeof key === "number") this.insert(key);
    else {
      this.others ??= new Strings(this.bytesOf);
      this.others.add(key);
    }
  }

  remove(key: Key): KeyOrder | undefined {
    if (typeof key === "number") {
      // Its partner moves up, and the newest key fills the gap.
      const chain = this.chainOf(key);
      const at = chain.indexOf(key);
      chain.copyWithin(at, at + 1, (at | 1) + 1);
      const newest = chain.pop() ?? 0;
      if ((at | 1) < chain.length) chain[at | 1] = newest;
      this.size--;
    } else this.others = this.others?.remove(key);
    return this.size > 0 ? this : this.others;
  }

  list(): Key[] {
    return (this.others?.list() ?? []).concat(this.keys());
  }

  isBareNumber(key: Key): boolean {
    return typeof key === "number";
  }
}

const SMALL_BITS = 10;
const MAX_UNUSED_ROOM = 2048;

/** For an array whose first key was 0 or more. These come in rising order, after any that would waste too much room. */
class Blocks implements KeyOrder {
  private readonly keys = new Set<number>();
  /** How many keys each block holds, by its first. */
  private readonly blocks = new Map<number, number>();
  private room = 0;
  private others: KeyOrder | undefined;

  constructor(private readonly bytesOf: BytesOf) {}

  add(key: Key): void {
    if (typeof key === "number" && key >= 0 && this.hasRoomFor(key)) {
      this.keys.add(key);
      this.count(key, 1);
    } else {
      this.others ??= new (typeof key === "number" ? Integers : Strings)(this.bytesOf);
      this.others.add(key);
    }
  }

  remove(key: Key): KeyOrder | undefined {
    if (typeof key === "number" && this.keys.delete(key)) this.count(key, -1);
    else this.others = this.others?.remove(key);
    return this.keys.size > 0 ? this : this.others;
  }

  list(): Key[] {
    return (this.others?.list() ?? []).concat(Array.from(new Int32Array(this.keys).sort()));
  }

  isBareNumber(key: Key): boolean {
    return typeof key === "number" && (this.keys.has(key) || this.others?.isBareNumber(key) === true);
  }

  /** gawk reckons here with a smaller block than it may then make. */
  private hasRoomFor(key: number): boolean {
    return this.room + blockSize(key, SMALL_BITS - 1) - this.keys.size <= MAX_UNUSED_ROOM;
  }

  private count(key: number, change: number): void {
    const size = blockSize(key, SMALL_BITS);
    const first = key - (key % size);
    const before = this.blocks.get(first) ?? 0;
    if (before === 0 || before + change === 0) this.room += change * size;
    if (before + change === 0) this.blocks.delete(first);
    else this.blocks.set(first, before + change);
  }
}

function blockSize(key: number, mostBits: number): number {
  let bits = Math.max(31 - Math.clz32(key), SMALL_BITS);
  do bits = (bits + 1) >> 1;
  while (bits > mostBits);
  return 1 << bits;
}

export function orderStartingWith(key: Key, bytesOf: BytesOf): KeyOrder {
  return new (typeof key === "string" ? Strings : key < 0 ? Integers : Blocks)(bytesOf);
}
