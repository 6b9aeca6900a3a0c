/** What an operator works on. Unlike jq's, it gets all the results of the one before it at once. */
import type { Call } from "../../../process/src/call.ts";
import type { Expression } from "./expression.ts";
import { MAX_NODES, type Node, takeCount, tooMuch } from "./node.ts";

export type Operator = (context: Context, expression: Expression) => Node[] | Promise<Node[]>;
export type Operators = Record<string, Operator>;
type Results = Node | undefined | Node[];

const UNITS_PER_NODE = 30;
/** Text of this length counts as one node. */
const CHARS_PER_NODE = 20;
/** Most of the nodes that an expression makes are garbage at once. */
const MAX_MADE = 3 * MAX_NODES;

export class Context {
  constructor(
    private readonly run: { call: Call; operators: Operators; made: number },
    readonly nodes: Node[],
    readonly variables: ReadonlyMap<string, Node> = new Map(),
    /** Otherwise a look at a missing key makes it, which is how an assignment finds its place. */
    readonly isReadOnly = false,
  ) {}

  get call(): Call {
    return this.run.call;
  }

  get readOnly(): Context {
    return new Context(this.run, this.nodes, this.variables, true);
  }

  get writable(): Context {
    return new Context(this.run, this.nodes, this.variables);
  }

  /** The contexts in which an operator with two sides is worked out: one for each node, or one for all documents. */
  get groups(): Context[] {
    return this.isTogether ? [this] : this.nodes.map((node) => this.on(node));
  }

  get isTogether(): boolean {
    return this.nodes.every(({ origin }) => origin?.together);
  }

  on(nodes: Node | Node[]): Context {
    return new Context(this.run, Array.isArray(nodes) ? nodes : [nodes], this.variables, this.isReadOnly);
  }

  binding(name: string, value: Node): Context {
    return new Context(this.run, this.nodes, new Map(this.variables).set(name, value), this.isReadOnly);
  }

  /** Counts work, and the nodes made since the last count. */
  due(units = 0, results: Node[] = []): boolean {
    const made = takeCount();
    this.run.made += made;
    if (this.run.made > MAX_MADE || results.length > MAX_NODES) throw tooMuch();
    return this.call.due(units + (1 + made) * UNITS_PER_NODE);
  }

  /** Counts a text that was made. */
  held(text: string): string {
    this.run.made += text.length / CHARS_PER_NODE;
    this.due(text.length);
    return text;
  }

  async evaluate(expression: Expression | undefined): Promise<Node[]> {
    if (!expression) return [];
    const results = await (this.run.operators[expression.operator] as Operator)(this, expression);
    if (this.due(results.length, results)) await this.call.rest();
    return results;
  }

  async first(expression: Expression | undefined): Promise<Node | undefined> {
    return (await this.evaluate(expression))[0];
  }

  /** Gathers the results of some work on each item. */
  async each<T>(items: readonly T[], work: (item: T) => Results | Promise<Results>): Promise<Node[]> {
    const all: Node[] = [];
    for (const item of items) {
      const begun = work(item);
      const results = begun instanceof Promise ? await begun : begun;
      if (Array.isArray(results)) for (const result of results) all.push(result);
      else if (results) all.push(results);
      if (this.due(0, all)) await this.call.rest();
    }
    return all;
  }
}

/** An operator that treats each node on its own. */
export const forEach =
  (work: (node: Node, context: Context, expression: Expression) => Results | Promise<Results>): Operator =>
  (context, expression) =>
    context.each(context.nodes, (node) => work(node, context, expression));

/** Works something out for each pair of results of the two sides. With `orMissing`, a side with none counts once. */
export function cross(
  context: Context,
  [left, right]: Expression[],
  work: (a: Node | undefined, b: Node | undefined) => Results | Promise<Results>,
  orMissing = false,
  shortCut?: (a: Node | undefined) => Node | undefined,
): Promise<Node[]> {
  return context.each(context.groups, async (group) => {
    const lefts = await group.evaluate(left);
    return group.each(lefts.length === 0 && orMissing && group.nodes.length > 0 ? [undefined] : lefts, async (a) => {
      const known = shortCut?.(a);
      if (known) return known;
      const rights = await group.evaluate(right);
      return group.each(rights.length === 0 && orMissing ? [undefined] : rights, (b) => work(a, b));
    });
  });
}
