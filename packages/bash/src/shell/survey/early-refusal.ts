/** Refuses a script before any of it has run, where its text shows that it would be refused part of the way through. */
import { ParseError, parse } from "../../../../interpreter/src/index.ts";
import type { BuiltInMachine } from "../../../../process/src/machine.ts";
import { isBuiltin, isLiteral, mayChangeFiles, refusalOf } from "./calls.ts";
import { type Step, Steps } from "./steps.ts";

/**
 * Programs that a real machine is likely to have. A script that needs one will be sent to such a machine next, and
 * would repeat its writes there. Any other unknown name is only bash's "command not found".
 */
const REAL_PROGRAM =
  /^(npm|npx|pnpm|yarn|bun|bunx|deno|tsc|tsx|jest|vitest|eslint|prettier|(python|pip)[\d.]*|pytest|uv|poetry|make|cmake|cc|gcc|g\+\+|clang|cargo|rustc|go|java|javac|mvn|gradle|dotnet|ruby|gem|bundle|php|perl|apt|apt-get|sudo|docker|curl|wget|ssh|gh|sqlite3|psql|zip|xz|bzip2|zstd)$/;
/** After one of these, a name may mean something that the text does not show. */
const REDEFINES = new Set(["alias", "source", ".", "eval", "enable", "hash"]);

export class MissingProgram extends Error {}

/** Throws a `Refusal` or a `MissingProgram`. */
export async function refuseEarly(script: string, machine: BuiltInMachine, path: string | undefined): Promise<void> {
  let steps: Steps;
  try {
    steps = new Steps(parse(script), undefined);
  } catch (error) {
    // The lines before a syntax error run, as in bash.
    if (error instanceof ParseError) return;
    throw error;
  }
  if (steps.variables.has("PATH") || steps.all.length < 2) return;

  let hasChanged = false;
  const check = async (step: Step): Promise<void> => {
    const [name = ""] = step.argv;
    if (steps.functions.has(name)) return;
    const tool = isBuiltin(name) ? undefined : machine.tools.get(name);
    if (!tool && hasChanged && !step.tested && REAL_PROGRAM.test(name)) {
      if ((await machine.find(name, path, "/workspace")) === undefined) throw new MissingProgram(name);
    }
    if (!isLiteral(step.argv)) return;
    // No directory is given, since the files may be other ones by the time that the step runs.
    const foresight = { cwd: undefined, files: machine.files, allows: async () => true, runs() {}, doubt() {} };
    const refusal = await refusalOf(step, tool, foresight);
    if (refusal) throw refusal;
  };
  for (const step of steps.all) {
    const [name = "", ...words] = step.argv;
    if (REDEFINES.has(name) || words.some((word) => word.startsWith("PATH="))) return;
    if (step.sure) await check(step);
    hasChanged ||= mayChangeFiles(step);
  }
}
