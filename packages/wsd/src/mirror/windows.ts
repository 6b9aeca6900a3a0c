/** Reads a file on the disk in the windows that chunks are cut by. */
import { readSync } from "node:fs";
import { CHUNK_SIZE, type ChunkRef, type Content, chunkAt, isInline, trimWindow } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Seen } from "./disk.ts";

const ZEROS = Buffer.alloc(CHUNK_SIZE);
const scratch = Buffer.allocUnsafeSlow(CHUNK_SIZE);

export interface Window {
  index: number;
  /** Valid until the next window is read. */
  bytes: Buffer;
  /** The bytes without their trailing zeros. */
  stored: Buffer;
}

export function* windowsOf(fd: number, { size, hollow }: Seen): Generator<Window> {
  // Some disks keep a small file in its inode, so only a large one with no blocks is known to be all holes.
  const allHoles = hollow && size > CHUNK_SIZE;
  for (let index = 0; index * CHUNK_SIZE < size; index++) {
    const length = Math.min(CHUNK_SIZE, size - index * CHUNK_SIZE);
    const zeros = ZEROS.subarray(0, length);
    const bytes = allHoles ? zeros : scratch.subarray(0, length);
    for (let done = 0; !allHoles && done < length; ) {
      const got = readSync(fd, bytes, done, length - done, index * CHUNK_SIZE + done);
      if (got === 0) bytes.fill(0, done);
      done = got === 0 ? length : done + got;
    }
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
