/** The layout of a zip archive, after PKWARE's APPNOTE. All numbers are little-endian. */
import { toByteString } from "../../../dofs/src/bytes.ts";
import type { ByteString } from "../../../dofs/src/model.ts";
import { cutShort } from "../errors.ts";

export type Field = readonly [offset: number, length: number];

export const End = {
  signature: "PK\x05\x06",
  disk: [4, 2],
  directorySize: [12, 4],
  directoryOffset: [16, 4],
  commentLength: [20, 2],
  size: 22,
} as const;

/** In a zip64 archive, `End64` and then this come before `End`. */
export const Locator64 = { signature: "PK\x06\x07", size: 20 } as const;
export const End64 = {
  signature: "PK\x06\x06",
  disk: [16, 4],
  directorySize: [40, 8],
  directoryOffset: [48, 8],
  size: 56,
} as const;

/** An entry of the central directory. Its name, extra fields and comment follow. */
export const Central = {
  signature: "PK\x01\x02",
  host: [5, 1],
  flags: [8, 2],
  method: [10, 2],
  time: [12, 2],
  date: [14, 2],
  crc: [16, 4],
  storedSize: [20, 4],
  fileSize: [24, 4],
  nameLength: [28, 2],
  extraLength: [30, 2],
  commentLength: [32, 2],
  dosAttributes: [38, 1],
  unixMode: [40, 2],
  offset: [42, 4],
  size: 46,
} as const;

/** Stands before an entry's data, with its name and extra fields. */
export const Local = { signature: "PK\x03\x04", nameLength: [26, 2], extraLength: [28, 2], size: 30 } as const;

export const Flag = { encrypted: 1, utf8: 0x800 } as const;
export const Extra = { zip64: 0x0001, times: 0x5455, oldUnix: 0x5855, unicodePath: 0x7075 } as const;
export const Host = { dos: 0, unix: 3 } as const;
export const Method = { stored: 0, deflate: 8 } as const;
export const METHOD_NAMES: Record<number, string> = {
  1: "shrink",
  6: "implode",
  9: "deflate64",
  12: "bzip2",
  14: "LZMA",
  93: "zstd",
  95: "xz",
  98: "PPMd",
};

/** Says that the real number is in the zip64 extra field. */
export const OVERFLOW = 0xffffffff;

export function numberIn(bytes: Uint8Array, [offset, length]: Field): number {
  if (offset + length > bytes.length) throw cutShort();
  let value = 0;
  for (let i = length - 1; i >= 0; i--) value = value * 256 + (bytes[offset + i] ?? 0);
  return value;
}

export const startsWith = (bytes: Uint8Array, signature: ByteString): boolean =>
  toByteString(bytes.subarray(0, signature.length)) === signature;
