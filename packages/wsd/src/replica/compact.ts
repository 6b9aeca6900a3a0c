/** Smaller forms of a row's values. A replica may hold a node for every file, and these are half of one's memory. */
import {
  type ChunkRef,
  type Content,
  compareTimes,
  EMPTY_CONTENT,
  type Hash,
  type InodeState,
  NO_XATTRS,
  type Time,
} from "../../../dofs/src/index.ts";

const NS_PER_MS = 1_000_000;

/** Files that were made together have the same few times, so the last one seen is kept for each millisecond. */
const recentTimes: (Time | undefined)[] = Array(1000).fill(undefined);

function sharedTime(time: Time): Time {
  const slot = Math.floor(time[1] / NS_PER_MS);
  const recent = recentTimes[slot];
  if (recent && compareTimes(recent, time) === 0) return recent;
  recentTimes[slot] = time;
  return time;
}

/** What most files hold, without the two arrays around its hash. */
class SingleChunk implements Content {
  constructor(
    readonly size: number,
    private readonly hash: Hash,
  ) {}

  get inline(): string {
    return "";
  }

  get chunks(): readonly ChunkRef[] {
    return [[0, this.hash]];
  }

  toJSON(): Content {
    return { size: this.size, inline: this.inline, chunks: this.chunks };
  }
}

export function compactContent(content: Content): Content {
  const { size, inline, chunks } = content;
  const [first] = chunks;
  if (!first) return size === 0 ? EMPTY_CONTENT : { size, inline, chunks: EMPTY_CONTENT.chunks };
  return chunks.length === 1 && first[0] === 0 ? new SingleChunk(size, first[1]) : content;
}

export function compactRow(row: InodeState): InodeState {
  return {
    ...row,
    atime: sharedTime(row.atime),
    mtime: sharedTime(row.mtime),
    ctime: sharedTime(row.ctime),
    xattrs: row.xattrs.length > 0 ? row.xattrs : NO_XATTRS,
    content: compactContent(row.content),
  };
}
