import { createReadStream } from "node:fs";
import { stat as statLocal } from "node:fs/promises";
import type { Client } from "../client/client.ts";
import { withClient } from "../client/connect.ts";
import { remotePath, stat } from "../client/files.ts";
import { dataPath } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { unless, usageError } from "../errors.ts";
import { place, splitOperands } from "../transfer/placement.ts";
import { Progress } from "../transfer/progress.ts";
import { Upload } from "../transfer/upload.ts";

export const put = defineCommand("put", "copy files and folders into the workspace, as cp -R does", [
  "dws put notes.txt",
  "dws put src README.md app/",
  "dws put ./my-project/. .          # the folder's contents",
  "date | dws put - today.txt",
])
  .usage("[options] <source...> [destination]")
  .argument("<paths...>", "local sources, or - for the input; then a path in the workspace (/workspace)")
  .action(run);

async function run(operands: string[]): Promise<void> {
  const options = optionsOf(put);
  const { sources, destination } = splitOperands(operands);
  if (sources.includes("-") && operands.length !== 2) throw usageError("the input needs a name: dws put - PATH");
  const progress = new Progress();
  await withClient(options, async (client) => {
    // The data folder may lie inside a source. It holds the token, and grows as the copy goes on.
    const upload = new Upload(client, progress, await statLocal(dataPath(options)).catch(unless("ENOENT")));
    if (sources[0] === "-") await progress.show(upload.stream(process.stdin, remotePath(destination)));
    else await progress.show(copy(client, upload, sources, destination));
  });
  await progress.summarize(options.json);
}

async function copy(client: Client, upload: Upload, sources: string[], destination: string): Promise<void> {
  const found = await Promise.all(sources.map(async (source) => ({ source, stats: await statLocal(source) })));
  const existing = await stat(client, remotePath(destination)).catch(unless("ENOENT"));
  const destinationType = existing === undefined ? "missing" : existing.type === "directory" ? "folder" : "other";
  for (const { source, stats } of found) {
    const from = { source, sourceIsFolder: stats.isDirectory(), sourceCount: sources.length };
    const path = remotePath(place({ ...from, destination, destinationType }));
    if (stats.isFIFO()) await upload.stream(createReadStream(source), path);
    else await upload.add(source, path, stats);
  }
  await upload.finish();
}
