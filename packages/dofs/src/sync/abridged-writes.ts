/**
 * A write names every chunk of its file, which for a large file is far more than a small change. On the wire it may
 * name only the windows that differ from the content that it started from. Nothing is stored or journalled that way.
 */
import { chunkAt } from "../content.ts";
import { MAX_FILE_CHUNKS } from "../limits.ts";
import type { ChunkRef, Content } from "../model.ts";
import type { Store } from "../store.ts";
import type { Commit, Operation, WriteOperation } from "./messages.ts";
import { WorkspaceScope } from "./scope.ts";

/** Twice what an honest commit can name. */
const MAX_EXPANDED_CHUNKS = 2 * MAX_FILE_CHUNKS;

export interface AbridgedCommit {
  commit: Commit;
  /** The positions of the abridged writes among all of the commit's operations. */
  abridged: number[];
}

function mapOperations(commit: Commit, change: (operation: Operation, position: number) => Operation): Commit {
  let position = 0;
  const parts = commit.parts.map((part) => ({
    ...part,
    operations: part.operations.map((it) => change(it, position++)),
  }));
  return { ...commit, parts };
}

const withChunks = (write: WriteOperation, chunks: readonly ChunkRef[]): WriteOperation => ({
  ...write,
  content: { ...write.content, chunks },
});

/** @param startOf The content that has the write's `base` as its tag, if it is known. */
export function abridgeWrites(whole: Commit, startOf: (write: WriteOperation) => Content | undefined): AbridgedCommit {
  const abridged: number[] = [];
  const commit = mapOperations(whole, (operation, position) => {
    if (operation.op !== "write") return operation;
    const [before, { content }] = [startOf(operation), operation];
    // A window that is left out is kept, so there is no way to say that one has gone.
    if (!before?.chunks.every(([window]) => chunkAt(content, window))) return operation;
    const changed = content.chunks.filter(([window, hash]) => chunkAt(before, window) !== hash);
    if (changed.length > content.chunks.length / 2) return operation;
    abridged.push(position);
    return withChunks(operation, changed);
  });
  return { commit, abridged };
}

/** The commit in full. Undefined if a file no longer has the content that its write started from. */
export function expandWrites(store: Store, { commit, abridged }: AbridgedCommit): Commit | undefined {
  const scope = new WorkspaceScope((id) => store.inode(id), store.dirents);
  const left = new Set(abridged);
  let room = MAX_EXPANDED_CHUNKS;
  const expanded = mapOperations(commit, (operation, position) => {
    if (operation.op !== "write" || !left.has(position) || room < 0) return operation;
    const inode = store.inode(operation.id);
    room -= inode?.content.chunks.length ?? 0;
    if (!inode || room < 0 || !scope.contains(inode) || store.tagOf(inode) !== operation.base) return operation;
    left.delete(position);
    const windows = new Map([...inode.content.chunks, ...operation.content.chunks]);
    return withChunks(
      operation,
      [...windows].sort((a, b) => a[0] - b[0]),
    );
  });
  return left.size === 0 ? expanded : undefined;
}
