/** Parses POSIX patterns with GNU's extensions, in the dialects that GNU's tools ask the C library for. */
import { Refusal } from "../../process/src/errors.ts";
import { decodeText, encodeText } from "../../process/src/text.ts";
import { asciiOnly, isSpace, isStray, isWord, NEWLINE } from "./characters.ts";
import { readBracket } from "./posix-bracket.ts";
import type { Dialect, PosixSettings } from "./posix-dialects.ts";
import {
  type Assertion,
  assertion,
  type CharTest,
  checkDepth,
  choice,
  EMPTY,
  type Node,
  type Parsed,
  RegexError,
  sequence,
} from "./tree.ts";

const MAX_REPEAT = 32_767;
const BAD_REPEAT = "Invalid preceding regular expression";
const ESCAPED_ASSERTIONS: Record<string, Assertion> = {
  "<": "wordStart",
  ">": "wordEnd",
  b: "wordEdge",
  B: "notWordEdge",
  "`": "textStart",
  "'": "textEnd",
};
const AWK_ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** awk turns escapes into characters first, so `\x2e` is a `.` that matches anything. */
function expandAwkEscapes(pattern: string, bytes: boolean): string {
  return pattern.replace(/\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))/gs, (all, octal, hex, other) => {
    if (other !== undefined) return AWK_ESCAPES[other] ?? ("89".includes(other) ? other : all);
    const byte = (octal ? Number.parseInt(octal, 8) : Number.parseInt(hex, 16)) & 0xff;
    return bytes ? String.fromCharCode(byte) : decodeText(Uint8Array.of(byte));
  });
}

export function parsePosix(pattern: string, settings: PosixSettings): Parsed {
  if (!settings.dialect.awk) return new Parser(pattern, settings).parse();
  const expanded = expandAwkEscapes(pattern, settings.bytes);
  return new Parser(settings.bytes ? expanded : decodeText(encodeText(expanded)), settings).parse();
}

class Parser {
  private at = 0;
  private groups = 0;
  /** The groups that a back-reference may name here. */
  private closed = new Set<number>();
  private readonly warnings: string[] = [];
  private readonly dialect: Dialect;

  constructor(
    private readonly pattern: string,
    private readonly settings: PosixSettings,
  ) {
    this.dialect = settings.dialect;
  }

  parse(): Parsed {
    const tree = this.alternatives(0);
    return { tree, groups: this.groups, names: new Map(), warnings: this.warnings };
  }

  /** The operator at a place, without its backslash, or "". */
  private operator(at = this.at): string {
    const char = this.pattern.charAt(at);
    if (char !== "\\") return char === "*" || this.dialect.bare.includes(char) ? char : "";
    const next = this.pattern.charAt(at + 1);
    return this.dialect.escaped.includes(next) ? next : "";
  }

  private skipOperator(): void {
    this.at += this.pattern[this.at] === "\\" ? 2 : 1;
  }

  private alternatives(depth: number): Node {
    checkDepth(depth);
    const before = [...this.closed];
    const branches = [this.branch(depth)];
    while (this.operator() === "|") {
      this.skipOperator();
      const earlier = this.closed;
      this.closed = new Set(before);
      branches.push(this.branch(depth));
      for (const index of earlier) if (index <= 9) this.closed.add(index);
    }
    // The C library tries an empty first branch after the second.
    if (branches[0] === EMPTY && branches[1]) branches.splice(0, 2, branches[1], EMPTY);
    return choice(branches);
  }

  private branch(depth: number): Node {
    const items: Node[] = [];
    const start = this.at;
    while (this.at < this.pattern.length) {
      const operator = this.operator();
      if (operator === "|" || (operator === ")" && depth > 0)) break;
      const atom = this.atom(depth, this.at === start);
      items.push(atom.type === "assert" ? this.afterAssertion(atom, items) : this.repeated(atom, depth));
    }
    return items.length === 0 ? EMPTY : sequence(items);
  }

  /** GNU's tools have two matchers, which disagree on what a repeated anchor means. */
  private afterAssertion(anchor: Node, before: Node[]): Node {
    const operator = this.operator();
    const { leading, checksColons } = this.dialect;
    const isPlain = leading === "error" || (leading === "literal" && (!checksColons || before.length === 0));
    if (operator && "*+?{".includes(operator) && !isPlain && (operator !== "{" || this.isInterval())) {
      throw new Refusal(`this shell does not take ${operator} after an anchor in a regular expression`);
    }
    return anchor;
  }

  private isInterval(): boolean {
    return !this.dialect.looseBraces || /^\{[\d,]/.test(this.pattern.slice(this.at, this.at + 2));
  }

  private atom(depth: number, isFirst: boolean): Node {
    const operator = this.operator();
    if (operator === "(") return this.group(depth);
    if (operator) return this.misplaced(operator);
    const point = this.take();
    const { multiline } = this.settings;
    const anywhere = this.dialect.escaped === "";
    switch (String.fromCodePoint(point)) {
      case "\\":
        return this.escape();
      case ".":
        return { type: "set", has: multiline ? isCharacterInLine : isCharacter, simple: true };
      case "[": {
        const { end, ...set } = readBracket(this.pattern, this.at, this.settings);
        this.at = end;
        return { type: "set", ...set };
      }
      case "^":
        return anywhere || isFirst ? assertion(multiline ? "lineStart" : "textStart") : this.char(point);
      case "$": {
        const isLast = this.at === this.pattern.length || ["|", ")"].includes(this.operator());
        return anywhere || isLast ? assertion(multiline ? "lineEnd" : "textEnd") : this.char(point);
      }
      default:
        return this.char(point);
    }
  }

  /** An operator where a character belongs. */
  private misplaced(operator: string): Node {
    const { leading, strictRepeats, looseParentheses } = this.dialect;
    if (operator === ")" && !looseParentheses) throw new RegexError("Unmatched ) or \\)");
    if ("*+?{".includes(operator)) {
      if (leading === "error" || (operator === "{" && strictRepeats)) throw new RegexError(BAD_REPEAT);
      if (leading === "ignored") {
        if ((operator === "{" && this.isInterval()) || this.operator(this.at + 1) === ")") {
          throw new Refusal(`this shell does not take ${operator} with nothing before it: write \\${operator}`);
        }
        if (operator === "{") return { ...this.char(this.take()), doubtful: "brace" };
        this.warnings.push(`${operator} at start of expression`);
        return EMPTY;
      }
    }
    this.skipOperator();
    return this.char(operator.charCodeAt(0));
  }

  private take(): number {
    const point = this.pattern.codePointAt(this.at) ?? 0;
    this.at += point > 0xffff ? 2 : 1;
    return point;
  }

  private char(point: number): Node & { type: "char" } {
    return { type: "char", point, fold: this.settings.fold !== undefined };
  }

  private group(depth: number): Node {
    this.skipOperator();
    const index = ++this.groups;
    const body = this.alternatives(depth + 1);
    if (this.operator() !== ")") throw new RegexError("Unmatched ( or \\(");
    this.skipOperator();
    if (index <= 9) this.closed.add(index);
    return { type: "group", body, index };
  }

  private escape(): Node {
    if (this.at === this.pattern.length) throw new RegexError("Trailing backslash");
    const point = this.take();
    const char = String.fromCodePoint(point);
    const kind = ESCAPED_ASSERTIONS[char === "y" && this.dialect.awk ? "b" : char];
    if (kind) return assertion(kind);
    if (char >= "1" && char <= "9") {
      if (!this.closed.has(Number(char))) throw new RegexError("Invalid back reference");
      return { type: "backReference", index: Number(char), fold: this.settings.fold !== undefined };
    }
    if (!"wWsS".includes(char)) {
      // The C library puts the text in capitals, but not a letter that has a backslash.
      const isDoubtful = this.settings.fold && !this.dialect.awk && /[a-z]/.test(char);
      return { ...this.char(point), doubtful: isDoubtful ? "letter" : undefined };
    }
    const wide = "wW".includes(char) ? isWord : isSpace;
    const has = this.settings.bytes ? asciiOnly(wide) : wide;
    return { type: "set", has: "ws".includes(char) ? has : (other) => !has(other) && !isStray(other) };
  }

  private repeated(atom: Node, depth: number): Node {
    let body = atom;
    for (let count = 0; ; count++) {
      const operator = this.operator();
      if (!operator || !"*+?{".includes(operator)) return body;
      if (count > 0 && this.dialect.strictRepeats && "*{".includes(operator)) throw new RegexError(BAD_REPEAT);
      checkDepth(depth + count);
      const start = this.at;
      this.skipOperator();
      const bounds = operator === "{" ? this.interval() : REPEATS[operator];
      if (!bounds) {
        this.at = start + 1;
        return sequence([body, this.repeated(this.char(0x7b), depth + count + 1)]);
      }
      body = { type: "repeat", body, min: bounds[0], max: bounds[1], lazy: false };
    }
  }

  /** Undefined where the brace stands for itself. */
  private interval(): [min: number, max: number] | undefined {
    const bounds = /(\d*)(,?)(\d*)/y;
    bounds.lastIndex = this.at;
    const [all = "", low, comma, high] = bounds.exec(this.pattern) ?? [];
    this.at += all.length;
    const isClosed = this.operator() === "}";
    if (!isClosed && this.dialect.looseBraces && this.pattern[this.at] !== ",") return undefined;
    if (!isClosed && !this.pattern.includes("}", this.at)) throw new RegexError("Unmatched \\{");
    const min = Number(low);
    const max = comma ? (high ? Number(high) : Infinity) : min;
    if (!isClosed || all === "" || min > max) throw new RegexError("Invalid content of \\{\\}");
    if ((max === Infinity ? min : max) > MAX_REPEAT) throw new RegexError("Regular expression too big");
    this.skipOperator();
    return [min, max];
  }
}

const REPEATS: Record<string, [min: number, max: number]> = { "*": [0, Infinity], "+": [1, Infinity], "?": [0, 1] };
const isCharacter: CharTest = (point) => !isStray(point);
const isCharacterInLine: CharTest = (point) => point !== NEWLINE && !isStray(point);
