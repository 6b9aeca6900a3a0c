import * as zlib from "node:zlib";
import { blake3 } from "@napi-rs/blake-hash";
import { type Codec, zlibCompressor } from "../../dofs/src/index.ts";

export const nativeCodec: Codec = { hash: (bytes) => blake3(bytes).toString("hex"), ...zlibCompressor(zlib) };
