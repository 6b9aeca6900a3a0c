/** Reads and runs text, a line at a time. */
import { calculate } from "../expansion/arithmetic.ts";
import { expandSubscript } from "../expansion/parts.ts";
import { completeNow } from "../expansion/steps.ts";
import { ArithmeticError, Exit, ShellError } from "../state/errors.ts";
import type { Engine, Shell } from "../state/shell.ts";
import { isAssociative } from "../state/values.ts";
import { Parser } from "../syntax/parser.ts";
import { ParseError } from "../syntax/scanner.ts";
import type { Command, List } from "../syntax/tree.ts";
import { runProgram } from "./calls.ts";
import { run } from "./commands.ts";
import { substitute } from "./subshells.ts";

const UNITS_PER_CHARACTER = 20;

export const parserFor = (shell: Shell, text: string, firstLine: number): Parser =>
  new Parser(
    text,
    shell.dialect((message) => shell.warnings.push(message)),
    firstLine,
  );

/** Most mistakes end only the line that they are on, unless this is a subshell. */
async function runLine(shell: Shell, line: List, isOutermost: boolean): Promise<number> {
  try {
    return await run(shell, line);
  } catch (error) {
    if (!(error instanceof ShellError) || error.reach === "shell" || shell.isSubshell) throw error;
    if (error.reach === "outer line" && !isOutermost) throw error;
    await shell.printWarnings();
    await shell.complain(error.message);
    const endsShell = shell.options.has("errexit") && !(error instanceof ArithmeticError);
    if (shell.options.has("posix") || endsShell) throw new Exit(error.status);
    shell.status = shell.stageStatuses = error.status;
    return error.status;
  }
}

function lastOf({ items }: List): Command | undefined {
  const last = items.at(-1);
  if (!last || last.background || items.at(-2)?.background) return undefined;
  return last.command.kind === "chain" && items.length === 1 ? last.command.rest.at(-1)?.command : last.command;
}

/** `origin` is for messages. `afterLine` may change the text that is still to be read. */
export async function runLines(shell: Shell, parser: Parser, origin: string, afterLine?: () => Promise<void>) {
  for (let status = 0; ; ) {
    const start = parser.at;
    let line: List | undefined;
    try {
      line = parser.nextLine();
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      const place = `${shell.file ?? shell.name}: ${origin && `${origin}: `}line ${error.line}`;
      const text = parser.text.slice(parser.text.lastIndexOf("\n", parser.at - 1) + 1).split("\n", 1)[0];
      await shell.printError(
        `${place}: ${error.message}\n${error.message.includes(" near ") ? `${place}: \`${text}'\n` : ""}`,
      );
      const isOutermost = shell.nesting === 0 && !shell.isSubshell;
      if (origin === "eval" && shell.options.has("posix")) throw new Exit(2);
      if (error.within === "substitution")
        throw new Exit(shell.input === "c" && !shell.isSubshell ? 127 : isOutermost ? 2 : 1);
      // This is bash 5.2.15: after a mistake between `[[` and `]]` it stops, but keeps the status that it had.
      if (error.within !== "array") return error.within === "test" && isOutermost ? shell.status : 2;
      parser.skipLine();
      status = shell.status = 1;
      continue;
    }
    if (shell.options.has("verbose") && parser.at > start) {
      await shell.printError(parser.text.slice(start, parser.at).replace(/\n?$/, "\n"));
    }
    if (!line) return status;
    shell.due(UNITS_PER_CHARACTER * (parser.at - start));
    if (origin === "-c" && parser.at >= parser.text.length) shell.finalCommand = lastOf(line);
    status = await runLine(shell, line, shell.nesting === 0 && shell.input !== "c");
    if (shell.jump) return status;
    await afterLine?.();
  }
}

export const ENGINE: Engine = {
  calculate,
  substitute,
  run,
  runProgram,
  subscript: (shell, name, subscript) => completeNow(expandSubscript(shell, subscript, isAssociative(shell, name))),
  async runText(shell, text, origin, firstLine = shell.line) {
    shell.traceLevel++;
    try {
      return await runLines(shell, parserFor(shell, text, firstLine), origin);
    } finally {
      shell.traceLevel--;
    }
  },
};
