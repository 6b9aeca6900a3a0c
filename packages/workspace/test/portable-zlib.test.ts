import { deflateRawSync, inflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { CHUNK_SIZE, zlibCompressor } from "../../dofs/src/index.ts";
import { portableZlib } from "../src/workerd/portable-zlib.ts";

const { deflate, inflate } = zlibCompressor(portableZlib);
const text = (size: number) =>
  Buffer.from(Array.from({ length: size / 2 + 1 }, (_, i) => (i * i) % 9973).join()).subarray(0, size);

test.each([1, 63, 64, 600, 40_000, CHUNK_SIZE])("it and node:zlib read each other's chunks of %i bytes", (size) => {
  const bytes = text(size);
  expect(bytes.equals(inflateRawSync(deflate(bytes)))).toBe(true);
  expect(bytes.equals(inflate(deflateRawSync(bytes), size))).toBe(true);
});

test("it reads a chunk that an earlier release stored with fflate", () => {
  const stored = Buffer.from("S1TIycxLVchPUyhJrSjhGuWOcke5o9xR7jDgAgA=", "base64");
  expect(Buffer.from(inflate(stored, 1500)).toString()).toBe("a line of text\n".repeat(100));
});

test("it refuses a chunk that is larger than it claims, cut short or not deflated", () => {
  expect(() => inflate(deflateRawSync(Buffer.alloc(16 * CHUNK_SIZE)), 10)).toThrow("more than 10 bytes");
  expect(() => inflate(deflateRawSync(text(1001)), 1000)).toThrow("more than 1000 bytes");
  expect(() => inflate(deflateRawSync(text(1000)).subarray(0, 100), 1000)).toThrow("unexpected end");
  expect(() => inflate(Buffer.alloc(20, 0xff), 1000)).toThrow("invalid block type");
});
