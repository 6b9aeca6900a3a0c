import { type Inode, type InodeId, type InodeState, isDirectory, type Name, NO_INODE } from "../model.ts";
import type { Store } from "../store.ts";
import { jsonBytes, type Keys, type Listing, type SyncReply, wireBytes } from "./messages.ts";
import { WorkspaceScope } from "./scope.ts";

const REPLY_BYTES = 3 * 1024 * 1024;
const INODE_BYTES = 220;
const PAGE_ROWS = 1024;

type Rows = Pick<SyncReply, "inodes" | "gone" | "entries" | "listings" | "deferred">;

/** Gathers the rows of one reply, each once, up to a size. */
export class ReplyBuilder {
  private readonly inodes = new Map<InodeId, InodeState | undefined>();
  private readonly entries = new Map<string, Rows["entries"][number] | undefined>();
  private readonly listings: Listing[] = [];
  private readonly deferred: Keys = { inodes: [], entries: [] };
  private readonly scope: WorkspaceScope;
  private bytes = 0;

  constructor(private readonly store: Store) {
    this.scope = new WorkspaceScope((id) => store.inode(id), store.dirents);
  }

  get full(): boolean {
    return this.bytes >= REPLY_BYTES;
  }

  addInode(id: InodeId): void {
    if (this.inodes.has(id)) return;
    if (this.full) {
      this.deferred.inodes.push(id);
      return;
    }
    const inode = this.store.inode(id);
    if (inode && this.scope.contains(inode)) this.include(inode);
    else this.inodes.set(id, undefined);
  }

  addEntry(parent: InodeId, name: Name): void {
    const key = `${parent}/${name}`;
    if (this.entries.has(key) || !this.scope.containsDirectory(parent)) return;
    if (this.full) {
      this.entries.set(key, undefined);
      this.deferred.entries.push([parent, name]);
      return;
    }
    const child = this.store.dirents.get(parent, name)?.child ?? NO_INODE;
    if (child !== NO_INODE) this.addInode(child);
    this.entries.set(key, [parent, name, child]);
    this.bytes += jsonBytes(name);
  }

  /** An inode with all its names. */
  addNames(id: InodeId): void {
    const inode = this.store.inode(id);
    if (!inode) return;
    for (const { parent, name } of [inode, ...this.store.dirents.extraNames(id, inode.nlink)]) {
      this.addEntry(parent, name);
    }
  }

  /** Lists the named directories, then their subdirectories in the order that a walk of the tree visits them. */
  addListings(wanted: readonly (readonly [InodeId, Name])[], rows: number): void {
    const listed = new Set<InodeId>();
    let left = rows;
    const list = (dir: InodeId, after: Name): InodeId[] => {
      if (left <= 0 || this.full || listed.has(dir)) return [];
      listed.add(dir);
      const subdirectories: InodeId[] = [];
      const listing: Listing = { dir, after, entries: [], done: false };
      while (!listing.done && left > 0 && !this.full) {
        const from = listing.entries.at(-1)?.[0] ?? after;
        const page = this.store.dirents.listInodes(dir, from, Math.min(left + 1, PAGE_ROWS));
        listing.done = page.done;
        for (const { name, inode } of page.entries) {
          // One page of long symlinks or chunk lists can be larger than a message.
          if (this.full) {
            listing.done = false;
            break;
          }
          listing.entries.push([name, inode.id]);
          this.bytes += jsonBytes(name);
          this.include(inode);
          if (isDirectory(inode)) subdirectories.push(inode.id);
        }
        left -= Math.max(1, page.entries.length);
      }
      this.listings.push(listing);
      return subdirectories;
    };

    const stack = wanted.flatMap(([dir, after]) => {
      if (this.scope.containsDirectory(dir)) return list(dir, after);
      this.inodes.set(dir, undefined);
      return [];
    });
    stack.reverse();
    for (let dir = stack.pop(); dir !== undefined && left > 0; dir = stack.pop()) {
      stack.push(...list(dir, "").reverse());
    }
  }

  rows(): Rows {
    const inodes: InodeState[] = [];
    const gone: InodeId[] = [];
    for (const [id, inode] of this.inodes) {
      if (inode) inodes.push(inode);
      else gone.push(id);
    }
    const entries = [...this.entries.values()].filter((entry) => entry !== undefined);
    return { inodes, gone, entries, listings: this.listings, deferred: this.deferred };
  }

  private include({ id, mode, uid, gid, nlink, rdev, atime, mtime, ctime, xattrs, content }: Inode): void {
    this.inodes.set(id, { id, mode, uid, gid, nlink, rdev, atime, mtime, ctime, xattrs, content });
    this.bytes += INODE_BYTES + wireBytes(content, xattrs);
  }
}
