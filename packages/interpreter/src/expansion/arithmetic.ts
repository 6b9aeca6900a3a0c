/** Calculates an expression whose `$` expansions are done. Like bash, it calculates as it reads. */
import { Refusal } from "../../../process/src/errors.ts";
import { ArithmeticError, endingLine, ShellError } from "../state/errors.ts";
import type { Integer, Shell } from "../state/shell.ts";
import { assign, isAssociative, lookUp, parseReference, read } from "../state/values.ts";
import { operate, parseConstant } from "./integers.ts";
import { remembered } from "./remembered.ts";

interface Token {
  kind: "number" | "name" | "operator";
  text: string;
  at: number;
  /** Of a number: its value, or what is wrong with it. */
  value?: Integer | string;
  subscript?: string;
}

const TOKEN = /[ \t\n]*(?:(\d[\w#@]*)|([A-Za-z_]\w*)|(\+\+|--|\*\*|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|[^ \t\n]))/y;
const BEFORE_NAME = /[ \t\n]*[A-Za-z_]/y;
const STRAY = /^[^-+*/%&|^<>=!~?:,()\w]/;
const SMALL = /^(?:0|-?[1-9]\d{0,14})$/;
const ASSIGNMENTS = new Set("= += -= *= /= %= &= |= ^= <<= >>=".split(" "));
const PRECEDENCE = new Map(
  ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %", "**"].flatMap((operators, i) =>
    operators.split(" ").map((operator) => [operator, i + 1] as const),
  ),
);
const MAX_DEPTH = 600;
const MAX_TOKENS = 500_000;
const UNITS_PER_TOKEN = 10;

/** The place after the `]` that closes the `[` at `start`, or -1. */
export function subscriptEnd(text: string, start: number): number {
  for (let at = start, depth = 0; at < text.length; at++) {
    const character = text[at];
    if (character === "\\") at++;
    else if (character === "'" || character === '"') at = Math.max(at, text.indexOf(character, at + 1));
    else if (character === "[") depth++;
    else if (character === "]" && --depth === 0) return at + 1;
  }
  return -1;
}

const tokensOf = remembered((source): Token[] => {
  const tokens: Token[] = [];
  for (let end = 0; tokens.length <= MAX_TOKENS; ) {
    TOKEN.lastIndex = end;
    const [, number, name, operator] = TOKEN.exec(source) ?? [];
    const text = number ?? name ?? operator;
    if (text === undefined) break;
    end = TOKEN.lastIndex;
    const kind = number ? "number" : name ? "name" : "operator";
    const token: Token = {
      kind,
      text,
      at: end - text.length,
      value: number && parseConstant(number),
      subscript: undefined,
    };
    BEFORE_NAME.lastIndex = end;
    if ((text === "++" || text === "--") && tokens.at(-1)?.kind !== "name" && !BEFORE_NAME.test(source)) {
      token.text = text.charAt(0);
      end--;
    } else if (name && source[end] === "[") {
      const close = subscriptEnd(source, end);
      if (close < 0) return [...tokens, { ...token, kind: "number", value: "bad array subscript" }];
      token.subscript = source.slice(end + 1, close - 1);
      end = close;
    }
    tokens.push(token);
  }
  return tokens;
});

/** This counts across the expressions that variables and subscripts hold. Nothing else runs in between. */
let depth = 0;

const tooDeep = (): Refusal => new Refusal("an arithmetic expression is nested too deeply for this shell");

class Calculation {
  private readonly tokens: Token[];
  private at = 0;
  /** Above zero in the side of `&&`, `||` or `?:` that is read but not calculated. */
  private skipping = 0;

  constructor(
    private readonly shell: Shell,
    private readonly source: string,
  ) {
    this.tokens = tokensOf(source);
    shell.calculated += this.tokens.length;
    shell.due(UNITS_PER_TOKEN * this.tokens.length);
    if (shell.calculated > MAX_TOKENS) throw new Refusal("an arithmetic expression is too long for this shell");
  }

  whole(): Integer {
    if (this.tokens.length === 0) return 0;
    const value = this.sequence();
    const left = this.tokens[this.at];
    if (!left) return value;
    if (ASSIGNMENTS.has(left.text)) throw this.error("attempted assignment to non-variable");
    throw this.error(
      STRAY.test(left.text) ? "syntax error: invalid arithmetic operator" : "syntax error in expression",
    );
  }

  private error(message: string, token = this.tokens[this.at] ?? this.tokens.at(-1)): ShellError {
    return new ArithmeticError(
      `${this.source.trimStart()}: ${message} (error token is "${this.source.slice(token?.at)}")`,
    );
  }

  private accept(operator: string): boolean {
    const found = this.tokens[this.at]?.text === operator;
    if (found) this.at++;
    return found;
  }

  private sequence(): Integer {
    let value = this.assignment();
    while (this.accept(",")) value = this.assignment();
    return value;
  }

  private deeper(skipped: boolean, calculate: () => Integer): Integer {
    if (++depth > MAX_DEPTH) throw tooDeep();
    if (skipped) this.skipping++;
    const value = calculate();
    if (skipped) this.skipping--;
    depth--;
    return value;
  }

  private assignment(): Integer {
    const target = this.tokens[this.at];
    const operator = this.tokens[this.at + 1]?.text ?? "";
    if (target?.kind !== "name" || !ASSIGNMENTS.has(operator)) return this.conditional();
    this.at += 2;
    const early = operator === "=" ? undefined : this.keyOf(target);
    const old = operator === "=" ? 0 : this.load(target, early);
    const first = this.tokens[this.at];
    const right = this.deeper(false, () => this.assignment());
    // Bash reads one token ahead, so a stray character stops it before it assigns.
    if (STRAY.test(this.tokens[this.at]?.text ?? "")) throw this.error("syntax error: invalid arithmetic operator");
    if (operator === "=") return this.store(target, this.keyOf(target), right);
    return this.store(target, early, this.apply(operator.slice(0, -1), old, right, first));
  }

  private conditional(): Integer {
    const condition = this.binary(1);
    if (!this.accept("?")) return condition;
    const ifTrue = this.deeper(condition === 0, () => this.sequence());
    if (!this.accept(":")) throw this.error("`:' expected for conditional expression");
    const ifFalse = this.deeper(condition !== 0, () => this.conditional());
    return condition === 0 ? ifFalse : ifTrue;
  }

  private binary(lowest: number): Integer {
    for (let left = this.unary(); ; ) {
      const operator = this.tokens[this.at]?.text ?? "";
      const precedence = PRECEDENCE.get(operator) ?? 0;
      if (precedence < lowest) return left;
      const first = this.tokens[++this.at];
      if (operator === "&&" || operator === "||") {
        const decided: boolean = (left === 0) === (operator === "&&");
        const right = this.deeper(decided, () => this.binary(precedence + 1));
        left = Number((decided ? left : right) !== 0);
      } else {
        const right =
          operator === "**" ? this.deeper(false, () => this.binary(precedence)) : this.binary(precedence + 1);
        left = this.apply(operator, left, right, first);
      }
    }
  }

  private apply(operator: string, left: Integer, right: Integer, token: Token | undefined): Integer {
    if (operator === "**" && right < 0) throw this.error("exponent less than 0");
    if (this.skipping > 0) return 0;
    if (right === 0 && (operator === "/" || operator === "%")) throw this.error("division by 0", token);
    return operate(operator, left, right);
  }

  private unary(): Integer {
    const token = this.tokens[this.at++];
    if (token?.kind === "number") {
      if (typeof token.value === "string") throw this.error(token.value, token);
      return token.value ?? 0;
    }
    if (token?.kind === "name") {
      const key = this.keyOf(token);
      const value = this.load(token, key);
      const step = this.accept("++") ? 1 : this.accept("--") ? -1 : 0;
      if (step !== 0) this.store(token, key, operate("+", value, step));
      return value;
    }
    const operator = token?.text;
    if (operator === "(") {
      const value = this.deeper(false, () => this.sequence());
      if (!this.accept(")")) throw this.error("missing `)'");
      return value;
    }
    const target = this.tokens[this.at];
    if ((operator === "++" || operator === "--") && target?.kind === "name") {
      const key = this.keyOf(target);
      this.at++;
      return this.store(target, key, operate(operator.charAt(0), this.load(target, key), 1));
    }
    if (!operator || !"-+!~".includes(operator)) throw this.error("syntax error: operand expected", token);
    const value = this.deeper(false, () => this.unary());
    return operator === "!"
      ? Number(value === 0)
      : operator === "~"
        ? operate("^", value, -1)
        : operate(operator, 0, value);
  }

  /** An index is calculated here, so that `a[i++]++` counts once. */
  private keyOf({ text: name, subscript }: Token): string | undefined {
    if (subscript === undefined || this.skipping > 0) return undefined;
    const { shell } = this;
    if (subscript === "") throw new ShellError(`${name}[]: bad array subscript`);
    const word = /[$`'"\\]/.test(subscript) ? parseReference(`${name}[${subscript}]`)?.subscript : undefined;
    const key = word ? shell.engine.subscript(shell, name, word) : subscript;
    return isAssociative(shell, name)
      ? key
      : String(this.deeper(false, () => endingLine(() => calculate(shell, key), "outer line")));
  }

  private load({ text: name }: Token, key: string | undefined): Integer {
    if (this.skipping > 0) return 0;
    const { shell } = this;
    const text = read(shell, name, key);
    if (text === undefined && shell.options.has("nounset") && lookUp(shell, name)?.value === undefined) {
      throw new ShellError(`${name}: unbound variable`, "shell");
    }
    if (!text || SMALL.test(text)) return Number(text ?? 0);
    if (text === name && key === undefined) throw this.error("expression recursion level exceeded");
    return this.deeper(false, () => calculate(shell, text));
  }

  private store({ text: name }: Token, key: string | undefined, value: Integer): Integer {
    if (this.skipping === 0) assign(this.shell, { name, key }, String(value));
    return value;
  }
}

export function calculate(shell: Shell, expression: string): Integer {
  if (SMALL.test(expression)) return Number(expression);
  const outer = depth++;
  try {
    if (outer >= MAX_DEPTH) throw tooDeep();
    return new Calculation(shell, expression).whole();
  } finally {
    depth = outer;
  }
}
