import type { FsckProblem } from "../../../../workspace/src/index.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { failAfterResult, formatBytes, plural, print, printable, printJson } from "../../terminal.ts";
import { parseCount } from "./arguments.ts";

export const gc = defineCommand("gc", "free the storage that nothing needs any more", ["dws gc", "dws gc --all"])
  .option("--grace-ms <ms>", "spare chunks stored less than this long ago; an hour by default", parseCount)
  .option(
    "--keep-checkpoints <count>",
    "keep the checkpoints of only this many commands, and as many labels",
    parseCount,
  )
  .option("--all", "both of those 0: keep only the tree and the snapshots, so no command can be undone")
  .action(runGc);

export const fsck = defineCommand("fsck", "check the tree and every chunk", ["dws fsck"]).action(runFsck);

async function runGc(): Promise<void> {
  const options = optionsOf<{ all?: boolean; graceMs?: number; keepCheckpoints?: number }>(gc);
  const least = options.all ? 0 : undefined;
  const json = { graceMs: options.graceMs ?? least, keepCheckpoints: options.keepCheckpoints ?? least };
  const reply = await withClient(options, (client) => client.json<{ freedBytes: number }>("POST", "/gc", { json }));
  await (options.json ? printJson(reply) : print(`freed ${formatBytes(reply.freedBytes)}`));
}

async function runFsck(): Promise<void> {
  const options = optionsOf(fsck);
  const { problems } = await withClient(options, (client) => client.json<{ problems: FsckProblem[] }>("GET", "/fsck"));
  if (options.json) await printJson({ problems });
  else if (problems.length === 0) await print("no problems");
  else await print(...problems.map(({ kind, message }) => printable(`${kind}: ${message}`)));
  if (problems.length > 0) failAfterResult(`fsck found ${plural(problems.length, "problem")}`);
}
