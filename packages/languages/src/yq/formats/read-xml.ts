/** Reads XML into maps as yq does: attributes and children are entries, and a name that repeats holds a sequence. */
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { lacks, MAX_DEPTH, MAX_NODES, Node, nothing, string, tooMuch } from "../node.ts";

/** The keys that stand for what is not a child element. */
export interface XmlKeys {
  attribute: string;
  content: string;
  instruction: string;
  directive: string;
}

export const XML_KEYS: XmlKeys = { attribute: "+@", content: "+content", instruction: "+p_", directive: "+directive" };

const UNITS_PER_TOKEN = 150;
/** One token is handled in one go. */
const MAX_TOKEN_CHARS = 1_000_000;
const NAME = String.raw`[\p{L}_][\p{L}\w.-]*(?::[\p{L}\w.-]+)?`;
const SPACE = String.raw`[ \t\r\n]`;
const TOKEN = new RegExp(
  [
    "(?<characters>[^<]+)",
    `<(?<start>${NAME})`,
    `</(?<end>${NAME})${SPACE}*>`,
    "<!--(?<comment>.*?)-->",
    String.raw`<!\[CDATA\[(?<raw>.*?)\]\]>`,
    String.raw`<\?(?<target>${NAME})(?=${SPACE}|\?)${SPACE}*(?!${SPACE})(?<instruction>.*?)\?>`,
    `<!(?<directive>[A-Za-z][^<>"']*(?:(?:"[^"]*"|'[^']*')[^<>"']*)*)>`,
  ].join("|"),
  "suy",
);
const IN_TAG = new RegExp(`${SPACE}*(?:(/?>)|(${NAME})${SPACE}*=${SPACE}*("[^"<]*"|'[^'<]*'))`, "uy");
export const NOT_IN_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
const VISIBLE = String.raw`\p{L}\p{M}\p{N}\p{P}\p{S}`;
const FIRST_VISIBLE = new RegExp(`[${VISIBLE}]`, "u");
const AFTER_LAST_VISIBLE = new RegExp(`(?<=[${VISIBLE}])[^${VISIBLE}]+$`, "u");
const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", apos: "'", quot: '"' };

/** yq forgives much, and then drops parts of the document without a word. */
const malformed = (): Error => lacks("a reader for this XML, which is malformed or declares its own entities");

class Element {
  readonly children = new Map<string, { all: Element[]; foot: string }>();
  /** What came last inside it, which decides where a comment goes. */
  after: "nothing" | "element" | "text" = "nothing";
  newest: { all: Element[]; foot: string } | undefined;
  head = "";
  line = "";
  foot = "";

  constructor(
    readonly name: string,
    readonly texts: string[] = [],
  ) {}

  add(child: Element): void {
    if (this.children.get(child.name)?.all.push(child)) return;
    this.newest = { all: [child], foot: "" };
    this.children.set(child.name, this.newest);
  }

  addComment(text: string): void {
    const { newest } = this;
    if (this.after === "text") this.line = joined(this.line, text);
    else if (this.after === "nothing") this.head = joined(this.head, text);
    else if (newest?.all[0]?.children.size) newest.foot = joined(this.foot, text);
    else {
      const owner = newest?.all.at(-1) ?? this;
      owner.foot = joined(owner.foot, text);
    }
  }
}

const joined = (a: string, b: string, gap = " "): string => (a && b ? a + gap + b : a || b);
const withLineFeeds = (text: string): string => text.replace(/\r\n?/g, "\n");

function unescaped(text: string): string {
  return withLineFeeds(text).replace(/&(?:#(x[\da-fA-F]+|\d+)|(lt|gt|amp|apos|quot));/g, (_, number, name) => {
    if (name) return ENTITIES[name] ?? "";
    const point = Number(`0${number}`);
    if (point > 0x10ffff || NOT_IN_XML.test(String.fromCodePoint(point))) throw malformed();
    return String.fromCodePoint(point);
  });
}

function checkDeclaration(declaration: string, document: string): void {
  const [version = "1.0", encoding = "utf-8"] = ["version", "encoding"].map(
    (name) => new RegExp(`${name}=["']([^"']*)`).exec(declaration)?.[1],
  );
  const isPlain = /^(us-ascii|iso-8859-1|windows-1252)$/i.test(encoding) && !/[^\0-\x7f]/.test(document);
  if (version !== "1.0" || !(isPlain || /^utf-8$/i.test(encoding)))
    throw lacks(`a reader for XML ${version} in ${encoding}`);
}

async function parse(text: string, keys: XmlKeys, call: Call): Promise<Element> {
  const root = new Element("");
  const open = [root];
  let [at, count] = [0, 0];
  const take = (pattern: RegExp): RegExpExecArray => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (!match) throw malformed();
    if (match[0].length > MAX_TOKEN_CHARS || ++count > 2 * MAX_NODES || open.length > MAX_DEPTH / 2) throw tooMuch();
    if (NOT_IN_XML.test(match[0])) throw malformed();
    at += match[0].length;
    call.due(UNITS_PER_TOKEN + 5 * match[0].length);
    return match;
  };
  const close = (): void => {
    const element = open.pop() as Element;
    open.at(-1)?.add(element);
  };
  while (at < text.length) {
    const top = open.at(-1) as Element;
    const isFirst = at === 0;
    const { characters, start, end, comment, raw, target, instruction = "", directive } = take(TOKEN).groups ?? {};
    if (start) {
      const element = new Element(start);
      top.after = "element";
      open.push(element);
      let found = take(IN_TAG);
      for (; !found[1]; found = take(IN_TAG)) {
        element.add(new Element(keys.attribute + found[2], [unescaped(found[3]?.slice(1, -1) ?? "")]));
        if (call.due(0)) await call.rest();
      }
      if (found[1] === "/>") close();
    } else if (end) {
      if (end !== top.name) throw malformed();
      close();
    } else if (comment !== undefined) {
      if (/--|-$/.test(comment)) throw malformed();
      top.addComment(comment);
    } else if (target) {
      if (target === "xml" && top.children.has(keys.instruction + target)) throw malformed();
      if (target === "xml") checkDeclaration(instruction, top === root ? text : "\x80");
      top.add(new Element(keys.instruction + target, [instruction]));
    } else if (directive) top.add(new Element(keys.directive, [directive]));
    else {
      if (characters?.includes("]]>")) throw malformed();
      const whole = raw === undefined ? unescaped(characters ?? "") : withLineFeeds(raw);
      const first = whole.search(FIRST_VISIBLE);
      if (first >= 0 && isFirst) throw new ToolError("invalid XML: there is text before the first element");
      if (first >= 0) {
        top.texts.push(whole.slice(first).replace(AFTER_LAST_VISIBLE, ""));
        top.after = "text";
      }
    }
    if (call.due(0)) await call.rest();
  }
  if (open.length > 1) throw malformed();
  return root;
}

/** As a YAML comment, which is how yq holds it. */
const asComment = (text: string): string =>
  text &&
  `#${text
    .replace(/(^|\n)([A-Za-z])/g, "$1 $2")
    .replace(/(?<! ) +$/, "")
    .replaceAll("\n", "\n#")}`;

function commented(node: Node, head: string, line: string, foot: string): Node {
  if (head || line || foot) node.flaw = "this shell's yq does not carry comments over to YAML";
  return Object.assign(node, { head, line, foot });
}

const nodeOfTexts = (texts: string[]): Node =>
  texts.length > 1 ? new Node("seq", "!!seq").adopt(texts.map(string)) : (texts.map(string)[0] ?? nothing(""));

async function convert(element: Element, keys: XmlKeys, call: Call): Promise<Node> {
  const [head = "", line = "", foot = ""] = [element.head, element.line, element.foot].map(asComment);
  if (call.due(UNITS_PER_TOKEN + head.length + line.length + foot.length)) await call.rest();
  if (element.children.size === 0) {
    const value = nodeOfTexts(element.texts);
    const [first] = value.content;
    if (first) commented(first, line, "", "");
    return commented(value, head, first ? "" : line, foot);
  }
  const content: Node[] = [];
  if (element.texts.length > 0)
    content.push(commented(string(keys.content), head, line, foot), nodeOfTexts(element.texts));
  let above = head;
  for (const [name, { all, foot: below }] of element.children) {
    const [only] = all;
    if (all.length === 1 && only?.head && only.children.size === 0) {
      if (only.texts.length > 0) above = joined(above, only.head.trim(), "\n");
      else only.line = only.head;
      only.head = "";
    }
    const values: Node[] = [];
    for (const child of all) values.push(await convert(child, keys, call));
    const value = values.length > 1 ? new Node("seq", "!!seq").adopt(values) : (values[0] as Node);
    content.push(commented(string(name), above, "", asComment(below)), value);
    above = "";
  }
  return new Node("map", "!!map").adopt(content);
}

export async function* readXml(text: string, keys: XmlKeys, call: Call): AsyncGenerator<Node, void> {
  yield await convert(await parse(text, keys, call), keys, call);
}
