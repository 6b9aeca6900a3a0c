/** One entry of a zip archive's central directory. */
import { encodeName, toByteString } from "../../../dofs/src/bytes.ts";
import type { ByteString } from "../../../dofs/src/model.ts";
import { crc32 } from "./crc32.ts";
import { Central, Extra, Flag, Host, METHOD_NAMES, Method, numberIn, OVERFLOW } from "./format.ts";

export interface ZipEntry {
  /** As the archive has it, so it may be absolute or hold `..`. A directory's ends in a slash. */
  path: ByteString;
  /** The path was not ASCII, and has been turned from the DOS code page 437 into UTF-8. */
  recoded: boolean;
  /** The kind of system that made it: see `Host`. */
  host: number;
  /** With the file type, or 0. A symlink's content is its target. */
  unixMode: number;
  dosAttributes: number;
  /** What the maker's clock showed, in seconds since 1970 as if that were UTC. */
  localTime: number;
  /** The true time, where it is given. */
  mtime: number | undefined;
  size: number;
  storedSize: number;
  crc: number;
  method: number;
  /** How hard deflate tried, from 0 to 3: normal, most, fast and fastest. */
  effort: number;
  /** Why its content cannot be read. */
  obstacle: string | undefined;
  comment: ByteString;
  /** Of its local header. */
  offset: number;
}

const CODE_PAGE_437 =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\xa0";

function extrasIn(bytes: Uint8Array): Map<number, Uint8Array> {
  const extras = new Map<number, Uint8Array>();
  for (let at = 0; at + 4 <= bytes.length; ) {
    const end = at + 4 + numberIn(bytes, [at + 2, 2]);
    extras.set(numberIn(bytes, [at, 2]), bytes.subarray(at + 4, end));
    at = end;
  }
  return extras;
}

/** Names from Unix are bytes in whatever encoding the files had. */
function pathOf(name: Uint8Array, header: Uint8Array, unicode: Uint8Array | undefined): [ByteString, recoded: boolean] {
  const raw = toByteString(name);
  if (numberIn(header, Central.flags) & Flag.utf8) return [raw, false];
  // The checksum tells whether a program that knows nothing of the field has renamed the entry.
  if (unicode && unicode.length > 5 && numberIn(unicode, [1, 4]) === crc32(name)) {
    return [toByteString(unicode.subarray(5)), false];
  }
  if (numberIn(header, Central.host) === Host.unix || name.every((byte) => byte < 128)) return [raw, false];
  return [encodeName(raw.replace(/[\x80-\xff]/g, (byte) => CODE_PAGE_437.charAt(byte.charCodeAt(0) - 128))), true];
}

function mtimeIn(extras: Map<number, Uint8Array>): number | undefined {
  const [times, old] = [extras.get(Extra.times), extras.get(Extra.oldUnix)];
  if (times && times.length >= 5 && numberIn(times, [0, 1]) & 1) return numberIn(times, [1, 4]) | 0;
  return old && old.length >= 8 ? numberIn(old, [4, 4]) | 0 : undefined;
}

function localTimeIn(header: Uint8Array): number {
  const [date, time] = [numberIn(header, Central.date), numberIn(header, Central.time)];
  const day = Date.UTC(1980 + (date >> 9), ((date >> 5) & 15) - 1, date & 31) / 1000;
  return day + 3600 * (time >> 11) + 60 * ((time >> 5) & 63) + 2 * (time & 31);
}

/** Reads the entry that `header` starts with, and says how long it is. */
export function parseEntry(header: Uint8Array): [ZipEntry, length: number] {
  const extraAt = Central.size + numberIn(header, Central.nameLength);
  const commentAt = extraAt + numberIn(header, Central.extraLength);
  const end = commentAt + numberIn(header, Central.commentLength);
  const extras = extrasIn(header.subarray(extraAt, commentAt));
  const wide = extras.get(Extra.zip64);
  let wideAt = 0;
  const [size = 0, storedSize = 0, offset = 0] = [Central.fileSize, Central.storedSize, Central.offset].map((field) => {
    const value = numberIn(header, field);
    return value === OVERFLOW && wide ? numberIn(wide, [8 * wideAt++, 8]) : value;
  });
  const [path, recoded] = pathOf(header.subarray(Central.size, extraAt), header, extras.get(Extra.unicodePath));
  const method = numberIn(header, Central.method);
  let obstacle: string | undefined;
  if (numberIn(header, Central.flags) & Flag.encrypted) obstacle = "is encrypted";
  else if (method !== Method.stored && method !== Method.deflate) {
    obstacle = `is compressed with ${METHOD_NAMES[method] ?? `method ${method}`}`;
  }
  const entry: ZipEntry = {
    path,
    recoded,
    host: numberIn(header, Central.host),
    unixMode: numberIn(header, Central.unixMode),
    dosAttributes: numberIn(header, Central.dosAttributes),
    localTime: localTimeIn(header),
    mtime: mtimeIn(extras),
    size,
    storedSize,
    crc: numberIn(header, Central.crc),
    method,
    effort: (numberIn(header, Central.flags) >> 1) & 3,
    obstacle,
    comment: toByteString(header.subarray(commentAt, end)),
    offset,
  };
  return [entry, end];
}

const Dos = { readOnly: 1, directory: 0x10 } as const;
/** The systems whose archives hold Unix modes: VMS, Unix, Atari, QDOS, Acorn, BeOS, Tandem and AtheOS. */
const MODE_HOSTS = new Set([2, Host.unix, 5, 12, 13, 16, 17, 30]);

/** The mode that Info-ZIP gives it. A DOS archive's Unix mode counts only if it agrees with the DOS attributes. */
export function modeOf({ host, unixMode, dosAttributes }: ZipEntry, isFolder: boolean, umask: number): number {
  if (MODE_HOSTS.has(host)) return unixMode;
  const bits = 4 | (dosAttributes & Dos.readOnly ? 0 : 2) | (isFolder || dosAttributes & Dos.directory ? 1 : 0);
  if (host === Host.dos && (unixMode & 0o700) === bits << 6) return unixMode;
  return (bits * 0o111) & ~umask;
}

/** Whether backslashes divide its path, as some programs on Windows write it. */
export const hasBackslashes = ({ host, path }: ZipEntry): boolean =>
  host === Host.dos && !path.includes("/") && path.includes("\\");
