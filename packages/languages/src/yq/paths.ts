/** The operators that find places in a document, and those that change them. */
import { ToolError } from "../../../process/src/errors.ts";
import { type Context, cross, forEach, type Operator, type Operators } from "./context.ts";
import { type Expression, make } from "./expression.ts";
import {
  boolean,
  exploded,
  integer,
  integerOf,
  lacks,
  MAX_DEPTH,
  Node,
  nothing,
  type Style,
  sequence,
  string,
  tooMuch,
} from "./node.ts";

/** The most steps that one match of a wildcard may take. */
const MAX_WILDCARD_STEPS = 10_000_000;

/** In keys and in `==`, yq takes `*` and `?` as wildcards. */
export function matches(text: string, pattern: string): boolean {
  if (!/[*?]/.test(pattern)) return text === pattern;
  if (text.length * pattern.length > MAX_WILDCARD_STEPS) throw tooMuch();
  let [at, place, star, mark] = [0, 0, -1, 0];
  while (at < text.length) {
    if (pattern[place] === "*") [star, mark] = [place++, at];
    else if (pattern[place] === "?" || pattern[place] === text[at]) [at, place] = [at + 1, place + 1];
    else if (star < 0) return false;
    else [place, at] = [star + 1, ++mark];
  }
  return /^\**$/.test(pattern.slice(place));
}

/** Undefined wants every key. What `<<` brings is found too, and a later entry hides an earlier one. */
function lookUp(
  context: Context,
  map: Node,
  wanted: string | undefined,
  found = new Map<string, Node>(),
  depth = 0,
): Map<string, Node> {
  if (depth > MAX_DEPTH) throw tooMuch();
  context.due(10 * map.content.length);
  for (let i = 0; i < map.content.length; i += 2) {
    const [key, value] = [map.content[i] as Node, map.content[i + 1] as Node];
    if (key.tag === "!!merge" && wanted !== key.value) {
      const source = value.alias ?? value;
      if (depth > 8) throw lacks("merges with << that are nested this deeply");
      for (const each of source.kind === "seq" ? source.content : [source])
        lookUp(context, each.alias ?? each, wanted, found, depth + 1);
    } else if (wanted === undefined || matches(key.value, wanted)) found.set(key.value, value);
  }
  return found;
}

function inMap(context: Context, map: Node, key: Node): Node[] {
  const found = [...lookUp(context, map, key.value).values()];
  if (found.length > 0 || context.isReadOnly) return found;
  if (map.content.length === 0) map.style = "";
  map.append(key.copy());
  return [map.append(nothing())];
}

export function inSequence(list: Node, index: string, optional = false): Node[] {
  if (!/^[-+]?\d+$/.test(index)) {
    if (optional) return [];
    throw new ToolError(`cannot index array with '${index}'`);
  }
  if (list.content.length === 0 && Number(index) >= 0) list.style = "";
  while (list.content.length <= Number(index)) list.append(nothing());
  const item = list.content.at(Number(index));
  if (!item) throw new ToolError(`index [${index}] out of range, array size is ${list.content.length}`);
  return [item];
}

function index(context: Context, given: Node, indices: Node[], optional: boolean): Node[] {
  const node = given.alias ?? given;
  if (node.isNull) Object.assign(node, { tag: "", kind: indices[0] && indices[0].tag !== "!!int" ? "map" : "seq" });
  if (node.kind === "seq")
    return indices.length > 0 ? indices.flatMap(({ value }) => inSequence(node, value, optional)) : [...node.content];
  if (node.kind !== "map") return [];
  return indices.length > 0
    ? indices.flatMap((key) => inMap(context, node, key))
    : [...lookUp(context, node, undefined).values()];
}

export const childrenOf = (context: Context, node: Node): Node[] => index(context, node, [], false);

const byKey = forEach((given, context, { operator, text }) => {
  const node = given.alias ?? given;
  if (node.isNull && !context.isReadOnly) Object.assign(node, { tag: "", kind: "map" });
  if (node.kind === "map") return inMap(context, node, string(text));
  return node.kind === "seq" ? inSequence(node, text, operator === "key?") : [];
});

const descend = forEach((top, _context, { operator }) => {
  const all: Node[] = [];
  for (const pending = [top]; pending.length > 0; ) {
    const node = pending.pop() as Node;
    all.push(node);
    for (const child of (operator === "..." ? node.content : node.values).toReversed()) pending.push(child);
  }
  return all;
});

export async function update(context: Context, places: Node[], change: Expression | undefined): Promise<void> {
  await context.each(places.toReversed(), async (place) => {
    const value = await context.on(place).first(change);
    if (value) place.assign(value);
    return undefined;
  });
}

const STYLES = ["", "double", "single", "literal", "folded", "flow"];
const PLACES = {
  linecomment: ["line"],
  headcomment: ["head"],
  footcomment: ["foot"],
  comments: ["line", "head", "foot"],
} as const;

function setAttribute(node: Node, name: string, value: string): void {
  if (name === "style") {
    if (!STYLES.includes(value)) throw lacks(`the style ${value}`);
    [node.style, node.tagged] = [value as Style, false];
  } else if (name === "tag" || name === "anchor") node[name] = value;
  else if (name === "alias") throw lacks("a way to make an alias");
  else {
    const places: readonly ("line" | "head" | "foot")[] = PLACES[name as keyof typeof PLACES];
    if (value && places.length > 1) throw lacks("a way to set all comments but to nothing");
    for (const place of places) node.comment(place, value);
    if (places.includes("head")) node.leading = "";
  }
}

const assignAttribute: Operator = async (context, { operator, text, operands: [where, what] }) => {
  const fixed = operator === "attribute=" ? ((await context.readOnly.first(what))?.value ?? "") : undefined;
  await context.each(await context.evaluate(where), async (node) => {
    setAttribute(node, text, fixed ?? (await context.on(node).readOnly.first(what))?.value ?? "");
    return undefined;
  });
  return context.nodes;
};

const attribute = (read: (node: Node) => string): Operator => forEach((node) => node.replacedBy(string(read(node))));
const commentText = (comment: string): string => comment.replace(/^# /gm, "");
const fromOrigin = (name: "document" | "file"): Operator =>
  forEach((node) => node.replacedBy(integer(node.root.origin?.[name] ?? 0)));

function pathOf(node: Node | undefined): Node[] {
  const key = node?.isKey ? node : node?.key;
  return key ? [...pathOf(node?.parent), key.tag === "!!int" ? integer(integerOf(key)) : string(key.value)] : [];
}

/** The expression that goes where a list of keys and indices leads. */
function follow({ kind, content }: Node): Expression {
  if (kind !== "seq" || content.some(({ tag }) => tag !== "!!str" && tag !== "!!int"))
    throw new ToolError("expected a path: an array of strings and integers");
  if (content.length > MAX_DEPTH) throw tooMuch();
  const step = (of: Expression, { tag, value }: Node): Expression =>
    tag === "!!int"
      ? make("index", [of, make("[]", [make("number", [], value)])])
      : make("|", [of, make("key.", [], value)]);
  return content.reduce(step, make("."));
}

async function single(context: Context, expression: Expression | undefined): Promise<Node> {
  const results = await context.readOnly.evaluate(expression);
  if (results.length !== 1) throw new ToolError(`expected a single value but found ${results.length}`);
  return results[0] as Node;
}

export const PATH_OPERATORS: Operators = {
  ".": ({ nodes }) => nodes,
  "..": descend,
  "...": descend,
  "key.": byKey,
  "key?": byKey,
  async index(context, { text, operands: [of, list] }) {
    const nodes = await context.evaluate(of);
    const indices = list?.operands[0] ? ((await context.readOnly.first(list))?.content ?? []) : [];
    return context.each(nodes, (node) => index(context, node, indices, text === "?"));
  },
  slice: async (context, { operands: [of, ...ends] }) =>
    context.each(await context.evaluate(of), async (node) => {
      const bounds = await context.each(ends, (end) => context.on(node).evaluate(end));
      if (bounds.length !== 2) throw new ToolError("expected to find 1 number for each end of the slice");
      const [from, to] = bounds.map((bound) => Number(integerOf(bound)));
      if (node.kind === "seq") return node.replacedBy(sequence(node.content.slice(from, to)));
      if (node.tag !== "!!str") throw lacks(`slices of ${node.tag}`);
      return Object.assign(node.replacedBy(string([...node.value].slice(from, to).join(""))), { style: node.style });
    }),
  async "="(context, { operands }) {
    await context.evaluate(operands[0]);
    await cross(context.readOnly, operands, (place, value) => void place?.assign(value as Node));
    return context.nodes;
  },
  async "|="(context, { operands: [where, change] }) {
    await update(context, await context.evaluate(where), change);
    return context.nodes;
  },
  "attribute=": assignAttribute,
  "attribute|=": assignAttribute,
  async del(context, { operands: [where] }) {
    const doomed = new Set(await context.readOnly.evaluate(where));
    const top = [...doomed].findLast(({ parent }) => !parent);
    if (top && doomed.size > 1) throw lacks("a way to delete several documents at once");
    await context.each([...new Set([...doomed].map(({ parent }) => parent))], (parent) => {
      const kept = (node: Node, i: number): boolean =>
        !doomed.has(node) && !(parent?.kind === "map" && doomed.has(parent.content[i ^ 1] as Node));
      return void parent?.adopt(parent.content.filter(kept));
    });
    return context.nodes.filter((node) => node !== top);
  },
  async setpath(context, { operands: [block] }) {
    if (block?.operator !== ";") throw new ToolError("setpath must be given a block (;)");
    const where = follow(await single(context, block.operands[0]));
    return context.each(context.nodes, async (node) => {
      const value = await single(context.on(node), block.operands[1]);
      for (const place of await context.on(node).evaluate(where)) place.assign(value);
      return node;
    });
  },
  async delpaths(context, { operands: [list] }) {
    const paths = await single(context, list);
    if (paths.kind !== "seq") throw new ToolError(`expected a sequence of sequences, but found ${paths.tag}`);
    let { nodes } = context;
    for (const path of paths.content) nodes = await context.on(nodes).evaluate(make("del", [follow(path)]));
    return nodes;
  },
  async with(context, { operands: [block] }) {
    if (block?.operator !== ";") throw new ToolError("with must be given a block (;)");
    await context.each(await context.evaluate(block.operands[0]), (node) =>
      context.on(node).evaluate(block.operands[1]),
    );
    return context.nodes;
  },
  async explode(context, { operands: [where] }) {
    await context.each(await context.evaluate(where), (node) => {
      const { kind, tag, value, style, content } = exploded(node);
      return Object.assign(node, { kind, tag, value, style, anchor: "", alias: undefined }).adopt(content);
    });
    return context.nodes;
  },
  async sortkeys(context, { operands: [where] }) {
    await context.each(await context.readOnly.evaluate(where), (node) =>
      node.kind === "map" ? node.adopt(node.entries.sort(([a], [b]) => compareText(a.value, b.value)).flat()) : node,
    );
    return context.nodes;
  },
  key: forEach(({ key }) => key),
  iskey: forEach((node) => node.replacedBy(boolean(node.isKey))),
  parent: forEach((node, _context, { text }) => {
    let above: Node | undefined = node;
    for (let levels = Number(text || 1); above && levels > 0; levels--) above = above.parent;
    return above;
  }),
  path: forEach((node) => node.replacedBy(new Node("seq", "!!seq").adopt(pathOf(node)))),
  tag: attribute(({ tag }) => tag),
  kind: attribute(({ kind }) => kind),
  style: attribute(({ style, tagged }) => (tagged ? "tagged" : style)),
  anchor: attribute(({ anchor }) => anchor),
  alias: attribute(({ value }) => value),
  linecomment: attribute(({ line }) => commentText(line)),
  headcomment: attribute(({ head, leading }) =>
    commentText(leading.replace(/^---.*\n/gm, "").replace(/\n$/, "") || head),
  ),
  footcomment: attribute(({ foot }) => commentText(foot)),
  filename: attribute((node) => node.root.origin?.name ?? ""),
  documentindex: fromOrigin("document"),
  fileindex: fromOrigin("file"),
  splitdoc: ({ nodes }) =>
    nodes.map((node, document) =>
      Object.assign(node, {
        parent: undefined,
        origin: { file: 0, name: "", together: false, ...node.root.origin, document },
      }),
    ),
};

/** By UTF-8 bytes, in which what lies beyond U+FFFF comes last. */
export function compareText(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
