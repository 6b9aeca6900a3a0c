/** The operators with two sides: arithmetic, merging and comparing. */
import { ToolError } from "../../../process/src/errors.ts";
import { type Context, cross, type Operator, type Operators } from "./context.ts";
import { boolean, floatOf, floatText, integerOf, lacks, Node, nothing, signatureOf, typeOf } from "./node.ts";
import { compareText, inSequence, matches } from "./paths.ts";

type Calculation = (a: Node, b: Node, context: Context, flags: string) => Node;

export const isNumber = (node: Node): boolean => typeOf(node) === "!!int" || typeOf(node) === "!!float";
const mismatch = (verb: string, a: Node, b: Node): ToolError => new ToolError(`cannot ${verb} ${a.tag} and ${b.tag}`);

function numeric(
  verb: string,
  a: Node,
  b: Node,
  exact: ((x: bigint, y: bigint) => bigint) | undefined,
  rounded: (x: number, y: number) => number,
): Node {
  if (a.tag === "!!timestamp" || (typeOf(a) === "!!str" && verb !== "subtract"))
    throw lacks(`a way to ${verb} ${a.tag} and ${b.tag}`);
  if (!isNumber(a) || !isNumber(b))
    throw typeOf(b) === "!!str" && verb === "multiply" ? lacks("a way to repeat a string") : mismatch(verb, a, b);
  if (!exact || typeOf(a) !== "!!int" || typeOf(b) !== "!!int") {
    return Object.assign(a.bare(), {
      tag: a.tag.startsWith("!!") ? "!!float" : a.tag,
      value: floatText(rounded(floatOf(a), floatOf(b))),
    });
  }
  if (/^0[xXo]/.test(a.value)) throw lacks(`arithmetic on ${a.value}`);
  return Object.assign(a.bare(), { value: String(BigInt.asIntN(64, exact(integerOf(a), integerOf(b)))) });
}

const add: Calculation = (a, b, context) => {
  if (a.isNull) return a.replacedBy(b.copy());
  const sum = a.bare();
  if (a.kind !== "scalar" && a.content.length === 0) sum.style = "";
  if (a.kind === "seq") {
    const more =
      b.kind === "seq"
        ? b.content
        : b.isNull
          ? []
          : [Object.assign(b.copy(), { style: a.content[0]?.style ?? b.style })];
    return sum.fill([...a.content, ...more]);
  }
  if (a.kind === "alias") throw lacks("a way to add to an alias");
  if (a.kind !== b.kind) throw mismatch("add", a, b);
  if (a.kind === "map") {
    const entries = new Map(a.entries.map((entry) => [signatureOf(entry[0]), entry]));
    for (const [key, value] of b.entries)
      entries.set(signatureOf(key), [entries.get(signatureOf(key))?.[0] ?? key, value]);
    return sum.fill([...entries.values()].flat());
  }
  if (a.tag === "!!timestamp" || (typeOf(a) !== "!!str" && typeOf(b) !== "!!str"))
    return numeric(
      "add",
      a,
      b,
      (x, y) => x + y,
      (x, y) => x + y,
    );
  return Object.assign(sum, {
    tag: (typeOf(a) === "!!str" ? a : b).tag,
    value: context.held(a.value + (b.isNull ? "" : b.value)),
  });
};

const subtract: Calculation = (a, b) => {
  if (a.isNull) return a.replacedBy(b.copy());
  if (a.kind !== "seq" || b.kind !== "seq")
    return numeric(
      "subtract",
      a,
      b,
      (x, y) => x - y,
      (x, y) => x - y,
    );
  if (b.content.some(({ kind }) => kind !== "scalar")) throw lacks("a way to subtract items that are not scalars");
  const unwanted = new Set(b.content.map((item) => signatureOf(item)));
  return a.bare().fill(a.content.filter((item) => !unwanted.has(signatureOf(item))));
};

/** The flags: `+` appends arrays, `d` merges them by index, `?` sets only keys that exist, and `n` only new ones. */
function mergeInto(place: Node, from: Node, context: Context, flags: string): void {
  const mayWrite = !flags.includes("n") || place.isNull;
  const deep = from.kind === "map" || (from.kind === "seq" && flags.includes("d"));
  if (from.kind === "seq" && flags.includes("+")) place.assign(add(place, from, context, ""));
  else if (mayWrite && deep) place.assignAttributes(from);
  else if (mayWrite) place.assign(from);
  if (mayWrite) place.anchor = from.anchor;
  if (!deep || place.kind !== from.kind) return;
  const known = new Map(place.kind === "map" ? place.entries.map(([key, value]) => [key.value, value]) : []);
  for (const value of from.values) {
    const key = value.key as Node;
    if (key.tag === "!!merge") throw lacks("a way to merge a map that has <<");
    let inner = from.kind === "seq" ? inSequence(place, key.value)[0] : known.get(key.value);
    if (!inner && !flags.includes("?")) {
      if (place.content.length === 0) place.style = "";
      place.append(new Node("scalar", key.tag, key.value));
      inner = place.append(nothing());
    }
    if (inner && from.kind === "map" && !flags.includes("n")) inner.key?.assign(key);
    if (inner) mergeInto(inner, value, context, flags);
  }
}

export const multiply: Calculation = (a, b, context, flags) => {
  if (b.isNull) return a.copy();
  if (b.kind === "scalar" || (a.kind !== b.kind && !a.isNull))
    return numeric(
      "multiply",
      a,
      b,
      (x, y) => x * y,
      (x, y) => x * y,
    );
  const merged = a.copy();
  if (!a.head && !a.leading) merged.leading = b.leading;
  mergeInto(merged, b, context, flags);
  return merged;
};

const divide: Calculation = (a, b) => numeric("divide", a, b, undefined, (x, y) => x / y);

const remainder: Calculation = (a, b) => {
  if (b.value === "0" && a.tag === "!!int") throw new ToolError("cannot modulo by 0");
  return numeric(
    "take the remainder of",
    a,
    b,
    (x, y) => x % y,
    (x, y) => x % y,
  );
};

const plain =
  (calculate: Calculation): Operator =>
  (context, { operands, text }) =>
    cross(
      context.readOnly,
      operands,
      (a, b) => (a && b ? calculate(a, b, context, text) : (a ?? b)?.copy()),
      calculate === add && context.nodes.length > 0,
    );

const compound =
  (calculate: Calculation): Operator =>
  async (context, { operands: [where, what], text }) => {
    await context.each(await context.evaluate(where), (place) => {
      const before = place.copy();
      return context.each(context.readOnly.groups, async (group) =>
        context.each(await group.evaluate(what), (value) => void place.assign(calculate(before, value, context, text))),
      );
    });
    return context.nodes;
  };

const verdict = (value: boolean, ...sides: (Node | undefined)[]): Node =>
  sides.find(Boolean)?.replacedBy(boolean(value)) ?? boolean(value);

function equal(a: Node | undefined, b: Node | undefined): boolean {
  if (!a || !b) return (a ?? b)?.isNull ?? true;
  return a.isNull ? b.isNull : a.kind === "scalar" && b.kind === "scalar" && matches(a.value, b.value);
}

/** Below zero if the first comes first. Both are numbers, or else they are compared as text. */
export function order(a: Node, b: Node): number {
  if (
    /^\d{4}-\d\d?-\d/.test(a.value) &&
    (a.value.length !== b.value.length || /[+-]\d\d:\d\d$/.test(a.value + b.value))
  ) {
    throw lacks("a way to compare dates of different forms");
  }
  if (typeOf(a) === "!!int" && typeOf(b) === "!!int") return Number(integerOf(a) - integerOf(b));
  return isNumber(a) && isNumber(b) ? floatOf(a) - floatOf(b) : compareText(a.value, b.value);
}

export function holds(sign: string, a: Node | undefined, b: Node | undefined): boolean {
  if (!a || !b) return a === b && sign.endsWith("=");
  if (a.kind !== "scalar" || b.kind !== "scalar") throw mismatch("compare", a, b);
  if (a.isNull || b.isNull) return a.isNull && b.isNull && sign.endsWith("=");
  const bothText = typeOf(a) === "!!timestamp" || (typeOf(a) === "!!str" && typeOf(b) === "!!str");
  if (!bothText && !(isNumber(a) && isNumber(b)))
    throw typeOf(b) === "!!timestamp" ? lacks("this comparison of dates") : mismatch("compare", a, b);
  const difference = order(a, b);
  return difference === 0 ? sign.endsWith("=") : difference < 0 === sign.startsWith("<");
}

const comparison: Operator = (context, { operator, operands }) =>
  cross(context, operands, (a, b) => verdict(holds(operator, a, b), a, b), true);

const logical =
  (decisive: boolean): Operator =>
  (context, { operands }) =>
    cross(
      context.readOnly,
      operands,
      (a, b) => verdict(Boolean(b?.isTrue), a, b),
      true,
      (a) => (Boolean(a?.isTrue) === decisive ? verdict(decisive, a) : undefined),
    );

function contains(a: Node, b: Node, context: Context): boolean {
  context.due(10 * (a.content.length + 1));
  if (a.kind === "seq")
    return (b.kind === "seq" ? b.content : [b]).every((wanted) =>
      a.content.some((item) => contains(item, wanted, context)),
    );
  if (a.kind === "alias") throw new ToolError("an alias is not yet supported for contains");
  if (a.kind !== b.kind) return false;
  if (a.kind === "scalar")
    return a.tag === b.tag && (a.isNull || (a.tag === "!!str" ? a.value.includes(b.value) : a.value === b.value));
  return b.values.every((wanted) =>
    a.values.some((value) => value.key?.value === wanted.key?.value && contains(value, wanted, context)),
  );
}

/** Each of the pairs is compared in one go. */
const MAX_CONTAINS_PAIRS = 2_000_000;

export const ARITHMETIC_OPERATORS: Operators = {
  "+": plain(add),
  "-": plain(subtract),
  "*": plain(multiply),
  "/": plain(divide),
  "%": plain(remainder),
  "+=": compound(add),
  "-=": compound(subtract),
  "*=": compound(multiply),
  "==": (context, { operands }) => cross(context, operands, (a, b) => verdict(equal(a, b), a, b), true),
  "!=": (context, { operands }) => cross(context.readOnly, operands, (a, b) => verdict(!equal(a, b), a, b), true),
  "<": comparison,
  "<=": comparison,
  ">": comparison,
  ">=": comparison,
  and: logical(false),
  or: logical(true),
  "//": (context, { operands }) =>
    cross(
      context,
      operands,
      (a, b) => b ?? a,
      true,
      (a) => (a?.isTrue ? a : undefined),
    ),
  contains: (context, { operands }) =>
    cross(
      context.readOnly,
      [{ operator: ".", text: "", operands: [] }, ...operands],
      (a = nothing(), b = nothing()) => {
        if (a.kind !== b.kind) throw new ToolError(`${b.tag} cannot check contained in ${a.tag}`);
        if (sizeOf(a) * sizeOf(b) > MAX_CONTAINS_PAIRS) throw lacks("contains for this much data");
        return verdict(contains(a, b, context), a);
      },
    ),
};

const sizeOf = (node: Node): number => node.content.reduce((size, child) => size + sizeOf(child), 1);
