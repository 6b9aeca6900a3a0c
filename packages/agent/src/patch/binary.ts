/** Applies a hunk of `git diff --binary`: zlib data in base 85, which is the new content or a delta from the old. */
import { checkSize } from "../text/stored.ts";
import { ToolError } from "../tool.ts";
import type { BinaryHunk } from "./types.ts";

const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/** A line's first letter counts its bytes: A is 1, and z is 52. */
const LENGTHS = DIGITS.slice(10, 62);
const COPY = 0x80;
const HASH_NAMES: Record<number, string> = { 40: "SHA-1", 64: "SHA-256" };

const damaged = (path: string, cause?: unknown): ToolError =>
  new ToolError("BAD_PATCH", `the binary data for ${path} is damaged. Nothing was changed.`, { cause });

function fromBase85(line: string): Uint8Array {
  const view = new DataView(new ArrayBuffer(4 * Math.floor(line.length / 5)));
  for (let group = 0; group < view.byteLength / 4; group++) {
    const digits = [...line.slice(1 + 5 * group, 6 + 5 * group)];
    view.setUint32(
      4 * group,
      digits.reduce((value, digit) => value * 85 + DIGITS.indexOf(digit), 0),
    );
  }
  return new Uint8Array(view.buffer).subarray(0, LENGTHS.indexOf(line.charAt(0)) + 1);
}

/** zlib's checksum finds any damage to the digits. */
async function inflated(path: string, { size, lines }: BinaryHunk): Promise<Uint8Array> {
  checkSize(path, size);
  const data = lines.map(fromBase85);
  const source = new ReadableStream<Uint8Array>({
    pull: (controller) => (data.length > 0 ? controller.enqueue(data.pop() as Uint8Array) : controller.close()),
  });
  data.reverse();
  const reader = source.pipeThrough<Uint8Array>(new DecompressionStream("deflate")).getReader();
  const bytes = new Uint8Array(size);
  let at = 0;
  try {
    for (let step = await reader.read(); !step.done; step = await reader.read()) {
      bytes.set(step.value, at);
      at += step.value.length;
    }
  } catch (error) {
    throw damaged(path, error);
  }
  if (at < size) throw damaged(path);
  return bytes;
}

function withDelta(path: string, old: Uint8Array, delta: Uint8Array): Uint8Array {
  let at = 0;
  const next = (): number => delta[at++] ?? 0;
  const size = (): number => {
    let [value, scale, byte] = [0, 1, COPY];
    for (; byte & COPY; scale *= 128) {
      byte = next();
      value += (byte & 0x7f) * scale;
    }
    return value;
  };
  /** Each bit of `present` says that one byte of the number follows. */
  const sparse = (present: number, bytes: number): number =>
    Array.from({ length: bytes }, (_, i) => ((present >> i) & 1 ? next() * 256 ** i : 0)).reduce((a, b) => a + b);
  const [oldSize, newSize] = [size(), size()];
  checkSize(path, newSize);
  const result = new Uint8Array(newSize);
  let filled = 0;
  while (at < delta.length) {
    const command = next();
    const start = command & COPY ? sparse(command, 4) : at;
    const length = command & COPY ? sparse(command >> 4, 3) || 0x10000 : command;
    const piece = (command & COPY ? old : delta).subarray(start, start + length);
    if (!(command & COPY)) at += length;
    if (piece.length < length || filled + length > newSize) throw damaged(path);
    result.set(piece, filled);
    filled += length;
  }
  if (oldSize !== old.length || filled < newSize) throw damaged(path);
  return result;
}

async function blobHash(name: string, bytes: Uint8Array): Promise<string> {
  const blob = await new Blob([`blob ${bytes.length}\0`, bytes]).arrayBuffer();
  return Array.from(new Uint8Array(await crypto.subtle.digest(name, blob)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
}

/** It has no context, so the hash of the old content is what tells that it fits. `old` is undefined for a new file. */
export async function applyBinary(
  path: string,
  old: Uint8Array | undefined,
  hunk: BinaryHunk,
  oldHash = "",
): Promise<Uint8Array> {
  const name = HASH_NAMES[oldHash.length];
  if (!name)
    throw new ToolError("BAD_PATCH", `the binary patch of ${path} lacks its full "index" line. Nothing was changed.`);
  if (old && (await blobHash(name, old)) !== oldHash) {
    throw new ToolError(
      "NO_MATCH",
      `${path} is not the file that its binary patch was made from. Nothing was changed.`,
    );
  }
  const data = await inflated(path, hunk);
  return hunk.kind === "literal" ? data : withDelta(path, old ?? new Uint8Array(), data);
}
