/**
 * Which of a work's changes an undo takes back: those at the chosen paths that no earlier undo took. It judges by the
 * work's two ends, and not by the run that is being taken back, so that a file is followed through its temporary names.
 */
import { type Inode, type InodeId, isDirectory, NO_INODE } from "../model.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import type { OwnView } from "./own-view.ts";
import { type PastTree, sameState } from "./past-tree.ts";

const samePlace = (a: EntryKey, b: EntryKey): boolean => a.parent === b.parent && a.name === b.name;

export class Selection {
  private readonly paths: Set<string>;

  constructor(
    paths: readonly string[],
    private readonly own: OwnView,
    /** The tree when the undo began. */
    private readonly began: PastTree,
  ) {
    this.paths = new Set(paths);
  }

  /** Whether giving this name to the inode, or taking it away, is taken back. */
  hasName(entry: EntryKey, id: InodeId): boolean {
    return this.follows(entry, id, (place) => this.covers(place) && !this.isBack(place));
  }

  /** Whether the inode's content, attributes and times are taken back. */
  hasEdit(id: InodeId): boolean {
    const [before, after, found] = [this.own.before.inode(id), this.own.after.inode(id), this.began.inode(id)];
    const isBack = before && found && sameState(before, found) && !(after && sameState(before, after));
    return !(isBack && !isDirectory(before)) && this.hasInode(id);
  }

  /** Whether any of its names was chosen. */
  hasInode(id: InodeId): boolean {
    return (
      this.paths.has("/") ||
      [this.own.before, this.own.after].some((tree) => {
        const inode = tree.inode(id);
        return inode && tree.namesOf(inode).some((entry) => this.follows(entry, id, (place) => this.covers(place)));
      })
    );
  }

  /** The inode had this name neither before the work nor after it. If it has it now, the undo gave it. */
  isTemporary({ parent, name }: EntryKey, id: InodeId): boolean {
    return this.own.before.childId(parent, name) !== id && this.own.after.childId(parent, name) !== id;
  }

  /** If it exists now, this undo brought it back. */
  isRevived(id: InodeId): boolean {
    return this.began.inode(id) === undefined;
  }

  private follows(entry: EntryKey, id: InodeId, isChosen: (place: EntryKey) => boolean): boolean {
    const { after } = this.own;
    // What a rename overwrote comes back when that rename goes.
    const successor = after.inode(id) ? undefined : after.inode(after.childId(entry.parent, entry.name));
    if (successor && samePlace(successor, entry) && this.renameOf(successor.id).some(isChosen)) return true;
    const ends = this.endsOf(id);
    if (ends.length === 0) return isChosen(entry);
    if (this.isTemporary(entry, id)) return ends.some(isChosen);
    return isChosen(entry) || (ends.some((end) => samePlace(end, entry)) && this.renameOf(id).some(isChosen));
  }

  /** The work changed the entry, and it is as it was before. */
  private isBack({ parent, name }: EntryKey): boolean {
    const old = this.own.before.childId(parent, name);
    return old !== this.own.after.childId(parent, name) && old === this.began.childId(parent, name);
  }

  private endsOf(id: InodeId): Inode[] {
    return [this.own.before.inode(id) ?? [], this.own.after.inode(id) ?? []].flat();
  }

  /** Both names, if the work renamed the inode. */
  private renameOf(id: InodeId): EntryKey[] {
    const { before, after } = this.own;
    const [from, to] = this.endsOf(id);
    if (!from || !to) return [];
    const moved = after.childId(from.parent, from.name) !== id && before.childId(to.parent, to.name) !== id;
    return moved ? [from, to] : [];
  }

  /** Below a directory that the work renamed, an entry has two paths. */
  private covers({ parent, name }: EntryKey): boolean {
    if (this.paths.has("/")) return true;
    return [this.own.before, this.own.after].some((tree) => {
      const path = parent === NO_INODE ? "" : tree.pathOf(parent, name);
      for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
        if (this.paths.has(path.slice(0, end))) return true;
      }
      return false;
    });
  }
}
