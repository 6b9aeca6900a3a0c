import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { URL } from "node:url";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Codec, Hasher } from "../../../dofs/src/index.ts";
import { wasmHasher } from "../workerd/blake3.ts";

/** The build puts it beside dist/node.js. */
const WASM = new URL("./node/blake3.wasm", import.meta.url);

/** The Workers types leave the constructor out, since workerd refuses it. */
const WasmModule = WebAssembly.Module as unknown as new (bytes: Uint8Array) => WebAssembly.Module;

function fastestHasher(): Hasher {
  try {
    const { blake3 }: typeof import("@napi-rs/blake-hash") = createRequire(import.meta.url)("@napi-rs/blake-hash");
    return (bytes) => blake3(bytes).toString("hex");
  } catch {
    // The native one is optional, and has no build for some platforms.
    return wasmHasher(new WasmModule(readFileSync(WASM)));
  }
}

let hasher: Hasher | undefined;

/** zlib wants an output buffer of at least 64 bytes; one byte to spare saves it a second buffer. */
const outputBuffer = (size: number): number => Math.max(64, size + 1);

export const nodeCodec: Codec = {
  hash(bytes) {
    hasher ??= fastestHasher();
    return hasher(bytes);
  },
  deflate: (bytes) => deflateRawSync(bytes, { level: 1, chunkSize: outputBuffer(bytes.length) }),
  inflate: (bytes, size) => inflateRawSync(bytes, { maxOutputLength: size, chunkSize: outputBuffer(size) }),
};
