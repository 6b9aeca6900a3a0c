/** The operators that join others, and those that build and reshape maps and sequences. */
import { ToolError } from "../../../process/src/errors.ts";
import { byteLength } from "../../../process/src/text.ts";
import { holds, multiply, order } from "./arithmetic.ts";
import { type Context, cross, forEach, type Operator, type Operators } from "./context.ts";
import type { Expression } from "./expression.ts";
import {
  boolean,
  integer,
  lacks,
  mapping,
  Node,
  nothing,
  sequence,
  signatureOf,
  string,
  tagOfPlain,
  typeOf,
} from "./node.ts";
import { childrenOf, update } from "./paths.ts";

/** A sort cannot rest. */
const MAX_SORTED = 50_000;

function itemsOf(node: Node, operator: string): Node[] {
  if (node.kind !== "seq") throw new ToolError(`${operator} only supports arrays, was ${node.tag}`);
  return node.content;
}

/** A new sequence in a node's place, with its comments. */
const rebuilt = (node: Node, items: Node[], style = node.style): Node =>
  Object.assign(node.replacedBy(sequence(items)), {
    style,
    leading: node.leading,
    head: node.head,
    line: node.line,
    foot: node.foot,
  });

/** A literal gives one result for each node, and one even where there are none. */
export const literal =
  (make: (context: Context, expression: Expression) => Node | Promise<Node>): Operator =>
  (context, expression) =>
    context.each(context.nodes.length > 0 ? context.nodes.map((node) => context.on(node)) : [context], (each) =>
      make(each, expression),
    );

const pipe: Operator = async (context, { operands: [left, right] }) => {
  if (left?.operator !== "as" && left?.operator !== "ref")
    return context.on(await context.evaluate(left)).evaluate(right);
  const [source, name] = left.operands;
  if (name?.operator !== "variable") throw new ToolError("RHS of 'as' operator must be a variable name e.g. $foo");
  return context.each(context.groups, async (group) => {
    const values = await group.readOnly.evaluate(source);
    if (values.length === 0) return group.evaluate(right);
    return group.each(values, (value) =>
      group.binding(name.text, left.operator === "as" ? value.copy() : value).evaluate(right),
    );
  });
};

const misplaced: Operator = (_context, { operator }) => {
  throw lacks(`${operator} in that place`);
};

const object: Operator = async (context, { operands: [body] }) => {
  if (!body) return [mapping([])];
  const pairs: Expression[] = [];
  for (let rest: Expression | undefined = body; rest; rest = rest.operator === "," ? rest.operands[1] : undefined) {
    pairs.push(rest.operator === "," ? (rest.operands[0] as Expression) : rest);
  }
  if (pairs.some(({ operator }) => operator !== ":")) throw lacks("objects with a key and no value");
  return context.each<Node | Node[]>(context.nodes.length > 0 ? context.nodes : [[]], async (node) => {
    let maps: Node[] = [];
    for (const { operands } of pairs) {
      const entries = await cross(context.on(node), operands, (key, value) => mapping([key, value] as Node[]));
      maps =
        maps.length === 0
          ? entries
          : await context.each(maps, (map) => context.each(entries, (entry) => multiply(map, entry, context, "")));
    }
    const [source] = [node].flat();
    return maps.map((map) =>
      Object.assign(map, { origin: source?.root.origin && { ...source.root.origin, together: false } }),
    );
  });
};

const rank = (node: Node): number => (node.isNull ? 0 : typeOf(node) === "!!bool" ? 1 + Number(node.isTrue) : 3);

const sortBy = forEach(async (node, context, { operands: [by] }) => {
  if (node.kind !== "seq" && node.kind !== "map")
    throw new ToolError(`node is not an array or map (it's a ${node.tag})`);
  if (node.content.length > MAX_SORTED) throw lacks(`a sort for more than ${MAX_SORTED} items`);
  const keyed: [Node, Node[]][] = [];
  for (const value of node.values) keyed.push([value, by ? await context.on(value).readOnly.evaluate(by) : [value]]);
  keyed.sort(([, left], [, right]) => {
    for (const [i, a] of left.slice(0, right.length).entries()) {
      const b = right[i] as Node;
      const difference = rank(a) - rank(b) || (rank(a) < 3 ? 0 : order(a, b));
      if (difference) return difference;
    }
    return left.length - right.length;
  });
  return node.bare().fill(keyed.flatMap(([value]) => (node.kind === "map" ? [value.key as Node, value] : [value])));
});

async function groupsOf(node: Node, context: Context, { operator, operands: [by] }: Expression): Promise<Node[][]> {
  const groups = new Map<string, Node[]>();
  for (const item of itemsOf(node, operator)) {
    const key = by ? await context.on(item).readOnly.first(by) : item;
    if (operator === "groupby" && key?.content.length) throw lacks("group_by for keys that are not scalars");
    const name = !key ? "null" : key.kind === "scalar" ? key.value : signatureOf(key, true);
    if (!groups.get(name)?.push(item)) groups.set(name, [item]);
  }
  return [...groups.values()];
}

const unique = forEach(async (node, ...rest) =>
  rebuilt(
    node,
    (await groupsOf(node, ...rest)).map(([first]) => first as Node),
  ),
);

const quantifier = forEach(async (node, context, { operator, operands: [condition] }) => {
  const results = await context.each(itemsOf(node, operator), (item) =>
    condition ? context.on(item).readOnly.first(condition) : item,
  );
  return node.replacedBy(
    boolean(operator.startsWith("any") ? results.some(({ isTrue }) => isTrue) : results.every(({ isTrue }) => isTrue)),
  );
});

const extreme = (sign: string): Operator =>
  forEach((node, context) =>
    childrenOf(context, node).reduce<Node | undefined>(
      (best, item) => (!best || holds(sign, item, best) ? item : best),
      undefined,
    ),
  );

function toEntries(node: Node): Node | undefined {
  if (node.isNull) return undefined;
  if (node.kind !== "map" && node.kind !== "seq") throw new ToolError(`${node.tag} has no keys`);
  return rebuilt(
    node,
    node.values.map((value) => mapping([string("key"), value.key as Node, string("value"), value])),
    "",
  );
}

function fromEntries(node: Node): Node {
  const content = itemsOf(node, "from_entries").flatMap((entry) =>
    ["key", "value"].map((name) => {
      const found = entry.kind === "map" && entry.values.find(({ key }) => key?.value === name);
      if (!found) throw new ToolError(`expected to find one '${name}' entry`);
      return found;
    }),
  );
  return Object.assign(node.bare(), { kind: "map", tag: "!!map" }).fill(content);
}

const flattened = (items: Node[], depth: number): Node[] =>
  items.flatMap((item) => (item.kind === "seq" && depth !== 0 ? flattened(item.content, depth - 1) : [item]));

const select = forEach(async (node, context, { operands: [condition] }) =>
  (await context.on(node).readOnly.evaluate(condition)).some(({ isTrue }) => isTrue) ? node : undefined,
);

const choose: Operator = async (context, { operator, operands: [list] }) => {
  const names = ((await context.first(list))?.content ?? []).map(({ value }) => value);
  return context.each(context.nodes, (node) => {
    if (node.kind !== "map") throw lacks(`${operator} for ${node.tag}`);
    const [entries, named] = [new Map(node.entries.map((entry) => [entry[0].value, entry])), new Set(names)];
    const wanted = operator === "pick" ? names : [...entries.keys()].filter((name) => !named.has(name));
    return node.bare().fill(wanted.flatMap((name) => entries.get(name) ?? []));
  });
};

export const COLLECTION_OPERATORS: Operators = {
  "|": pipe,
  async ","(context, { operands: [left, right] }) {
    const [first, second] = [await context.evaluate(left), await context.evaluate(right)];
    // Two assignments give the same nodes, which yq then has only once.
    return first === second ? first : [...first, ...second];
  },
  ";": misplaced,
  ":": misplaced,
  as: misplaced,
  ref: misplaced,
  async ireduce(context, { operands: [binding, block] }) {
    if (binding?.operator !== "as" || block?.operator !== ";")
      throw new ToolError("reduce must be given a variable and a block");
    const items = await context.evaluate(binding.operands[0]);
    let result = await context.evaluate(block.operands[0]);
    for (const item of items)
      result = await context
        .on(result)
        .binding(binding.operands[1]?.text ?? "", item)
        .evaluate(block.operands[1]);
    return result;
  },
  variable: ({ variables }, { text }) => [variables.get(text) ?? []].flat(),
  number: literal((_, { text }) => new Node("scalar", /^-?\d+$/.test(text) ? "!!int" : tagOfPlain(text), text)),
  boolean: literal((_, { text }) => new Node("scalar", "!!bool", text)),
  null: literal((_, { text }) => nothing(text)),
  async "[]"(context, { operands: [inner] }) {
    if (context.isTogether)
      return [sequence(await context.each(context.nodes, (node) => context.on(node).readOnly.evaluate(inner)))];
    return context.each(context.nodes, async (node) =>
      node.replacedBy(sequence(await context.on(node).evaluate(inner))),
    );
  },
  "{}": object,
  select,
  not: forEach((node) => node.replacedBy(boolean(!node.isTrue))),
  map: forEach(async (node, context, { operands: [each] }) => {
    const children = childrenOf(context, node);
    return children.length === 0
      ? node.copy()
      : Object.assign(sequence(await context.on(children).evaluate(each)), { style: node.style });
  }),
  filter: forEach(async (node, context, expression) =>
    Object.assign(sequence(await select(context.on(childrenOf(context, node)), expression)), { style: node.style }),
  ),
  mapvalues: forEach((node, context, { operands: [change] }) =>
    update(context, childrenOf(context, node), change).then(() => node),
  ),
  length: forEach((node) =>
    node.replacedBy(integer(node.kind !== "scalar" ? node.values.length : node.isNull ? 0 : byteLength(node.value))),
  ),
  keys: forEach((node) => {
    if (node.kind !== "map" && node.kind !== "seq")
      throw new ToolError(`cannot get keys of ${node.tag}, keys only works for maps and arrays`);
    return sequence(node.values.map(({ key }) => key as Node));
  }),
  async has(context, { operands: [what] }) {
    const { tag, value } = (await context.readOnly.first(what)) ?? nothing();
    const has = (node: Node): boolean =>
      node.kind === "map"
        ? node.values.some(({ key }) => key?.value === value)
        : node.kind === "seq" && tag === "!!int" && Number(value) < node.content.length;
    return context.each(context.nodes, (node) => node.replacedBy(boolean(has(node))));
  },
  sort: sortBy,
  sortby: sortBy,
  unique,
  uniqueby: unique,
  groupby: forEach(async (node, ...rest) => node.replacedBy(sequence((await groupsOf(node, ...rest)).map(sequence)))),
  reverse: forEach((node) => rebuilt(node, itemsOf(node, "reverse").toReversed())),
  flatten: forEach((node, _context, { text }) => node.fill(flattened(itemsOf(node, "flatten"), Number(text || -1)))),
  any: quantifier,
  all: quantifier,
  anyc: quantifier,
  allc: quantifier,
  first: forEach(async (node, context, expression) => {
    if (!expression.operands[0]) return node.content[0];
    for (const child of childrenOf(context, node))
      if ((await select(context.on(child), expression)).length > 0) return child;
    return undefined;
  }),
  min: extreme("<"),
  max: extreme(">"),
  pick: choose,
  omit: choose,
  toentries: forEach(toEntries),
  fromentries: forEach(fromEntries),
  withentries: forEach(async (node, context, { operands: [change] }) => {
    const entries = toEntries(node);
    const changed = await context.each(entries?.content ?? [], (entry) => context.on(entry).evaluate(change));
    return (
      entries &&
      fromEntries(Object.assign(sequence(changed), { leading: node.leading, head: node.head, foot: node.foot }))
    );
  }),
};
