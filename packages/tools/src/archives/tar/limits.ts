/** What `tar` refuses that its options' names do not tell. */
import { isFile } from "../../../../dofs/src/model.ts";
import { compressionOf } from "../../../../formats/src/gzip.ts";
import type { Arguments } from "../../../../process/src/arguments.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { ifPresent } from "../../../../process/src/files/file-error.ts";
import { absolutePath } from "../../../../process/src/paths.ts";
import { PIECE_BYTES } from "../../../../process/src/protocol.ts";
import { type Foresight, UNKNOWN } from "../../../../process/src/tool.ts";

export const BZIP2_SUFFIX = /\.(bz2|tbz2?|tz2)$/;
const OTHER_SUFFIX = /\.(xz|txz|zst|tzst|lz|lzma|tlz|lzo|Z|taZ)$/;
/** Warnings that this tar either obeys the keyword for, or never gives. */
const QUIETED =
  /^(none|no-(timestamp|alone-zero-block|existing-file|unknown-keyword|file-(changed|removed|shrank|ignored)))$/;

export function checkValues(args: Arguments): void {
  const archive = args.value("f") ?? "-";
  const refuse = (what: string): never => {
    throw new Refusal(`this shell does not have ${what}`);
  };
  if (/^[^/:]+:/.test(archive) && !args.has("force-local")) refuse("archives on other hosts; add --force-local");
  const suffix = args.has("a") && args.has("c") && OTHER_SUFFIX.exec(archive)?.[0];
  if (suffix) refuse(`the compression that ${suffix} stands for, only gzip and bzip2`);
  if (args.has("o") && !args.has("x", "t")) refuse("the V7 format, which -o asks for");
  if (!args.has("x", "t") && (args.value("H") ?? "gnu") !== "gnu") refuse(`--format=${args.value("H")}, only gnu`);
  if (!/^(name|none)$/.test(args.value("sort") ?? "name")) refuse(`--sort=${args.value("sort")}`);

  for (const keyword of args.values("warning")) if (!QUIETED.test(keyword)) refuse(`--warning=${keyword}`);
}

/** Refuses a format that real tar would hand to another program. A zip archive is no more than bad input to it. */
export function checkCompression(start: Uint8Array): void {
  const format = compressionOf(start);
  if (format && !/^(gzip|bzip2|zip)$/.test(format)) {
    throw new Refusal(`the archive is in ${format} format, and this shell has only gzip and bzip2`);
  }
}

export async function foresee({ args, cwd, files, doubt }: Foresight): Promise<void> {
  if (!args.given.some(([key, value]) => key !== "add-file" && value?.includes(UNKNOWN))) checkValues(args);
  const archive = args.value("f") ?? "-";
  if (!args.has("x", "t")) return;
  if (OTHER_SUFFIX.test(archive)) doubt(`${archive} is named as if it were compressed with more than gzip or bzip2`);
  if (cwd === undefined || archive === "-" || archive.includes(UNKNOWN)) return;
  const path = absolutePath(cwd, archive);
  const info = await ifPresent(files.stat(path));
  if (info && isFile(info) && info.size <= PIECE_BYTES) checkCompression(await files.read(path));
}
