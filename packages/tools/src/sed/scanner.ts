import { ToolError } from "../../../process/src/errors.ts";

/** One `-e` or `-f`, and a place in it. At its end, a character is "". */
export class Scanner {
  private at = 0;

  constructor(
    readonly text: string,
    /** A file's name, or the number of an expression. */
    private readonly origin: string | number,
  ) {}

  get atEnd(): boolean {
    return this.at >= this.text.length;
  }

  error(message: string): ToolError {
    const { origin, text, at } = this;
    if (typeof origin === "number") return new ToolError(`-e expression #${origin}, char ${at}: ${message}`);
    return new ToolError(`file ${origin} line ${text.slice(0, at).split("\n").length}: ${message}`);
  }

  peek(): string {
    return this.text.charAt(this.at);
  }

  take(): string {
    return this.atEnd ? "" : this.text.charAt(this.at++);
  }

  skip(char: string): boolean {
    const seen = this.peek() === char;
    if (seen) this.at++;
    return seen;
  }

  /** `sticky` has the flag `y`. */
  read(sticky: RegExp): string {
    sticky.lastIndex = this.at;
    const found = sticky.exec(this.text)?.[0] ?? "";
    this.at += found.length;
    return found;
  }

  skipBlanks(): this {
    this.read(/[ \t]*/y);
    return this;
  }

  number(): number | undefined {
    const digits = this.skipBlanks().read(/\d*/y);
    // GNU sed lets a number wrap at 64 bits, which its last 64 digits decide.
    return digits ? Number(BigInt.asUintN(64, BigInt(digits.slice(-64)))) : undefined;
  }

  label(): string {
    return this.skipBlanks().read(/[^ \t\n;}#]*/y);
  }

  restOfLine(): string {
    const line = this.skipBlanks().read(/[^\n]*/y);
    this.take();
    return line;
  }

  endOfCommand(): void {
    const char = this.skipBlanks().peek();
    if (char !== "}" && char !== "#" && !"\n;".includes(this.take()))
      throw this.error("extra characters after command");
  }

  delimiter(bytes: boolean): string {
    const char = this.take();
    if (!bytes && char > "\x7f" && !/[\udc80-\udcc1\udcfe\udcff]/.test(char)) {
      throw this.error("delimiter character is not a single-byte character");
    }
    return char;
  }

  /** The text up to a delimiter, which loses its backslash where it has one. */
  delimited(delimiter: string, isPattern: boolean, unterminated: string): string {
    let text = "";
    for (let char = this.peek(); char !== "" && char !== "\n"; char = this.peek()) {
      this.at++;
      if (char === delimiter) return text;
      if (char === "\\") {
        const next = this.take();
        text += next === "\n" || (next === delimiter && (isPattern || next !== "&")) ? next : char + next;
      } else if (char === "[" && isPattern) {
        const bracket = this.bracket();
        if (bracket === undefined) break;
        text += char + bracket;
      } else text += char;
    }
    throw this.error(unterminated);
  }

  /** What follows a `[`. A delimiter in there is an ordinary character. */
  private bracket(): string | undefined {
    const start = this.at;
    this.read(/\^?\]?/y);
    for (this.read(/[^\]\n[]*/y); this.skip("["); this.read(/[^\]\n[]*/y)) {
      const mark = this.read(/[.:=]/y);
      if (!mark) continue;
      const end = this.text.indexOf(`${mark}]`, this.at);
      if (end < 0 || this.text.slice(this.at, end).includes("\n")) return undefined;
      this.at = end + 2;
    }
    return this.skip("]") ? this.text.slice(start, this.at) : undefined;
  }
}
