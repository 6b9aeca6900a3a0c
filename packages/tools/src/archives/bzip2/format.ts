/** What reading and writing bzip2 share. Its bits come highest first. */

/** In halves of 24 bits. */
export const BLOCK_MARK = [0x314159, 0x265359] as const;
export const END_MARK = [0x177245, 0x385090] as const;
/** A block holds this many bytes for each level. */
export const LEVEL_BYTES = 100_000;
/** So many symbols in a row use one Huffman table. */
export const GROUP = 50;
export const LONGEST_CODE = 20;
/** After so many equal bytes comes a count of further ones. */
export const RUN = 4;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 24;
  for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc < 0 ? 0x04c11db7 : 0);
  return crc;
});

/** Goes on from the checksum of the bytes before. */
export function checksum(bytes: Uint8Array, before = 0): number {
  let crc = ~before;
  for (const byte of bytes) crc = (crc << 8) ^ (CRC_TABLE[(crc >>> 24) ^ byte] as number);
  return ~crc;
}

/** The checksum of a stream is made of its blocks'. */
export const combined = (total: number, block: number): number => ((total << 1) | (total >>> 31)) ^ block;

export function moveToFront(list: Uint8Array, index: number): number {
  const value = list[index] as number;
  list.copyWithin(1, 0, index);
  list[0] = value;
  return value;
}
