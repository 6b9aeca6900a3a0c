/** Writes the headers of a pax archive, in forms that GNU tar and bsdtar both read without a warning, or of a GNU one. */
import {
  type ByteString,
  decodeName,
  fileType,
  fromByteString,
  PERMISSION_BITS,
  S_IFBLK,
  S_IFCHR,
  S_IFDIR,
  S_IFIFO,
  S_IFLNK,
  S_IFREG,
} from "../../../dofs/src/index.ts";
import {
  BLOCK,
  checksumOf,
  type Field,
  GNU_MAGIC,
  Header,
  majorOf,
  minorOf,
  paddingOf,
  type TarEntry,
  Type,
  USTAR_MAGIC,
} from "./format.ts";
import { formatRecords, formatTime, type PaxRecord, xattrRecord } from "./pax.ts";

type Values = Partial<Record<keyof typeof Header, ByteString | number>>;

const TYPES: Record<number, string> = {
  0: Type.hardLink,
  [S_IFREG]: Type.file,
  [S_IFLNK]: Type.symlink,
  [S_IFCHR]: Type.characterDevice,
  [S_IFBLK]: Type.blockDevice,
  [S_IFDIR]: Type.directory,
  [S_IFIFO]: Type.fifo,
};

export const END_BYTES = 2 * BLOCK;

const fits = (value: number, [, length]: Field): boolean => value >= 0 && value < 8 ** (length - 1);
const isUtf8 = (text: ByteString): boolean => !/\p{Cs}/u.test(decodeName(text));
const padded = (data: ByteString): Uint8Array => fromByteString(data + "\0".repeat(paddingOf(data.length)));

/** What does not fit is cut short or left at 0; an extended header has it. */
function headerOf(values: Values): Uint8Array {
  const block = new Uint8Array(BLOCK);
  const put = (field: Field, value: ByteString | number): void => {
    const [offset, length] = field;
    const text =
      typeof value === "string" ? value : (fits(value, field) ? value : 0).toString(8).padStart(length - 1, "0");
    for (let i = 0; i < Math.min(length, text.length); i++) block[offset + i] = text.charCodeAt(i);
  };
  const all: Values = { mode: 0o644, uid: 0, gid: 0, mtime: 0, magic: USTAR_MAGIC, ...values };
  for (const [name, value] of Object.entries(all)) put(Header[name as keyof Values], value);
  put(Header.checksum, `${checksumOf(block).toString(8).padStart(6, "0")}\0 `);
  return block;
}

const extension = (type: string, name: string, data: ByteString): Uint8Array[] => [
  headerOf({ name, type, size: data.length }),
  padded(data),
];

/** All that comes before the bytes of the entry's regions. */
export function headersOf(entry: TarEntry): Uint8Array[] {
  const { path, link, uid, gid, user, group, regions } = entry;
  const blocks: Uint8Array[] = [];
  const records: PaxRecord[] = [];
  const stored = regions.reduce((sum, { length }) => sum + length, 0);
  let map: Uint8Array | undefined;
  if (stored < entry.size) {
    const pairs = [...regions, { offset: entry.size, length: 0 }].map(({ offset, length }) => `${offset}\n${length}\n`);
    map = padded(`${pairs.length}\n${pairs.join("")}`);
    const sparse = { major: "1", minor: "0", name: path, realsize: String(entry.size) };
    for (const [key, value] of Object.entries(sparse)) records.push([`GNU.sparse.${key}`, value]);
  }
  // A reader that knows nothing of sparse files must not take the map for the file.
  const name = map ? `GNUSparseFile.0/${path.slice(path.lastIndexOf("/") + 1).slice(0, 80)}` : path;
  for (const [text, key, type] of [
    [name, "path", Type.longName],
    [link, "linkpath", Type.longLink],
  ] as const) {
    if (text.length <= Header.name[1]) continue;
    // pax has `hdrcharset` for names that are not UTF-8, but GNU tar warns of it.
    if (isUtf8(text)) records.push([key, text]);
    else blocks.push(...extension(type, "././@LongLink", `${text}\0`));
  }
  const size = stored + (map?.length ?? 0);
  for (const [key, value] of Object.entries({ size, uid, gid })) {
    if (!fits(value, Header[key as keyof Values])) records.push([key, String(value)]);
  }
  const [mtime, nanoseconds] = entry.mtime;
  if (nanoseconds !== 0 || !fits(mtime, Header.mtime)) records.push(["mtime", formatTime(entry.mtime)]);
  records.push(...entry.xattrs.map(xattrRecord));
  if (entry.comment) records.push(["comment", entry.comment]);
  if (records.length > 0) blocks.unshift(...extension(Type.pax, "././@PaxHeader", formatRecords(records)));

  const [type, mode] = [TYPES[fileType(entry)] ?? Type.file, entry.mode & PERMISSION_BITS];
  const device = { major: majorOf(entry.rdev), minor: minorOf(entry.rdev) };
  blocks.push(headerOf({ name, type, mode, uid, gid, user, group, size, mtime, link, ...device }));
  return map ? [...blocks, map] : blocks;
}

/** GNU's form for a number that is negative or too large: binary, behind a set bit. */
function gnuNumber(value: number, field: Field): ByteString | number {
  if (fits(value, field)) return value;
  const [, length] = field;
  const byteAt = (i: number): number => Number(BigInt.asUintN(8, BigInt(value) >> BigInt(8 * (length - 1 - i))));
  return String.fromCharCode(...Array.from({ length }, (_, i) => byteAt(i) | (i === 0 ? 0x80 : 0)));
}

/** The very bytes that GNU tar writes by default. They hold no holes, devices, attributes or fractions of a second. */
export function gnuHeadersOf(entry: TarEntry): Uint8Array[] {
  const { path, link, user, group } = entry;
  const blocks: Uint8Array[] = [];
  for (const [text, type] of [
    [link, Type.longLink],
    [path, Type.longName],
  ] as const) {
    if (text.length <= Header.name[1]) continue;
    const owner = user && "root";
    const size = text.length + 1;
    blocks.push(headerOf({ name: "././@LongLink", type, size, magic: GNU_MAGIC, user: owner, group: owner }));
    blocks.push(padded(`${text}\0`));
  }
  const header = headerOf({
    name: path,
    type: TYPES[fileType(entry)] ?? Type.file,
    mode: entry.mode & PERMISSION_BITS,
    uid: gnuNumber(entry.uid, Header.uid),
    gid: gnuNumber(entry.gid, Header.gid),
    size: gnuNumber(entry.size, Header.size),
    mtime: gnuNumber(entry.mtime[0], Header.mtime),
    magic: GNU_MAGIC,
    link,
    user,
    group,
  });
  return [...blocks, header];
}
