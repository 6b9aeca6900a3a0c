/** `ln` and `link`. */

import { isDirectory } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { isSameFile } from "../../../process/src/files/file-info.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { quoteIfNeeded, quoteName } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { operandsOf } from "../text/values.ts";
import { Backups, destinations, isSameName, PLACING_OPTIONS, sameFiles, type Transfer } from "./destinations.ts";
import { confirm, orExit, parentOf, statOperand, step, succeeds } from "./operands.ts";
import { canonical, relativePath } from "./real-paths.ts";

export const ln: Tool = {
  usage: "[OPTION]... TARGET... [NAME]",
  options: [
    ...PLACING_OPTIONS,
    "-f, --force",
    "-i, --interactive",
    "-L, --logical",
    "-n, --no-dereference",
    "-P, --physical",
    "-r, --relative",
    "-s, --symbolic",
  ],
  refused: ["-d, -F, --directory"],
  async run(call) {
    const { args } = call;
    if (args.has("r") && !args.has("s")) throw new ToolError("cannot do --relative without --symbolic");
    const backups = new Backups(call);
    const operands = args.operands.length === 1 && !args.has("t", "T") ? [...args.operands, "."] : args.operands;
    const made = new Set<string>();
    for (const transfer of await destinations(call, operands, !args.has("n"))) {
      if (made.has(transfer.destination) && args.has("f") && !args.has("s") && backups.kind !== "numbered") {
        call.fail(
          `will not overwrite just-created ${quoteName(transfer.destination)} with ${quoteName(transfer.source)}`,
        );
      } else if (await makeLink(call, transfer, backups)) made.add(transfer.destination);
      await step(call);
    }
  },
};

async function makeLink(call: Call, transfer: Transfer, backups: Backups): Promise<boolean> {
  const { args, files } = call;
  const { source, destination } = transfer;
  const name = quoteName(destination);
  const symbolic = args.has("s");
  const follows = args.last("L", "P") === "L";
  const refuse = (message: string): false => {
    call.fail(message);
    return false;
  };
  let info: FileInfo | undefined;
  if (!symbolic) {
    info = await call.attempt(`failed to access ${quoteName(source)}`, () => statOperand(call, source, follows));
    if (!info) return false;
    if (isDirectory(info)) return refuse(`${quoteIfNeeded(source)}: hard link not allowed for directory`);
  }
  let target = source;
  if (args.has("r") && source !== "") {
    target = relativePath(await canonical(call, parentOf(destination), "none"), await canonical(call, source, "none"));
  }
  const replaces = args.has("f", "i") || backups.areWanted;
  const present = replaces && !transfer.isFree ? await ifPresent(statOperand(call, destination, false)) : undefined;
  let backup: string | undefined;
  if (present) {
    if (isDirectory(present)) return refuse(`${quoteIfNeeded(destination)}: cannot overwrite directory`);
    if (backups.areWanted ? !symbolic : args.last("f", "i") === "f") {
      info ??= await ifPresent(statOperand(call, source, true));
      const isSame =
        info && isSameFile(info, present) && (info.nlink === 1 || (await isSameName(call, source, destination)));
      if (isSame) return refuse(sameFiles(transfer));
    }
    if (args.last("f", "i") === "i" && !(await confirm(call, `replace ${name}`))) return false;
    if (backups.areWanted) {
      backup = await backups.make(destination, symbolic ? "" : source);
      if (backup === undefined) return false;
    }
  }
  const done = await succeeds(
    call,
    `failed to create ${symbolic ? "symbolic" : "hard"} link ${name}${target ? "" : " -> ''"}`,
    async () => {
      const [from, to] = [call.path(source), call.path(destination)];
      if (symbolic) await files.symlink(target, to, replaces);
      else await files.link(follows ? await files.realpath(from) : from, to, replaces);
    },
  );
  if (done && args.has("v")) {
    call.print(`${backup ? `${quoteName(backup)} ~ ` : ""}${name} ${symbolic ? "->" : "=>"} ${quoteName(target)}\n`);
  }
  return done;
}

export const link: Tool = {
  usage: "FILE NAME",
  options: [],
  async run(call) {
    const [from = "", to = ""] = operandsOf(call, 2, 2);
    const linking = call.files.link(call.path(from), call.path(to));
    await orExit(`cannot create link ${quoteName(to)} to ${quoteName(from)}`, linking);
  },
};
