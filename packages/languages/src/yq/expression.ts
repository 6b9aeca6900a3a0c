/**
 * Parses yq's language. It only looks like jq's: operators of one rank group to the right, so `5 - 2 - 1` is 4, and
 * `*` ranks with `+`. A word that is unknown here is refused, unless it is one of jq's that yq lacks too.
 */
import { ToolError } from "../../../process/src/errors.ts";
import { lacks, MAX_DEPTH, tooMuch } from "./node.ts";

export interface Expression {
  operator: string;
  /** A key, a name, a literal, or the letters after `*`. */
  text: string;
  operands: Expression[];
}

const RANKS: Record<string, number> = {
  ",": 10,
  ";": 10,
  ":": 15,
  or: 20,
  and: 20,
  "|": 30,
  ireduce: 35,
  ...Object.fromEntries("= |= += -= as ref == != < <= > >=".split(" ").map((sign) => [sign, 40])),
  ...Object.fromEntries("* *= / % + - //".split(" ").map((sign) => [sign, 42])),
};
const words = (list: string): Set<string> => new Set(list.split(/\s+/));
/** Without their underscores, and in lower case. */
const WITH_ARGUMENT =
  words(`select map mapvalues filter has del with withentries sortby uniqueby groupby sortkeys explode
join split sub test match capture setpath delpaths contains anyc allc pick omit error load loadstr`);
const PLAIN =
  words(`length keys key iskey not sort unique reverse flatten any all toentries fromentries tonumber tostring trim
upcase downcase kind path parent filename fileindex documentindex min max first splitdoc toyaml tojson fromyaml fromjson toprops
@yaml @json @csv @tsv @base64 @base64d @uri @urid @sh`);
/** These are read on their own, and set when `=` follows. */
export const ATTRIBUTES = words("style tag anchor alias linecomment headcomment footcomment comments");
const SYNONYMS: Record<string, string> = {
  type: "tag",
  di: "documentindex",
  fi: "fileindex",
  asciiupcase: "upcase",
  asciidowncase: "downcase",
};
const ONLY_IN_JQ = words(
  "if then else end def try catch add empty values startswith endswith gsub range limit walk last reduce",
);
/** After which `.a` and `[0]` go on into the result. */
const TRAVERSABLE = words(
  "map mapvalues filter pick omit toentries with path explode sortby reverse sort sortkeys split load keys select unique uniqueby groupby splitdoc",
);
const ESCAPES: Record<string, string> = {
  n: "\n",
  t: "\t",
  r: "\r",
  f: "\f",
  v: "\v",
  b: "\b",
  a: "\x07",
  '"': '"',
  "\\": "\\",
};

const TOKEN = new RegExp(
  [
    /(?<skip>[ \t\n]+|#.*)/,
    /(?<sign>\.\[|\.{2,3}|\]\??|[()[{};:,%]|\/\/?|[=!<>|+]=|-=|[<>=|+]|\*=?[+?dn]*)/,
    /(?<number>0[xX][\da-fA-F]+|-?[1-9](?:\.\d+)?[Ee][-+]?\d+|-?\d+(?:\.\d+)?)/,
    /(?<string>"[^"\\]*(?:\\.[^"\\]*)*")/,
    /(?<variable>\$[\w-]+)/,
    /(?<environment>(?:str)?env\([^)]+\))/,
    /(?<key>\."[^ "]+"\??|\.[^ ;}{:[\],|.()=\n!]+)/,
    /(?<word>@?[a-zA-Z]\w*|[.~-])/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "y",
);

interface Token {
  kind: string;
  text: string;
}

export const make = (operator: string, operands: Expression[] = [], text = ""): Expression => ({
  operator,
  text,
  operands,
});
const SELF = make(".");

function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < source.length; ) {
    TOKEN.lastIndex = at;
    const [kind, text] = Object.entries(TOKEN.exec(source)?.groups ?? {}).find(([, found]) => found) ?? [];
    if (!kind || !text) throw new ToolError(`invalid input text "${source.slice(at, at + 20)}"`);
    if (kind !== "skip") tokens.push({ kind, text });
    at += text.length;
  }
  return tokens.reverse();
}

/** A string, whose operands are its parts: text, and the expressions in `\(...)`. */
function parseString(quoted: string, depth: number): Expression {
  let text = quoted.slice(1, -1).replace(/\\\\\(|\\(.)/gs, (whole, letter = "") => ESCAPES[letter] ?? whole);
  const parts: Expression[] = [];
  for (let found = /\\[\\(]/.exec(text); found; found = /\\[\\(]/.exec(text)) {
    parts.push(make("text", [], text.slice(0, found.index + (found[0] === "\\\\" ? 1 : 0))));
    text = text.slice(found.index + 2);
    if (found[0] === "\\\\") continue;
    let end = 0;
    for (let open = 1; open > 0; end++) {
      if (end >= text.length || text[end] === "\\") throw lacks("this form of \\( in a string");
      open += text[end] === "(" ? 1 : text[end] === ")" ? -1 : 0;
    }
    parts.push(parse(text.slice(0, end - 1), depth + 1));
    text = text.slice(end);
  }
  return make("string", [...parts, make("text", [], text)]);
}

class Parser {
  constructor(
    private readonly tokens: Token[],
    private depth: number,
  ) {}

  whole(): Expression {
    const expression = this.tokens.length > 0 ? this.binary(0) : SELF;
    if (this.tokens.length > 0) throw this.unexpected();
    return expression;
  }

  private get next(): string | undefined {
    const token = this.tokens.at(-1);
    return token?.kind === "sign" || token?.kind === "word" ? token.text : undefined;
  }

  private accept(...signs: string[]): string | undefined {
    return signs.includes(this.next ?? "") ? this.tokens.pop()?.text : undefined;
  }

  private unexpected(): Error {
    const token = this.tokens.at(-1);
    return token
      ? lacks(`expressions with ${token.text} in that place`)
      : new ToolError("bad expression: it ends too soon");
  }

  private closed(inner: Expression, ...closers: string[]): Expression {
    const closer = this.accept(...closers);
    if (!closer) throw this.unexpected();
    return closer === "]?" ? { ...inner, text: "?" } : inner;
  }

  private binary(least: number): Expression {
    if (++this.depth > MAX_DEPTH) throw tooMuch();
    let left = this.operand();
    for (let sign = this.next; sign; sign = this.next) {
      const name = sign.replaceAll("_", "").toLowerCase();
      const attribute = ATTRIBUTES.has(SYNONYMS[name] ?? name) ? (SYNONYMS[name] ?? name) : undefined;
      const [, operator = sign, flags = ""] = /^(\*=?)(.*)/.exec(sign) ?? [];
      const rank = RANKS[attribute ? "=" : operator];
      if (rank === undefined || rank < least || (sign === ":" && /^\]/.test(this.tokens.at(-2)?.text ?? ""))) break;
      this.tokens.pop();
      const assignment = attribute && this.accept("=", "|=");
      if (attribute && !assignment) throw this.unexpected();
      left = make(attribute ? `attribute${assignment}` : operator, [left, this.binary(rank)], attribute ?? flags);
    }
    this.depth--;
    return left;
  }

  /** What follows an opening bracket after a path: indices, a slice, or nothing for all. */
  private index(of: Expression): Expression {
    if (this.accept("]", "]?")) return make("index", [of, make("[]")]);
    const from = this.next === ":" ? make("number", [], "0") : this.binary(0);
    if (from.operator === ":") return this.closed(make("slice", [of, ...from.operands]), "]", "]?");
    if (!this.accept(":")) return this.closed(make("index", [of, make("[]", [from])]), "]", "]?");
    return this.closed(make("slice", [of, from, this.next === "]" ? make("length") : this.binary(0)]), "]", "]?");
  }

  private operand(): Expression {
    let [result, traversable] = this.primary();
    for (let steps = 0; traversable; steps++) {
      if (steps > MAX_DEPTH) throw tooMuch();
      if (this.accept("[")) result = this.index(result);
      else if (this.tokens.at(-1)?.kind === "key" || this.next === ".[")
        result = make("|", [result, this.primary()[0]]);
      else traversable = false;
    }
    return result;
  }

  private primary(): [Expression, traversable: boolean] {
    const { kind, text } = this.tokens.at(-1) ?? { kind: "", text: "" };
    if (kind === "" || (kind === "sign" && !/^(\.|[([{])/.test(text))) throw this.unexpected();
    this.tokens.pop();
    if (kind === "key")
      return [
        make(
          text.endsWith("?") ? "key?" : "key.",
          [],
          text
            .slice(1)
            .replace(/\?$/, "")
            .replace(/^"(.*)"$/s, "$1"),
        ),
        true,
      ];
    if (kind === "string") return [parseString(text, this.depth), false];
    if (kind === "number" || kind === "variable") return [make(kind, [], text), kind === "variable"];
    if (kind === "environment")
      return [make(text.slice(0, text.indexOf("(")), [], text.slice(text.indexOf("(") + 1, -1)), true];
    if (text === "(") return [this.closed(this.binary(0), ")"), true];
    if (text === ".[") return [this.index(SELF), true];
    if (text === "[") return [make("[]", this.accept("]") ? [] : [this.closed(this.binary(0), "]")]), true];
    if (text === "{") return [make("{}", this.accept("}") ? [] : [this.closed(this.binary(0), "}")]), true];
    if (text.startsWith(".")) return [make(text), false];
    if (/^(true|false|null|~)$/i.test(text)) return [make(/^[tf]/i.test(text) ? "boolean" : "null", [], text), false];
    return this.function(text);
  }

  private function(word: string): [Expression, boolean] {
    const plain = word.replaceAll("_", "").toLowerCase();
    const name = SYNONYMS[plain] ?? plain;
    if (ONLY_IN_JQ.has(word)) throw new ToolError(`invalid input text "${word}"`);
    const takesCount = /^(flatten|toyaml|tojson|parent)$/.test(name) && this.next === "(";
    if (WITH_ARGUMENT.has(name) || takesCount || (name === "first" && this.next === "(")) {
      if (!this.accept("(")) throw new ToolError(`'${word}' expects 1 arg but received none`);
      const argument = this.closed(this.binary(0), ")");
      if (takesCount && !/^\d+$/.test(argument.text)) throw lacks(`this argument of ${word}`);
      return [takesCount ? make(name, [], argument.text) : make(name, [argument]), TRAVERSABLE.has(name)];
    }
    if (!PLAIN.has(name) && (!ATTRIBUTES.has(name) || name === "comments")) throw lacks(`the operator ${word}`);
    return [make(name), TRAVERSABLE.has(name) || name === "parent" || name === "flatten"];
  }
}

export const parse = (source: string, depth = 0): Expression => new Parser(tokenize(source), depth).whole();
