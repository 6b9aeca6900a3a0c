/** `mkdir` and `rmdir`. */

import { isDirectory } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { parseMode } from "../../../process/src/modes.ts";
import { quoteName, quoteWord } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { operandsOf } from "../text/values.ts";
import { entryPath, parentOf, statOperand, step, succeeds, withoutEndSlashes } from "./operands.ts";
import { quoteInLocale } from "./quoting-styles.ts";

const USUAL_UMASK = 0o022;

/** Makes each missing directory on the way to `name`, with `modeOf` it. Resolves to false after a complaint. */
export async function makeWithParents(
  call: Call,
  name: string,
  modeOf: (isLast: boolean) => number,
  announce: (made: string) => void,
): Promise<boolean> {
  const ends = [...withoutEndSlashes(name).matchAll(/[^/]\//g)].map(({ index }) => index + 1);
  for (const end of [...ends, name.length]) {
    await step(call);
    const part = name.slice(0, end);
    const isLast = end === name.length;
    const found = await ifPresent(statOperand(call, part, true));
    if (found && isDirectory(found)) continue;
    const made = await succeeds(call, `cannot create directory ${quoteInLocale(call, part)}`, async () => {
      if (found && !isLast) throw new FileError("ENOTDIR", part);
      await call.files.mkdir(call.path(withoutEndSlashes(part)), modeOf(isLast));
    });
    if (!made) return false;
    announce(part);
  }
  return true;
}

export const mkdir: Tool = {
  usage: "[OPTION]... DIRECTORY...",
  options: ["-m, --mode=MODE", "-p, --parents", "-v, --verbose"],
  refused: ["-Z", "--context[=CONTEXT]"],
  async run(call) {
    const { args, files } = call;
    const { umask } = call.process;
    const operands = operandsOf(call, 1, Infinity);
    const text = args.value("m");
    const mode = text === undefined ? 0o777 & ~umask : parseMode(text)?.(0o777, true, umask);
    if (mode === undefined) throw new ToolError(`invalid mode ${quoteWord(text ?? "")}`);
    const announce = (name: string): void => {
      if (args.has("v")) call.print(`mkdir: created directory ${quoteName(name)}\n`);
    };
    const isUsual = umask === USUAL_UMASK && !args.has("m", "v");
    for (const name of operands) {
      await step(call);
      if (!args.has("p")) {
        const make = (): Promise<void> => files.mkdir(call.path(withoutEndSlashes(name)), mode);
        if (await succeeds(call, `cannot create directory ${quoteInLocale(call, name)}`, make)) announce(name);
      } else if (!isUsual || (await orFailure(files.makeDirectories(call.path(name))))) {
        // After a failure too, to make what can be made and to name the part that is in the way.
        await makeWithParents(call, name, (isLast) => (isLast ? mode : (0o777 & ~umask) | 0o300), announce);
      }
    }
  },
};

export const rmdir: Tool = {
  usage: "[OPTION]... DIRECTORY...",
  options: ["--ignore-fail-on-non-empty", "-p, --parents", "-v, --verbose"],
  async run(call) {
    const { args } = call;
    for (const operand of operandsOf(call, 1, Infinity)) {
      for (let name = operand; ; name = parentOf(name)) {
        await step(call);
        if (args.has("v")) call.print(`rmdir: removing directory, ${quoteName(name)}\n`);
        const failure = await orFailure(call.files.remove(entryPath(call, name), "directory"));
        if (failure && !(failure.code === "ENOTEMPTY" && args.has("ignore-fail-on-non-empty"))) {
          const reason = failure.code === "EINVAL" ? new FileError("EINVAL", name).reason : failure.reason;
          call.fail(`failed to remove ${name === operand ? "" : "directory "}${quoteName(name)}: ${reason}`);
        }
        if (failure || !args.has("p") || !withoutEndSlashes(name).includes("/")) break;
      }
    }
  },
};
