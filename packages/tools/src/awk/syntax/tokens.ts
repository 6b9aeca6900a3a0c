import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { decodeText, encodeText } from "../../../../process/src/text.ts";
import { ARITIES, PHASES } from "./tree.ts";

export interface Source {
  name: string;
  text: string;
}

export type Warn = (message: string) => void;

export const syntaxError = (message: string): ToolError => new ToolError(message, 1);
export const lacking = (what: string): Refusal => new Refusal(`this shell's awk does not have ${what}`);

const STATEMENTS = "if else while do for in break continue next nextfile exit return delete switch case default";
const KEYWORDS = new Set([...PHASES, ...`${STATEMENTS} function func getline print printf`.split(" ")]);
const REFUSED_NAMES = new Set("SYMTAB FUNCTAB LINT bindtextdomain dcgettext dcngettext mkbool".split(" "));
export const isReserved = (name: string): boolean => KEYWORDS.has(name) || ARITIES.has(name);

const SPACE = /(?:[ \t\r]|\\\r?\n)*(?:#[^\n]*)?/y;
const TOKEN =
  /(0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|([A-Za-z_]\w*(?:::[A-Za-z_])?)|\*\*=?|&&|\|[|&]|\+\+|--|>>|!~|[-+*/%^<>=!]=?|./sy;
const CONTROLS: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** The character that `n`, `101` or `x41` stands for after a backslash. A byte above 127 is as text.ts has it. */
function escapedCharacter(sequence: string): string | undefined {
  if (!/^(?:[0-7]|x.)/.test(sequence)) return CONTROLS[sequence];
  const byte = (sequence[0] === "x" ? Number.parseInt(sequence.slice(1), 16) : Number.parseInt(sequence, 8)) & 0xff;
  return String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte);
}

const ESCAPE = /\\([0-7]{1,3}|x[\da-fA-F]{1,2}|.)/gs;

/** For a string in the program, and for a value on the command line. */
export function unescapeString(raw: string, warn: Warn): string {
  if (!raw.includes("\\")) return raw;
  const text = raw.replace(ESCAPE, (_, sequence: string) => {
    const character = sequence === "\n" ? "" : escapedCharacter(sequence);
    if (character === undefined && sequence !== "\\" && sequence !== '"') {
      warn(`escape sequence \`\\${sequence}' treated as plain \`${sequence}'`);
    }
    return character ?? sequence;
  });
  return decodeText(encodeText(text));
}

/** `007` is octal and `0x1f` is hexadecimal, in a program and for `strtonum`. */
export function numberInProgram(text: string): number {
  return /^0[0-7]+$/.test(text) ? Number.parseInt(text, 8) : Number(text);
}

/** Reads one token at a time, since only the parser knows whether a slash divides or starts a regular expression. */
export class Tokens {
  /** `number`, `string`, `name`, `call`, `builtin` or `end`. A keyword or a sign is its own type. */
  type = "";
  text = "";
  private start = 0;
  private end = 0;
  private readonly source: string;
  private readonly line = { number: 1, start: 0 };

  constructor(
    private readonly file: Source,
    readonly warn: Warn,
    private readonly toolName: string,
  ) {
    this.source = `${file.text}\n`;
    this.advance();
  }

  /** Such as `cmd. line:3:`. */
  where(): string {
    const { source, line } = this;
    for (let end = source.indexOf("\n", line.start); end < this.start && end + 1 < source.length; ) {
      line.number++;
      line.start = end + 1;
      end = source.indexOf("\n", line.start);
    }
    return `${this.file.name}:${line.number}:`;
  }

  /** Gives the text of the token that it leaves behind. */
  advance(): string {
    const { source, text } = this;
    SPACE.lastIndex = this.end;
    SPACE.test(source);
    this.start = TOKEN.lastIndex = SPACE.lastIndex;
    const [all = "", number, word] = TOKEN.exec(source) ?? [];
    this.end = this.start + all.length;
    this.text = all;
    if (all === '"') this.readString();
    else if (word) this.type = this.typeOfWord(word);
    else this.type = number ? "number" : all.replace("**", "^") || "end";
    if (all === "@") throw lacking("what starts with @");
    if (all === "|&") throw lacking("coprocesses");
    return text;
  }

  is(...types: string[]): boolean {
    return types.includes(this.type);
  }

  take(type: string): boolean {
    if (this.type !== type) return false;
    this.advance();
    return true;
  }

  expect(type: string): string {
    if (this.type !== type) throw this.error();
    return this.advance();
  }

  /** Takes a token that a line may end after. */
  takeAcrossLines(type: string): boolean {
    if (!this.take(type)) return false;
    this.skipLines();
    return true;
  }

  skipLines(): void {
    while (this.type === "\n") this.advance();
  }

  /** Whether the source, from this token on, starts with the sticky pattern. */
  startsWith(pattern: RegExp): boolean {
    pattern.lastIndex = this.start;
    return pattern.test(this.source);
  }

  error(message = "syntax error"): ToolError {
    const at = this.where();
    const { start } = this.line;
    const line = this.source.slice(start, this.source.indexOf("\n", start));
    return syntaxError(`${at} ${line}\n${this.toolName}: ${at} ${" ".repeat(this.start - start)}^ ${message}`);
  }

  /** Reads again from the slash that this token starts with. A slash in brackets does not end it. */
  takeRegex(): string {
    const { source } = this;
    let brackets = 0;
    let opened = -1;
    let at = this.start + 1;
    for (; source[at] !== "/" || brackets > 0; at++) {
      const character = source[at];
      if (character === undefined || character === "\n") throw this.error("unterminated regexp");
      if (character === "\\") at++;
      else if (character === "[" && (brackets === 0 || source[at + 1] === ":")) {
        if (++brackets === 1) opened = source[at + 1] === "^" ? at + 1 : at;
      } else if (character === "]" && at !== opened + 1) brackets--;
    }
    const pattern = source.slice(this.start + 1, at).replace(/\\./gs, (pair) => (pair === "\\\n" ? "" : pair));
    this.end = at + 1;
    this.advance();
    return pattern;
  }

  private readString(): void {
    const { source } = this;
    for (; source[this.end] !== '"'; this.end += source[this.end] === "\\" ? 2 : 1) {
      if (this.end >= source.length || source[this.end] === "\n") throw this.error("unterminated string");
    }
    this.type = "string";
    this.text = unescapeString(source.slice(this.start + 1, this.end++), this.warn);
  }

  private typeOfWord(word: string): string {
    if (REFUSED_NAMES.has(word)) throw lacking(word);
    if (word.includes("::")) throw lacking("namespaces");
    if (word === "_" && this.source[this.end] === '"') throw lacking("translated strings");
    if (KEYWORDS.has(word)) return word;
    return ARITIES.has(word) ? "builtin" : this.source[this.end] === "(" ? "call" : "name";
  }
}
