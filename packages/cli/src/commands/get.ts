import { createWriteStream } from "node:fs";
import { mkdir, realpath, stat as statLocal } from "node:fs/promises";
import { constants } from "node:os";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Client } from "../client/client.ts";
import { withClient } from "../client/connect.ts";
import { read, remotePath, stat } from "../client/files.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { unless } from "../errors.ts";
import { onStopSignal } from "../signals.ts";
import { write } from "../terminal.ts";
import { Download } from "../transfer/download.ts";
import { place, splitOperands } from "../transfer/placement.ts";
import { Progress } from "../transfer/progress.ts";

export const get = defineCommand("get", "copy files and folders out of the workspace, as cp -R does", [
  "dws get report.pdf",
  "dws get /workspace ./backup",
  "dws get dist/. ./public           # the folder's contents",
])
  .usage("[options] <source...> [destination]")
  .argument("<paths...>", "sources in the workspace; then a local path (this folder), or - for the output")
  .action(run);

async function run(operands: string[]): Promise<void> {
  const options = optionsOf(get);
  const { sources, destination } = splitOperands(operands);
  const progress = new Progress();
  await withClient(options, async (client) => {
    if (destination !== "-") return progress.show(copy(client, progress, sources, destination));
    for (const source of sources) {
      for await (const bytes of read(client, remotePath(source))) await write(process.stdout, bytes);
    }
  });
  if (destination !== "-") await progress.summarize(options.json);
}

async function copy(client: Client, progress: Progress, sources: string[], typed: string): Promise<void> {
  const found = await Promise.all(
    sources.map(async (source) => ({ source, entry: await stat(client, remotePath(source)) })),
  );
  const existing = await statLocal(typed).catch(unless("ENOENT"));
  if (existing && !existing.isFile() && !existing.isDirectory()) {
    // A device or a pipe is written to, never replaced.
    for (const { entry } of found) await pipeline(progress.count(read(client, entry.path)), createWriteStream(typed));
    return;
  }
  // The one link that is followed is the one that the user named.
  const destination = existing ? await realpath(typed) : typed;
  const destinationType = existing === undefined ? "missing" : existing.isDirectory() ? "folder" : "other";
  const download = new Download(client, progress);
  const restoreSignals = onStopSignal((signal) => {
    download.abandon();
    process.exit(128 + constants.signals[signal]);
  });
  try {
    for (const { source, entry } of found) {
      const from = { source, sourceIsFolder: entry.type === "directory", sourceCount: sources.length };
      const local = place({ ...from, destination, destinationType });
      await mkdir(dirname(local), { recursive: true });
      await download.add(entry, local);
    }
    await download.finish();
  } finally {
    restoreSignals();
    download.abandon();
  }
}
