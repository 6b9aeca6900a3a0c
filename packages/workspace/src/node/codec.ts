import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { URL } from "node:url";
import * as zlib from "node:zlib";
import { type Codec, type Hasher, zlibCompressor } from "../../../dofs/src/index.ts";
import { wasmHasher } from "../workerd/blake3.ts";

/** The build puts it beside dist/node.js. */
const WASM = new URL("./node/blake3.wasm", import.meta.url);

/** The Workers types leave the constructor out, since workerd refuses it. */
const WasmModule = WebAssembly.Module as unknown as new (bytes: Uint8Array) => WebAssembly.Module;

function fastestHasher(): Hasher {
  try {
    const { blake3 }: typeof import("@napi-rs/blake-hash") = createRequire(import.meta.url)("@napi-rs/blake-hash");
    return (bytes) => blake3(bytes as Buffer).toString("hex");
  } catch {
    // The native one is optional, and has no build for some platforms.
    return wasmHasher(new WasmModule(readFileSync(WASM)));
  }
}

let hasher: Hasher | undefined;

export const nodeCodec: Codec = {
  hash(bytes) {
    hasher ??= fastestHasher();
    return hasher(bytes);
  },
  ...zlibCompressor(zlib),
};
