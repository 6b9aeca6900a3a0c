/** Reads a file on the disk in the windows that chunks are cut by. */
import { readSync } from "node:fs";
import { CHUNK_SIZE, type ChunkRef, type Content, chunkAt, isInline, trimWindow } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Seen } from "./disk.ts";

const ALWAYS_READ_BYTES = 64 * 1024 * 1024;
const ZEROS = Buffer.alloc(CHUNK_SIZE);
const scratch = Buffer.allocUnsafeSlow(CHUNK_SIZE);

export interface Window {
  index: number;
  /** Valid until the next window is read. */
  bytes: Buffer;
  /** The bytes without their trailing zeros. */
  stored: Buffer;
}

function readWindow(fd: number, start: number, length: number): Buffer {
  const bytes = scratch.subarray(0, length);
  for (let done = 0; done < length; ) {
    const got = readSync(fd, bytes, done, length - done, start + done);
    if (got === 0) return bytes.fill(0, done);
    done += got;
  }
  return bytes;
}

/** Network and cloud disks also report no blocks for a file that has data, so that alone proves nothing. */
function isAllHoles(fd: number, { size, hollow }: Seen): boolean {
  if (!hollow || size <= ALWAYS_READ_BYTES) return false;
  return [0, size - CHUNK_SIZE].every((start) => readWindow(fd, start, CHUNK_SIZE).equals(ZEROS));
}

export function* windowsOf(fd: number, seen: Seen): Generator<Window> {
  const { size } = seen;
  const allHoles = isAllHoles(fd, seen);
  for (let index = 0; index * CHUNK_SIZE < size; index++) {
    const length = Math.min(CHUNK_SIZE, size - index * CHUNK_SIZE);
    const zeros = ZEROS.subarray(0, length);
    const bytes = allHoles ? zeros : readWindow(fd, index * CHUNK_SIZE, length);
    yield { index, bytes, stored: bytes.subarray(0, allHoles || bytes.equals(zeros) ? 0 : trimWindow(bytes).length) };
  }
}

export function holdsWindow(content: Content, { index, stored }: Window): boolean {
  const hash = chunkAt(content, index);
  if (hash) return hash === nativeCodec.hash(stored);
  const inline = index === 0 ? content.inline : "";
  return inline.length === stored.length && inline === stored.toString("latin1");
}

export function contentOf(fd: number, seen: Seen): Content {
  const chunks: ChunkRef[] = [];
  let inline = "";
  for (const { index, stored } of windowsOf(fd, seen)) {
    if (isInline(index, stored.length)) inline = stored.toString("latin1");
    else if (stored.length > 0) chunks.push([index, nativeCodec.hash(stored)]);
  }
  return { size: seen.size, inline, chunks };
}
