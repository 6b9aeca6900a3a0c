/**
 * JSONata under a budget. Only this file imports it, and only when an expression is used. A Worker's clock stands
 * still while it computes, so work is counted: each step, and the size of what an operator or a function is given.
 */
import jsonata from "jsonata";
import { RE2JS } from "re2js";
import { breathe } from "../../vfs/src/committer.ts";

const STEP_BUDGET = 500_000;
const CHARACTERS_PER_STEP = 32;
const STEPS_PER_TURN = 10_000;
const MAX_SEQUENCE = 50_000;
/** Each open call holds kilobytes, so the steps alone would let a recursion outgrow the object's memory. */
const MAX_OPEN_CALLS = 2000;
const MAX_WEIGHT = 4 * 1024 * 1024;
const MAX_REGEX_PROGRAM = 5000;
/** Functions that are refused: they are not deterministic, or they run code that was never checked. */
const REFUSED = new Set(["eval", "now", "millis", "random", "shuffle"]);

export type Expression = (input: unknown, bindings: Record<string, unknown>) => Promise<unknown>;

type Node = jsonata.ExprNode;
type Implementation = (...values: unknown[]) => unknown;

const lengthOf = (value: unknown): number => (typeof value === "string" || Array.isArray(value) ? value.length : 0);

function isFunction(value: unknown): boolean {
  const { implementation, environment } = Object(value) as Partial<jsonata.Focus> & { implementation?: unknown };
  return [value, implementation, environment?.lookup].some((part) => typeof part === "function");
}

class Meter {
  spent = 0;
  openCalls = 0;
  private rested = 0;
  private weights = new WeakMap<object, number>();

  restart(): void {
    this.spent = 0;
    this.openCalls = 0;
    this.rested = 0;
    this.weights = new WeakMap();
  }

  charge(characters: number): void {
    this.spent += characters / CHARACTERS_PER_STEP;
    if (this.spent > STEP_BUDGET) throw new Error(`the expression is past its budget of ${STEP_BUDGET} steps`);
  }

  /** Lets commits in while a long evaluation runs. */
  step(): Promise<void> | undefined {
    this.charge(CHARACTERS_PER_STEP);
    if (this.spent - this.rested < STEPS_PER_TURN) return undefined;
    this.rested = this.spent;
    return breathe();
  }

  /** About the length of its JSON, in which a part that is shared counts each time. */
  weigh(value: unknown): number {
    if (typeof value !== "object" || value === null) return lengthOf(value) + 4;
    let weight = this.weights.get(value);
    if (weight !== undefined) return weight;
    weight = 4;
    if (Array.isArray(value)) for (const item of value) weight += this.weigh(item);
    else if (!isFunction(value))
      for (const [key, item] of Object.entries(value)) weight += key.length + this.weigh(item);
    this.weights.set(value, weight);
    return weight;
  }
}

/** A date's picture can ask for any width. */
const pictureCost = (picture: unknown): number =>
  lengthOf(picture) > 256 || /,[^\]]*\d{3}/.test(String(picture)) ? Number.POSITIVE_INFINITY : 0;

/** The functions whose work can outgrow their arguments, and its size in characters. */
const COSTS: Record<string, (values: unknown[], meter: Meter) => number> = {
  pad: ([, width]) => 8 * Math.abs(Number(width) || 0),
  join: ([items, separator]) => lengthOf(items) * lengthOf(separator),
  replace: ([text, , replacement]) => lengthOf(text) * lengthOf(replacement),
  distinct: ([items], meter) => (lengthOf(items) * meter.weigh(items)) / 32,
  sort: ([items]) => lengthOf(items) ** 2 / 8,
  // Spelling Infinity in letters never ends, and a division by zero gives it.
  formatInteger: ([value]) => Math.log10(1 + Math.abs(Number(value) || 0)),
  fromMillis: ([, picture]) => pictureCost(picture),
  // Given a format string, it runs a native regular expression, whose backtracking has no bound.
  toMillis: ([, picture]) => (picture === undefined ? 0 : Number.POSITIVE_INFINITY),
};

function compileRegex({ source, ignoreCase, multiline }: RegExp): RE2JS {
  const flags = (ignoreCase ? RE2JS.CASE_INSENSITIVE : 0) | (multiline ? RE2JS.MULTILINE : 0);
  const program = RE2JS.compile(RE2JS.translateRegExp(source), flags);
  if (program.programSize() > MAX_REGEX_PROGRAM) throw new Error(`the regular expression /${source}/ is too complex`);
  return program;
}

/** The part of `RegExp` that JSONata uses, in time linear in the text. */
function regexEngine(programs: Map<RegExp, RE2JS>, meter: Meter): RegExpConstructor {
  class LinearRegex {
    lastIndex = 0;

    constructor(private readonly literal: RegExp) {}

    exec(text: string): ((string | undefined)[] & { index: number }) | null {
      const program = programs.get(this.literal) ?? compileRegex(this.literal);
      meter.charge((text.length - this.lastIndex + 1) * program.programSize());
      const matcher = program.matcher(text);
      if (!matcher.find(this.lastIndex)) return null;
      this.lastIndex = matcher.end();
      const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, i) => matcher.group(i) ?? undefined);
      return Object.assign(groups, { index: matcher.start() });
    }
  }
  return LinearRegex as unknown as RegExpConstructor;
}

function nodesOf(root: Node): Node[] {
  const seen = new Set<object>([root]);
  for (const part of seen) {
    for (const child of Object.values(part)) if (typeof child === "object" && child !== null) seen.add(child);
  }
  return [...seen].filter((part): part is Node => "type" in part);
}

/** The operands that a node may read in full, and whose size therefore counts as work. */
function operandsOf(node: Node): unknown[] {
  if (node.type === "function") return node.arguments ?? [];
  if (node.type === "template") return node.parts?.map((part) => typeof part === "object" && part.expression) ?? [];
  return ["binary", "apply"].includes(node.type) ? [node.lhs, node.rhs] : [];
}

/** Throws if the source is invalid. The result has one meter, so its evaluations must not overlap. */
export async function compile(source: string, worked: (characters: number) => void): Promise<Expression> {
  const meter = new Meter();
  const programs = new Map<RegExp, RE2JS>();
  const expression = jsonata(source, { sequence: MAX_SEQUENCE, RegexEngine: regexEngine(programs, meter) });
  const nodes = nodesOf(expression.ast());
  for (const { type, value } of nodes) {
    if (type === "variable" && REFUSED.has(value)) throw new Error(`a projection cannot use $${value}`);
    // The bound arguments would be reused on each call without being counted as work.
    if (type === "partial") throw new Error("a projection cannot use partial application; write a function");
    if (value instanceof RegExp) programs.set(value, compileRegex(value));
  }
  const operands = new Set(nodes.flatMap(operandsOf));
  // JSONata's own depth limit also counts the keys of a grouping, which it evaluates side by side.
  const inFunctions = nodes.filter(({ type }) => type === "lambda").flatMap(nodesOf);
  const innerCalls = new Set(inFunctions.filter(({ type }) => ["function", "apply"].includes(type)));

  for (const [name, cost] of Object.entries(COSTS)) {
    const original: { implementation: Implementation } = await jsonata(`$${name}`).evaluate(undefined);
    function implementation(this: unknown, ...values: unknown[]): unknown {
      meter.charge(cost(values, meter));
      return original.implementation.apply(this, values);
    }
    Object.defineProperty(implementation, "length", { value: original.implementation.length });
    expression.assign(name, { ...original, implementation });
  }

  const hook = (
    name: string,
    callback: (node: Node, input: unknown, frame: unknown, result: unknown) => unknown,
  ): void => expression.assign(Symbol.for(`jsonata.__evaluate_${name}`) as unknown as string, callback);
  hook("entry", (node, input) => {
    const { type, arguments: given } = node;
    if (innerCalls.has(node) && ++meter.openCalls > MAX_OPEN_CALLS)
      throw new Error(`the expression is past its budget of ${MAX_OPEN_CALLS} nested calls`);
    const readsInput = type === "descendant" || (type === "function" && (!given?.length || typeof input === "string"));
    if (readsInput || type === "wildcard") meter.charge(meter.weigh(input));
    return meter.step();
  });
  hook("exit", (node, _input, _frame, result) => {
    if (innerCalls.has(node)) meter.openCalls--;
    const weight = meter.weigh(result);
    if (weight > MAX_WEIGHT)
      throw new Error(`the expression is past its budget of ${MAX_WEIGHT} characters for a value`);
    meter.charge(operands.has(node) ? weight : lengthOf(result));
  });

  return async (input, bindings) => {
    meter.restart();
    const result: unknown = await expression.evaluate(input, bindings);
    worked(meter.spent * CHARACTERS_PER_STEP);
    JSON.stringify(result, (_, part) => {
      if (isFunction(part)) throw new Error("the expression gave a function, which is not JSON");
      return part;
    });
    return result;
  };
}
