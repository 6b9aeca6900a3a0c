import { concat } from "../bytes.ts";
import { type Codec, compress } from "../codec.ts";
import { CHECK_DIGITS, type ImageBlock, type Key, type ListName, type Lists, type PageInfo } from "./format.ts";

/** A lookup that misses the cache inflates and parses this much. */
const PAGE_CHARACTERS = 32 * 1024;
/** SQLite reads all of a row to give a part of it. */
const BLOCK_BYTES = 256 * 1024;

interface OpenPage {
  rows: string[];
  characters: number;
  last: Key;
}

/** Cuts lists into pages, and pages into blocks. Each list's rows must come in order. */
export class ImageWriter {
  private readonly open = new Map<ListName, OpenPage>();
  private pages: PageInfo[] = [];
  private parts: Uint8Array[] = [];
  private bytes = 0;

  constructor(
    private readonly codec: Codec,
    private readonly write: (block: ImageBlock) => void,
  ) {}

  add<L extends ListName>(list: L, row: Lists[L]): void {
    const page = this.open.get(list) ?? { rows: [], characters: 0, last: row };
    const json = JSON.stringify(row);
    page.rows.push(json);
    page.characters += json.length;
    page.last = row;
    this.open.set(list, page);
    if (page.characters >= PAGE_CHARACTERS) this.closePage(list, page);
  }

  finish(): void {
    for (const [list, page] of this.open) this.closePage(list, page);
    this.closeBlock();
  }

  private closePage(list: ListName, { rows, last }: OpenPage): void {
    this.open.delete(list);
    const text = new TextEncoder().encode(`[${rows.join()}]`);
    const data = compress(this.codec, text);
    if (this.bytes + data.length > BLOCK_BYTES) this.closeBlock();
    this.pages.push([list, [last[0], last[1]], text.length, data.length, this.codec.hash(data).slice(0, CHECK_DIGITS)]);
    // A copy, since a deflater may give a view of a much larger buffer.
    this.parts.push(new Uint8Array(data));
    this.bytes += data.length;
  }

  private closeBlock(): void {
    if (this.pages.length > 0) this.write({ pages: this.pages, data: concat(this.parts) });
    [this.pages, this.parts, this.bytes] = [[], [], 0];
  }
}
