/** What passes between the replica, on the driver's thread, and the link to the authority, on the main thread. */
import type {
  ByteString,
  Errno,
  Hash,
  InodeId,
  Range,
  Revision,
  SyncReply,
  SyncRequest,
} from "../../../dofs/src/index.ts";

/** The ranges of a window that have yet to come from the chunk that it held before. See `unfilled.ts`. */
export interface Gaps {
  window: number;
  base: Hash;
  ranges: Range[];
}

/** Where a chunk's bytes lie in the cache folder. With gaps, the hash is a stand-in. It is part of the journal's format. */
export type ChunkLocation = readonly [hash: Hash, segment: number, offset: number, length: number, gaps?: Gaps];

/** A window with its gaps filled. Without its trailing zeros it may be too short for a chunk. */
export type FilledWindow = { hash: Hash; length: number } | { inline: ByteString };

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
  /** It goes before older commits: under this lower sequence number, and first in the journal. */
  sendAs?: number;
  echo: boolean;
  giveUp?: Errno;
  overtaken?: InodeId[];
}

export type ToLink =
  /** Journal this commit, fill any gaps and say so with `filled`, upload its chunks, then answer `uploaded`. */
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
  | { type: "filled"; windows: [standIn: Hash, window: FilledWindow][] }
  | { type: "uploaded"; sequence: number; giveUp?: Errno }
  /** `bytes` holds the chunks end to end. In place of a length stands the reason why one cannot be had. */
  | { type: "chunks"; hashes: Hash[]; lengths: (number | Errno)[]; bytes: Uint8Array }
  | { type: "poke" }
  | { type: "online"; online: boolean }
  /** An upload is moving, so what waits for it should not time out. */
  | { type: "progress" }
  /** With `exec`, it need not wait for the bulk of what others have written. */
  | { type: "flush"; token: number; exec?: string }
  | { type: "catchUp"; token: number; rev: Revision };

/** The messages which show that the authority is answering. */
export const PROGRESS: readonly ToReplica["type"][] = ["reply", "chunks", "filled", "uploaded", "progress"];
