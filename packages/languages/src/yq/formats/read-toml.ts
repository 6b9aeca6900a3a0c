/** Reads TOML. The library checks it and decodes its strings. It keeps no comments and no spelling, so this does. */
import { parse, TomlError } from "smol-toml";
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { lacks, MAX_DEPTH, Node, string, tooMuch, unread } from "../node.ts";

/** The library reads it in one go. */
const MAX_CHARS = 1_000_000;
const UNITS_PER_TOKEN = 100;
const TOKEN =
  /[ \t]*(#[^\n]*|"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|[\w+:-]+(?: \d\d:[\d:Zz+-]+)?|.)/gsy;

const table = (): Node => new Node("map", "!!map");
const textOf = (token: string): string =>
  !/^["']/.test(token) ? token : /^.[^\\"']*.$/.test(token) ? token.slice(1, -1) : String(parse(`s=${token}`).s);

function bareValue(text: string): Node {
  if (/^(true|false)$/.test(text)) return new Node("scalar", "!!bool", text);
  if (/^-?\d{1,18}$/.test(text)) return new Node("scalar", "!!int", text);
  if (/^-?\d+(\.\d+)?([eE][-+]?\d\d?)?$/.test(text) && /\D\d+$/.test(text.slice(1)))
    return new Node("scalar", "!!float", text);
  if (/^[\d-]{10}T[\d:.]+(Z|[-+]\d\d:\d\d)$/.test(text)) return new Node("scalar", "", text);
  if (/^(\d{4}-|\d\d:)/.test(text) && !/T.*(Z|[-+]\d\d:\d\d)$/.test(text))
    throw lacks("TOML dates and times without a zone");
  return unread(`a reader for the TOML value ${text}`);
}

function addComment(node: Node, place: "head" | "line", text: string): void {
  if (!text) return;
  node[place] += (node[place] && "\n") + text;
  node.flaw ??= "this shell's yq does not carry comments over to YAML";
}

/** It relies on the text being valid. */
class Reader {
  private at = 0;
  /** The comments that wait for the next entry or table. */
  private comments = "";
  private readonly members = new Map<Node, Map<string, Node>>();

  constructor(
    private readonly tokens: string[],
    private readonly call: Call,
  ) {}

  async document(): Promise<Node> {
    const root = table();
    addComment(root, "head", this.skipGap());
    let current = root;
    while (this.at < this.tokens.length) {
      if (this.accept("[")) current = this.header(root);
      else {
        const value = await this.entry(current);
        if (this.next.startsWith("#")) addComment(value, "line", this.take());
      }
      this.comments = this.skipGap();
      const endsEmpty = current.content.length === 0 && /^\[?$/.test(this.next);
      if (endsEmpty) addComment(current, "head", this.takeComments());
      if (this.call.due(UNITS_PER_TOKEN)) await this.call.rest();
    }
    return root;
  }

  private get next(): string {
    return this.tokens[this.at] ?? "";
  }

  private take(): string {
    return this.tokens[this.at++] ?? "";
  }

  private accept(token: string): boolean {
    return this.next === token && this.take() === token;
  }

  private takeComments(): string {
    const { comments } = this;
    this.comments = "";
    return comments;
  }

  /** Gives the comments among the blank lines. */
  private skipGap(): string {
    const start = this.at;
    while (/^[\n#]/.test(this.next)) this.at++;
    return this.tokens
      .slice(start, this.at)
      .filter((token) => token !== "\n")
      .join("\n");
  }

  private member(map: Node, name: string, make: () => Node): Node {
    const known = this.members.get(map) ?? new Map<string, Node>();
    this.members.set(map, known);
    if (/[*?]|^<<$/.test(name) && known.size > 0) throw lacks(`the TOML key ${name}, which yq takes for a pattern`);
    if (!known.has(name)) {
      map.append(string(name));
      known.set(name, map.append(make()));
    }
    return known.get(name) as Node;
  }

  /** Follows a dotted key up to its last part. In an array of tables, it means the latest. */
  private place(from: Node): [map: Node, name: string] {
    let [map, name] = [from, textOf(this.take())];
    for (let depth = 0; this.accept("."); depth++) {
      if (depth > MAX_DEPTH / 10) throw tooMuch();
      const found = this.member(map, name, table);
      [map, name] = [found.kind === "seq" ? (found.content.at(-1) as Node) : found, textOf(this.take())];
    }
    return [map, name];
  }

  private header(root: Node): Node {
    const repeats = this.accept("[");
    const [map, name] = this.place(root);
    const made = repeats
      ? this.member(map, name, () => new Node("seq", "!!seq")).append(table())
      : this.member(map, name, table);
    addComment(made, "head", this.takeComments());
    // yq drops a comment on a header's line.
    while (this.next !== "" && this.next !== "\n") this.at++;
    return made;
  }

  private async entry(parent: Node): Promise<Node> {
    const head = this.takeComments();
    const [map, name] = this.place(parent);
    if (parent.isInline && map !== parent) throw lacks("dotted keys in TOML's inline tables");
    this.take();
    const value = await this.value();
    addComment(value, "head", head);
    return this.member(map, name, () => value);
  }

  private async value(): Promise<Node> {
    if (this.call.due(5 * UNITS_PER_TOKEN)) await this.call.rest();
    let token = this.take();
    if (token === "{") {
      const map = Object.assign(table(), { isInline: true });
      for (; !this.accept("}"); this.accept(",")) {
        if (/^[\n#]/.test(this.next)) throw lacks("inline tables of several lines in TOML");
        await this.entry(map);
      }
      return map;
    }
    if (token === "[") {
      const list = new Node("seq", "!!seq");
      for (let head = this.skipGap(); !this.accept("]"); ) {
        addComment(list.append(await this.value()), "head", head);
        head = [this.skipGap(), this.accept(",") && this.skipGap()].filter(Boolean).join("\n");
      }
      return list;
    }
    if (/^["']/.test(token)) return string(textOf(token));
    if (this.accept(".")) token += `.${this.take()}`;
    return bareValue(token);
  }
}

export async function* readToml(text: string, call: Call): AsyncGenerator<Node, void> {
  if (text.length > MAX_CHARS) throw tooMuch();
  try {
    parse(text, { integersAsBigInt: true, maxDepth: MAX_DEPTH / 2 });
  } catch (error) {
    throw error instanceof TomlError ? new ToolError(error.message) : error;
  }
  const tokens: string[] = [];
  for (const [, token = ""] of text.trimEnd().matchAll(TOKEN)) {
    tokens.push(token);
    if (call.due(UNITS_PER_TOKEN)) await call.rest();
  }
  const root = await new Reader(tokens, call).document();
  if (root.content.length > 0) yield root;
}
