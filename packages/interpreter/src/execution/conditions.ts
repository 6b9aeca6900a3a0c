/** Decides `[[ ... ]]`. */
import { escapeGlob } from "../../../regex/src/glob.ts";
import { report } from "../builtins/builtin.ts";
import { COMPARISONS, testBinary, testUnary } from "../builtins/tests.ts";
import { operate } from "../expansion/integers.ts";
import { expandExpression, expandJoined } from "../expansion/parts.ts";
import { matches } from "../expansion/patterns.ts";
import { complete } from "../expansion/steps.ts";
import { textOf } from "../expansion/words.ts";
import type { Shell } from "../state/shell.ts";
import type { Condition } from "../syntax/tree.ts";
import { matchRegex } from "./regex.ts";
import { trace } from "./trace.ts";

async function compare(shell: Shell, condition: Extract<Condition, { kind: "binary" }>, sign: string): Promise<number> {
  const { operator } = condition;
  const comparison = COMPARISONS.get(operator);
  const isPattern = operator.endsWith("=");
  const left = await (comparison
    ? complete(expandExpression(shell, condition.left.parts))
    : textOf(shell, condition.left));
  const { parts } = condition.right;
  const pieces = comparison ? undefined : await complete(expandJoined(shell, parts));
  const right = pieces?.join() ?? (await complete(expandExpression(shell, parts)));
  if (shell.options.has("xtrace")) {
    const shown = isPattern ? pieces?.join((text) => text.replace(/./gsu, "\\$&")) : right;
    await trace(shell, `[[ ${sign}${left || "''"} ${operator} ${shown || "''"} ]]`);
  }
  if (pieces && operator === "=~") return matchRegex(shell, left, pieces);
  if (pieces && isPattern) return Number(matches(shell, pieces.join(escapeGlob), left, true) === (operator === "!="));
  if (!comparison) return Number(!(await testBinary(shell, left, operator, right)));
  try {
    return Number(operate(comparison, shell.engine.calculate(shell, left), shell.engine.calculate(shell, right)) === 0);
  } catch (error) {
    return report(shell, "[[", error);
  }
}

/** Gives the status. `sign` is for `set -x`. */
export async function decide(shell: Shell, condition: Condition, sign = ""): Promise<number> {
  switch (condition.kind) {
    case "unary": {
      const operand = await textOf(shell, condition.operand);
      if (shell.options.has("xtrace")) await trace(shell, `[[ ${sign}${condition.operator} ${operand || "''"} ]]`);
      return Number(!(await testUnary(shell, condition.operator, operand)));
    }
    case "binary":
      return compare(shell, condition, sign);
    case "not":
      return Number((await decide(shell, condition.inner, sign ? "" : "! ")) === 0);
    case "parentheses":
      return decide(shell, condition.inner);
    default: {
      const left = await decide(shell, condition.left);
      if (shell.due(0)) await shell.rest();
      return (left === 0) === (condition.kind === "&&") ? decide(shell, condition.right) : left;
    }
  }
}
