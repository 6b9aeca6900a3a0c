/** BLAKE3 from blake3-wasm 3.0.0's module, without its glue, which would compile at run time and copy more. */
import { type Hasher, toHex } from "../../../dofs/src/index.ts";

const HASH_BYTES = 32;

/** The module's minified names. They hold for this exact version, which package.json pins. */
interface Exports {
  d: WebAssembly.Memory;
  /** Runs the C constructors. */
  e(): void;
  /** hash_oneshot */
  f(input: number, inputLength: number, output: number, outputLength: number): void;
  /** malloc */
  h(bytes: number): number;
  /** free */
  o(pointer: number): void;
}

export function wasmHasher(compiled: WebAssembly.Module): Hasher {
  const imports = {
    /** emscripten_resize_heap: the memory cannot grow. */
    a: () => 0,
    /** emscripten_memcpy_big */
    b: (to: number, from: number, length: number) => void heap.copyWithin(to, from, from + length),
    /** assert_fail */
    c: () => {
      throw new Error("an assertion failed in BLAKE3");
    },
  };
  const instance = new WebAssembly.Instance(compiled, { a: imports });
  const { d: memory, e: construct, f: hash, h: malloc, o: free } = instance.exports as unknown as Exports;
  const heap = new Uint8Array(memory.buffer);
  construct();

  return (bytes) => {
    const output = malloc(HASH_BYTES + bytes.length);
    if (output === 0) throw new RangeError(`${bytes.length} bytes are too many to hash at once`);
    heap.set(bytes, output + HASH_BYTES);
    hash(output + HASH_BYTES, bytes.length, output, HASH_BYTES);
    const digest = toHex(heap.subarray(output, output + HASH_BYTES));
    free(output);
    return digest;
  };
}
