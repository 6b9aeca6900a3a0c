import { deflateRawSync, inflateRawSync } from "node:zlib";
import { blake3 } from "@napi-rs/blake-hash";
import type { Codec } from "../../dofs/src/index.ts";

/** zlib wants an output buffer of at least 64 bytes; one byte to spare saves it a second buffer. */
const outputBuffer = (size: number): number => Math.max(64, size + 1);

export const nativeCodec: Codec = {
  // The addon takes any byte view, whatever its types say.
  hash: (bytes) => blake3(bytes as Buffer).toString("hex"),
  deflate: (bytes) => deflateRawSync(bytes, { level: 1, chunkSize: outputBuffer(bytes.length) }),
  inflate: (bytes, size) => inflateRawSync(bytes, { maxOutputLength: size, chunkSize: outputBuffer(size) }),
};
