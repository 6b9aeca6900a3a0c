/** The parser's place in a script. */
import { Refusal } from "../../../process/src/errors.ts";

export class ParseError extends Error {
  /** The innermost of these that the mistake is in. Bash goes on differently after each. */
  within: "test" | "array" | "substitution" | undefined;

  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

/** Asked again for each command, since the one before may have changed the answer. */
export interface Dialect {
  extglob(): boolean;
  alias(name: string): string | undefined;
  warn(message: string): void;
}

export const PLAIN_DIALECT: Dialect = { extglob: () => false, alias: () => undefined, warn() {} };

const MAX_NESTING = 250;
/** Reading cannot rest. A step is one look for a token, and this many take about 100 ms. */
const MAX_STEPS = 1_500_000;
const BLANKS = /(?:[ \t]+|\\\n)*(?:#[^\n]*)?/y;
const TOKEN = /;;&|;;|;&|&&|\|\||\|&|<<<|<<-|<<|>>|[<>]&|[;&|()<>\n]|[^ \t\n;&|()<>]+/y;

export class Scanner {
  at = 0;
  /** Counts towards `MAX_STEPS`. */
  protected steps = 0;
  private counted = 0;

  constructor(
    public text: string,
    protected readonly dialect: Dialect,
    private countedLine = 1,
    protected depth = 0,
  ) {}

  get line(): number {
    for (; this.counted < this.at; this.counted++) if (this.text.charCodeAt(this.counted) === 10) this.countedLine++;
    while (this.counted > this.at) if (this.text.charCodeAt(--this.counted) === 10) this.countedLine--;
    return this.countedLine;
  }

  /** Empty at the end. */
  protected peek(ahead = 0): string {
    return this.text.charAt(this.at + ahead);
  }

  /** What a sticky pattern matches here. */
  protected see(pattern: RegExp): string | undefined {
    if (++this.steps > MAX_STEPS) throw new Refusal("a command is too long for this shell to read");
    pattern.lastIndex = this.at;
    return pattern.test(this.text) ? this.text.slice(this.at, pattern.lastIndex) : undefined;
  }

  protected take(pattern: RegExp): string | undefined {
    const found = this.see(pattern);
    this.at += found?.length ?? 0;
    return found;
  }

  protected accept(text: string): boolean {
    const found = this.text.startsWith(text, this.at);
    if (found) this.at += text.length;
    return found;
  }

  /** Skips a comment too, but not the newline after it. */
  protected skipBlanks(): void {
    this.take(BLANKS);
  }

  /** The next operator, or the next word as far as a reserved word could reach. Empty at the end. */
  protected token(): string {
    this.skipBlanks();
    const token = this.see(TOKEN) ?? "";
    const end = this.at + token.length;
    if (token.endsWith("\\") && /^\n[ \t\n;]/.test(this.text.slice(end, end + 2))) return token.slice(0, -1);
    return token;
  }

  protected acceptToken(token: string): boolean {
    return this.token() === token && this.accept(token);
  }

  protected expect(token: string): void {
    if (!this.acceptToken(token)) throw this.unexpected();
  }

  protected unexpected(): ParseError {
    const token = this.token();
    if (token === "")
      return new ParseError("syntax error: unexpected end of file", this.line + Number(!this.text.endsWith("\n")));
    return new ParseError(`syntax error near unexpected token \`${token === "\n" ? "newline" : token}'`, this.line);
  }

  protected unclosed(closer: string): ParseError {
    return new ParseError(`unexpected EOF while looking for matching \`${closer}'`, this.line);
  }

  protected within<T>(place: ParseError["within"], read: () => T): T {
    try {
      return this.nested(read);
    } catch (error) {
      if (error instanceof ParseError && this.peek() !== "") error.within ??= place;
      throw error;
    }
  }

  /** With extglob, `!(` starts a pattern. */
  protected acceptNot(): boolean {
    return this.token() === "!" && !(this.peek(1) === "(" && this.dialect.extglob()) && this.accept("!");
  }

  protected nested<T>(read: () => T): T {
    if (this.depth >= MAX_NESTING) throw new Refusal(`this shell reads scripts nested at most ${MAX_NESTING} deep`);
    this.depth++;
    try {
      return read();
    } finally {
      this.depth--;
    }
  }
}
