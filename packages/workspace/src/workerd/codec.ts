import blake3 from "blake3-wasm/esm/wasm/blake3.wasm";
import { type Codec, type Hasher, type Zlib, zlibCompressor } from "../../../dofs/src/index.ts";
import { wasmHasher } from "./blake3.ts";
import { portableZlib } from "./portable-zlib.ts";

/** An import would stop a Worker without the nodejs_compat flag from loading. */
const zlib = (globalThis as { process?: { getBuiltinModule?(name: string): unknown } }).process?.getBuiltinModule?.(
  "node:zlib",
) as Zlib | undefined;

let hasher: Hasher | undefined;

export const workerdCodec: Codec = {
  hash(bytes) {
    hasher ??= wasmHasher(blake3);
    return hasher(bytes);
  },
  ...zlibCompressor(zlib ?? portableZlib),
};
