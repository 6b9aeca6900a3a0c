/** Recursive `rm` and `cp`, as jobs that stop when a commit is full and go on in the next. */
import {
  FsError,
  IDS_PER_LEASE,
  type Inode,
  type InodeId,
  isDirectory,
  isSymlink,
  type Name,
  newAttributes,
} from "../../dofs/src/index.ts";
import { checkEtag, type Edit } from "./edit.ts";
import { isWithin, lookup } from "./paths.ts";
import type { CpOptions, RmOptions } from "./types.ts";

const NAMES_PER_PAGE = 256;

/** What is left of a commit, in about the bytes of its event. */
export interface Budget {
  bytes: number;
}

/** Works until the budget is spent, and returns true once all is done. It keeps ids between steps, never inodes. */
export type TreeJob = (edit: Edit, budget: Budget) => boolean;

/** A chunk list is not in the event, but the transaction holds it in memory. */
const costOf = (name: Name, node: Inode): number => 72 + 2 * name.length + 8 * node.content.chunks.length;

interface Listing {
  dir: InodeId;
  after: Name;
  /** The rest of the page, last name first. */
  page: Name[];
}

const listingOf = (dir: Inode): Listing => ({ dir: dir.id, after: "", page: [] });

function nextChild(edit: Edit, dir: Inode, listing: Listing): { name: Name; node: Inode } | undefined {
  for (;;) {
    if (listing.page.length === 0) listing.page = edit.names(dir, listing.after, NAMES_PER_PAGE).reverse();
    const name = listing.page.pop();
    if (name === undefined) return undefined;
    listing.after = name;
    const node = edit.tx.child(dir, name);
    if (node) return { name, node };
  }
}

/** Each step starts again from the path, so what was moved away in between is spared. */
export function removeJob(path: string, { recursive, force, ifMatch }: RmOptions & { ifMatch?: string }): TreeJob {
  let top: InodeId | undefined;
  return (edit, budget) => {
    const { tx } = edit;
    let found: ReturnType<Edit["entry"]>;
    try {
      found = edit.entry(path);
    } catch (error) {
      if (!(error instanceof FsError && error.code === "ENOENT")) throw error;
      if (top !== undefined) return true;
      checkEtag(edit.store, undefined, ifMatch);
      if (force) return true;
      throw error;
    }
    if (top !== undefined && top !== found.node.id) return true;
    top = found.node.id;
    checkEtag(edit.store, found.node, ifMatch);
    if (isDirectory(found.node) && !recursive) throw new FsError("EISDIR", "is a directory, so it needs `recursive`");

    const stack = [{ dir: found.dir, name: found.name, node: found.node, listing: listingOf(found.node) }];
    for (let frame = stack.at(-1); frame; frame = stack.at(-1)) {
      if (budget.bytes <= 0) return false;
      const child = isDirectory(frame.node) && nextChild(edit, frame.node, frame.listing);
      if (child) {
        stack.push({ dir: frame.node, ...child, listing: listingOf(child.node) });
        continue;
      }
      tx.unlink(frame.dir, frame.name);
      budget.bytes -= costOf(frame.name, frame.node);
      stack.pop();
    }
    return true;
  };
}

/** A copy names the same chunks as its source, so it stores no content. */
export function copyJob(from: string, to: string, options: CpOptions): TreeJob {
  const { recursive, force = true, errorOnExist, preserveTimestamps, dereference } = options;
  const stack: (Listing & { into: InodeId })[] = [];
  let firstNewId: InodeId | undefined;

  function copy(edit: Edit, source: Inode, dir: Inode, name: Name): void {
    const present = edit.tx.child(dir, name);
    const attributes = { ...newAttributes(source.mode, edit.tx.time), rdev: source.rdev };
    if (preserveTimestamps) Object.assign(attributes, { atime: source.atime, mtime: source.mtime });
    if (present === source) throw new FsError("EINVAL", "the source and the destination are the same");
    if (present && isDirectory(present) !== isDirectory(source)) {
      throw new FsError(isDirectory(source) ? "ENOTDIR" : "EISDIR");
    }
    if (isDirectory(source)) {
      if (stack.some((frame) => frame.dir === source.id)) throw new FsError("ELOOP");
      stack.push({ ...listingOf(source), into: (present ?? edit.create(dir, name, attributes)).id });
      return;
    }
    if (present && !force) {
      if (errorOnExist) throw new FsError("EEXIST");
      return;
    }
    if (present) edit.tx.unlink(dir, name);
    edit.create(dir, name, attributes, source.content);
  }

  function start(edit: Edit): void {
    const source = lookup(edit.tx, from, dereference === true);
    if (isDirectory(source.node) && !recursive) throw new FsError("EISDIR", "is a directory, so it needs `recursive`");
    const target = edit.locate(to, dereference === true || String(to).endsWith("/"), true);
    if (target.path === "/") throw new FsError("EINVAL", "nothing can be copied over /");
    if (target.slash && !isDirectory(source.node)) throw new FsError(target.node ? "EISDIR" : "ENOTDIR");
    if (isDirectory(source.node) && isWithin(target.path, source.path)) {
      throw new FsError("EINVAL", "a directory cannot be copied into itself");
    }
    copy(edit, source.node, target.dir, target.name);
  }

  return (edit, budget) => {
    const { tx } = edit;
    if (firstNewId === undefined) {
      firstNewId = tx.nextId;
      start(edit);
    }
    for (let frame = stack.at(-1); frame; frame = stack.at(-1)) {
      if (budget.bytes <= 0) return false;
      const source = tx.inode(frame.dir);
      const into = tx.inode(frame.into);
      if (!source || !into) throw new FsError("ENOENT", "a directory was removed during the copy");
      const child = nextChild(edit, source, frame);
      if (!child) {
        if (preserveTimestamps) tx.setAttributes(into, { atime: source.atime, mtime: source.mtime });
        stack.pop();
        continue;
      }
      const follow = dereference && isSymlink(child.node);
      const node = follow ? lookup(tx, tx.pathOf(source, child.name)).node : child.node;
      budget.bytes -= costOf(child.name, node);
      // A link or a concurrent move can lead into the copy itself, which would never end.
      if (!(isDirectory(node) && node.id >= firstNewId && node.id < IDS_PER_LEASE)) copy(edit, node, into, child.name);
    }
    return true;
  };
}
