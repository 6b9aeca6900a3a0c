/** Reads an image: a tree as it stood at one moment, in pages that never change. */
import { type Codec, expand } from "../codec.ts";
import { FsError } from "../errors.ts";
import { Lru, STORE_CACHES } from "../lru.ts";
import type { Hash, Inode, InodeId, Name } from "../model.ts";
import type { Images } from "../tables/images.ts";
import { prefixOf } from "../tables/pack-index.ts";
import type { ObjectName } from "../tables/released.ts";
import {
  CHECK_DIGITS,
  type ImageBlock,
  isBefore,
  type Key,
  type ListName,
  type Lists,
  type PageInfo,
  unpackState,
} from "./format.ts";

const CACHE_BYTES = 8 * 1024 * 1024;
/** Parsed rows take about this much more than their JSON. */
const PARSED_GROWTH = 2;

interface Page {
  info: PageInfo;
  block: number;
  offset: number;
}

/** A pack, or one whole chunk, in the family's bucket. */
export interface ImageObject {
  name: ObjectName;
  hashes: Hash[];
  sizes: number[];
}

export interface ImagePlace {
  object: ImageObject;
  offset: number;
  size: number;
}

function firstNotBefore<T>(items: readonly T[], keyOf: (item: T) => Key, key: Key): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(keyOf(items[middle] as T), key)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Image {
  private readonly cache = new Lru<Page, Key[]>(CACHE_BYTES, STORE_CACHES);
  private index: Map<ListName, Page[]> | undefined;

  constructor(
    private readonly images: Images,
    private readonly codec: Codec,
    readonly name: string,
  ) {}

  /** The rows of a list from a key on. Callers must not change them. */
  *from<L extends ListName>(list: L, number = 0, text = ""): Generator<Lists[L], undefined> {
    const [pages, key] = [this.pagesOf(list), [number, text] as const];
    for (let at = firstNotBefore(pages, ({ info }) => info[1], key); at < pages.length; at++) {
      const rows = this.rowsOf(pages[at] as Page);
      for (let i = firstNotBefore(rows, (row) => row, key); i < rows.length; i++) yield rows[i] as Lists[L];
    }
  }

  entry(parent: InodeId, name: Name): Lists["entries"] | undefined {
    const row = this.from("entries", parent, name).next().value;
    return row?.[0] === parent && row[1] === name ? row : undefined;
  }

  hasInode(id: InodeId): boolean {
    return this.from("inodes", id).next().value?.[0] === id;
  }

  inode(id: InodeId): Inode | undefined {
    const [found, name = "", parent = 0] = this.from("inodes", id).next().value ?? [];
    const state = found === id ? this.entry(parent, name)?.[4] : undefined;
    return state && unpackState(id, parent, name, state);
  }

  placeOf(hash: Hash): ImagePlace | undefined {
    const prefix = prefixOf(hash);
    for (const [found, , number] of this.from("places", prefix)) {
      if (found !== prefix) break;
      const [, name = "", hashes = [], sizes = []] = this.from("objects", number).next().value ?? [];
      const at = hashes.indexOf(hash);
      if (at < 0) continue;
      let offset = 0;
      for (let i = 0; i < at; i++) offset += sizes[i] ?? 0;
      return { object: { name, hashes, sizes }, offset, size: sizes[at] ?? 0 };
    }
    return undefined;
  }

  /** As they are stored, for a fork. */
  *blocks(): Generator<ImageBlock, undefined> {
    for (const { number, pages } of this.images.contents(this.name)) {
      const length = pages.reduce((sum, [, , , stored]) => sum + stored, 0);
      yield { pages, data: this.images.bytes(number, 0, length) };
    }
  }

  /** Reads each page from the database, one in each step, and throws EIO at a damaged one. */
  *check(): Generator<void, void, void> {
    for (const page of [...this.readIndex().values()].flat()) {
      this.read(page);
      yield;
    }
  }

  private pagesOf(list: ListName): Page[] {
    this.index ??= this.readIndex();
    return this.index.get(list) ?? [];
  }

  private readIndex(): Map<ListName, Page[]> {
    const index = new Map<ListName, Page[]>();
    for (const { number: block, pages } of this.images.contents(this.name)) {
      let offset = 0;
      for (const info of pages) {
        const [list, , , stored] = info;
        if (!index.has(list)) index.set(list, []);
        index.get(list)?.push({ info, block, offset });
        offset += stored;
      }
    }
    return index;
  }

  private rowsOf(page: Page): Key[] {
    let rows = this.cache.get(page);
    if (!rows) {
      const text = this.read(page);
      rows = JSON.parse(text) as Key[];
      this.cache.set(page, rows, PARSED_GROWTH * text.length);
    }
    return rows;
  }

  private read({ info: [, , size, stored, check], block, offset }: Page): string {
    const data = this.images.bytes(block, offset, stored);
    const what = `a page in block ${block} of ${this.name}`;
    if (this.codec.hash(data).slice(0, CHECK_DIGITS) !== check) throw new FsError("EIO", `${what} is damaged`);
    return new TextDecoder().decode(expand(this.codec, data, size, what));
  }
}
