import { tooLarge } from "../../../../process/src/files/capture.ts";
import { NO_BYTES, type OpenFile } from "../../../../process/src/files/open-file.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { concat, decodeText, toLatin1 } from "../../../../process/src/text.ts";
import { widthAt } from "../../../../regex/src/index.ts";
import type { CurrentRecord } from "../runtime/record.ts";
import type { Slot } from "../runtime/slots.ts";
import type { State } from "../runtime/state.ts";
import { type Work, wait } from "../runtime/work.ts";

/** A match of RS that ends closer than this to the end of what was read might go on. */
const LOOKAHEAD = 256;

/** Where the last character starts, if more of it may follow. */
function endOfWholeCharacters(bytes: Uint8Array): number {
  for (let at = bytes.length - 1; at >= Math.max(0, bytes.length - 3); at--) {
    const byte = bytes[at] ?? 0;
    if (byte >= 0xc0) return at;
    if (byte < 0x80) break;
  }
  return bytes.length;
}

/** Cuts a file into records, and sets RT. */
export class Reader {
  private text = "";
  private at = 0;
  private begun = NO_BYTES;
  private ended = false;
  private readonly terminator: Slot;

  constructor(
    readonly file: OpenFile,
    private readonly state: State,
    private readonly record: CurrentRecord,
  ) {
    this.terminator = state.global("RT");
  }

  /** The next record, if all of it has been read from the file. */
  atHand(): string | undefined {
    const separator = this.record.terminator;
    if (separator.length !== 1) return separator === "" ? this.paragraph() : this.upToMatch(separator);
    const end = this.text.indexOf(separator, this.at);
    return end < 0 ? this.last() : this.cut(end, separator);
  }

  /** Undefined at the end of the file. */
  *next(): Work<string | undefined> {
    for (;;) {
      const record = this.atHand();
      if (record !== undefined || this.ended) return record;
      yield* wait(this.readMore());
    }
  }

  private cut(end: number, terminator: string): string {
    const record = this.text.slice(this.at, end);
    this.at = end + terminator.length;
    this.terminator.content = terminator;
    return record;
  }

  private last(): string | undefined {
    return this.ended && this.at < this.text.length ? this.cut(this.text.length, "") : undefined;
  }

  private paragraph(): string | undefined {
    const { text } = this;
    while (text[this.at] === "\n") this.at++;
    let end = text.indexOf("\n\n", this.at);
    if (end < 0 && text.endsWith("\n") && this.at < text.length) end = text.length - 1;
    if (end < 0) return this.last();
    let after = end;
    while (text[after] === "\n") after++;
    return after < text.length || this.ended ? this.cut(end, text.slice(end, after)) : undefined;
  }

  private upToMatch(source: string): string | undefined {
    const { text } = this;
    const regex = this.state.regex(source);
    let found = regex.find(text, this.at);
    while (found && found[0] === found[1]) found = regex.find(text, found[1] + widthAt(text, found[1]));
    if (!found) return this.last();
    return this.ended || found[1] + LOOKAHEAD < text.length ? this.cut(found[0], text.slice(...found)) : undefined;
  }

  /** At least doubles a long record, so that it is not searched too often. */
  private async readMore(): Promise<void> {
    // One character stays, so that `^` in RS matches only at the start of the file.
    const kept = Math.min(this.at, 1);
    let text = this.text.slice(this.at - kept);
    const wanted = text.length > LOOKAHEAD ** 2 ? 2 * text.length : 0;
    do {
      const read = await this.state.call.read(this.file);
      const bytes = this.begun.length > 0 ? concat([this.begun, read]) : read;
      this.ended = read.length === 0;
      const end = this.ended || !this.state.utf8 ? bytes.length : endOfWholeCharacters(bytes);
      text += (this.state.utf8 ? decodeText : toLatin1)(bytes.subarray(0, end));
      this.begun = bytes.subarray(end);
      if (text.length > MAX_DATA_BYTES) throw tooLarge("a record");
    } while (!this.ended && text.length < wanted);
    this.text = text;
    this.at = kept;
  }
}
