import blake3 from "blake3-wasm/esm/wasm/blake3.wasm";
import { deflateSync, inflateSync } from "fflate";
import { type Codec, type Hasher, type Zlib, zlibCompressor } from "../../../dofs/src/index.ts";
import { wasmHasher } from "./blake3.ts";

const portable: Pick<Codec, "deflate" | "inflate"> = {
  deflate: (bytes) => deflateSync(bytes, { level: 1 }),
  inflate(bytes, size) {
    // fflate drops what does not fit, so a spare byte is what shows an overflow.
    const inflated = inflateSync(bytes, { out: new Uint8Array(size + 1) });
    if (inflated.length > size) throw new RangeError(`it holds more than ${size} bytes`);
    return inflated;
  },
};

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
  ...(zlib ? zlibCompressor(zlib) : portable),
};
