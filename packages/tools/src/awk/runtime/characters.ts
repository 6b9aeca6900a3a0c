/** Counts in characters, where JavaScript counts in UTF-16 units. */
import type { Pace } from "../../../../process/src/pace.ts";
import { fromByteString, toByteString } from "../../../../process/src/printf/operands.ts";
import { compare } from "../../../../process/src/text.ts";
import { toLower, toUpper } from "../../../../regex/src/characters.ts";
import { widthAt } from "../../../../regex/src/index.ts";
import { lacking, type Warn } from "../syntax/tokens.ts";

const SURROGATE = /[\ud800-\udfff]/;
const STRAYS = /[\udc80-\udcff]/gu;
const NOT_ASCII = /[^\0-\x7f]/;
const WIDE_CHARACTER = /[^\0-\x7f\udc80-\udcff]/u;
const SHORT = 256;
const REMEMBERED = 4;
const MAX_UNUSUAL_LENGTH = 2_000_000;

const rankOfCharacter = (point: number): number => (point >= 0xdc80 && point <= 0xdcff ? -1 : toLower(point));
/** In the C locale gawk takes bytes as signed. */
const rankOfByte = (byte: number): number => (byte < 128 ? toLower(byte) : byte - 256);

export class Characters {
  /** A loop over a long string asks about it again and again. */
  private readonly recent: [text: string, starts: Uint32Array | undefined][] = [];
  private warned = false;

  constructor(
    private readonly utf8: boolean,
    private readonly pace: Pace,
    private readonly warn: Warn,
  ) {}

  length(text: string): number {
    const starts = this.startsOf(text);
    return starts ? starts.length - 1 : text.length;
  }

  slice(text: string, start: number, end: number): string {
    const starts = this.startsOf(text);
    if (!starts) return text.slice(start, end);
    const part = text.slice(starts[start] ?? text.length, starts[end] ?? text.length);
    return part.search(STRAYS) >= 0 && WIDE_CHARACTER.test(text) ? this.repaired(part) : part;
  }

  /** How many characters come before an index. */
  before(text: string, index: number): number {
    return this.startsOf(text)?.indexOf(index) ?? index;
  }

  /** gawk warns of a byte that is not UTF-8, once, and takes it for U+FFFD. */
  repaired(text: string): string {
    if (!SURROGATE.test(text) || text.search(STRAYS) < 0) return text;
    if (!this.warned) {
      this.warn("Invalid multibyte data detected. There may be a mismatch between your data and your locale");
    }
    this.warned = true;
    return this.bounded(text).replace(STRAYS, "\ufffd");
  }

  changeCase(text: string, upper: boolean): string {
    this.pace.due(text.length >> 1);
    if (!NOT_ASCII.test(text)) return upper ? text.toUpperCase() : text.toLowerCase();
    const change = upper ? toUpper : toLower;
    return this.bounded(this.repaired(text)).replace(this.utf8 ? /[A-Za-z]+|[^\0-\x7f]/gu : /[A-Za-z]+/g, (run) => {
      if (run > "\x7f") return String.fromCodePoint(change(run.codePointAt(0) ?? 0));
      return upper ? run.toUpperCase() : run.toLowerCase();
    });
  }

  /** In the order of their bytes. */
  compare(a: string, b: string): number {
    this.pace.due(Math.min(a.length, b.length) >> 3);
    return SURROGATE.test(a) || SURROGATE.test(b) ? compare(toByteString(a), toByteString(b)) : compare(a, b);
  }

  /**
   * gawk looks at only as many bytes as the shorter text has. A character that is cut by that, like any stray byte,
   * comes before all others. In a sort, case still decides between starts that are otherwise the same.
   */
  compareIgnoringCase(a: string, b: string, inSort: boolean): number {
    const [left, right] = this.utf8 ? [toByteString(a), toByteString(b)] : [a, b];
    const shared = Math.min(left.length, right.length);
    const [first, second] = [left.slice(0, shared), right.slice(0, shared)];
    const order = NOT_ASCII.test(first + second)
      ? this.compareRanks(this.bounded(first), second)
      : this.compare(first.toLowerCase(), second.toLowerCase());
    return order || (inSort ? compare(first, second) : 0) || left.length - right.length;
  }

  private compareRanks(firstBytes: string, secondBytes: string): number {
    const [a, b] = this.utf8 ? [fromByteString(firstBytes), fromByteString(secondBytes)] : [firstBytes, secondBytes];
    const rank = this.utf8 ? rankOfCharacter : rankOfByte;
    for (let i = 0, j = 0; i < a.length && j < b.length; i += widthAt(a, i), j += widthAt(b, j)) {
      const order = rank(a.codePointAt(i) ?? 0) - rank(b.codePointAt(j) ?? 0);
      if (order !== 0) return order;
    }
    return 0;
  }

  /** For work that is done character by character, with no rest. */
  private bounded(text: string): string {
    if (text.length > MAX_UNUSUAL_LENGTH) throw lacking("functions of so long a string that is not ASCII");
    this.pace.due(2 * text.length);
    return text;
  }

  /** The index of each character and of the end, or undefined where each character is one unit. */
  private startsOf(text: string): Uint32Array | undefined {
    if (text.length < SHORT) return SURROGATE.test(text) ? this.measure(text) : undefined;
    const known = this.recent.find(([other]) => other === text);
    if (known) return known[1];
    this.pace.due(text.length >> 4);
    const starts = SURROGATE.test(text) ? this.measure(text) : undefined;
    if (this.recent.unshift([text, starts]) > REMEMBERED) this.recent.pop();
    return starts;
  }

  private measure(text: string): Uint32Array {
    const starts = new Uint32Array(this.bounded(this.repaired(text)).length + 1);
    let count = 0;
    for (let at = 0; at <= text.length; at += widthAt(text, at)) starts[count++] = at;
    return starts.subarray(0, count);
  }
}
