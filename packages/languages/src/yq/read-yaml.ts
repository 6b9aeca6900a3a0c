/** Reads YAML. The library finds the structure, and this places each comment where yq does. */
import {
  type CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  type ParsedNode,
  Parser,
  type YAMLError,
} from "yaml";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { Batches, newComposer } from "./compose-yaml.ts";
import { MAX_DEPTH, Node, nothing, type Style, signatureOf, tagOfPlain, takeCount, tooMuch } from "./node.ts";

/** A document is held three times over: as tokens, as the library's nodes, and as ours. */
const MAX_DOCUMENT_TOKENS = 200_000;
const UNITS_PER_TOKEN = 150;
const UNITS_PER_NODE = 500;
const STYLES: Record<string, Style> = {
  QUOTE_DOUBLE: "double",
  QUOTE_SINGLE: "single",
  BLOCK_LITERAL: "literal",
  BLOCK_FOLDED: "folded",
};
const STRAY_COMMENT = "a comment stands where this shell cannot keep it";

const isBlank = (line: string): boolean => line.trim() === "";
const depthOf = (line: string): number => line.length - line.trimStart().length;
const commentOf = (lines: string[]): string =>
  lines
    .map((line) => line.trimStart())
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .replace(/^\n+/, "")
    .replace(/\n+$/, "\n");

/** Turns one document into nodes, in the order of the text. */
class Converter {
  /** The end of what has been read. */
  private cursor: number;
  /** The node that a comment at the cursor belongs to. */
  private last: Node | undefined;
  /** The latest entry of each block that the cursor is in, outermost first. */
  private open: { owner: Node; column: number }[] = [];
  private readonly anchors = new Map<string, Node>();

  constructor(
    private readonly text: string,
    start: number,
    private readonly keepLayout: boolean,
    private readonly batches: Batches,
    private readonly call: Call,
  ) {
    this.cursor = start;
  }

  async document({ contents }: Document.Parsed, end: number): Promise<Node> {
    const isBlock = (isMap(contents) || isSeq(contents)) && !contents.flow;
    const isEmpty = !contents || contents.range[0] === contents.range[1];
    const before = isBlock || isEmpty ? [] : this.gapTo(contents.range[0], 0);
    const root = await this.convert(contents, -1, false, 0);
    if (before.length > 0) root.head = commentOf(before);
    const after = this.gapTo(end, 0, true);
    root.foot = commentOf(after).trimEnd();
    root.layout = { ...root.layout, after };
    return root;
  }

  /** Reads up to the line of a position. Returns the lines that belong to what starts there. */
  private gapTo(position: number, column: number, isEnd = false): string[] {
    const [rest = "", ...lines] = this.text.slice(this.cursor, Math.max(this.cursor, position)).split("\n");
    const atLineStart = this.cursor === 0 || this.text[this.cursor - 1] === "\n";
    if (atLineStart) lines.unshift(rest);
    else if (this.last && rest.includes("#")) {
      this.last.line = rest.slice(rest.indexOf("#"));
      const code = rest.slice(0, rest.indexOf("#"));
      this.last.layout = { ...this.last.layout, padding: code.slice(code.trimEnd().length) };
    } else if (rest.includes("#")) lines.unshift(rest.slice(rest.indexOf("#")));
    if (!isEnd || isBlank(lines.at(-1) ?? "")) lines.pop();
    this.cursor = Math.max(this.cursor, position);
    const gap = lines.filter((line) => isBlank(line) || line.trimStart().startsWith("#"));

    // Comments right below an entry are its own, if a blank line or a shallower entry follows them.
    for (let first = gap[0]; first !== undefined && !isBlank(first); first = gap[0]) {
      const depth = depthOf(first);
      const stop = gap.findIndex((line) => isBlank(line) || (depthOf(line) < depth && depth > column));
      let owner = this.open.findLast((entry) => entry.column <= depth)?.owner;
      while (owner?.kind === "seq" && owner.style !== "flow") owner = owner.content.at(-1);
      const isDeeper = depth > column && this.open.some((entry) => entry.column > column);
      if (!owner || owner.foot || (stop < 0 && !isEnd && !isDeeper)) break;
      const after = gap.splice(0, stop < 0 ? gap.length : stop);
      owner.foot = commentOf(after);
      owner.layout = { ...owner.layout, after };
    }
    return gap;
  }

  private columnOf(position: number): number {
    return position - (position === 0 ? 0 : this.text.lastIndexOf("\n", position - 1) + 1);
  }

  private async convert(from: ParsedNode | null, parentColumn: number, inFlow: boolean, depth: number): Promise<Node> {
    if (depth > MAX_DEPTH) throw tooMuch();
    if (!from) return nothing("");
    if (this.call.due(UNITS_PER_NODE)) await this.call.rest();
    this.batches.restore(from);
    const node = this.begin(from);
    const [start] = from.range;
    if (from.anchor) this.anchors.set(from.anchor, node);
    if ((isMap(from) || isSeq(from)) && !from.flow && !inFlow) return this.block(from, node, parentColumn, depth);

    let end = from.range[1];
    if (!inFlow && start < end && this.text.slice(this.cursor, start).includes("#")) node.flaw = STRAY_COMMENT;
    if (isMap(from) || isSeq(from)) {
      node.style = "flow";
      const children = isMap(from) ? from.items.flatMap(({ key, value }) => [key, value]) : from.items;
      for (const child of children)
        node.append(await this.convert(child as ParsedNode | null, parentColumn, true, depth + 1));
      const lines = this.text.slice(start, end);
      if (lines.includes("\n") && /\s#/.test(lines)) node.flaw = STRAY_COMMENT;
    } else if (node.style === "literal" || node.style === "folded") {
      const header = this.text.slice(start, this.text.indexOf("\n", start));
      if (header.includes("#")) node.line = header.slice(header.indexOf("#"));
      // Blank lines after it are the next entry's, unless they are part of the value.
      const body = this.text.slice(start, end);
      end =
        start +
        (/^.\d?\+/.test(header)
          ? body.replace(/\n *$/, "")
          : body.trimEnd() + /^[ \t]*/.exec(body.slice(body.trimEnd().length))
        ).length;
    }
    if (inFlow) return node;
    if (start < end) [this.cursor, this.last] = [end, node];
    if (this.keepLayout)
      node.layout = { text: this.text.slice(start, end), signature: signatureOf(node, true), column: parentColumn };
    return node;
  }

  private begin(from: ParsedNode): Node {
    if (isAlias(from)) {
      const alias = this.anchors.get(from.source);
      if (!alias) throw new ToolError(`unknown anchor '${from.source}' referenced`);
      return Object.assign(new Node("alias", "", from.source), { alias });
    }
    const node = isScalar(from)
      ? new Node("scalar", "!!str", from.source)
      : isMap(from)
        ? new Node("map", "!!map")
        : new Node("seq", "!!seq");
    if (isScalar(from)) node.style = STYLES[from.type ?? ""] ?? "";
    if (isScalar(from) && !node.style) node.tag = tagOfPlain(node.value);
    if (from.tag) [node.tag, node.tagged] = [from.tag.replace("tag:yaml.org,2002:", "!!"), true];
    if (!/^!./.test(node.tag)) node.flaw = `the tag ${node.tag} is not one that this shell writes`;
    node.anchor = from.anchor ?? "";
    return node;
  }

  private async block(from: ParsedNode, node: Node, parentColumn: number, depth: number): Promise<Node> {
    const token = from.srcToken;
    if (!(isMap(from) || isSeq(from)) || (token?.type !== "block-map" && token?.type !== "block-seq")) throw tooMuch();
    const items = token.items.filter((item) => item.sep || item.start.some(({ type }) => type === "seq-item-ind"));
    const level = this.open.length;
    for (const [i, item] of from.items.entries()) {
      const pair = isMap(from) ? from.items[i] : undefined;
      const mark = items[i]?.start.find(({ type }) => /^(seq-item-ind|explicit-key-ind|anchor|tag)$/.test(type));
      const start = mark?.offset ?? pair?.key?.range[0] ?? this.cursor;
      const column = this.columnOf(start);
      if (i === 0) node.layout = { indent: column - Math.max(0, parentColumn) };
      const before = this.gapTo(start, column);
      this.open.length = level;
      if (!pair) [this.cursor, this.last] = [start + 1, undefined];
      const owner = node.append(await this.convert(pair ? pair.key : (item as ParsedNode), column, false, depth + 1));
      if (mark?.type === "explicit-key-ind") node.flaw = "this shell does not write keys after a question mark";
      owner.head = commentOf(before.map((line) => (isBlank(line) ? "" : line))).trimEnd();
      owner.layout = { ...owner.layout, before };
      this.open.splice(level, 0, { owner, column });
      if (pair) node.append(await this.convert(pair.value, column, false, depth + 1));
    }
    return node;
  }
}

/** The comments, blank lines and `---` with which a file starts. */
function leadingOf(text: string): string {
  const line = /[ \t]*(#.*|%YAML.*|---[ \t]*)?(\n|$)/y;
  let end = 0;
  while (end < text.length && line.test(text)) end = line.lastIndex;
  return text.slice(0, end);
}

/** The library is stricter than yq, above all about the indents of lines that go on in quotes or brackets. */
function mayBeReadable({ code, message, pos }: YAMLError, text: string): boolean {
  const quote = /closing (["'])quote/.exec(message)?.[1];
  if (quote) return text.includes(quote, pos[0]);
  return (
    /^(BAD_INDENT|MISSING_CHAR|RESOURCE_EXHAUSTION|TAB_AS_INDENT|TAG_RESOLVE_FAILED)$/.test(code) &&
    !/same column|followed by/.test(message)
  );
}

/** The text has no byte order mark, and its lines end in "\n". */
export async function* readYaml(
  whole: string,
  call: Call,
  keepLayout = false,
  withLeading = true,
): AsyncGenerator<Node, void> {
  if (/[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd\u{10000}-\u{10ffff}]|[\u2028\u2029]/u.test(whole)) {
    throw new Refusal("this shell's yq reads only UTF-8 with no control characters");
  }
  let leading = withLeading ? leadingOf(whole) : "";
  const text = whole.slice(leading.length);
  const parser = new Parser();
  const composer = newComposer();
  let start = 0;
  let tokens = 0;

  /** The library gives out a document only once it has taken in the next. */
  const waiting: Batches[] = [];

  async function* convert(documents: Iterable<Document.Parsed>): AsyncGenerator<Node, void> {
    for (const document of documents) {
      const batches = waiting.shift() ?? new Batches(call);
      const [error] = [...batches.errors, ...document.errors];
      if (error && mayBeReadable(error, text)) {
        throw new Refusal(`this shell's yq cannot read this YAML: ${error.message}`);
      }
      if (error)
        throw new ToolError(
          `yaml: line ${whole.slice(0, leading.length + error.pos[0]).split("\n").length}: ${error.message}`,
        );
      const separator = /^---(?=\s|$)/gm;
      separator.lastIndex = Math.max(document.range[0] + 1, document.contents?.range[1] ?? 0);
      const end = separator.exec(text)?.index ?? text.length;
      const root = await new Converter(text, start, keepLayout, batches, call).document(document, end);
      root.leading = leading;
      [leading, start, tokens] = ["", end, 0];
      takeCount();
      yield root;
    }
  }

  async function* compose(token: CST.Token): AsyncGenerator<Node, void> {
    if (token.type === "document") {
      const batches = new Batches(call);
      await batches.compose(token.value);
      waiting.push(batches);
    }
    yield* convert(composer.next(token));
  }

  for (const lexeme of new Lexer().lex(text)) {
    if (++tokens > MAX_DOCUMENT_TOKENS || parser.stack.length > MAX_DEPTH) throw tooMuch();
    for (const token of parser.next(lexeme)) yield* compose(token);
    if (call.due(UNITS_PER_TOKEN + lexeme.length)) await call.rest();
  }
  for (const token of parser.end()) yield* compose(token);
  yield* convert(composer.end());
  if (leading) yield Object.assign(nothing(""), { leading });
}
