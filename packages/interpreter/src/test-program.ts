/** The grammar of GNU's `test`. It differs from the builtin's wherever an operand looks like an operator. */
import { Refusal, ToolError } from "../../process/src/errors.ts";
import { type Asker, MAX_TEST_WORDS, testBinary, testUnary } from "./builtins/tests.ts";
import { BINARY_TEST, UNARY_TEST } from "./syntax/tree.ts";

/** POSIX decides up to this many words by their number. */
const MAX_COUNTED = 4;

const mistake = (message: string): ToolError => new ToolError(message, 2);
const isBinary = (word = ""): boolean => BINARY_TEST.test(word) && !/[<>]/.test(word);
const isOption = (word = ""): boolean => /^-[^\x80-\uffff]$/.test(word);

class Expression {
  private at = 0;

  constructor(
    private readonly asker: Asker,
    private readonly words: string[],
  ) {}

  async whole(): Promise<boolean> {
    const value = await this.counted(this.words.length);
    if (this.at < this.words.length) throw mistake(`extra argument ‘${this.words[this.at]}’`);
    return value;
  }

  private take(): string {
    const word = this.words[this.at++];
    if (word === undefined) throw mistake(`missing argument after ‘${this.words.at(-1)}’`);
    return word;
  }

  private accept(word: string): boolean {
    return this.words[this.at] === word && ++this.at > 0;
  }

  private async counted(count: number): Promise<boolean> {
    const second = this.words[this.at + 1];
    if (count > MAX_COUNTED) return this.either();
    if (count === 1) return this.take() !== "";
    if (count === 3 && isBinary(second)) return this.binary();
    if (this.accept("!")) return !(await this.counted(count - 1));
    if (count === 2) return this.unary();
    if (this.words[this.at + count - 1] === ")" && this.accept("(")) return this.closed(count - 2);
    if (count === 3 && second !== "-a" && second !== "-o") throw mistake(`‘${second}’: binary operator expected`);
    return this.either();
  }

  private async closed(count: number): Promise<boolean> {
    const value = await this.counted(count);
    if (!this.accept(")")) throw mistake("‘)’ expected");
    return value;
  }

  private async unary(): Promise<boolean> {
    const operator = this.take();
    if (!UNARY_TEST.test(operator) || /[aovR]/.test(operator)) throw mistake(`‘${operator}’: unary operator expected`);
    return testUnary(this.asker, operator, this.take());
  }

  private async binary(): Promise<boolean> {
    return testBinary(this.asker, this.take(), this.take(), this.take());
  }

  private async term(): Promise<boolean> {
    const { words } = this;
    if (this.accept("!")) return !(await this.term());
    if (this.accept("(")) {
      const close = words.indexOf(")", this.at + 1);
      const count = (close >= 0 && close - this.at <= MAX_COUNTED ? close : words.length) - this.at;
      return this.closed(Math.max(1, count));
    }
    if (this.at + 2 < words.length && isBinary(words[this.at + 1])) return this.binary();
    return isOption(words[this.at]) ? this.unary() : this.take() !== "";
  }

  private async both(): Promise<boolean> {
    let value = await this.term();
    while (this.accept("-a")) value = (await this.term()) && value;
    return value;
  }

  private async either(): Promise<boolean> {
    let value = await this.both();
    while (this.accept("-o")) value = (await this.both()) || value;
    return value;
  }
}

export async function runTestProgram(asker: Asker, name: string, operands: string[]): Promise<number> {
  if (name === "[" && operands.at(-1) !== "]") throw mistake("missing ‘]’");
  const words = name === "[" ? operands.slice(0, -1) : operands;
  if (words.length > MAX_TEST_WORDS) throw new Refusal(`this shell's test takes at most ${MAX_TEST_WORDS} words`);
  return words.length > 0 && (await new Expression(asker, words).whole()) ? 0 : 1;
}
