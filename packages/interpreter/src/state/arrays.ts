import { Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { encodeText } from "../../../process/src/text.ts";

export const MAX_ELEMENTS = 2 ** 20;

abstract class Elements<Key> {
  protected elements = new Map<Key, string>();
  characters = 0;

  get size(): number {
    return this.elements.size;
  }

  abstract keys(): Key[];

  values(): string[] {
    return this.keys().map((key) => this.elements.get(key) ?? "");
  }

  get(key: Key): string | undefined {
    return this.elements.get(key);
  }

  set(key: Key, value: string): void {
    const keyLength = typeof key === "string" ? key.length : 0;
    this.characters += value.length - (this.elements.get(key)?.length ?? -keyLength);
    if (this.characters > MAX_DATA_BYTES) throw tooLarge("an array");
    if (this.size > MAX_ELEMENTS) throw new Refusal(`this shell's arrays hold at most ${MAX_ELEMENTS} elements`);
    this.elements.set(key, value);
  }

  delete(key: Key): void {
    const value = this.elements.get(key);
    if (value !== undefined) this.characters -= value.length + (typeof key === "string" ? key.length : 0);
    this.elements.delete(key);
  }

  copy(): this {
    return Object.assign(Object.create(Object.getPrototypeOf(this)), this, { elements: new Map(this.elements) });
  }
}

/** It may have holes. */
export class IndexedArray extends Elements<number> {
  /** One more than the highest index. */
  end = 0;

  static of(values: string[]): IndexedArray {
    const array = new IndexedArray();
    for (const value of values) array.set(array.end, value);
    return array;
  }

  keys(): number[] {
    return [...this.elements.keys()].sort((a, b) => a - b);
  }

  override set(index: number, value: string): void {
    super.set(index, value);
    if (index >= this.end) this.end = index + 1;
  }

  override delete(index: number): void {
    super.delete(index);
    if (index === this.end - 1) this.end = this.elements.has(index - 1) ? index : (this.keys().at(-1) ?? -1) + 1;
  }
}

/** FNV-1, over signed bytes. */
function hashOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) {
    const code = key.charCodeAt(at);
    if (code < 0x80) hash = Math.imul(hash, 0x01000193) ^ code;
    else
      return encodeText(key.slice(at)).reduce((sum, byte) => Math.imul(sum, 0x01000193) ^ ((byte << 24) >> 24), hash);
  }
  return hash;
}

/** Keys, given oldest first, as bash's hash table lists them. Scripts print them unsorted, so the order shows. */
export function inHashOrder(keys: Iterable<string>, buckets: number): string[] {
  let entries: { key: string; hash: number }[] = [];
  let mask = buckets - 1;
  // A bucket lists its newest key first. The table grows fourfold, and takes its keys again in the old order.
  const listed = () => entries.reverse().sort((a, b) => (a.hash & mask) - (b.hash & mask));
  for (const key of keys) {
    if (entries.length >= 2 * (mask + 1)) {
      entries = listed();
      mask = 4 * mask + 3;
    }
    entries.push({ key, hash: hashOf(key) });
  }
  return listed().map(({ key }) => key);
}

export class AssociativeArray extends Elements<string> {
  keys(): string[] {
    return inHashOrder(this.elements.keys(), 1024);
  }
}
