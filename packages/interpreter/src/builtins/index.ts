import { ShellError } from "../state/errors.ts";
import { type Builtin, type Builtins, Options } from "./builtin.ts";
import { COMMANDS } from "./commands.ts";
import { compgen } from "./compgen.ts";
import { CONTROL } from "./control.ts";
import { DECLARATIONS } from "./declare.ts";
import { DIRECTORIES } from "./directories.ts";
import { JOBS } from "./jobs.ts";
import { OUTPUT } from "./output.ts";
import { READING } from "./reading.ts";
import { SETTINGS } from "./settings.ts";
import { TESTS } from "./tests.ts";

const REFUSED = ["bind", "complete", "compopt", "enable", "fc", "suspend", "times", "ulimit"];
const refused: Builtin = { usage: "", refused: true, run: () => 0 };

/** All of bash's builtins, also those that this shell refuses. */
export const BUILTINS: Builtins = new Map([
  ["compgen", compgen],
  ...REFUSED.map((name) => [name, refused] as const),
  ...[COMMANDS, CONTROL, DECLARATIONS, DIRECTORIES, JOBS, OUTPUT, READING, SETTINGS, TESTS].flatMap((group) =>
    Object.entries(group),
  ),
]);

/** Throws the `Refusal` that a call of a builtin would meet, as far as its words tell. It changes nothing. */
export function foreseeBuiltin([name = "", ...words]: string[]): void {
  const builtin = BUILTINS.get(name);
  if (!builtin) return;
  try {
    new Options(name, builtin, words);
    builtin.foresee?.(words);
  } catch (error) {
    // Bash would stop at the same mistake, so it is no reason to run elsewhere.
    if (!(error instanceof ShellError)) throw error;
  }
}
