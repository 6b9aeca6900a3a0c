/** Reads what stands between `[[` and `]]`. */
import { SimpleReader } from "./simple.ts";
import { BINARY_TEST, type Condition, UNARY_TEST, type Word } from "./tree.ts";

export abstract class ConditionReader extends SimpleReader {
  protected condition(kind: "||" | "&&" = "||"): Condition {
    return this.nested(() => {
      const left = kind === "||" ? this.condition("&&") : this.term();
      return this.acceptToken(kind) ? { kind, left, right: this.condition(kind) } : left;
    });
  }

  private term(): Condition {
    this.skipLines();
    if (this.acceptNot()) return { kind: "not", inner: this.nested(() => this.term()) };
    let term: Condition;
    if (this.accept("(")) {
      term = { kind: "parentheses", inner: this.condition() };
      this.expect(")");
    } else {
      const left = this.operand();
      const operator = this.token();
      if (UNARY_TEST.test(left.source)) term = { kind: "unary", operator: left.source, operand: this.operand() };
      else if (operator === "=~" || BINARY_TEST.test(operator)) {
        this.accept(operator);
        const place = operator === "=~" ? "regex" : operator.endsWith("=") ? "pattern" : undefined;
        term = { kind: "binary", operator, left, right: this.operand(place) };
      } else return { kind: "unary", operator: "-n", operand: left };
    }
    this.skipLines();
    return term;
  }

  private operand(place?: "regex" | "pattern"): Word {
    if (this.token() === "]]" || this.see(/\d+[<>]/y)) throw this.unexpected();
    return this.requiredWord(place);
  }
}
