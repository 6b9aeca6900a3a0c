/** Reads the entries of a tar archive: v7, ustar, pax and GNU, with all four of GNU's forms for sparse files. */

import { WorkspaceError } from "../../../core/src/errors.ts";
import {
  type ByteString,
  PERMISSION_BITS,
  S_IFBLK,
  S_IFCHR,
  S_IFDIR,
  S_IFIFO,
  S_IFLNK,
  S_IFREG,
  toByteString,
} from "../../../dofs/src/index.ts";
import type { ByteReader } from "../byte-reader.ts";
import { cutShort, damaged } from "../errors.ts";
import {
  BLOCK,
  checksumOf,
  deviceOf,
  type Field,
  Header,
  OldSparse,
  paddingOf,
  type Region,
  type TarEntry,
  Type,
} from "./format.ts";
import { type PaxRecord, parseCount, parseRecords, parseTime, xattrsIn } from "./pax.ts";

/** All the extended headers and long names in force for one entry. */
const MAX_EXTENDED_BYTES = 4 * 1024 * 1024;
const MAX_REGIONS = 250_000;
/** The keys of a global header that mean something for each entry. */
const GLOBAL_KEYS = new Set(["uid", "gid", "uname", "gname", "mtime", "atime"]);

const FILE_TYPES: Record<string, number> = {
  "": S_IFREG,
  [Type.file]: S_IFREG,
  [Type.contiguous]: S_IFREG,
  [Type.oldSparse]: S_IFREG,
  [Type.hardLink]: 0,
  [Type.symlink]: S_IFLNK,
  [Type.characterDevice]: S_IFCHR,
  [Type.blockDevice]: S_IFBLK,
  [Type.directory]: S_IFDIR,
  [Type.dumpDirectory]: S_IFDIR,
  [Type.fifo]: S_IFIFO,
};
const EXTENSIONS = new Set<string>([Type.pax, Type.solarisPax, Type.globalPax, Type.longName, Type.longLink]);

const isZero = (bytes: Uint8Array): boolean => bytes.every((byte) => byte === 0);

function textIn(block: Uint8Array, [offset, length]: Field): ByteString {
  const field = block.subarray(offset, offset + length);
  const end = field.indexOf(0);
  return toByteString(end < 0 ? field : field.subarray(0, end));
}

/** Octal, or with the first bit set, a signed binary number. NaN if it is neither. */
function parseNumber(block: Uint8Array, field: Field): number {
  const [first = 0, ...rest] = block.subarray(field[0], field[0] + field[1]);
  if (first & 0x80) return rest.reduce((value, byte) => value * 256 + byte, (first << 25) >> 25);
  const digits = textIn(block, field).trim();
  return /^[0-7]*$/.test(digits) ? Number.parseInt(`0${digits}`, 8) : Number.NaN;
}

function numberIn(block: Uint8Array, field: Field, { signed = false } = {}): number {
  const value = parseNumber(block, field);
  if (!Number.isSafeInteger(value) || (value < 0 && !signed)) throw damaged("a header has a malformed number");
  return value;
}

const isHeader = (block: Uint8Array): boolean => {
  const sum = parseNumber(block, Header.checksum);
  return block.length === BLOCK && (sum === checksumOf(block) || sum === checksumOf(new Int8Array(block)));
};

export const startsLikeTar = (start: Uint8Array): boolean => isHeader(start.subarray(0, BLOCK));

/** What GNU tar reports, and goes on or stops after. */
export type Flaw = "not an archive" | "bad header" | "lone zero block";

/** Skips what is not a header, and lets the archive end without its two blank blocks. */
async function findHeader(reader: ByteReader, report: (flaw: Flaw) => void): Promise<Uint8Array | undefined> {
  for (let skipping = false; ; skipping = true) {
    const first = reader.position === 0;
    const block = await reader.upTo(BLOCK);
    if (isHeader(block)) return block;
    if (block.length === BLOCK && isZero(block)) {
      const next = await reader.peek(BLOCK);
      if (next.length < BLOCK || !isZero(next)) report("lone zero block");
      return undefined;
    }
    if (first) report("not an archive");
    if (block.length < BLOCK) return undefined;
    if (!skipping) report("bad header");
  }
}

/** Undefined at the archive's end. */
async function readHeader(reader: ByteReader, onUnended: () => void): Promise<Uint8Array | undefined> {
  const at = reader.position;
  const block = await reader.upTo(BLOCK);
  const whole = block.length === BLOCK;
  if (whole && isZero(block)) {
    if (!isZero(await reader.upTo(BLOCK))) throw damaged(`the header at byte ${at} is blank`);
    return undefined;
  }
  if (isHeader(block)) return block;
  if (at > 0 && block.length === 0) return void onUnended();
  if (at > 0) throw whole ? damaged(`the header at byte ${at} does not match its checksum`) : cutShort();
  throw new WorkspaceError(
    "EINVAL",
    block.length === 0 ? "the archive is empty" : "this is not a tar archive, nor a zip",
  );
}

function pathIn(block: Uint8Array): ByteString {
  // GNU's own format, whose magic ends in a space, keeps other things where the prefix would be.
  const prefix = textIn(block, Header.magic) === "ustar" ? textIn(block, Header.prefix) : "";
  return prefix ? `${prefix}/${textIn(block, Header.name)}` : textIn(block, Header.name);
}

function checkMapLength(regions: number): void {
  if (regions > MAX_REGIONS) throw new WorkspaceError("E2BIG", `a sparse file has at most ${MAX_REGIONS} stretches`);
}

async function readOldMap(reader: ByteReader, header: Uint8Array): Promise<number[]> {
  const { numberBytes } = OldSparse;
  const map: number[] = [];
  let layout: { offset: number; pairs: number; more: number } = OldSparse.header;
  for (let block = header; ; block = await reader.exactly(BLOCK), layout = OldSparse.extension) {
    for (let i = 0, at = layout.offset; i < 2 * layout.pairs && block[at]; i++, at += numberBytes) {
      map.push(numberIn(block, [at, numberBytes]));
    }
    checkMapLength(map.length / 2);
    if (!block[layout.more]) return map;
  }
}

/** In version 1.0 the data starts with a count and then the map, a number on each line. */
async function readMapFromData(reader: ByteReader): Promise<number[]> {
  const numbers: number[] = [];
  const wanted = (): number => 1 + 2 * (numbers[0] ?? 0);
  for (let partial = ""; numbers.length < wanted(); ) {
    const lines = (partial + toByteString(await reader.exactly(BLOCK))).split("\n");
    partial = lines.pop() ?? "";
    if (lines.length === 0) throw damaged("a sparse file's map is malformed");
    for (const line of lines) if (numbers.length < wanted()) numbers.push(parseCount(line));
    checkMapLength(numbers[0] ?? 0);
  }
  return numbers.slice(1);
}

function regionsOf(map: number[], size: number, storedBytes: number): Region[] {
  const regions: Region[] = [];
  let [end, total] = [0, 0];
  for (let i = 0; i < map.length; i += 2) {
    const [offset = 0, length = Number.NaN] = [map[i], map[i + 1]];
    if (length === 0) continue;
    if (!(offset >= end && offset + length <= size)) throw damaged("a sparse file's map does not fit its size");
    regions.push({ offset, length });
    [end, total] = [offset + length, total + length];
  }
  if (total !== storedBytes) throw damaged("a sparse file's map does not fit its data");
  return regions;
}

/** Reads an entry up to its file data, and says where that ends. */
async function readEntry(reader: ByteReader, block: Uint8Array, records: PaxRecord[]): Promise<[TarEntry, number]> {
  const pax = new Map(records);
  const count = (key: string, field: Field): number =>
    pax.get(key) ? parseCount(pax.get(key)) : numberIn(block, field);
  const type = textIn(block, Header.type);
  const path = pax.get("GNU.sparse.name") || pax.get("path") || pathIn(block);
  let fileType = FILE_TYPES[type];
  if (fileType === undefined) {
    throw new WorkspaceError("ENOTSUP", `the archive has an entry of type ${JSON.stringify(type)}, which is unknown`);
  }
  let map = type === Type.oldSparse ? await readOldMap(reader, block) : undefined;
  const hasData = fileType === S_IFREG || type === Type.dumpDirectory;
  const dataEnd = reader.position + (hasData ? count("size", Header.size) : 0);
  if (fileType === S_IFREG && path.endsWith("/")) fileType = S_IFDIR;

  let size = map ? numberIn(block, OldSparse.realSize) : dataEnd - reader.position;
  const sparseSize = pax.get("GNU.sparse.realsize") ?? pax.get("GNU.sparse.size");
  if (fileType === S_IFREG && sparseSize !== undefined) {
    size = parseCount(sparseSize);
    const listed = records.filter(([key]) => /^GNU\.sparse\.(map|offset|numbytes)$/.test(key));
    if (pax.get("GNU.sparse.major") === "1") map = await readMapFromData(reader);
    else map = listed.flatMap(([, value]) => value.split(",").map(parseCount));
    checkMapLength(map.length / 2);
  }
  const [mtime, atime] = [pax.get("mtime"), pax.get("atime")];
  const isDevice = fileType === S_IFCHR || fileType === S_IFBLK;
  const entry: TarEntry = {
    path,
    mode: fileType | (numberIn(block, Header.mode) & PERMISSION_BITS),
    uid: count("uid", Header.uid),
    gid: count("gid", Header.gid),
    user: pax.get("uname") ?? textIn(block, Header.user),
    group: pax.get("gname") ?? textIn(block, Header.group),
    rdev: isDevice ? deviceOf(numberIn(block, Header.major), numberIn(block, Header.minor)) : 0,
    mtime: mtime ? parseTime(mtime) : [numberIn(block, Header.mtime, { signed: true }), 0],
    atime: atime ? parseTime(atime) : undefined,
    xattrs: xattrsIn(pax),
    link: pax.get("linkpath") || textIn(block, Header.link),
    size,
    regions: regionsOf(map ?? [0, size], size, dataEnd - reader.position),
    comment: pax.get("comment"),
  };
  return [entry, dataEnd];
}

/**
 * At each entry `reader` stands at the bytes of its regions. What the caller leaves of them is skipped. With `report`
 * it is as lenient as GNU tar, and reads nothing after the archive's end. Otherwise `onUnended` hears if the input ends
 * after a whole entry with no end marker, as some libraries write it and as a cut may leave it.
 */
export async function* readTar(
  reader: ByteReader,
  { report, onUnended = () => {} }: { report?: (flaw: Flaw) => void; onUnended?: () => void },
): AsyncGenerator<TarEntry> {
  const nextHeader = (): Promise<Uint8Array | undefined> =>
    report ? findHeader(reader, report) : readHeader(reader, onUnended);
  const globals = new Map<string, ByteString>();
  let records: PaxRecord[] = [];
  let extendedBytes = 0;
  for (let block = await nextHeader(); block; block = await nextHeader()) {
    const type = textIn(block, Header.type);
    if (EXTENSIONS.has(type)) {
      const size = numberIn(block, Header.size);
      extendedBytes += size;
      if (extendedBytes > MAX_EXTENDED_BYTES) {
        throw new WorkspaceError("E2BIG", `an entry's extended headers are at most ${MAX_EXTENDED_BYTES} bytes`);
      }
      const data = await reader.exactly(size);
      if (type === Type.longName) records.unshift(["path", textIn(data, [0, size])]);
      else if (type === Type.longLink) records.unshift(["linkpath", textIn(data, [0, size])]);
      else if (type !== Type.globalPax) records = records.concat(parseRecords(toByteString(data)));
      else
        for (const [key, value] of parseRecords(toByteString(data))) if (GLOBAL_KEYS.has(key)) globals.set(key, value);
    } else {
      if (type !== Type.volumeLabel) {
        const [entry, dataEnd] = await readEntry(reader, block, [...globals, ...records]);
        yield entry;
        await reader.skipTo(dataEnd);
      }
      [records, extendedBytes] = [[], 0];
    }
    await reader.skipTo(reader.position + paddingOf(reader.position));
  }
  if (report) return;
  if (records.length > 0) throw cutShort();
  // gzip's checksum comes last.
  while ((await reader.some()).length > 0);
}
