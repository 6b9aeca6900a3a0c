/** Which of the changes between two trees an undo of some paths takes back. */
import { type InodeId, NO_INODE } from "../model.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import type { ComparedTree } from "./comparison.ts";

export class Selection {
  private readonly paths: Set<string>;

  constructor(
    paths: readonly string[],
    private readonly before: ComparedTree,
    private readonly after: ComparedTree,
  ) {
    this.paths = new Set(paths);
  }

  /** Whether giving this name to the inode, or taking it away, is taken back. */
  hasName(entry: EntryKey, id: InodeId): boolean {
    if (this.covers(entry) || this.hasRename(entry, id)) return true;
    // What a rename overwrote comes back when that rename goes.
    const successor = this.after.childId(entry.parent, entry.name);
    return !this.hasMoved(id) && successor !== id && this.hasRename(entry, successor);
  }

  /** Whether the inode's content, attributes and times are taken back. */
  hasInode(id: InodeId): boolean {
    return [this.before, this.after].some((tree) => {
      const inode = tree.inode(id);
      return inode && tree.namesOf(inode).some((entry) => this.hasName(entry, id));
    });
  }

  /** Whether the entry is one end of a rename of the inode, and either end was chosen. */
  private hasRename({ parent, name }: EntryKey, id: InodeId): boolean {
    if (!this.hasMoved(id)) return false;
    const ends = [this.before.inode(id) ?? [], this.after.inode(id) ?? []].flat();
    return ends.some((end) => end.parent === parent && end.name === name) && ends.some((end) => this.covers(end));
  }

  private hasMoved(id: InodeId): boolean {
    const [from, to] = [this.before.inode(id), this.after.inode(id)];
    if (!from || !to) return false;
    return this.after.childId(from.parent, from.name) !== id && this.before.childId(to.parent, to.name) !== id;
  }

  /** Below a directory that was renamed, an entry has two paths. */
  private covers({ parent, name }: EntryKey): boolean {
    if (this.paths.has("/")) return true;
    const trees = [this.before, this.after].filter((tree) => tree.inode(parent));
    return (trees.length > 0 ? trees : [this.after]).some((tree) => {
      const path = parent === NO_INODE ? "" : tree.pathOf(parent, name);
      for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
        if (this.paths.has(path.slice(0, end))) return true;
      }
      return false;
    });
  }
}
