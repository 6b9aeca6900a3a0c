/** How a chunk's bytes are named, and packed for the wire and for storage. */
import { FsError } from "./errors.ts";
import { CHUNK_SIZE } from "./limits.ts";
import type { Hash } from "./model.ts";

/** BLAKE3 of at most a few megabytes. */
export type Hasher = (bytes: Uint8Array) => Hash;

/** Each runtime brings its fastest implementations. */
export interface Codec {
  hash: Hasher;
  /** Raw DEFLATE. */
  deflate(bytes: Uint8Array): Uint8Array;
  /** Throws on bad input, and soon after the output passes `size` bytes. */
  inflate(bytes: Uint8Array, size: number): Uint8Array;
}

/** A window's bytes, without its trailing zeros. */
export interface Chunk {
  hash: Hash;
  bytes: Uint8Array;
}

/** `data` is deflated exactly when it is shorter than `size`. */
export interface PackedChunk {
  hash: Hash;
  size: number;
  data: Uint8Array;
}

const SAMPLES = 1024;
/** Uniform bytes collide once in 256 draws; text and code collide several times as often. */
const RANDOM_COLLISION_RATE = 1.25 / 256;
const seen = new Uint16Array(256);

/** Deflating random bytes is slow and gains nothing, so a sample decides first. */
function looksRandom(bytes: Uint8Array): boolean {
  const samples = Math.min(SAMPLES, bytes.length);
  const tooMany = ((samples * (samples - 1)) / 2) * RANDOM_COLLISION_RATE;
  seen.fill(0);
  let collisions = 0;
  for (let i = 0; i < samples && collisions < tooMany; i++) {
    const byte = bytes[Math.floor((i * (bytes.length - 1)) / samples)] ?? 0;
    const count = seen[byte] ?? 0;
    collisions += count;
    seen[byte] = count + 1;
  }
  return collisions < tooMany;
}

/** The bytes deflated, or themselves where that would not shorten them. */
export function compress(codec: Codec, bytes: Uint8Array): Uint8Array {
  const deflated = looksRandom(bytes) ? bytes : codec.deflate(bytes);
  return deflated.length < bytes.length ? deflated : bytes;
}

/** Undoes `compress` of `size` bytes. `what` names them in the error. */
export function expand(codec: Codec, data: Uint8Array, size: number, what: string): Uint8Array {
  if (data.length >= size) return data;
  try {
    return codec.inflate(data, size);
  } catch (cause) {
    throw new FsError("EIO", `${what} does not inflate (${String(cause)})`);
  }
}

export const packChunk = (codec: Codec, bytes: Uint8Array, hash: Hash = codec.hash(bytes)): PackedChunk => ({
  hash,
  size: bytes.length,
  data: compress(codec, bytes),
});

/** The chunk's bytes, not checked against the hash. For chunks that were checked when they arrived. */
export const unpackChunk = (codec: Codec, { hash, size, data }: PackedChunk): Uint8Array =>
  expand(codec, data, size, `chunk ${hash}`);

/** The chunk's bytes, or EIO if they are not what its hash and size say. */
export function verifyChunk(codec: Codec, chunk: PackedChunk): Uint8Array {
  const bytes = chunk.size <= CHUNK_SIZE ? unpackChunk(codec, chunk) : undefined;
  if (bytes?.length !== chunk.size || codec.hash(bytes) !== chunk.hash) {
    throw new FsError("EIO", `chunk ${chunk.hash} does not match its hash`);
  }
  return bytes;
}
