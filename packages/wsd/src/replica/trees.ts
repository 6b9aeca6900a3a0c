/** The replica's nodes as the POSIX rules see them. */
import { EMPTY_CONTENT, type Name, ROOT, type rules } from "../../../dofs/src/index.ts";
import { Node } from "./node.ts";
import type { Queue } from "./queue.ts";

type Tree = rules.Tree<Node>;
export type Reader = Pick<Tree, "child" | "isEmpty">;

/** A change masks what it touches, until the authority has the open batch. */
export function syncedTree(reader: Reader, root: Node, queue: Queue): Tree {
  const aboveRoot = new Node(ROOT, root, EMPTY_CONTENT);
  return {
    ...reader,
    // The store counts depth from `/`, one level above the mount.
    parentOf: (dir) => (dir === root ? aboveRoot : dir.parent),
    setEntry(dir, name, child) {
      const before = dir.entries?.byName.get(name)?.node;
      const entry = dir.setEntry(name, child);
      entry.batch = queue.batch;
      if (!child) queue.removedEntries.push([dir, entry]);
      if (child?.entries) child.entries.reshapedBatch = queue.batch;
      if (dir.entries && (before?.entries || child?.entries)) dir.entries.reshapedBatch = queue.batch;
    },
    willChange(node) {
      node.batch = queue.batch;
    },
  };
}

/**
 * For changes that the authority never hears of, and that so must mask nothing.
 * @param onFreed Hears of a name that is given up in a synced directory, where it may have hidden an entry.
 */
export function unsyncedTree(synced: Tree, onFreed: (dir: Node, name: Name) => void): Tree {
  return {
    ...synced,
    setEntry(dir, name, child) {
      const before = dir.entries?.byName.get(name)?.node;
      const entry = dir.setEntry(name, child);
      if (dir.local) {
        dir.entries?.prune(entry);
        return;
      }
      // A synced directory keeps the authority's link count.
      dir.nlink += Number(before?.entries !== undefined) - Number(child?.entries !== undefined);
      if (!child) onFreed(dir, name);
    },
    willChange() {},
  };
}
