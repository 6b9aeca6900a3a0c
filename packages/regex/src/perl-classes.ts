/** The escapes and bracketed classes of PCRE2's and ripgrep's patterns. */
import { Refusal } from "../../process/src/errors.ts";
import {
  asciiOnly,
  isStray,
  isUnicodeWord,
  isWord,
  matching,
  namedClass,
  toLower,
  toUpper,
  widthAt,
} from "./characters.ts";
import { type CharTest, RegexError } from "./tree.ts";

export interface PerlSettings {
  rust: boolean;
  ignoreCase: boolean;
  multiline: boolean;
  bytes: boolean;
  unicode: boolean;
}

export const unsupported = (what: string): Refusal => new Refusal(`this shell does not have ${what} in a pattern`);

/** A place in a pattern. */
export class Cursor {
  at = 0;

  constructor(readonly pattern: string) {}

  get atEnd(): boolean {
    return this.at >= this.pattern.length;
  }

  sees(text: string): boolean {
    return this.pattern.startsWith(text, this.at);
  }

  skip(text: string): boolean {
    const seen = this.sees(text);
    if (seen) this.at += text.length;
    return seen;
  }

  /** `sticky` has the flag `y`. */
  read(sticky: RegExp): RegExpExecArray | null {
    sticky.lastIndex = this.at;
    const found = sticky.exec(this.pattern);
    this.at += found?.[0].length ?? 0;
    return found;
  }

  take(): number {
    const point = this.pattern.codePointAt(this.at) ?? 0;
    this.at += widthAt(this.pattern, this.at);
    return point;
  }

  /** The text of a `\Q...\E`, if one starts here. */
  quoted(): number[] | undefined {
    const text = this.read(/\\Q(.*?)(?:\\E|$)|\\E/sy);
    return text ? Array.from(text[1] ?? "", (char) => char.codePointAt(0) ?? 0) : undefined;
  }
}

export const not =
  (test: CharTest): CharTest =>
  (point) =>
    !test(point) && !isStray(point);

const CONTROLS = { a: 7, t: 9, n: 10, f: 12, r: 13 };
const RUST_CHARACTERS: Record<string, number> = { ...CONTROLS, v: 11 };
const PCRE_CHARACTERS: Record<string, number> = { ...CONTROLS, b: 8, e: 27, 8: 0x38, 9: 0x39 };
const UNICODE_SHORTHANDS: Record<string, CharTest> = {
  d: matching(/\p{Nd}/u),
  s: matching(/\p{White_Space}/u),
  w: isUnicodeWord,
};
const ASCII_SHORTHANDS: Record<string, CharTest> = {
  d: matching(/\d/),
  s: matching(/[\t-\r ]/),
  w: asciiOnly(isWord),
};
export const isVerticalSpace = matching(/[\n-\r\x85\u2028\u2029]/);
const PCRE_SHORTHANDS: Record<string, CharTest> = { h: matching(/[\t\u180e\p{Zs}]/u), v: isVerticalSpace };

/** Reads what follows a backslash, where that is a character or a class. */
export function readEscape(cursor: Cursor, settings: PerlSettings): number | CharTest {
  if (cursor.atEnd) throw new RegexError("\\ at end of pattern");
  const point = readNumber(cursor, settings);
  if (point !== undefined) return point;
  const code = cursor.take();
  const char = String.fromCodePoint(code);
  if (settings.rust && code > 0x7f) throw new RegexError("unrecognized escape sequence");
  if (!/[A-Za-z0-9]/.test(char)) return code;
  const lower = char.toLowerCase();
  const shorthand =
    (settings.unicode ? UNICODE_SHORTHANDS : ASCII_SHORTHANDS)[lower] ??
    (settings.rust ? undefined : PCRE_SHORTHANDS[lower]) ??
    (lower === "p" ? readProperty(cursor, settings) : undefined);
  if (shorthand) return char === lower ? shorthand : not(shorthand);
  const control = (settings.rust ? RUST_CHARACTERS : PCRE_CHARACTERS)[char];
  if (control !== undefined) return control;
  if (!settings.rust && "CXGgkN".includes(char)) throw unsupported(`\\${char}`);
  throw new RegexError(settings.rust ? "unrecognized escape sequence" : "unrecognized character follows \\");
}

function readNumber(cursor: Cursor, { rust, bytes }: PerlSettings): number | undefined {
  const control = rust ? null : cursor.read(/c([ -~])/y);
  if (control) return toUpper(control[0].charCodeAt(1)) ^ 0x40;
  const hex = cursor.read(
    rust
      ? /[xuU]\{[\da-fA-F]+\}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}/y
      : /x\{[\da-fA-F]+\}|x(?!\{)[\da-fA-F]{0,2}/y,
  );
  const octal = hex || rust ? null : cursor.read(/[0-7]{1,3}|o\{[0-7]+\}/y);
  const digits = (hex ?? octal)?.[0].replace(/[^\da-fA-F]/g, "");
  if (digits === undefined) return undefined;
  const point = Number.parseInt(digits || "0", hex ? 16 : 8);
  if (point > (bytes ? 0xff : 0x10ffff) || (point >= 0xd800 && point <= 0xdfff)) {
    throw new RegexError("character code point value in \\x{} or \\o{} is too large");
  }
  return point;
}

function readProperty(cursor: Cursor, settings: PerlSettings): CharTest {
  const [, negated, long, short] = cursor.read(/\{(\^?)([^}]*)\}|([A-Za-z])/y) ?? [];
  const name = (long ?? short)?.replace("L&", "LC");
  if (name === undefined) throw new RegexError("malformed \\P or \\p sequence");
  // The name holds nothing but a word, so the runtime's pattern is one class. It throws if it has no such class.
  const spellings = /^\w+(=\w+)?$/.test(name) ? [name, `${settings.rust ? "sc" : "scx"}=${name}`] : [];
  for (const spelling of spellings) {
    try {
      const has = matching(new RegExp(`\\p{${spelling}}`, settings.rust && settings.ignoreCase ? "iu" : "u"));
      return negated ? not(has) : (point) => has(point) && !isStray(point);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  throw unsupported(`\\p{${name}}`);
}

function readPosixClass(cursor: Cursor, { ignoreCase, unicode, rust }: PerlSettings): CharTest | undefined {
  const [all, negated, name = ""] = cursor.read(/\[:(\^?)([a-z]+):\]/y) ?? [];
  if (!all) return undefined;
  const extra = name === "word" ? isWord : name === "ascii" ? () => true : undefined;
  const test = extra ?? namedClass(ignoreCase && (name === "upper" || name === "lower") ? "alpha" : name, false);
  if (!test) throw rust ? unsupported(all) : new RegexError("unknown POSIX class name");
  const has = unicode && !rust && name !== "ascii" ? test : asciiOnly(test);
  return negated ? not(has) : has;
}

/** Each letter that has a third case, after the two usual ones. */
const THIRD_CASES: Record<string, number> = { k: 0x212a, s: 0x17f, å: 0x212b, μ: 0xb5, σ: 0x3c2, ω: 0x2126, ß: 0x1e9e };

function casesOf(point: number, bytes: boolean): number[] {
  if (point === 0x130 || point === 0x131 || (bytes && point > 0x7f)) return [point];
  const lower = toLower(toUpper(point));
  return [point, lower, toUpper(lower), THIRD_CASES[String.fromCodePoint(lower)] ?? point];
}

/** Reads what follows a `[`. */
export function readClass(cursor: Cursor, settings: PerlSettings): CharTest {
  const { rust, ignoreCase, bytes } = settings;
  if (!rust && cursor.read(/:[a-z]+:\]/y))
    throw new RegexError("POSIX named classes are supported only within a class");
  const negated = cursor.skip("^");
  const first = cursor.at;
  const ranges: [low: number, high: number][] = [];
  const tests: CharTest[] = [];
  const element = (): number | CharTest => {
    if (cursor.atEnd)
      throw new RegexError(rust ? "unclosed character class" : "missing terminating ] for character class");
    const named = readPosixClass(cursor, settings);
    if (named) return named;
    if (rust && cursor.sees("[") && !cursor.pattern.includes("]", cursor.pattern.indexOf("]", cursor.at) + 1)) {
      throw new RegexError("unclosed character class");
    }
    const special = cursor.read(rust ? /\[|&&|--|~~/y : /\[[.=].{1,9}[.=]\]|\\[QE]/y);
    if (special) throw unsupported(`${special[0]} within brackets`);
    return cursor.skip("\\") ? readEscape(cursor, settings) : cursor.take();
  };
  while (cursor.at === first || !cursor.skip("]")) {
    const low = element();
    const isRange = !cursor.sees("-]") && !(rust && cursor.sees("--")) && cursor.skip("-");
    const high = isRange ? element() : low;
    if (typeof low === "number" && typeof high === "number") {
      if (low > high) throw new RegexError("range out of order in character class");
      ranges.push([low, high]);
    } else if (isRange) throw new RegexError("invalid range in character class");
    else if (typeof low !== "number") tests.push(low);
  }
  const inRange = (point: number): boolean => ranges.some(([low, high]) => point >= low && point <= high);
  const has: CharTest = (point) =>
    (ignoreCase ? casesOf(point, bytes).some(inRange) : inRange(point)) || tests.some((test) => test(point));
  return (point) => !isStray(point) && has(point) !== negated;
}
