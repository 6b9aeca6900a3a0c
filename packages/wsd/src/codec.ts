import * as zlib from "node:zlib";
import { blake3 } from "@napi-rs/blake-hash";
import { type Codec, zlibCompressor } from "../../dofs/src/index.ts";

export const nativeCodec: Codec = {
  // It reads any Uint8Array, though its types name only Buffer.
  hash: (bytes) => blake3(bytes as Buffer).toString("hex"),
  ...zlibCompressor(zlib),
};
