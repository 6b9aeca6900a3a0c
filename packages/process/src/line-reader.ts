/** Reads lines as text, many at a time, for tools that match patterns against them. */
import { Buffer, isAscii } from "node:buffer";
import type { Call } from "./call.ts";
import { tooLarge } from "./files/capture.ts";
import { NO_BYTES, type OpenFile } from "./files/open-file.ts";
import { isByteLocale } from "./locale.ts";
import { MAX_DATA_BYTES } from "./protocol.ts";
import { concat, decodeText, encodeText, fromLatin1, toLatin1 } from "./text.ts";

/** How bytes become the characters of a locale. */
export interface Charset {
  /** True in the C locale, where text is Latin-1. */
  bytes: boolean;
  decode(bytes: Uint8Array): string;
  encode(text: string): Uint8Array;
}

export const UTF8: Charset = {
  bytes: false,
  decode: (bytes) => (isAscii(bytes) ? toLatin1(bytes) : decodeText(bytes)),
  encode: encodeText,
};
export const BYTES: Charset = { bytes: true, decode: toLatin1, encode: fromLatin1 };

export const charsetOf = (env: ReadonlyMap<string, string>): Charset => (isByteLocale(env) ? BYTES : UTF8);

/** A word or a path, as text of a charset, and back. */
export const fromWord = (word: string, { bytes }: Charset): string => (bytes ? toLatin1(encodeText(word)) : word);
export const toWord = (text: string, { bytes }: Charset): string => (bytes ? decodeText(fromLatin1(text)) : text);

/** GNU grep reads this much at once, and judges each such piece as binary or not. */
const PIECE = 98_304;

/** Where the last character starts, if it may be cut short. */
function lastCharacter(bytes: Uint8Array): number {
  for (let at = bytes.length - 1; at >= Math.max(0, bytes.length - 3); at--) if ((bytes[at] ?? 0) >= 0xc0) return at;
  return bytes.length;
}

export class LineReader {
  /** Whether any byte that was read so far is NUL. */
  sawNul = false;
  /** The bytes after the last line that was handed over. */
  private begun = NO_BYTES;
  private ended = false;

  constructor(
    private readonly call: Call,
    private readonly file: OpenFile,
    private readonly charset: Charset,
    private readonly separator: string,
  ) {}

  /** One or more whole lines, or "" at the end. Only the file's last line can lack its separator. */
  async next(): Promise<string> {
    let text = "";
    while (!this.ended) {
      const read = await this.call.read(this.file);
      this.file.unread(read.subarray(PIECE));
      const piece = read.subarray(0, PIECE);
      const bytes = this.begun.length > 0 ? concat([this.begun, piece]) : piece;
      this.ended = piece.length === 0;
      this.sawNul ||= Buffer.prototype.indexOf.call(piece, 0) >= 0;
      const lines = Buffer.prototype.lastIndexOf.call(bytes, this.separator.charCodeAt(0)) + 1;
      // A long line is decoded as it comes, so that there are rests in between.
      const end = this.ended ? bytes.length : lines || lastCharacter(bytes);
      text += this.charset.decode(bytes.subarray(0, end));
      this.begun = bytes.subarray(end);
      if (lines > 0) break;
      if (text.length > MAX_DATA_BYTES) throw tooLarge("a line");
    }
    return text;
  }

  /** Leaves the end of what was handed over, and all after it, to the file's next reader. */
  giveBack(unused: string): void {
    this.file.unread(concat([this.charset.encode(unused), this.begun]));
    this.begun = NO_BYTES;
  }
}
