/**
 * The workspace's size limit. Chunks are checked as they are stored. Names, small files, attributes and the log are
 * checked in `store.commit`, by an estimate. A commit that only deletes or shortens always passes.
 */
import type { Arrival } from "./chunks/catalog.ts";
import { FsError } from "./errors.ts";
import { type Inode, isDirectory } from "./model.ts";
import type { Sql } from "./sql.ts";
import type { Transaction } from "./transaction.ts";

const MIB = 1024 * 1024;
/** About what a name costs in its inode, its entry and the log, besides the three copies of its own bytes. */
const NAME_BYTES = 170;
const CHUNK_REF_BYTES = 40;
/** A chunk in its pack's list of members and in the index. */
const MEMBER_BYTES = 44;
/** Sizes here are estimates, and a small edit of a file should still work in a workspace that has just filled. */
const GROWTH_OVERDRAFT = MIB / 4;
/** For a rename or a chmod, which adds only its event. Tidying a full workspace takes some of those. */
const LOG_OVERDRAFT = MIB;
/** A replica's chunks may be 64 MiB over. The commit that names them must still find room. */
const REPLICA_OVERDRAFT = 72 * MIB;

interface Limited {
  readonly sql: Sql;
  readonly maxBytes: number;
}

export class NoRoomError extends FsError {
  /** `bytes` is about what the commit would take. */
  constructor(readonly bytes: number) {
    super("ENOSPC");
  }
}

export const noRoomIn = ({ maxBytes }: Limited): FsError =>
  new FsError("ENOSPC", `no space left in the workspace, which holds at most ${maxBytes} bytes`);

/** Negative once the workspace is past its limit. */
const roomOf = ({ maxBytes, sql }: Limited): number => maxBytes - sql.size();

/** What new chunks add to the database. Those whose bytes are in a bucket take no room. */
export const roomFor = ({ rows, packs }: Arrival): number =>
  rows.reduce((sum, { data }) => sum + (data?.length ?? 0), 0) +
  packs.reduce((sum, { data, members }) => sum + (data ? data.length + MEMBER_BYTES * members.length : 0), 0);

export const chunksFit = (store: Limited, arrival: Arrival, overdraft = 0): boolean =>
  roomFor(arrival) <= Math.max(0, roomOf(store) + overdraft);

export const hasRoomForReplicas = (store: Limited): boolean => roomOf(store) + REPLICA_OVERDRAFT > 0;

/** For rows that were just written outside a commit, as a fork's are. Call it in the same SQL transaction. */
export function checkWritten(store: Limited): void {
  if (roomOf(store) + LOG_OVERDRAFT < 0) throw new FsError("ENOSPC");
}

const namesOf = (node?: Inode): number => (!node ? 0 : isDirectory(node) ? Math.min(1, node.nlink) : node.nlink);
const bytesOf = (node?: Inode): number =>
  node ? node.content.inline.length + CHUNK_REF_BYTES * node.content.chunks.length : 0;

/** Why a finished transaction does not fit, if it does not. */
export function refusalOf(store: Limited, tx: Transaction): NoRoomError | undefined {
  let [names, bytes, frees] = [0, 0, false];
  for (const [node, before] of tx.originals) {
    const added = namesOf(node) - namesOf(before);
    const grown = node.nlink > 0 ? node.content.size - (before?.content.size ?? 0) : 0;
    frees ||= added < 0 || grown < 0;
    names += Math.max(0, added);
    if (added > 0) bytes += added * (NAME_BYTES + 3 * node.name.length);
    if (grown > 0) bytes += Math.max(0, bytesOf(node) - bytesOf(before));
  }
  if (bytes === 0 && (frees || tx.originals.size === 0)) return undefined;
  const room = roomOf(store);
  const fits = bytes === 0 ? room + LOG_OVERDRAFT > 0 : (names === 0 || room > 0) && bytes <= room + GROWTH_OVERDRAFT;
  return fits ? undefined : new NoRoomError(Math.max(1, bytes));
}
