/** What passes between the replica, on the driver's thread, and the link to the authority, on the main thread. */
import type { Errno, Hash, Range, Revision, SyncReply, SyncRequest } from "../../../dofs/src/index.ts";

/** Where a chunk's bytes lie in the cache folder. It is part of the journal's format. */
export type ChunkLocation = readonly [hash: Hash, segment: number, offset: number, length: number];

/**
 * How a new chunk came from the one that its window held before: it is `base`, cut or padded with zeros to its own
 * length, with `ranges` overwritten. The base may be a chunk of an earlier commit that is still on its way.
 */
export interface ChunkBase {
  hash: Hash;
  base: Hash;
  /** As `mergeRanges` gives them, and few enough to be worth a patch. */
  ranges: Range[];
}

/** Names a commit that the link holds, with what changed since it was sealed. */
export interface CommitTicket {
  sequence: number;
  echo: boolean;
  giveUp?: Errno;
}

export type ToLink =
  /** Journal this commit, upload its chunks, then answer `uploaded`. */
  | { type: "commit"; sequence: number; json: string; chunks: ChunkLocation[]; bases?: ChunkBase[] }
  /** The authority lacked these after all. Upload them, then answer `uploaded`. */
  | { type: "upload"; sequence: number; chunks: ChunkLocation[]; bases?: ChunkBase[] }
  /** Make this call, however many tries it takes, then answer `reply`. */
  | { type: "sync"; request: Omit<SyncRequest, "commit">; ticket?: CommitTicket }
  /** Answer with `chunks`. A read waits for `urgent`, which is one of these or of those asked for earlier. */
  | { type: "fetch"; hashes: Hash[]; sizes: number[]; urgent?: Hash }
  /** A `flush` or `catchUp` is over. */
  | { type: "done"; token: number };

export type ToReplica =
  | { type: "reply"; reply: SyncReply }
  | { type: "uploaded"; sequence: number; giveUp?: Errno }
  /** `bytes` holds the chunks end to end. In place of a length stands the reason why one cannot be had. */
  | { type: "chunks"; hashes: Hash[]; lengths: (number | Errno)[]; bytes: Uint8Array }
  | { type: "poke" }
  | { type: "online"; online: boolean }
  /** An upload is moving, so what waits for it should not time out. */
  | { type: "progress" }
  | { type: "flush"; token: number }
  | { type: "catchUp"; token: number; rev: Revision };
