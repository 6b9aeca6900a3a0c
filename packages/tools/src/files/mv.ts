import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { isSameFile } from "../../../process/src/files/file-info.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { quoteName } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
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
import { entryPath, statOperand, step, withoutEndSlashes } from "./operands.ts";

export const mv: Tool = {
  usage: "[OPTION]... SOURCE... DESTINATION",
  options: [
    ...PLACING_OPTIONS,
    "-f, --force",
    "-i, --interactive",
    "-n, --no-clobber",
    "--strip-trailing-slashes",
    "-u, --update",
  ],
  refused: ["-Z, --context"],
  async run(call) {
    const replacing = new Replacing(call, call.args.last("f", "i", "n"));
    for (const transfer of await destinations(call, call.args.operands)) {
      if (call.args.has("strip-trailing-slashes")) transfer.source = withoutEndSlashes(transfer.source);
      await move(call, transfer, replacing);
      await step(call);
    }
  },
};

async function move(call: Call, transfer: Transfer, replacing: Replacing): Promise<void> {
  const { source, destination } = transfer;
  const info = await call.attempt(`cannot stat ${quoteName(source)}`, () => statOperand(call, source, false));
  const present = info && (await occupant(call, transfer, false));
  if (!info || present === undefined) return;
  if (present && !replacing.keeps && (await wouldBeLost(call, transfer, info, present, replacing))) {
    return call.fail(sameFiles(transfer));
  }
  const cleared = present ? await replacing.clear(transfer, info, present) : {};
  if (!cleared) return;
  const failure = await orFailure(call.files.rename(entryPath(call, source), call.path(destination)));
  if (!failure) {
    replacing.made.add(destination);
    if (call.args.has("v")) call.print(`renamed ${arrow(transfer, cleared.backup)}`);
    return;
  }
  if (cleared.backup) await call.files.rename(call.path(cleared.backup), call.path(destination));
  if (failure.code === "EINVAL" && isDirectory(info)) {
    call.fail(`cannot move ${quoteName(source)} to a subdirectory of itself, ${quoteName(destination)}`);
  } else call.fail(`cannot move ${quoteName(source)} to ${quoteName(destination)}: ${failure.reason}`);
}

async function wouldBeLost(
  call: Call,
  { source, destination }: Transfer,
  info: FileInfo,
  present: FileInfo,
  { backups }: Replacing,
): Promise<boolean> {
  if (isSameFile(info, present)) return !backups.areWanted || isSameName(call, source, destination);
  if (!isSymlink(info) || isSymlink(present) || backups.areWanted) return false;
  const [behind, replaced] = await Promise.all(
    [source, destination].map((name) => ifPresent(call.files.realpath(call.path(name)))),
  );
  return behind === replaced;
}
