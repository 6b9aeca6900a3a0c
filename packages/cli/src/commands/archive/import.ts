import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import type { ImportResult } from "../../../../workspace/src/index.ts";
import { warnIfBehind } from "../../client/behind.ts";
import { withClient } from "../../client/connect.ts";
import { remotePath } from "../../client/files.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { usageError } from "../../errors.ts";
import { formatBytes, print, printJson } from "../../terminal.ts";
import { sendBody } from "../../transfer/large-body.ts";
import { Progress } from "../../transfer/progress.ts";
import { wholeNumber } from "./options.ts";

interface Options {
  stripComponents?: number;
  owners?: boolean;
  state: boolean;
}

export const importCommand = defineCommand(
  "import",
  "unpack a zip or a tar archive, plain or gzip, into the workspace",
  [
    "dws import backup.tar.gz",
    "dws import repo-main.zip --strip-components 1",
    "git archive HEAD | dws import - app",
    "dws import left-pad-1.3.0.tgz vendor/left-pad --strip-components 1",
  ],
)
  .argument("[archive]", "a local file, or - for the input", "-")
  .argument("[path]", "the folder in the workspace to unpack into", "/workspace")
  .option("--strip-components <count>", "leave out this many leading components of each name", wholeNumber)
  .option("--owners", "keep the archive's numeric owners")
  .option("--no-state", "leave out the memory and other state that an export carries")
  .action(run);

async function sourceOf(archive: string, progress: Progress): Promise<Readable> {
  if (archive === "-") {
    if (process.stdin.isTTY) throw usageError("name an archive, or pipe one in");
    return process.stdin;
  }
  const file = await open(archive);
  const stats = await file.stat();
  if (stats.isDirectory()) {
    await file.close();
    throw usageError(`${archive} is a folder; copy it with dws put`);
  }
  progress.totalBytes = stats.size;
  return file.createReadStream({ highWaterMark: 512 * 1024 });
}

async function run(archive: string, path: string): Promise<void> {
  const { stripComponents: strip, owners, state, ...common } = optionsOf<Options>(importCommand);
  const progress = new Progress();
  progress.files = 1;
  const source = await sourceOf(archive, progress);
  try {
    await withClient(common, async (client) => {
      const query = { path: remotePath(path), strip, owners, state: state ? undefined : false };
      // A pipe's size is 0.
      const reply = sendBody(client, progress.count(source), progress.totalBytes || undefined, {
        whole: (body) => client.json<ImportResult>("POST", "/import", { query, body }),
        async inParts(workspace, pieces) {
          const result = await workspace.archive.import(pieces, query);
          warnIfBehind(result);
          return result;
        },
      });
      await progress.show(reply.then(() => undefined));
      const { entries, bytes, unended } = await reply;
      const doubt = unended ? "; the archive has no end marker, so check that it was not cut short" : "";
      if (common.json) await printJson(await reply);
      else await print(`imported ${entries} ${entries === 1 ? "entry" : "entries"}, ${formatBytes(bytes)}${doubt}`);
    });
  } finally {
    source.destroy();
  }
}
