/** Completes the windows that a commit has only in part. `replica/unfilled.ts` says how they come about. */
import { closeSync, openSync, readSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Commit, type Errno, type Hash, isInline, mergeRanges, trimWindow } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../codec.ts";
import type { Log } from "../log.ts";
import { segmentPath } from "../replica/cache.ts";
import type { ChunkBase, ChunkLocation, FilledWindow } from "../replica/messages.ts";
import { standInFor, withFilled } from "../replica/unfilled.ts";

const WINDOWS_AT_ONCE = 4;
/** A bucket may fail for a while, and the write is lost if this gives up. But every later commit waits meanwhile. */
const RETRY_DELAYS_MS = [100, 400, 1500, 3000, 5000, 5000, 5000];

export interface CommitData {
  json: string;
  chunks: ChunkLocation[];
  bases?: ChunkBase[];
}

export interface Filling {
  /** By stand-in. */
  windows: Map<Hash, FilledWindow>;
  /** Why some window is not among them. Its stand-in stays in the commit, so the authority refuses that write. */
  giveUp?: Errno;
}

export const hasGaps = ([, , , , gaps]: ChunkLocation): boolean => gaps !== undefined;

/** Copies a window's gaps from `base` into the cache folder. Safe to repeat. Undefined if the rest is damaged there. */
export function fillWindow(folder: string, location: ChunkLocation, base: Uint8Array): FilledWindow | undefined {
  const [standIn, segment, offset, length, gaps] = location;
  if (!gaps) return undefined;
  const bytes = Buffer.alloc(length);
  const fd = openSync(segmentPath(folder, segment), "r+");
  try {
    readSync(fd, bytes, 0, length, offset);
    for (const [start, count] of gaps.ranges) bytes.fill(0, start, start + count);
    if (standInFor(bytes, segment, offset, nativeCodec.hash) !== standIn) return undefined;
    for (const [start, count] of gaps.ranges) {
      bytes.set(base.subarray(start, start + count), start);
      for (let at = start; at < start + count; ) at += writeSync(fd, bytes, at, start + count - at, offset + at);
    }
  } finally {
    closeSync(fd);
  }
  const trimmed = trimWindow(bytes);
  if (trimmed.length > 0 && !isInline(gaps.window, trimmed.length)) {
    return { hash: nativeCodec.hash(trimmed), length: trimmed.length };
  }
  return { inline: bytes.toString("latin1", 0, trimmed.length) };
}

/** The commit with these windows in place of their stand-ins. The others keep their gaps. */
export function completed({ json, chunks, bases = [] }: CommitData, windows: Filling["windows"]): CommitData {
  const commit: Commit = JSON.parse(json);
  for (const operation of commit.parts.flatMap((part) => part.operations)) {
    if ("content" in operation) operation.content = withFilled(operation.content, windows);
  }
  return {
    json: JSON.stringify(commit),
    chunks: chunks.flatMap((chunk): ChunkLocation[] => {
      const window = windows.get(chunk[0]);
      if (!window) return [chunk];
      return "hash" in window ? [[window.hash, chunk[1], chunk[2], window.length]] : [];
    }),
    bases: bases.flatMap((each): ChunkBase[] => {
      const window = windows.get(each.hash);
      if (!window) return [each];
      if (!("hash" in window) || window.hash === each.base) return [];
      return [{ hash: window.hash, base: each.base, ranges: mergeRanges(each.ranges, window.length) }];
    }),
  };
}

export class GapFiller {
  /** @param download Waits for as long as the authority is away. */
  constructor(
    private readonly folder: string,
    private readonly download: (hash: Hash) => Promise<Uint8Array | Errno>,
    private readonly log: Log,
    private readonly onProgress: () => void,
  ) {}

  async fill(chunks: readonly ChunkLocation[]): Promise<Filling> {
    const filling: Filling = { windows: new Map() };
    const left = chunks.filter(hasGaps);
    const delays = [...RETRY_DELAYS_MS];
    const work = async (): Promise<void> => {
      for (let chunk = left.pop(); chunk; chunk = left.pop()) {
        const result = await this.fillOne(chunk);
        if (typeof result === "object") {
          filling.windows.set(chunk[0], result);
          this.onProgress();
        } else if (result === "EIO" && delays.length > 0) {
          await sleep(delays.shift());
          left.push(chunk);
        } else filling.giveUp = result;
      }
    };
    await Promise.all(Array.from({ length: WINDOWS_AT_ONCE }, work));
    return filling;
  }

  private async fillOne(chunk: ChunkLocation): Promise<FilledWindow | Errno> {
    const hash = chunk[4]?.base ?? "";
    const base = await this.download(hash);
    try {
      if (typeof base === "string") throw new Error(`the chunk cannot be read (${base})`);
      const window = fillWindow(this.folder, chunk, base);
      if (!window) throw new Error("its new bytes are damaged in the cache folder");
      return window;
    } catch (error) {
      this.log.error(`cannot complete a write over chunk ${hash}: ${(error as Error).message}`);
      return typeof base === "string" ? base : "EIO";
    }
  }
}
