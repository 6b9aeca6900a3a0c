/** Parses PCRE2's patterns, as GNU grep sets it up, and ripgrep's, which are nearly a subset. */
import { isStray, NEWLINE } from "./characters.ts";
import { Cursor, isVerticalSpace, not, type PerlSettings, readClass, readEscape, unsupported } from "./perl-classes.ts";
import {
  type Assertion,
  assertion,
  checkDepth,
  childrenOf,
  choice,
  type Node,
  type Parsed,
  RegexError,
  sequence,
} from "./tree.ts";

interface Flags extends PerlSettings {
  dotAll: boolean;
  /** Ignores white space and comments. */
  extended: boolean;
  /** Swaps `*` and `*?`. */
  lazy: boolean;
}

const FLAG_LETTERS = { i: "ignoreCase", m: "multiline", s: "dotAll", x: "extended", U: "lazy" } as const;
const MAX_REPEAT = 65_535;
const ASSERTIONS: Record<string, Assertion> = { A: "textStart", z: "textEnd", b: "wordEdge", B: "notWordEdge" };
const RUST_ASSERTIONS: Record<string, Assertion> = {
  "<": "wordStart",
  ">": "wordEnd",
  "b{start}": "wordStart",
  "b{end}": "wordEnd",
  "b{start-half}": "notAfterWord",
  "b{end-half}": "notBeforeWord",
};
const NOTHING_TO_REPEAT = "quantifier does not follow a repeatable item";

const plain = (point: number): Node => ({ type: "char", point, fold: false });
const ANY: Node = { type: "set", has: (point) => !isStray(point) };
const ANY_IN_LINE: Node = { type: "set", has: not((point) => point === NEWLINE) };
const LINE_BREAK: Node = {
  type: "atomic",
  body: choice([sequence([plain(13), plain(NEWLINE)]), { type: "set", has: isVerticalSpace }]),
};
const BEFORE_LAST_NEWLINE: Node = {
  type: "look",
  negated: false,
  body: sequence([{ type: "repeat", body: plain(NEWLINE), min: 0, max: 1, lazy: false }, assertion("textEnd")]),
};

export const parsePerl = (pattern: string, settings: PerlSettings): Parsed =>
  new Parser(new Cursor(pattern), { ...settings, dotAll: false, extended: false, lazy: false }).parse();

/** How many characters a lookbehind's branch takes. */
function lengthOf(node: Node): number {
  if (node.type === "char" || node.type === "set") return 1;
  if (node.type === "look") return 0;
  if (node.type === "backReference") throw unsupported("a back-reference in a lookbehind");
  const lengths = childrenOf(node).map(lengthOf);
  const [first = 0] = lengths;
  const varies = node.type === "repeat" ? node.min !== node.max : node.type === "choice" && new Set(lengths).size > 1;
  if (varies) throw new RegexError("lookbehind assertion is not fixed length");
  if (node.type === "repeat") return node.min * first;
  return node.type === "choice" ? first : lengths.reduce((sum, length) => sum + length, 0);
}

class Parser {
  private groups = 0;
  private readonly names = new Map<string, number>();
  private readonly openGroups = new Set<number>();
  private highestReference = 0;
  private openLooks = 0;

  constructor(
    private readonly cursor: Cursor,
    private flags: Flags,
  ) {}

  parse(): Parsed {
    const tree = choice(this.branches(0));
    if (!this.cursor.atEnd) throw new RegexError(this.flags.rust ? "unopened group" : "unmatched closing parenthesis");
    if (this.highestReference > this.groups) throw new RegexError("reference to non-existent subpattern");
    return { tree, groups: this.groups, names: this.names, warnings: [] };
  }

  private branches(depth: number): Node[] {
    checkDepth(depth);
    const branches = [this.branch(depth)];
    while (this.cursor.skip("|")) branches.push(this.branch(depth));
    return branches;
  }

  private branch(depth: number): Node {
    const { cursor } = this;
    const items: Node[] = [];
    for (this.skipComments(); !cursor.atEnd && !cursor.sees("|") && !cursor.sees(")"); this.skipComments()) {
      const quoted = this.flags.rust ? undefined : cursor.quoted();
      for (const point of quoted ?? []) items.push(this.char(point));
      const atom = quoted ? items.pop() : this.atom(depth);
      if (atom) items.push(this.repeated(atom, depth));
    }
    return sequence(items);
  }

  private skipComments(): void {
    const { cursor, flags } = this;
    while ((flags.extended && cursor.read(/[\t-\r ]+|#.*/y)) || (!flags.rust && cursor.read(/\(\?#[^)]*\)/y)));
  }

  private char(point: number): Node {
    if (isStray(point)) throw new RegexError("the pattern is not valid UTF-8");
    return { type: "char", point, fold: this.flags.ignoreCase };
  }

  /** Undefined for `(?i)`, which only sets flags. */
  private atom(depth: number): Node | undefined {
    const { cursor, flags } = this;
    if (this.bounds()) throw new RegexError(flags.rust ? "repetition operator missing expression" : NOTHING_TO_REPEAT);
    if (cursor.skip("(")) return this.group(depth);
    if (cursor.skip("[")) return { type: "set", has: readClass(cursor, flags) };
    if (cursor.skip(".")) return flags.dotAll ? ANY : ANY_IN_LINE;
    if (cursor.skip("^")) return assertion(flags.multiline ? "lineStart" : "textStart");
    if (cursor.skip("$")) return assertion(flags.multiline ? "lineEnd" : "textEnd");
    return cursor.skip("\\") ? this.escape() : this.char(cursor.take());
  }

  private escape(): Node {
    const { cursor, flags } = this;
    const special = flags.rust ? cursor.read(/[<>]|b\{(?:start|end)(?:-half)?\}/y) : null;
    const kind = special ? RUST_ASSERTIONS[special[0]] : ASSERTIONS[cursor.read(/[AzbB]/y)?.[0] ?? ""];
    if (kind) return assertion(kind);
    if (flags.rust) {
      if (cursor.read(/\d/y)) throw new RegexError("backreferences are not supported");
    } else {
      if (cursor.skip("K")) {
        if (this.openLooks > 0) throw new RegexError("\\K is not allowed in lookarounds");
        return { type: "keep" };
      }
      if (cursor.skip("R")) return LINE_BREAK;
      if (cursor.skip("Z")) return BEFORE_LAST_NEWLINE;
      if (cursor.read(/N(?!\{)/y)) return ANY_IN_LINE;
      const [all, ...parts] = cursor.read(/([1-9])(?!\d)|g(-?\d+)|[gk]\{(-?\w+)\}|k<(\w+)>|k'(\w+)'/y) ?? [];
      if (all) return this.reference(parts.join(""));
      if (cursor.read(/(?=[1-9])/y) && this.groups > 9) throw unsupported("a back-reference of two digits");
    }
    // PCRE2 10.42, as GNU grep 3.8 calls it, takes no character beyond ASCII for these. Later releases do.
    const doubtful = !flags.unicode && !flags.bytes && ["D", "S", "W"].some((letter) => cursor.sees(letter));
    const escaped = readEscape(cursor, flags);
    return typeof escaped === "number" ? this.char(escaped) : { type: "set", has: escaped, doubtful };
  }

  private reference(name: string): Node {
    const number = /^-?\d+$/.test(name) ? Number(name) : this.names.get(name);
    if (number === undefined) throw unsupported("a reference to a name before its group");
    const index = number < 0 ? this.groups + 1 + number : number;
    if (index <= 0) throw new RegexError("reference to non-existent subpattern");
    if (this.openGroups.has(index)) throw unsupported("a back-reference within its own group");
    this.highestReference = Math.max(this.highestReference, index);
    return { type: "backReference", index, fold: this.flags.ignoreCase };
  }

  private group(depth: number): Node | undefined {
    const { cursor, flags } = this;
    const inside = (): Node[] => {
      const branches = this.branches(depth + 1);
      if (!cursor.skip(")")) throw new RegexError(flags.rust ? "unclosed group" : "missing closing parenthesis");
      this.flags = flags;
      return branches;
    };
    const [isLook, behind, sign] = cursor.read(/\?(<?)([=!])/y) ?? [];
    if (isLook) {
      if (flags.rust) throw new RegexError("look-around, including look-ahead and look-behind, is not supported");
      this.openLooks++;
      const branches = inside().map((branch) =>
        behind ? sequence([{ type: "back", count: lengthOf(branch) }, branch]) : branch,
      );
      this.openLooks--;
      return { type: "look", body: choice(branches), negated: sign === "!" };
    }
    const [isNamed, ...spellings] = cursor.read(/\?P?<([A-Za-z_]\w*)>|\?'([A-Za-z_]\w*)'/y) ?? [];
    if (isNamed || !(cursor.sees("?") || (!flags.rust && cursor.read(/(?=\*[A-Za-z:])/y)))) {
      const index = ++this.groups;
      const name = spellings.join("");
      if (this.names.has(name)) throw new RegexError("two named subpatterns have the same name");
      if (isNamed) this.names.set(name, index);
      this.openGroups.add(index);
      const body = choice(inside());
      this.openGroups.delete(index);
      return { type: "group", body, index };
    }
    if (!flags.rust && cursor.skip("?>")) return { type: "atomic", body: choice(inside()) };
    const reference = flags.rust ? null : cursor.read(/\?P=(\w+)\)/y);
    if (reference) return this.reference(reference[1] ?? "");
    const [hasFlags, on = "", off = "", end] = cursor.read(/\?(?!\)|\w*xx)([imsxU]*)(?:-([imsxU]+))?([:)])/y) ?? [];
    if (!hasFlags) throw unsupported(`(${cursor.pattern.slice(cursor.at, cursor.at + 2)}`);
    this.flags = { ...flags };
    for (const [letter, flag] of Object.entries(FLAG_LETTERS)) {
      this.flags[flag] = !off.includes(letter) && (on.includes(letter) || flags[flag]);
    }
    // The wrapper keeps `(?:^)*` apart from `^*`, which is an error.
    return end === ":" ? { type: "sequence", items: [choice(inside())] } : undefined;
  }

  private bounds(): [min: number, max: number] | undefined {
    const { cursor, flags } = this;
    if (cursor.skip("*")) return [0, Infinity];
    if (cursor.skip("+")) return [1, Infinity];
    if (cursor.skip("?")) return [0, 1];
    const [all, low, comma, high] =
      cursor.read(flags.rust ? /\{ *(\d+) *(,?) *(\d*) *\}/y : /\{(\d+)(,?)(\d*)\}/y) ?? [];
    if (!all) {
      if (flags.rust && cursor.sees("{")) throw new RegexError("repetition quantifier expects a valid decimal");
      return undefined;
    }
    const min = Number(low);
    const max = comma ? (high ? Number(high) : Infinity) : min;
    if (min > max) throw new RegexError("numbers out of order in {} quantifier");
    if (!flags.rust && Number(high || low) > MAX_REPEAT) throw new RegexError("number too big in {} quantifier");
    return [min, max];
  }

  private repeated(atom: Node, depth: number): Node {
    const { cursor, flags } = this;
    checkDepth(depth);
    this.skipComments();
    const bounds = this.bounds();
    if (!bounds) return atom;
    if (!flags.rust && (atom.type === "assert" || atom.type === "keep" || atom === BEFORE_LAST_NEWLINE)) {
      throw new RegexError(NOTHING_TO_REPEAT);
    }
    const repeat = { type: "repeat", body: atom, min: bounds[0], max: bounds[1] } as const;
    if (!flags.rust && cursor.skip("+")) return { type: "atomic", body: { ...repeat, lazy: false } };
    const node = { ...repeat, lazy: cursor.skip("?") !== flags.lazy };
    return flags.rust ? this.repeated(node, depth + 1) : node;
  }
}
