/** A file's attributes as the tools show them. */

import { isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { typeLetter } from "../../../process/src/modes.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { sizeOf } from "../text/values.ts";
import { lastName } from "./operands.ts";

/** Every file shows as this user's, and as its group's. */
export const OWNER = { name: "user", id: 1000 };
export const BLOCK_BYTES = 4096;
const UNITS = "KMGTPEZY";
/** Linux's numbers for the devices, all of which have the major number 1. */
const MINOR_NUMBERS: Record<string, number> = { null: 3, zero: 5, full: 7, random: 8, urandom: 9 };

const TYPE_NAMES: Record<string, string> = {
  d: "directory",
  l: "symbolic link",
  p: "fifo",
  s: "socket",
  c: "character special file",
  b: "block special file",
};

export const typeName = ({ mode, size }: FileInfo): string =>
  TYPE_NAMES[typeLetter(mode)] ?? (size === 0 ? "regular empty file" : "regular file");

/** Whether it is in /workspace or /tmp, where files can be changed. */
export const isStoredFile = ({ dev }: FileInfo): boolean => dev === 1 || dev === 2;

export const isDevice = ({ mode }: FileInfo): boolean => "bc".includes(typeLetter(mode));

export function deviceNumbers(name: string): [major: number, minor: number] {
  const minor = MINOR_NUMBERS[lastName(name)];
  if (minor === undefined) throw new Refusal(`this shell does not know the numbers of the device ${name}`);
  return [1, minor];
}

/** The room that a file would take on a disk: whole blocks, and none for a short symlink. */
export const diskBytes = (info: FileInfo): number =>
  isSymlink(info) && info.size < 60 ? 0 : Math.ceil(info.size / BLOCK_BYTES) * BLOCK_BYTES;

/** As in `4.0K` and `23M`, rounded up. */
export function humanSize(bytes: number, base = 1024): string {
  if (bytes < base) return String(bytes);
  let power = 1;
  while (Math.ceil(bytes / base ** power) >= base) power++;
  const tenths = Math.ceil((bytes * 10) / base ** power);
  const unit = base === 1000 && power === 1 ? "k" : UNITS.charAt(power - 1);
  return (tenths < 100 ? (tenths / 10).toFixed(1) : Math.ceil(bytes / base ** power)) + unit;
}

export type SizeText = (bytes: number) => string;

/** Reads the value of `--block-size`. A unit with no number before it is printed too. */
export function inBlocksOf(size: string): SizeText {
  const text = size.replace(/^'/, "");
  if (text === "human-readable") return humanSize;
  if (text === "si") return (bytes) => humanSize(bytes, 1000);
  const block = sizeOf(text, "invalid --block-size argument", 1);
  const unit = /^\d/.test(text) ? "" : (text.charAt(0).toUpperCase() + text.slice(1)).replace("KB", "kB");
  return (bytes) => Math.ceil(bytes / block) + unit;
}

/** The block size that variables ask of `ls` or `du`. */
export const blockSizeVariable = ({ name, process: { env } }: Call): string | undefined =>
  env.get(`${name.toUpperCase()}_BLOCK_SIZE`) ?? env.get("BLOCK_SIZE");

export const defaultBlockSize = ({ process: { env } }: Call): string =>
  env.get("BLOCKSIZE") ?? (env.has("POSIXLY_CORRECT") ? "512" : "1024");

export const FULL_TIME = "%Y-%m-%d %H:%M:%S.%N %z";
/** `ls` shows the time of day for this long, and the year after that. */
export const RECENT_MS = (365.2425 * 24 * 3600 * 1000) / 2;
