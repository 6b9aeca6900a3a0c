import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { wasmHasher } from "../src/workerd/blake3.ts";

const wasm = readFileSync(new URL("../../../node_modules/blake3-wasm/esm/wasm/blake3.wasm", import.meta.url));
const hash = wasmHasher(new WebAssembly.Module(wasm));
const input = (length) => new Uint8Array(length).map((_, i) => i % 251);

test("it gives BLAKE3's published hashes", () => {
  expect(hash(input(0))).toBe("af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
  expect(hash(input(1))).toBe("2d3adedff11b61f14c886e35afa036736dcd87a74d27b5c1510225d0f592e213");
  expect(hash(input(1024))).toBe("42214739f095a406f3fc83deb889744ac00df831c10daa55189b5d121c855af7");
});

test.each([63, 64, 1025, 4097, 524_288, 524_289, 8_000_001])("it agrees with the daemon on %i bytes", (length) => {
  const bytes = input(length + 3).subarray(3);
  expect(hash(bytes)).toBe(nativeCodec.hash(bytes));
});
