/** The lines of `set -x`. */

import { expandText } from "../expansion/parts.ts";
import { promptParts } from "../expansion/prompts.ts";
import { complete } from "../expansion/steps.ts";
import { ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { read } from "../state/values.ts";

async function prompt(shell: Shell): Promise<string> {
  const text = read(shell, "PS4") ?? "";

  const { status, substitutionStatus } = shell;
  shell.options.delete("xtrace");
  try {
    return await complete(expandText(shell, promptParts(shell, text)));
  } catch (error) {
    if (!(error instanceof ShellError)) throw error;
    await shell.complain(error.message);
    return text;
  } finally {
    shell.options.add("xtrace");
    Object.assign(shell, { status, substitutionStatus });
  }
}

export async function trace(shell: Shell, line: string): Promise<void> {
  const text = await prompt(shell);
  const descriptor = Number(shell.variables.text("BASH_XTRACEFD") || 2);
  const first = /^./su.exec(text)?.[0] ?? "";
  await shell.printError(
    `${first.repeat(shell.traceLevel - 1)}${text}${line}\n`,
    shell.descriptors.has(descriptor) ? descriptor : 2,
  );
}
