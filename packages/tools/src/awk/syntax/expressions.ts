import { lacking, numberInProgram, type Tokens } from "./tokens.ts";
import {
  ARITIES,
  type Arithmetic,
  constant,
  type Element,
  type Expression,
  isPlace,
  type Place,
  type Program,
  type Relation,
  type Variable,
} from "./tree.ts";

/** The tree is walked by recursion, so its depth must fit the stack. */
const MAX_DEPTH = 500;
const RELATIONS = ["<", "<=", "==", "!=", ">=", ">"];
const LEVELS = new Map([
  ["?", 1],
  ["||", 2],
  ["&&", 3],
  ["in", 4],
  ["~", 5],
  ["!~", 5],
  ...RELATIONS.map((sign): [string, number] => [sign, 6]),
]);
const ASSIGNMENT = /^[-+*/%^]?=$/;
const STARTS_OPERAND = new Set("number string name call builtin getline $ ( ! ++ --".split(" "));
const SORTED_IN = /PROCINFO\s*\[\s*"sorted_in"\s*\]/y;

function numberIn(node: Expression): number | undefined {
  if (node.kind === "group" && node.args.length === 1) return numberIn(node.args[0]);
  return node.kind === "constant" && typeof node.value === "number" ? node.value : undefined;
}

export class ExpressionParser {
  /** Among the arguments of `print`, outside any brackets, `>` and `|` redirect. */
  protected printing = false;
  /** The names that are used as variables, and those that are called. */
  readonly variables = new Set<string>();
  readonly called = new Set<string>();
  protected parameters: string[] = [];
  private depth = 0;

  constructor(
    protected readonly tokens: Tokens,
    protected readonly program: Program,
  ) {}

  protected nested<T>(parse: () => T): T {
    const { depth } = this;
    this.deepen();
    const result = parse();
    this.depth = depth;
    return result;
  }

  protected expression(least = 0): Expression {
    const { tokens } = this;
    return this.nested(() => {
      let left = this.assignment();
      for (let compared = false; ; ) {
        const sign = tokens.type;
        const level = LEVELS.get(sign) ?? -1;
        if (level < least || (sign === ">" && this.printing)) return left;
        if (compared && RELATIONS.includes(sign)) throw tokens.error();
        compared = RELATIONS.includes(sign);
        this.deepen();
        tokens.advance();
        if (level <= 3) tokens.skipLines();
        if (sign === "?") {
          const yes = this.expression();
          if (!tokens.takeAcrossLines(":")) throw tokens.error();
          left = { kind: "choose", args: [left, yes, this.expression()] };
        } else if (sign === "in") left = { kind: "in", args: [this.named(), left] };
        else if (sign === "&&" || sign === "||" || sign === "~" || sign === "!~") {
          left = { kind: sign, args: [left, this.expression(level + 1)] };
        } else left = { kind: "compare", operator: sign as Relation, args: [left, this.expression(level + 1)] };
      }
    });
  }

  protected list(): Expression[] {
    const items = [this.expression()];
    while (this.tokens.takeAcrossLines(",")) items.push(this.expression());
    return items;
  }

  /** A variable or an element. */
  protected named(): Variable | Element {
    const { tokens } = this;
    if (tokens.text === "PROCINFO" && !tokens.startsWith(SORTED_IN)) throw lacking('PROCINFO, but for "sorted_in"');
    let place: Variable | Element = this.variable();
    while (tokens.take("[")) {
      this.deepen();
      place = { kind: "element", args: [place, ...this.enclosed("]")] };
    }
    return place;
  }

  protected variable(): Variable {
    const name = this.tokens.expect("name");
    if (!this.parameters.includes(name)) this.variables.add(name);
    return { kind: "variable", name, args: [] };
  }

  protected startsCommand(command: Expression): void {
    this.program.commands.push(command.kind === "constant" ? String(command.value) : undefined);
  }

  /** Operands side by side, and any commands that they are piped from. */
  protected concatenation(): Expression {
    const { tokens } = this;
    let parts = [this.sum()];
    for (;;) {
      if (STARTS_OPERAND.has(tokens.type)) {
        parts.push(this.sum());
        continue;
      }
      const joined: Expression = (parts.length === 1 && parts[0]) || { kind: "concatenate", args: parts };
      if (this.printing || !tokens.take("|")) return joined;
      tokens.expect("getline");
      this.deepen();
      this.startsCommand(joined);
      parts = [this.sum({ kind: "getline", from: "|", args: [joined, ...this.target()] })];
    }
  }

  private deepen(): void {
    if (++this.depth > MAX_DEPTH) throw lacking(`programs that nest more than ${MAX_DEPTH} deep`);
  }

  private enclosed(closing: string): Expression[] {
    const { printing } = this;
    this.printing = false;
    const items = closing === ")" && this.tokens.is(")") ? [] : this.list();
    this.printing = printing;
    this.tokens.expect(closing);
    return items;
  }

  private assignment(): Expression {
    const { tokens } = this;
    const left = this.concatenation();
    if (!ASSIGNMENT.test(tokens.type) || !isPlace(left)) return left;
    const operator = tokens.type.slice(0, -1) as Arithmetic | "";
    tokens.advance();
    return { kind: "assign", operator, args: [this.expression(), left] };
  }

  private sum(first?: Expression): Expression {
    return this.chain(["+", "-"], this.product(first), () => this.product());
  }

  private product(first?: Expression): Expression {
    return this.chain(["*", "/", "%"], first ?? this.unary(), () => this.unary());
  }

  private chain(signs: string[], first: Expression, operand: () => Expression): Expression {
    let left = first;
    while (signs.includes(this.tokens.type)) {
      this.deepen();
      const operator = this.tokens.advance() as Arithmetic;
      const right = operand();
      if ("/%".includes(operator) && numberIn(right) === 0) throw this.tokens.error("division by zero attempted");
      left = { kind: "arithmetic", operator, args: [left, right] };
    }
    return left;
  }

  private unary(): Expression {
    const { tokens } = this;
    return this.nested(() => {
      if (tokens.is("!", "-", "+")) {
        const sign = tokens.advance();
        const operand = this.unary();
        if (sign === "-" && operand.kind === "constant" && typeof operand.value === "number") {
          return constant(-operand.value);
        }
        return { kind: sign === "!" ? sign : sign === "-" ? "negate" : "plus", args: [operand] };
      }
      let base = this.primary();
      if (isPlace(base) && tokens.is("++", "--")) {
        base = { kind: "step", by: tokens.advance() === "++" ? 1 : -1, before: false, args: [base] };
      }
      return tokens.take("^") ? { kind: "arithmetic", operator: "^", args: [base, this.unary()] } : base;
    });
  }

  private place(): Place {
    const { tokens } = this;
    if (!tokens.take("$")) return this.named();
    return { kind: "field", args: [tokens.is("!", "-", "+") ? this.unary() : this.nested(() => this.primary())] };
  }

  private target(): [] | [Place] {
    return this.tokens.is("name", "$") ? [this.place()] : [];
  }

  protected primary(): Expression {
    const { tokens } = this;
    switch (tokens.type) {
      case "number":
        return constant(numberInProgram(tokens.advance()));
      case "string":
        return constant(tokens.advance());
      case "/":
      case "/=": {
        const source = tokens.takeRegex();
        this.program.patterns.push(source);
        return { kind: "regex", source, args: [] };
      }
      case "++":
      case "--":
        return { kind: "step", by: tokens.advance() === "++" ? 1 : -1, before: true, args: [this.place()] };
      case "(":
        return this.group();
      case "call": {
        const name = tokens.advance();
        this.called.add(name);
        tokens.advance();
        return { kind: "call", name, args: this.enclosed(")") };
      }
      case "builtin":
        return this.builtin();
      case "getline": {
        tokens.advance();
        const target = this.target();
        if (!tokens.take("<")) return { kind: "getline", from: "input", args: target };
        return { kind: "getline", from: "<", args: [this.sum(), ...target] };
      }
      default:
        return this.place();
    }
  }

  private group(): Expression {
    const { tokens } = this;
    tokens.advance();
    if (tokens.is(")")) throw tokens.error();
    const [first = constant(""), ...others] = this.enclosed(")");
    if (others.length > 0 && tokens.take("in")) return { kind: "in", args: [this.named(), first, ...others] };
    if (others.length > 0 && !(this.printing && tokens.is(">", ">>", "|", ";", "\n", "}"))) throw tokens.error();
    return { kind: "group", args: [first, ...others] };
  }

  private builtin(): Expression {
    const { tokens } = this;
    const name = tokens.advance();
    if (name !== "length" && !tokens.is("(")) throw tokens.error();
    const args = tokens.take("(") ? this.enclosed(")") : [];
    const [least = 0, most = 0] = ARITIES.get(name) ?? [];
    if (args.length < least || args.length > most) {
      throw tokens.error(`${args.length} is invalid as number of arguments for ${name}`);
    }
    const [first, second, third] = args;
    if (name === "system" && first) this.startsCommand(first);
    if (second && (name === "close" || name === "typeof")) throw lacking(`a second argument of ${name}`);
    if (/^g?sub$/.test(name) && third && !isPlace(third) && third.kind !== "constant") {
      if (third.kind === "group") throw lacking(`brackets around the target of ${name}`);
      throw tokens.error(`${name} third parameter is not a changeable object`);
    }
    return { kind: "builtin", name, args };
  }
}
