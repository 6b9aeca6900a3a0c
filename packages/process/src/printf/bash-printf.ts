/** bash's `printf` builtin, after its options. */
import { Refusal } from "../errors.ts";
import { fromLatin1 } from "../text.ts";
import { quoteForBash } from "./bash-quoting.ts";
import { type Conversion, formatString, pad } from "./conversions.ts";
import { expandEscapes, readEscape } from "./escapes.ts";
import {
  formatNumber,
  fromByteString,
  isFloatLetter,
  isIntegerLetter,
  Printout,
  parseInteger,
  quotedCharacter,
  toByteString,
} from "./operands.ts";

export interface PrintfContext {
  /** False in the C locale. */
  utf8: boolean;
  /** For `%(format)T`. -1 seconds stands for now, and -2 for when the shell started. */
  formatTime(format: string, seconds: number): string;
  /** As a `Call`'s. */
  due(units: number): boolean;
  rest(): Promise<void>;
}

export interface Printed {
  output: Uint8Array;
  /** Each goes to standard error, after `bash: printf: `. `at` is how many bytes of output came before it. */
  complaints: { message: string; at: number }[];
  exitCode: number;
}

const DIRECTIVE = /%([-+ #0']*)(\*|\d*)(?:\.(\*|-?\d*))?[hjlLtz]*(.?)/sy;
const LITERAL = /[^%\\]+/y;
const LARGEST_INT = 2 ** 31 - 1;
const UNITS_PER_STEP = 100;

class BashPrintf {
  readonly printout = new Printout();
  readonly complaints: Printed["complaints"] = [];
  exitCode = 0;
  stopped = false;
  used = 0;
  at = 0;
  readonly utf8: boolean;

  constructor(
    readonly format: string,
    private readonly words: string[],
    private readonly context: PrintfContext,
  ) {
    this.utf8 = context.utf8;
  }

  complain(message: string): void {
    this.complaints.push({ message: fromByteString(message), at: this.printout.bytes.length });
  }

  /** Does the next piece of the format. */
  step(): string {
    const { format, at } = this;
    if (format[at] === "\\") {
      const [bytes, length] = readEscape(format, at + 1, "format", this);
      this.at += 1 + length;
      return bytes;
    }
    if (format.startsWith("%%", at)) {
      this.at += 2;
      return "%";
    }
    const pattern = format[at] === "%" ? DIRECTIVE : LITERAL;
    pattern.lastIndex = at;
    const [all = "", flags = "", width = "", precision, letter = ""] = pattern.exec(format) ?? [];
    this.at += all.length;
    if (pattern === LITERAL) return all;
    if (precision?.startsWith("-")) throw new Refusal("printf: this shell takes no negative precision in a format");
    const conversion = { flags, width: this.count(width), precision: -1, letter };
    if (precision !== undefined) conversion.precision = this.count(precision);
    return letter ? this.convert(conversion, at) : this.stop(`\`${all}': missing format character`);
  }

  private stop(message: string): string {
    this.complain(message);
    this.exitCode = 1;
    this.stopped = true;
    return "";
  }

  private next(): string {
    return toByteString(this.words[this.used++] ?? "");
  }

  private count(given: string): number {
    if (given !== "*") return Number(given);
    return Math.max(-LARGEST_INT, Math.min(LARGEST_INT, this.integer()));
  }

  private integer(): number {
    const word = this.next();
    if (/^['"]/.test(word)) return quotedCharacter(word, this.utf8)[0];
    const { value, length, outOfRange } = parseInteger(word, true);
    this.check(word, length, outOfRange);
    return Number(value);
  }

  private check(word: string, length: number, outOfRange: boolean): void {
    if (length < word.length) {
      this.complain(`${word}: invalid ${/^0\d/.test(word) ? "octal " : word.startsWith("0x") ? "hex " : ""}number`);
      this.exitCode = 1;
    } else if (outOfRange) this.complain(`warning: ${word}: Numerical result out of range`);
  }

  private convert(conversion: Conversion, start: number): string {
    const { letter } = conversion;
    if (isIntegerLetter(letter) || isFloatLetter(letter)) {
      const word = this.next();
      const operand = /^['"]/.test(word) ? quotedCharacter(word, this.utf8)[0] : word;
      return formatNumber(conversion, operand, (length, outOfRange) => this.check(word, length, outOfRange));
    }
    const quote = (bytes: string): string => toByteString(quoteForBash(fromByteString(bytes), this.utf8));
    switch (letter) {
      case "s":
        return formatString(conversion, this.next());
      case "c":
        return pad(conversion, this.next().charAt(0) || "\0");
      case "q":
        return formatString(conversion, quote(this.next()));
      case "Q":
        return pad(conversion, quote(formatString({ ...conversion, width: 0 }, this.next())));
      case "b": {
        const word = this.next();
        const { bytes, stopped } = expandEscapes(word, (at) => readEscape(word, at, "argument", this));
        // bash forgets an earlier bad number here.
        if (stopped) [this.stopped, this.exitCode] = [true, 0];
        return formatString(conversion, bytes);
      }
      case "(":
        return this.time(conversion, start);
      case "n":
        throw new Refusal("printf: this shell does not have %n");
      default:
        return this.stop(`\`${letter}': invalid format character`);
    }
  }

  private time(conversion: Conversion, start: number): string {
    const { format, at } = this;
    let end = at;
    for (let depth = 1; end < format.length; end++) {
      if (format[end] === "(") depth++;
      else if (format[end] === ")" && --depth === 0) break;
    }
    if (format[end + 1] !== "T") {
      this.complain(`warning: \`${format.charAt(end + 1)}': invalid time format specification`);
      this.at = start + 1;
      return "%";
    }
    this.at = end + 2;
    const seconds = this.used < this.words.length ? this.integer() : -1;
    const text = this.context.formatTime(fromByteString(format.slice(at, end)) || "%X", seconds);
    return formatString(conversion, toByteString(text));
  }
}

/** The format is used again while words are left. It throws a `Refusal` before it has given any output. */
export async function bashPrintf(format: string, words: string[], context: PrintfContext): Promise<Printed> {
  const run = new BashPrintf(toByteString(format), words, context);
  do {
    for (run.at = 0; run.at < run.format.length && !run.stopped; ) {
      const bytes = run.step();
      run.printout.add(bytes);
      if (context.due(UNITS_PER_STEP + bytes.length)) await context.rest();
    }
  } while (!run.stopped && run.used > 0 && run.used < words.length);
  return { output: fromLatin1(run.printout.bytes), complaints: run.complaints, exitCode: run.exitCode };
}
