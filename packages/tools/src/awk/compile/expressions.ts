import { power, type Scalar, scalarFunctions } from "../builtins/scalars.ts";
import { Slot, Undecided } from "../runtime/slots.ts";
import { fatal, positiveNaN, toNumber, type Value } from "../runtime/values.ts";
import { type Arithmetic, type Expression, RECORD, type Relation } from "../syntax/tree.ts";
import { BUILTINS, compileGetline } from "./builtins.ts";
import type { Label } from "./code.ts";
import { type Get, hasSteps, Operands } from "./operands.ts";

type Kind<K> = Expression & { kind: K };

function divisor(number: number, operator: string): number {
  if (number === 0) throw fatal(`division by zero attempted${operator === "%" ? " in `%'" : ""}`);
  return number;
}

const ARITHMETIC: Record<Arithmetic, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / divisor(b, "/"),
  "%": (a, b) => a % divisor(b, "%"),
  "^": power,
};

const RELATIONS: Record<Relation, (order: number) => boolean> = {
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  "==": (order) => order === 0,
  "!=": (order) => order !== 0,
  ">=": (order) => order >= 0,
  ">": (order) => order > 0,
};

const TESTS = new Set(["regex", "!", "compare", "&&", "||", "~", "!~", "in"]);

export class Expressions extends Operands {
  /** Each function's first step, and how many parameters it has. */
  readonly entries = new Map<string, Label & { count: number }>();
  private readonly scalars: ReadonlyMap<string, Scalar> = scalarFunctions(this.on.state);

  value(node: Expression): Get<Value> {
    const { state, record, code } = this.on;
    code.nodes++;
    switch (node.kind) {
      case "constant": {
        const value = typeof node.value === "string" ? state.fromOutside(node.value) : node.value;
        return () => value;
      }
      case "field": {
        const index = this.fieldIndex(node.args[0]);
        return () => record.read(index());
      }
      case "variable":
      case "element": {
        const global = this.global(node);
        if (global) return () => global.read();
        const slot = this.slot(node);
        return () => slot().read();
      }
      case "group":
        return this.value(node.args[0]);
      case "assign":
        return this.assignment(node);
      case "concatenate":
        return this.text(node);
      case "choose":
        return this.choice(this.test(node.args[0]), node.args[1], node.args[2], (branch) => this.value(branch));
      case "call":
        return this.call(node);
      case "getline":
        return compileGetline(this, node);
      case "builtin": {
        code.nodes += 10;
        const scalar = this.scalars.get(node.name);
        const special = BUILTINS.get(node.name);
        if (special) return special(this, node.args);
        const args = this.values(node.args);
        return () => scalar?.(args()) ?? null;
      }
      default: {
        if (!TESTS.has(node.kind)) return this.number(node);
        const test = this.test(node);
        return () => (test() ? 1 : 0);
      }
    }
  }

  override number(node: Expression): Get<number> {
    this.on.code.nodes++;
    switch (node.kind) {
      case "plus":
        return this.number(node.args[0]);
      case "negate": {
        const operand = this.number(node.args[0]);
        return () => {
          const number = operand();
          if (Number.isNaN(number)) throw positiveNaN();
          return -number;
        };
      }
      case "arithmetic": {
        const left = this.before(node.args.slice(1), this.number(node.args[0]));
        const right = this.number(node.args[1]);
        const compute = ARITHMETIC[node.operator];
        if (node.operator === "+") return () => left() + right();
        return node.operator === "*" ? () => left() * right() : () => compute(left(), right());
      }
      case "step": {
        const { by, before } = node;
        const place = this.slot(node.args[0]);
        return () => {
          const slot = place();
          const old = toNumber(slot.read());
          slot.write(old + by);
          return before ? old + by : old;
        };
      }
      default:
        return super.number(node);
    }
  }

  override text(node: Expression): Get<string> {
    if (node.kind !== "concatenate") return super.text(node);
    const { state } = this.on;
    const parts = this.inOrder(node.args, (part) => this.text(part));
    return () => {
      let text = "";
      for (const part of parts) text = state.join(text, part());
      return text;
    };
  }

  override test(node: Expression): Get<boolean> {
    const { state, code } = this.on;
    code.nodes++;
    switch (node.kind) {
      case "group":
        return this.test(node.args[0]);
      case "regex":
        return this.test({ kind: "~", args: [RECORD, node] });
      case "~":
      case "!~": {
        const text = this.before(node.args.slice(1), this.text(node.args[0]));
        const regex = this.regex(node.args[1]);
        const wanted = node.kind === "~";
        return () => {
          const given = text();
          return regex().test(given) === wanted;
        };
      }
      case "!": {
        const operand = this.test(node.args[0]);
        return () => !operand();
      }
      case "&&":
      case "||": {
        const left = this.test(node.args[0]);
        const other = node.args[1];
        const and = node.kind === "&&";
        if (hasSteps(other)) {
          const known: Expression = { kind: "constant", value: and ? 0 : 1, args: [] };
          return this.choice(left, and ? other : known, and ? known : other, (branch) => this.test(branch));
        }
        const right = this.test(other);
        return and ? () => left() && right() : () => left() || right();
      }
      case "in": {
        const [array, ...subscripts] = node.args;
        const key = this.before([array], this.key(subscripts));
        const within = this.array(array);
        return () => {
          const wanted = key();
          return within().elements.has(wanted);
        };
      }
      case "compare": {
        const left = this.before(node.args.slice(1), this.value(node.args[0]));
        const right = this.value(node.args[1]);
        const holds = RELATIONS[node.operator];
        return () => holds(state.compare(left(), right()));
      }
      default:
        return super.test(node);
    }
  }

  /** Emits a jump that is taken unless the test holds. Its label is still to be placed. */
  unless(test: Get<boolean>): Label {
    const label = { at: 0 };
    this.on.code.emit(() => (test() ? undefined : label.at));
    return label;
  }

  private choice<T>(
    test: Get<boolean>,
    yes: Expression,
    no: Expression,
    compile: (node: Expression) => Get<T>,
  ): Get<T> {
    if (!hasSteps(yes) && !hasSteps(no)) {
      const [first, second] = [compile(yes), compile(no)];
      return () => (test() ? first() : second());
    }
    const { code } = this.on;
    const { get, set } = code.holder<T>();
    const end = { at: 0 };
    const otherwise = this.unless(test);
    const first = compile(yes);
    code.emit(() => set(first()) ?? end.at);
    code.place(otherwise);
    const second = compile(no);
    code.emit(() => set(second()));
    code.place(end);
    return get;
  }

  /** The value is evaluated before the place. */
  private assignment({ operator, args: [source, target] }: Kind<"assign">): Get<Value> {
    const value = this.before([target], this.value(source));
    const place = this.slot(target);
    const compute = operator && ARITHMETIC[operator];
    return () => {
      const given = value();
      const slot = place();
      const result = compute ? compute(toNumber(slot.read()), toNumber(given)) : given;
      slot.write(result);
      return result;
    };
  }

  /** An array is passed as itself, and a scalar as a copy. */
  private argument(node: Expression): Get<Slot> {
    if (node.kind !== "variable" && node.kind !== "element") {
      const value = this.value(node);
      return () => new Slot(value());
    }
    const place = this.slot(node);
    return () => {
      const slot = place();
      const content = slot.peek();
      return content === undefined ? new Undecided(slot) : new Slot(content);
    };
  }

  private call({ name, args }: Kind<"call">): Get<Value> {
    const { state, code } = this.on;
    const entry = this.entries.get(name);
    const operands = this.inOrder(args, (node) => this.argument(node));
    const returnTo = code.here().at + 1;
    code.emit(() => {
      const locals = operands.map((operand) => operand());
      if (!entry) throw fatal(`function \`${name}' not defined`);
      if (locals.length > entry.count) state.warn(`function \`${name}' called with more arguments than declared`);
      code.enter(locals, entry.count, returnTo);
      return entry.at;
    });
    return code.hold(() => code.result);
  }
}
