import { createWriteStream } from "node:fs";
import { access, constants, lstat, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import type { Behind } from "../../../../workspace/src/index.ts";
import { warnIfBehind } from "../../client/behind.ts";
import { withClient } from "../../client/connect.ts";
import { remotePath } from "../../client/files.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { CliError, unless, usageError } from "../../errors.ts";
import { formatBytes, print, printable, printJson, write } from "../../terminal.ts";
import { Progress } from "../../transfer/progress.ts";

interface Options {
  at?: string;
  gzip?: boolean;
  state: boolean;
}

/** The two blank blocks that end a tar archive. */
const TAR_END = Buffer.alloc(1024);

export const exportCommand = defineCommand("export", "write the workspace as a tar archive", [
  "dws export backup.tar.gz",
  "dws export src.tar src --at before-refactor",
  "dws export | tar -t",
])
  .argument("[archive]", "a local file, or - for the output", "-")
  .argument("[path]", "only this folder or file of the workspace")
  .option("--at <point>", "a snapshot, before:EXEC or after:EXEC")
  .option("-z, --gzip", "compress it; a name that ends in .gz or .tgz does so too")
  .option("--no-state", "leave out the memory and other state beside the files")
  .action(run);

/** The reply has no length, and a proxy may end a broken one as if it were whole. So the archive's own end is checked. */
async function* whole(pieces: AsyncIterable<Uint8Array>, gzip: boolean): AsyncGenerator<Uint8Array> {
  let tail: Uint8Array = new Uint8Array();
  const see = (piece: Uint8Array): void => {
    tail = Buffer.concat([tail, piece.subarray(-TAR_END.length)]).subarray(-TAR_END.length);
  };
  const gunzip = gzip ? createGunzip().on("data", see) : undefined;
  const inflated = new Promise((resolve) => gunzip?.on("error", () => resolve(false)).on("end", () => resolve(true)));
  for await (const piece of pieces) {
    if (gunzip) await Promise.race([new Promise((resolve) => gunzip.write(piece, resolve)), inflated]);
    else see(piece);
    yield piece;
  }
  if ((gunzip?.end() && !(await inflated)) || !TAR_END.equals(tail)) {
    throw new CliError("CONNECTION_LOST", "the export was cut short; the server's log may say why");
  }
}

/** A failed export leaves an earlier file of that name as it was. */
async function save(pieces: AsyncIterable<Uint8Array>, file: string): Promise<void> {
  if (file === "-") {
    for await (const piece of pieces) await write(process.stdout, piece);
    return;
  }
  const present = await lstat(file).catch(unless("ENOENT"));
  if (present && !present.isFile()) return pipeline(pieces, createWriteStream(file));
  // So that an error names the folder, and not the temporary file.
  await access(dirname(file), constants.W_OK);
  const partial = `${file}.${process.pid}.partial`;
  try {
    await pipeline(pieces, createWriteStream(partial, { flags: "wx", mode: present?.mode, flush: true }));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}

async function run(file: string, path: string | undefined): Promise<void> {
  const { at, gzip = /\.t?gz$/.test(file), state, ...common } = optionsOf<Options>(exportCommand);
  if (file === "-" && process.stdout.isTTY) throw usageError("name a file for the archive, or pipe it somewhere");
  if (/\.(zip|xz|zst|bz2)$/.test(file)) throw usageError("an export is tar, so name it .tar or .tar.gz");
  const progress = new Progress();
  progress.files = 1;
  const mounts: Behind = {};
  await withClient(common, async (client) => {
    const query = { path: path && remotePath(path), at, gzip, state: state ? undefined : false };
    const response = await client.send("GET", "/export", { query });
    const behind = response.headers["x-behind"];
    if (typeof behind === "string") mounts.behind = JSON.parse(behind);
    warnIfBehind(mounts);
    await progress.show(save(progress.count(whole(client.bytes(response), gzip)), file));
  });
  if (file === "-") return;
  if (common.json) await printJson({ file, bytes: progress.bytes, ...mounts });
  else await print(`exported ${formatBytes(progress.bytes)} to ${printable(file)}`);
}
