import { isDirectory, isFile } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { isSameFile, timeOf } from "../../../process/src/files/file-info.ts";
import { descriptorAt } from "../../../process/src/files/system-files.ts";
import { parseMode } from "../../../process/src/modes.ts";
import { quoteName, quoteWord } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { isStoredFile } from "./attributes.ts";
import {
  arrow,
  destinations,
  isSameName,
  occupant,
  PLACING_OPTIONS,
  Replacing,
  sameFiles,
  type Transfer,
} from "./destinations.ts";
import { makeWithParents } from "./directories.ts";
import { parentOf, statOperand, step } from "./operands.ts";

const DIRECTORY_MODE = 0o755;

export const install: Tool = {
  usage: "[OPTION]... SOURCE... DESTINATION, or -d [OPTION]... DIRECTORY...",
  options: [...PLACING_OPTIONS, "-c", "-d, --directory", "-D", "-m, --mode=MODE", "-p, --preserve-timestamps"],
  refused: [
    "-C, --compare",
    "-g, --group=GROUP",
    "-o, --owner=OWNER",
    "-s, --strip",
    "--strip-program=PROGRAM",
    "--preserve-context",
    "-Z",
    "--context[=CONTEXT]",
  ],
  async run(call) {
    const { args } = call;
    const { operands } = args;
    if (operands.length === 0) throw new ToolError("missing file operand");
    const text = args.value("m") ?? "755";
    const mode = parseMode(text)?.(0, args.has("d"), 0);
    if (mode === undefined) throw new ToolError(`invalid mode ${quoteWord(text)}`);
    const makeAll = (name: string): Promise<boolean> =>
      makeWithParents(
        call,
        name,
        () => DIRECTORY_MODE,
        (made) => {
          if (args.has("v")) call.print(`install: creating directory ${quoteName(made)}\n`);
        },
      );
    if (args.has("d")) {
      if (args.has("t")) throw new ToolError("target directory not allowed when installing a directory");
      for (const name of operands) {
        const change = (): Promise<void> => call.files.setAttributes(call.path(name), { mode });
        if (await makeAll(name)) await call.attempt(`cannot change permissions of ${quoteWord(name)}`, change);
      }
      return;
    }
    const parent = args.value("t") ?? (operands.length === 2 ? parentOf(operands[1] ?? "") : ".");
    if (args.has("D") && !(await makeAll(parent))) return;
    const replacing = new Replacing(call, undefined);
    for (const transfer of await destinations(call, operands)) await installFile(call, transfer, mode, replacing);
  },
};

async function installFile(call: Call, transfer: Transfer, mode: number, replacing: Replacing): Promise<void> {
  const { args, files } = call;
  const { source, destination } = transfer;
  await step(call);
  const info = await call.attempt(`cannot stat ${quoteName(source)}`, () => statOperand(call, source, true));
  if (!info) return;
  if (isDirectory(info)) return call.fail(`omitting directory ${quoteName(source)}`);
  const present = await occupant(call, transfer, false);
  if (present === undefined) return;
  if (present && isSameFile(info, present) && (present.nlink === 1 || (await isSameName(call, source, destination)))) {
    return call.fail(sameFiles(transfer));
  }
  const cleared = present ? await replacing.clear(transfer, info, present) : {};
  if (!cleared) return;
  await call.attempt(`cannot create regular file ${quoteName(destination)}`, async () => {
    const [from, to] = [call.path(source), call.path(destination)];
    const isStored = isFile(info) && isStoredFile(info) && descriptorAt(from) === undefined;
    const bytes = isStored ? undefined : await call.readAll(from);
    if (present && !cleared.backup) {
      await files.remove(to, "file");
      if (args.has("v")) call.print(`removed ${quoteName(destination)}\n`);
    }
    if (args.has("v")) call.print(arrow(transfer, cleared.backup));
    await (bytes ? files.write(to, bytes) : files.copy(from, to, { follow: true }));
    await files.setAttributes(
      to,
      args.has("p") ? { mode, atime: timeOf(info, "atime"), mtime: timeOf(info) } : { mode },
    );
    replacing.made.add(destination);
  });
}
