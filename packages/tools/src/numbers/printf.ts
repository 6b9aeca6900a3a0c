/** GNU's `printf`, which is stricter than bash's. Strings here hold one byte in each character. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { isByteLocale } from "../../../process/src/locale.ts";
import { type Conversion, formatString, pad } from "../../../process/src/printf/conversions.ts";
import { encodePoint, expandEscapes, readEscape } from "../../../process/src/printf/escapes.ts";
import {
  formatNumber,
  fromByteString,
  parseInteger,
  quotedCharacter,
  toByteString,
} from "../../../process/src/printf/operands.ts";
import { quoteForShell, quoteWord } from "../../../process/src/quoting.ts";
import { fromLatin1 } from "../../../process/src/text.ts";
import { ownWords } from "./own-words.ts";

const PIECE = /[^%\\]+|\\|%[%bq]|%([-+ #0'I]*)(\*|\d*)(?:\.(\*|\d*))?[hjlLtz]*(.?)/sy;
const LETTERS = "aAcdeEfFgGiosuxX";
const NOT_WITH_FLAG: Record<string, string> = { "'": "aAceEosxX", I: "aAceEosxX", "#": "cdisu", 0: "cs" };
const UNITS_PER_PIECE = 100;

class Printf {
  used = 0;
  stopped = false;
  private readonly utf8: boolean;

  constructor(
    private readonly call: Call,
    private readonly words: string[],
  ) {
    this.utf8 = !isByteLocale(call.process.env);
  }

  async once(format: string): Promise<void> {
    for (let at = 0; at < format.length && !this.stopped; ) {
      PIECE.lastIndex = at;
      const [all = "", flags, width = "", precision, letter = ""] = PIECE.exec(format) ?? [];
      at += all.length;
      if (all === "\\") {
        this.stopped = format[at] === "c";
        const [bytes, length] = this.escape(format, at, "format");
        if (!this.stopped) this.print(bytes);
        at += length;
      } else if (flags === undefined) this.plain(all);
      else {
        const barred =
          [...flags].map((flag) => NOT_WITH_FLAG[flag] ?? "").join("") + (precision === undefined ? "" : "c");
        if (letter === "" || !LETTERS.includes(letter) || barred.includes(letter)) {
          throw new ToolError(`${fromByteString(all)}: invalid conversion specification`);
        }
        const conversion = { flags, width: this.count(width, "field width"), precision: -1, letter };
        if (precision !== undefined) conversion.precision = this.count(precision, "precision");
        this.print(this.convert(conversion, this.next() ?? ""));
      }
      if (this.call.due(UNITS_PER_PIECE)) await this.call.rest();
    }
  }

  private print(bytes: string): void {
    this.call.print(fromLatin1(bytes));
  }

  private next(): string | undefined {
    const word = this.words[this.used];
    if (word === undefined) return undefined;
    this.used++;
    return toByteString(word);
  }

  private plain(piece: string): void {
    const word = piece === "%b" || piece === "%q" ? this.next() : undefined;
    if (word === undefined) this.print(piece === "%%" ? "%" : piece.startsWith("%") ? "" : piece);
    else if (piece === "%q") {
      const text = this.utf8 ? fromByteString(word) : word.replace(/[\x80-\xff]/g, fromByteString);
      this.call.print(quoteForShell(text));
    } else {
      // A bad escape is an error only after what comes before it was printed.
      for (const part of word.match(/\\.[^\\]*|\\|[^\\]+/gs) ?? []) {
        const { bytes, stopped } = expandEscapes(part, (at) => this.escape(part, at, "argument"));
        this.print(bytes);
        this.stopped = stopped;
        if (stopped) return;
      }
    }
  }

  private escape(text: string, at: number, dialect: "format" | "argument"): [bytes: string, length: number] {
    const letter = text.charAt(at);
    if (letter === '"') return [letter, 1];
    const digits = { x: 1, u: 4, U: 8 }[letter];
    const hex = text.slice(at + 1, at + 1 + (digits ?? 0));
    if (digits && (hex.length < digits || /[^\da-f]/i.test(hex)))
      throw new ToolError("missing hexadecimal number in escape");
    if (digits && digits > 1) {
      const point = Number.parseInt(hex, 16);
      if ((point < 0xa0 && !"$@`".includes(String.fromCharCode(point))) || (point >= 0xd800 && point <= 0xdfff)) {
        throw new ToolError(`invalid universal character name \\${letter}${hex}`);
      }
      return [encodePoint(point, this.utf8 && point <= 0x10ffff) || `\\U${hex.toUpperCase()}`, digits + 1];
    }
    const known = /[E'?]/.test(letter) ? undefined : readEscape(text, at, dialect, { utf8: this.utf8 });
    return known?.[1] ? known : [`\\${letter}`, letter.length];
  }

  /** The code of a quoted character, or else the word. */
  private operand(word: string): string | number {
    if (!/^['"]./s.test(word)) return word;
    const [code, length] = quotedCharacter(word, this.utf8);
    const extra = fromByteString(word.slice(1 + length));
    if (extra) this.call.warn(`warning: ${extra}: character(s) following character constant have been ignored`);
    return code;
  }

  private check(word: string, length: number, outOfRange: boolean): void {
    const wrong = length === 0 ? "expected a numeric value" : "value not completely converted";
    if (!outOfRange && length === word.length) return;
    this.call.fail(`${quoteWord(fromByteString(word))}: ${outOfRange ? "Numerical result out of range" : wrong}`);
  }

  private count(given: string, what: string): number {
    if (given !== "*") return Number(given);
    const word = this.operand(this.next() ?? "");
    if (typeof word === "number") return word;
    const { value, length, outOfRange } = parseInteger(word, true);
    this.check(word, length, outOfRange);
    if (value >= 2 ** 31 || (value < -(2 ** 31) && what !== "precision")) {
      throw new ToolError(`invalid ${what}: ${quoteWord(word)}`);
    }
    return Number(value);
  }

  private convert(conversion: Conversion, word: string): string {
    if (conversion.letter === "s") return formatString(conversion, word);
    if (conversion.letter === "c") return pad(conversion, word.charAt(0) || "\0");
    return formatNumber(conversion, this.operand(word), (length, outOfRange) => this.check(word, length, outOfRange));
  }
}

export async function run(call: Call): Promise<void> {
  if (call.process.env.has("POSIXLY_CORRECT")) throw new Refusal("this shell does not have POSIXLY_CORRECT");
  const [format = "", ...words] = ownWords(call);
  const printf = new Printf(call, words);
  do await printf.once(toByteString(format));
  while (!printf.stopped && printf.used > 0 && printf.used < words.length);
  // `\c` exits at once, and forgets any bad number.
  if (printf.stopped) call.exitCode = 0;
  else if (printf.used < words.length) {
    call.warn(`warning: ignoring excess arguments, starting with ${quoteWord(words[printf.used] ?? "")}`);
  }
}
