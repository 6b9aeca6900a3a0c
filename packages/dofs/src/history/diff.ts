/** The net change between two points, by path. */
import { FsError } from "../errors.ts";
import { MAX_DEPTH } from "../limits.ts";
import { fileType, type Inode, type InodeId, isDirectory, type Name, NO_INODE, type Revision } from "../model.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import { CURSOR_HOLDER } from "../tables/points.ts";
import type { Tables } from "../tables/tables.ts";
import { type KeyPosition, walkChangedRows } from "./changed-rows.ts";
import { PastTree, sameState } from "./past-tree.ts";
import { checkRetained, NOW, type Point, resolvePoint } from "./point.ts";

/** A change of times alone is none. Whatever lies in a renamed directory moves with it, unlisted. */
export interface PathChange {
  /** Where it is in the `to` tree or, if deleted, where it was in the `from` tree. */
  path: string;
  type: "added" | "modified" | "deleted" | "renamed";
  /** The path that a renamed inode had. Its content may have changed too. */
  from?: string;
  before?: Inode;
  after?: Inode;
}

export interface DiffOptions {
  from: Point;
  to?: Point;
  /** Leaves out a path; for a directory, all below it too. */
  exclude?: (path: string, directory: boolean) => boolean;
  /** From the page before. It fixes both revisions, so later commits do not show. */
  cursor?: string;
  /** A page stops at this many changes, or a few more when one inode accounts for several. */
  limit?: number;
}

export interface DiffPage {
  from: Revision;
  to: Revision;
  /** Sorted by path within the page. It may be empty although a `cursor` follows. */
  changes: PathChange[];
  cursor?: string;
}

const DEFAULT_LIMIT = 1000;
const PAGE_WORK = 12_000;
const CURSOR = /^(\d+)\.(\d+)\.(\d+)\.([\w-]*)$/;

function encodeCursor(from: Revision, to: Revision, [rev, key]: KeyPosition): string {
  return `${from}.${to}.${rev}.${btoa(key).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

function decodeCursor(cursor: string): [from: Revision, to: Revision, position: KeyPosition] {
  const [, from, to, rev, key] = CURSOR.exec(cursor) ?? [];
  if (key === undefined || key.length % 4 === 1) throw new FsError("EINVAL", "not a cursor that a diff gave out");
  return [Number(from), Number(to), [Number(rev), atob(key.replaceAll("-", "+").replaceAll("_", "/"))]];
}

export function diff(tables: Tables, options: DiffOptions): DiffPage {
  const { cursor, exclude, limit = DEFAULT_LIMIT } = options;
  if (!(limit >= 1)) throw new FsError("EINVAL", "a diff's limit must be at least 1");
  const [from, to, start] = cursor
    ? decodeCursor(cursor)
    : [resolvePoint(tables, options.from), resolvePoint(tables, options.to ?? NOW)];
  if (cursor) for (const rev of [from, to]) checkRetained(tables, rev);

  const [before, after] = [new PastTree(tables.past, from), new PastTree(tables.past, to)];
  const comparison = new Comparison(new Side(before, after, exclude), new Side(after, before, exclude));
  const { changes } = comparison;
  let keys = 0;
  const [earlier, later] = from <= to ? [before, after] : [after, before];
  const next = walkChangedRows(tables.changes, earlier, later, start, {
    proceed: () => changes.length < limit && keys++ + before.work + after.work < PAGE_WORK,
    entry: (parent, name) => comparison.compareEntry({ parent, name }),
    inode: (id) => comparison.compareInode(id),
  });
  if (next) for (const rev of [from, to]) tables.points.pin(rev, CURSOR_HOLDER);
  changes.sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path));
  return { from, to, changes, cursor: next && encodeCursor(from, to, next) };
}

/** One of the two trees, and how its entries line up with the other's. */
class Side {
  private readonly twins = new Map<InodeId, InodeId>();
  private readonly excluded = new Map<InodeId, boolean>();

  constructor(
    readonly tree: PastTree,
    private readonly other: PastTree,
    private readonly exclude: DiffOptions["exclude"],
  ) {}

  /** What the other tree has in this entry's place. */
  opposite({ parent, name }: EntryKey): Inode | undefined {
    return this.other.inode(this.other.childId(this.twin(parent), name));
  }

  isExcluded({ parent, name }: EntryKey, inode: Inode): boolean {
    const { exclude } = this;
    if (!exclude) return false;
    const hidden = this.foldDown(parent, this.excluded, false, (dir, above) => {
      return above || (dir.parent !== NO_INODE && exclude(this.tree.pathOf(dir.id), true));
    });
    return hidden || exclude(this.tree.pathOf(parent, name), isDirectory(inode));
  }

  /** The same directory in the other tree or, if it was deleted and made again, the one in its place. */
  private twin(id: InodeId): InodeId {
    if (this.other.inode(id)) return id;
    return this.foldDown(id, this.twins, NO_INODE, (dir, above) => {
      if (this.other.inode(dir.id)) return dir.id;
      const candidate = this.other.inode(this.other.childId(above, dir.name));
      return candidate && isDirectory(candidate) && !this.tree.inode(candidate.id) ? candidate.id : NO_INODE;
    });
  }

  /** A value that each directory derives from its parent's. A loop, since a tree may be deeper than the stack. */
  private foldDown<T>(id: InodeId, known: Map<InodeId, T>, top: T, derive: (dir: Inode, above: T) => T): T {
    const chain: Inode[] = [];
    let dir = this.tree.inode(id);
    for (; dir && !known.has(dir.id) && chain.length <= 2 * MAX_DEPTH; dir = this.tree.inode(dir.parent))
      chain.push(dir);
    let value = (dir && known.get(dir.id)) ?? top;
    for (const below of chain.reverse()) {
      value = derive(below, value);
      known.set(below.id, value);
    }
    return value;
  }
}

class Comparison {
  readonly changes: PathChange[] = [];

  constructor(
    private readonly old: Side,
    private readonly fresh: Side,
  ) {}

  compareEntry(entry: EntryKey): void {
    const before = this.old.tree.inode(this.old.tree.childId(entry.parent, entry.name));
    const after = this.fresh.tree.inode(this.fresh.tree.childId(entry.parent, entry.name));
    if (before) this.leave(entry, before);
    if (after) this.arrive(entry, after);
  }

  /** Reports an edit under each name that the inode kept. Its other names are changed entries. */
  compareInode(id: InodeId): void {
    const [before, after] = [this.old.tree.inode(id), this.fresh.tree.inode(id)];
    if (!before || !after || sameState(before, after)) return;
    for (const entry of this.fresh.tree.namesOf(after)) {
      const kept = entry.parent === NO_INODE || this.fresh.opposite(entry)?.id === id;
      if (kept) this.report("modified", this.fresh, entry, after, { before, after });
    }
  }

  private leave(entry: EntryKey, before: Inode): void {
    const successor = this.old.opposite(entry);
    if (successor?.id === before.id || this.isRename(before, entry)) return;
    const replaced = successor && this.isReplacement(successor, before, this.fresh, entry.name);
    if (!replaced) this.report("deleted", this.old, entry, before, { before });
  }

  private arrive(entry: EntryKey, after: Inode): void {
    const predecessor = this.fresh.opposite(entry);
    if (predecessor?.id === after.id) return;
    const moved = this.old.tree.inode(after.id);
    if (moved && this.isRename(after, entry)) {
      this.reportRename(moved, after);
    } else if (!predecessor || !this.isReplacement(predecessor, after, this.old, entry.name)) {
      this.report("added", this.fresh, entry, after, { after });
    } else if (!sameState(predecessor, after)) {
      this.report("modified", this.fresh, entry, after, { before: predecessor, after });
    }
  }

  /** Whether `inode`, which has the place of `other` on `side`, is that path's other version. */
  private isReplacement(inode: Inode, other: Inode, side: Side, name: Name): boolean {
    if (fileType(inode) !== fileType(other)) return false;
    const firstNameIsHere = inode.name === name && side.opposite(inode)?.id === other.id;
    return !(firstNameIsHere && this.hasMoved(inode.id));
  }

  private isRename(inode: Inode, entry: EntryKey): boolean {
    return inode.parent === entry.parent && inode.name === entry.name && this.hasMoved(inode.id);
  }

  /** Renames follow an inode's first name. Its other hard links show as added and deleted. */
  private hasMoved(id: InodeId): boolean {
    const [before, after] = [this.old.tree.inode(id), this.fresh.tree.inode(id)];
    if (!before || !after) return false;
    return this.old.opposite(before)?.id !== id && this.fresh.opposite(after)?.id !== id;
  }

  private reportRename(before: Inode, after: Inode): void {
    const [wasHidden, isHidden] = [this.old.isExcluded(before, before), this.fresh.isExcluded(after, after)];
    if (wasHidden && isHidden) return;
    const [from, path] = [this.old.tree.pathOf(before.id), this.fresh.tree.pathOf(after.id)];
    if (isDirectory(after) || wasHidden === isHidden) this.changes.push({ path, type: "renamed", from, before, after });
    else if (wasHidden) this.changes.push({ path, type: "added", after });
    else this.changes.push({ path: from, type: "deleted", before });
  }

  private report(
    type: PathChange["type"],
    side: Side,
    entry: EntryKey,
    inode: Inode,
    versions: Pick<PathChange, "before" | "after">,
  ): void {
    if (side.isExcluded(entry, inode)) return;
    const path = entry.parent === NO_INODE ? "/" : side.tree.pathOf(entry.parent, entry.name);
    this.changes.push({ path, type, ...versions });
  }
}
