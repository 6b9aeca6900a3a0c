/** The commands that go through a whole pattern space: `s`, `y` and `l`. That may be long, so each can be paused. */

import { tooLarge } from "../../../process/src/files/capture.ts";
import type { Charset } from "../../../process/src/line-reader.ts";
import type { Pace } from "../../../process/src/pace.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { decodeText, encodeText } from "../../../process/src/text.ts";
import { type Regex, widthAt } from "../../../regex/src/index.ts";
import type { Substitution } from "./commands.ts";

const UNITS_PER_MATCH = 20;
const SLICE = 16_384;

export function checkSize(text: string): string {
  if (text.length > MAX_DATA_BYTES) throw tooLarge("the pattern space");
  return text;
}

/** A string made of many small ones takes ten times their size until it is read. So it is read in parts as it grows. */
class Builder {
  private done = "";
  private pieces: string[] = [];

  add(text: string): void {
    if (this.pieces.push(text) < SLICE) return;
    this.done = this.text;
    this.pieces = [];
  }

  get text(): string {
    let size = this.done.length;
    for (const piece of this.pieces) size += piece.length;
    if (size > MAX_DATA_BYTES) throw tooLarge("the pattern space");
    return this.done + this.pieces.join("");
  }
}

export const findFor = (
  { replacement }: Substitution,
  regex: Regex,
  text: string,
  from: number,
): number[] | undefined => (replacement.highestGroup > 0 ? regex.exec(text, from) : regex.find(text, from));

/** One `s` on a text in which it has a first match. */
export class Substituting {
  private readonly result = new Builder();
  private count = 0;
  private copied = 0;
  private lastEnd = -1;

  constructor(
    private readonly substitution: Substitution,
    private readonly regex: Regex,
    private readonly subject: string,
    private match: number[] | undefined,
    private readonly bytes: boolean,
  ) {}

  /** Undefined if there were too few matches. */
  get text(): string | undefined {
    return this.count < this.substitution.first ? undefined : this.result.text + this.subject.slice(this.copied);
  }

  /** False if it is time to rest, and there is more to do. */
  advance(pace: Pace): boolean {
    const { substitution, regex, subject } = this;
    while (this.match) {
      const [start = 0, end = 0] = this.match;
      let units = UNITS_PER_MATCH;
      // An empty match right after another match does not count.
      if ((end > start || start !== this.lastEnd) && ++this.count >= substitution.first) {
        const replaced = checkSize(substitution.replacement.expand(subject, this.match));
        this.result.add(subject.slice(this.copied, start) + replaced);
        this.copied = end;
        units += replaced.length;
        if (!substitution.global) break;
      }
      this.lastEnd = end;
      if (end === start && this.matchWithinCharacter(end)) break;
      this.match = findFor(substitution, regex, subject, end > start ? end : end + widthAt(subject, end));
      if (pace.due(units)) return false;
    }
    return true;
  }

  /**
   * After an empty match GNU sed steps one byte. With a simple pattern it then matches between the bytes of a UTF-8
   * character too, so `s|x*|-|g` tears it apart. Says whether the one wanted match was among those.
   */
  private matchWithinCharacter(at: number): boolean {
    const { substitution, regex, subject } = this;
    if (this.bytes || !(subject.charCodeAt(at) >= 0x80) || !regex.readsBytes) return false;
    if (regex.find("\udc80\udc80", 1)?.[1] !== 1) return false;
    this.result.add(subject.slice(this.copied, at));
    this.copied = at + widthAt(subject, at);
    for (const [i, byte] of encodeText(subject.slice(at, this.copied)).entries()) {
      const place = i > 0 ? ++this.count : 0;
      const isWanted = substitution.global ? place >= substitution.first : place === substitution.first;
      this.result.add((isWanted ? substitution.replacement.expand("", []) : "") + decodeText(Uint8Array.of(byte)));
    }
    return !substitution.global && this.count >= substitution.first;
  }
}

/** Parts of a text that each hold whole characters. */
export function* slices(text: string): Generator<string, void> {
  for (let start = 0; start < text.length; ) {
    const end = start + SLICE - 1 + widthAt(text, start + SLICE - 1);
    yield text.slice(start, end);
    start = end;
  }
}

export const transliterate = (text: string, map: Map<string, string>): string =>
  Array.from(text, (char) => map.get(char) ?? char).join("");

const SHOWN = new Map(Array.from("\\\x07\b\f\n\r\t\v", (char, i) => [char.charCodeAt(0), `\\${"\\abfnrtv"[i]}`]));

/** Shows text as `l` does, over lines of at most `width` columns. */
export class Listing {
  private column = 0;

  constructor(
    private readonly width: number,
    private readonly charset: Charset,
    private readonly separator: string,
  ) {}

  show(text: string): string {
    let shown = "";
    for (const byte of this.charset.encode(text)) {
      const isPlain = byte >= 0x20 && byte < 0x7f;
      const form = SHOWN.get(byte) ?? (isPlain ? String.fromCharCode(byte) : `\\${byte.toString(8).padStart(3, "0")}`);
      if (this.width > 0 && this.column + form.length >= this.width) {
        shown += `\\${this.separator}`;
        this.column = 0;
      }
      shown += form;
      this.column += form.length;
    }
    return shown;
  }
}
