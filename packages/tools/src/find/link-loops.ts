import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { statOperand, step } from "../files/operands.ts";
import { ACTIONS, type Command, GLOBAL_OPTIONS } from "./syntax.ts";
import { statFollowing } from "./tests.ts";

/**
 * `-xtype` fails on a symlink that leads to itself. Beside other tests, whether GNU's find gets that far depends on the
 * order that it finds cheapest for them. So this looks for such a link before anything is printed or changed.
 */
export async function refuseLinkLoops(
  call: Call,
  { links, starts, primaries }: Command,
  maxDepth: number,
): Promise<void> {
  const tests = primaries.filter(({ name }) => !ACTIONS.includes(name) && !GLOBAL_OPTIONS.includes(name));
  if (links === "-L" || tests.length < 2 || !tests.some(({ name }) => name === "-xtype")) return;
  const visit = async (name: string, info: FileInfo, depth: number): Promise<void> => {
    await step(call);
    const behind = isSymlink(info) && (await orFailure(statOperand(call, name, true)));
    if (behind instanceof FileError && behind.code === "ELOOP") {
      throw new Refusal(`this shell has -xtype only as the one test where a symlink loops, as ${name} does`);
    }
    if (!isDirectory(info) || depth >= maxDepth) return;
    for (const entry of await call.files.list(call.path(name)))
      await visit(joinPath(name, entry.name), entry, depth + 1);
  };
  for (const start of starts) {
    const info = await ifPresent(statFollowing(call, call.path(start), links === "-H"));
    if (info) await visit(start, info, 0);
  }
}
