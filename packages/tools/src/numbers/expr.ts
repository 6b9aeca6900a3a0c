import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { isByteLocale } from "../../../process/src/locale.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import { quoteWord } from "../../../process/src/quoting.ts";
import { compare, fromLatin1 } from "../../../process/src/text.ts";
import { groupText, Regex, RegexError } from "../../../regex/src/index.ts";
import { ownWords } from "./own-words.ts";

/** The operators, from the loosest. */
const LEVELS = [["|"], ["&"], ["<", "<=", "=", "==", "!=", ">=", ">"], ["+", "-"], ["*", "/", "%"], [":"]];
const MAX_DEPTH = 200;
const MAX_LENGTH = 131_072;

const isInteger = (text: string): boolean => /^-?\d+$/.test(text);
const isNull = (text: string): boolean => /^(?:-?0+)?$/.test(text);

function calculate(left: string, operator: string, right: string): bigint {
  if (!isInteger(left) || !isInteger(right)) throw new ToolError("non-integer argument");
  const [a, b] = [BigInt(left), BigInt(right)];
  if (operator === "+" || operator === "-") return operator === "+" ? a + b : a - b;
  if (operator === "*") return a * b;
  if (b === 0n) throw new ToolError("division by zero");
  return operator === "/" ? a / b : a % b;
}

function holds(left: string, operator: string, right: string): boolean {
  const numeric = isInteger(left) && isInteger(right);
  const order = numeric ? BigInt(left) - BigInt(right) : compare(toByteString(left), toByteString(right));
  if (order < 0) return /[<!]/.test(operator);
  return order > 0 ? /[>!]/.test(operator) : operator.includes("=") && operator !== "!=";
}

/** Evaluates as it reads. `live` is false in a part whose value cannot matter, which is only checked for its form. */
class Evaluator {
  at = 0;
  private depth = 0;

  constructor(
    private readonly call: Call,
    private readonly words: string[],
    private readonly bytes: boolean,
  ) {}

  async expression(live: boolean, level = 0): Promise<string> {
    const operators = LEVELS[level];
    if (!operators) return this.operand(live);
    let left = await this.expression(live, level + 1);
    for (let operator = this.take(operators); operator; operator = this.take(operators)) {
      const decided = operator === "|" ? !isNull(left) : operator === "&" && isNull(left);
      const right = await this.expression(live && !decided, level + 1);
      if (live) left = this.apply(left, operator, right);
      if (this.call.due(100 + 10 * (left.length + right.length))) await this.call.rest();
    }
    return left;
  }

  private take(wanted: string[]): string | undefined {
    return wanted.includes(this.words[this.at] ?? "") ? this.words[this.at++] : undefined;
  }

  private next(): string {
    const word = this.words[this.at++];
    if (word !== undefined) return word;
    throw new ToolError(`syntax error: missing argument after ${quoteWord(this.words.at(-1) ?? "")}`);
  }

  private apply(left: string, operator: string, right: string): string {
    if (operator === "|") return isNull(left) ? (isNull(right) ? "0" : right) : left;
    if (operator === "&") return isNull(left) || isNull(right) ? "0" : left;
    if (operator === ":") return this.match(left, right);
    return String(/[<=>]/.test(operator) ? Number(holds(left, operator, right)) : calculate(left, operator, right));
  }

  private match(text: string, pattern: string): string {
    const regex = new Regex(pattern, { syntax: "expr", bytes: this.bytes, pace: this.call.machine.pace });
    const found = regex.exec(text);
    const matched = (group: number): string => (found?.[0] === 0 ? groupText(text, found, group) : "");
    return regex.groups > 0 ? matched(1) : String([...matched(0)].length);
  }

  private async operand(live: boolean): Promise<string> {
    if (++this.depth > MAX_DEPTH) throw new Refusal(`this shell takes expressions at most ${MAX_DEPTH} deep`);
    const value = await this.keyword(this.next(), live, () => this.operand(live));
    this.depth--;
    return value;
  }

  private async keyword(word: string, live: boolean, operand: () => Promise<string>): Promise<string> {
    switch (word) {
      case "+":
        return this.next();
      case "length":
        return String([...(await operand())].length);
      case "match": {
        const [text, pattern] = [await operand(), await operand()];
        return live ? this.match(text, pattern) : text;
      }
      case "index": {
        const [text, wanted] = [await operand(), new Set(await operand())];
        return String([...text].findIndex((character) => wanted.has(character)) + 1);
      }
      case "substr": {
        const [text, start, length] = [await operand(), await operand(), await operand()];
        if (![start, length].every((count) => isInteger(count) && Number(count) > 0)) return "";
        return [...text].slice(Number(start) - 1, Number(start) - 1 + Number(length)).join("");
      }
      case "(": {
        const value = await this.expression(live);
        if (!this.take([")"])) throw new ToolError("syntax error: expecting ')'");
        return value;
      }
      case ")":
        throw new ToolError("syntax error: unexpected ')'");
      default:
        return word;
    }
  }
}

export async function run(call: Call): Promise<number> {
  const bytes = isByteLocale(call.process.env);
  const words = ownWords(call).map((word) => (bytes ? toByteString(word) : word));
  if (words.join("").length > MAX_LENGTH) throw new Refusal(`this shell takes at most ${MAX_LENGTH} characters here`);
  const evaluator = new Evaluator(call, words, bytes);
  const value = await evaluator.expression(true).catch((error) => {
    throw error instanceof RegexError ? new ToolError(error.message) : error;
  });
  const extra = words[evaluator.at];
  if (extra !== undefined) throw new ToolError(`syntax error: unexpected argument ${quoteWord(extra)}`);
  call.print(bytes ? fromLatin1(`${value}\n`) : `${value}\n`);
  return Number(isNull(value));
}
