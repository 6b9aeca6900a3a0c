/** A part of a document. A scalar keeps the text that was written, so `0x10`, `1.50` and huge integers survive. */
import { Refusal, ToolError } from "../../../process/src/errors.ts";

export type Kind = "scalar" | "map" | "seq" | "alias";
export type Style = "" | "double" | "single" | "literal" | "folded" | "flow";

/** How a node was written, for `-i`. */
export interface Layout {
  /** The lines before and after an entry. */
  before?: string[];
  after?: string[];
  /** The space before the comment at the end of its line. */
  padding?: string;
  /** How much deeper than its parent a block is. */
  indent?: number;
  /** The text of a scalar or flow collection, good while `signature` and the column are the same. */
  text?: string;
  signature?: string;
  column?: number;
}

export const MAX_NODES = 400_000;
export const MAX_DEPTH = 300;
/** Nodes made since someone last took the count. */
let made = 0;

export function takeCount(): number {
  const count = made;
  made = 0;
  return count;
}

export function tooMuch(): Refusal {
  takeCount();
  return new Refusal("the data is too large or too deep for this shell's yq");
}

export const lacks = (what: string): Refusal => new Refusal(`this shell's yq does not have ${what}`);

const NONE: Node[] = [];

export class Node {
  style: Style = "";
  /** Whether the tag was written. */
  tagged = false;
  anchor = "";
  alias: Node | undefined;
  /** A map's keys and values in turn, or a sequence's items. */
  content: Node[];
  parent: Node | undefined;
  /** For a value in a map. */
  key: Node | undefined;
  isKey = false;
  /** For a table that TOML wrote in braces. */
  isInline = false;
  /** Comments, with their `#`. */
  head = "";
  line = "";
  foot = "";
  /** Only a document has one. */
  origin: Origin | undefined;
  /** What comes before the first document of a file: comments, blank lines and `---`. */
  leading = "";
  layout: Layout | undefined;
  /** Why this cannot be printed as YAML just as yq would. */
  flaw: string | undefined;

  constructor(
    public kind: Kind,
    public tag: string,
    public value = "",
  ) {
    this.content = kind === "scalar" ? NONE : [];
    if (++made > MAX_NODES) throw tooMuch();
  }

  get isNull(): boolean {
    return this.tag === "!!null";
  }

  get isTrue(): boolean {
    return !this.isNull && (this.tag !== "!!bool" || /^(y|yes|on|true)$/i.test(this.value));
  }

  get root(): Node {
    return this.parent?.root ?? this;
  }

  get entries(): [key: Node, value: Node][] {
    return this.content.flatMap((key, i): [Node, Node][] => (i % 2 ? [] : [[key, this.content[i + 1] as Node]]));
  }

  get values(): Node[] {
    return this.kind === "map" ? this.content.filter((_, i) => i % 2) : this.content;
  }

  /** Takes the nodes themselves as its content. */
  adopt(children: Node[]): this {
    this.content = [];
    for (const child of children) this.append(child);
    return this;
  }

  append(child: Node): Node {
    const inMap = this.kind === "map";
    child.parent = this;
    child.isKey = inMap && this.content.length % 2 === 0;
    child.key = !inMap ? integer(this.content.length) : child.isKey ? undefined : this.content.at(-1);
    if (this.content === NONE) this.content = [];
    this.content.push(child);
    return child;
  }

  /** Takes copies of the nodes as its content. */
  fill(children: Node[]): this {
    return this.adopt(children.map((child) => child.copy()));
  }

  bare(): Node {
    return Object.assign(new Node(this.kind, this.tag), this, { content: NONE });
  }

  copy(depth = 0): Node {
    if (depth > MAX_DEPTH) throw tooMuch();
    return this.content.length === 0
      ? this.bare()
      : this.bare().adopt(this.content.map((child) => child.copy(depth + 1)));
  }

  /** Puts a result where this node is, so that it knows its path and its document. */
  replacedBy(result: Node): Node {
    return Object.assign(result, { parent: this.parent, key: this.isKey ? this : this.key });
  }

  /** The assignment. The style stays while the type does, and so do comments that the other lacks. */
  assign(other: Node): void {
    if (other === this) return;
    if ((this.kind !== "scalar" && this.content.length === 0) || typeOf(this) !== typeOf(other)) {
      [this.style, this.tagged] = [other.style, other.tagged];
    }
    const { content, value } = other;
    this.assignAttributes(other);
    this.value = value;
    this.fill(content);
  }

  assignAttributes(other: Node): void {
    if (this.kind !== other.kind) [this.content, this.value] = [[], ""];
    this.kind = other.kind;
    if (this.tag === "" || this.tag.startsWith("!!")) this.tag = other.tag;
    this.alias = other.alias;
    this.isInline = other.isInline;
    this.flaw ??= other.flaw;
    if (!this.style && !this.tagged) [this.style, this.tagged] = [other.style, other.tagged];
    for (const place of ["head", "line", "foot"] as const) if (other[place]) this.comment(place, other[place]);
  }

  comment(place: "head" | "line" | "foot", text: string): void {
    if (this[place] === text) return;
    this[place] = text;
    if (place !== "line") this.layout = { ...this.layout, [place === "head" ? "before" : "after"]: undefined };
  }
}

export interface Origin {
  document: number;
  file: number;
  name: string;
  /** With `eval-all`, an operator sees all documents at once. */
  together: boolean;
}

export const string = (value: string): Node => new Node("scalar", "!!str", value);
export const integer = (value: number | bigint): Node => new Node("scalar", "!!int", String(value));
export const boolean = (value: boolean): Node => new Node("scalar", "!!bool", String(value));
export const nothing = (value = "null"): Node => new Node("scalar", "!!null", value);
export const sequence = (items: Node[]): Node => new Node("seq", "!!seq").fill(items);
export const mapping = (content: Node[]): Node => new Node("map", "!!map").fill(content);

/** Stands for a value that this yq cannot read exactly. It stops only an expression that looks at it, or copies it. */
export function unread(what: string): Node {
  const get = (): never => {
    throw lacks(what);
  };
  const node = nothing();
  for (const name of ["kind", "tag", "value", "content"]) Object.defineProperty(node, name, { get });
  return node;
}

const INTEGER = /^[-+]?(0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9]\d*)$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const TIMESTAMP =
  /^\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?$/;
/** No number that fits in a double is longer, unless it is padded. */
const LONGEST_NUMBER = 310;

/** The type of a scalar that has no quotes. */
export function tagOfPlain(text: string): string {
  if (/^(~|null|Null|NULL|)$/.test(text)) return "!!null";
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return "!!bool";
  if (text === "<<") return "!!merge";
  if (!/^[-+.\d]/.test(text) || text.length > LONGEST_NUMBER) return "!!str";
  if (/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(text)) return "!!float";
  if (TIMESTAMP.test(text)) return "!!timestamp";
  const digits = text.replaceAll("_", "");
  if (
    INTEGER.test(digits) &&
    BigInt(digits.replace(/^[-+]/, "")) < (digits.startsWith("-") ? 2n ** 63n + 1n : 2n ** 64n)
  )
    return "!!int";
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? "!!float" : "!!str";
}

/** What a node with a tag of its own, such as `!Ref`, is underneath. */
export const typeOf = (node: Node): string =>
  node.tag.startsWith("!!") || node.value === "" ? node.tag : tagOfPlain(node.value);

export function textOf(node: Node, verb: string): string {
  if (typeOf(node) !== "!!str") throw new ToolError(`cannot ${verb} ${node.tag}, can only operate on strings`);
  return node.value;
}

export function integerOf({ value }: Node): bigint {
  const digits = value.replaceAll("_", "");
  if (!/^([-+]?\d+|0[xX][0-9a-fA-F]+|0o[0-7]+)$/.test(digits))
    throw new ToolError(`cannot read '${value}' as an integer`);
  const number = BigInt(digits);
  if (number !== BigInt.asIntN(64, number)) throw new ToolError(`${value} is out of range`);
  return number;
}

export function floatOf({ value }: Node): number {
  if (!FLOAT.test(value)) throw lacks(`arithmetic on ${value}`);
  return Number(value);
}

/** As Go prints a float. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) throw lacks("infinite numbers");
  const [digits, exponent = "0"] = value.toExponential().split("e");
  if (Number(exponent) >= -4 && Number(exponent) < 21) return Object.is(value, -0) ? "-0" : String(value);
  return `${digits}e${exponent.replace(/^([-+])(\d)$/, "$10$2")}`;
}

/** The same for two nodes that hold the same data. `styled` also tells apart how they are written. */
export function signatureOf(node: Node, styled = false): string {
  const look = styled ? `${node.style}&${node.anchor}` : "";
  if (node.kind === "alias") return `*${node.value}`;
  if (node.kind === "scalar") return `${node.tag}${look}${JSON.stringify(node.isNull && !styled ? "" : node.value)}`;
  return `${node.kind}${look}(${node.content.map((child) => signatureOf(child, styled))})`;
}

/** A copy in which each alias is what it names, and each `<<` is the entries that it brings. */
export function exploded(node: Node, depth = 0): Node {
  if (depth > MAX_DEPTH) throw tooMuch();
  if (node.alias) {
    const { head, line, foot, parent, key } = node;
    return Object.assign(exploded(node.alias, depth + 1), { head, line, foot, parent, key, layout: undefined });
  }
  const result = Object.assign(node.bare(), { anchor: "" });
  const children = node.content.map((child) => exploded(child, depth + 1));
  if (node.kind !== "map" || !children.some(({ tag }) => tag === "!!merge")) return result.adopt(children);
  const merged = new Map<string, [Node, Node]>();
  for (const [key, value] of result.adopt(children).entries) {
    const sources = key.tag !== "!!merge" ? [] : value.kind === "seq" ? value.content : [value];
    for (const entry of key.tag === "!!merge"
      ? sources.flatMap(({ entries }) => entries)
      : [[key, value] as [Node, Node]]) {
      // yq and the YAML standard disagree about which of these wins.
      if (key.tag === "!!merge" && merged.has(entry[0].value))
        throw lacks("merges with << that override an earlier key");
      merged.set(entry[0].value, [merged.get(entry[0].value)?.[0] ?? entry[0], entry[1]]);
    }
  }
  return result.adopt([...merged.values()].flat());
}
