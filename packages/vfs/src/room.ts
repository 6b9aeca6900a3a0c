/** The quota on names and small files. Their bytes are in no chunk, so the chunk store's check never sees them. */
import { FsError, type Inode, isDirectory, type Store, type Transaction } from "../../dofs/src/index.ts";

/** About what a name costs in its inode, its entry, their indexes and the log. */
const NAME_BYTES = 200;
const CHUNK_REF_BYTES = 40;
/** The sizes here are estimates, and a small edit of a file should still work in a workspace that has just filled. */
const OVERDRAFT_BYTES = 256 * 1024;

const namesOf = (node?: Inode): number => (!node ? 0 : isDirectory(node) ? Math.min(1, node.nlink) : node.nlink);
const bytesOf = (node?: Inode): number =>
  node ? node.content.inline.length + CHUNK_REF_BYTES * node.content.chunks.length : 0;

export class NoRoomError extends FsError {
  /** `bytes` is about what the commit would take. */
  constructor(readonly bytes: number) {
    super("ENOSPC");
  }
}

/** Call it at the end of a commit's work. It never refuses deleting, moving, shortening or a change of attributes. */
export function checkRoom(store: Store, tx: Transaction): void {
  let names = 0;
  let bytes = 0;
  for (const [node, before] of tx.originals) {
    names += Math.max(0, namesOf(node) - namesOf(before));
    const isLonger = node.nlink > 0 && node.content.size > (before?.content.size ?? 0);
    if (isLonger) bytes += Math.max(0, bytesOf(node) - bytesOf(before));
  }
  if (names + bytes === 0) return;
  const free = store.maxBytes - store.sql.size();
  const needed = names * NAME_BYTES + bytes;
  if ((names > 0 && free <= 0) || needed > free + OVERDRAFT_BYTES) throw new NoRoomError(needed);
}
