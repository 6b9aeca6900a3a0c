/** Turns the rows that differ between two trees into changes by path. */

import { encodeName } from "../bytes.ts";
import { sameState } from "../inode-state.ts";
import { fileType, type Inode, type InodeId, isDirectory, type Name, NO_INODE } from "../model.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import type { Descent } from "./diff-cursor.ts";
import type { PastTree } from "./past-tree.ts";

export type ComparedTree = Pick<PastTree, "inode" | "childId" | "placeOf" | "pathOf" | "namesOf" | "list">;

/** A change of times alone is none. Whatever lies in a renamed directory moves with it, unlisted. */
export interface PathChange {
  /** Where it is in the `to` tree or, if deleted, where it was in the `from` tree. */
  path: string;
  type: "added" | "modified" | "deleted" | "renamed";
  /** The path that a renamed inode had, or with `expand` a modified one. Its content may have changed too. */
  from?: string;
  before?: Inode;
  after?: Inode;
  /** It only went along with a renamed directory. Listed with `expand` alone. */
  carried?: true;
}

/** Which paths a comparison leaves out. */
export interface Filter {
  /** All but this path, what is below it, and the directories above it. */
  scope: string;
  /** For a directory, all below it too. */
  exclude?(path: string, directory: boolean): boolean;
}

const NAMES_PER_QUERY = 128;

/** What follows `dir` in a path below it. */
function below(dir: string, path: string): string | undefined {
  const prefix = dir === "/" ? dir : `${dir}/`;
  return path.length > prefix.length && path.startsWith(prefix) ? path.slice(prefix.length) : undefined;
}

function leavesOut({ scope, exclude }: Filter, path: string, directory: boolean): boolean {
  const inScope = scope === "/" || path === scope || below(scope, path) || below(path, scope);
  return !inScope || exclude?.(path, directory) === true;
}

/** One of the two trees, and how its entries line up with the other's. */
export class Side {
  private readonly twins = new Map<InodeId, InodeId>();
  private readonly excluded = new Map<InodeId, boolean>();

  constructor(
    readonly tree: ComparedTree,
    private readonly other: ComparedTree,
    private readonly filter?: Filter,
  ) {}

  /** What the other tree has in this entry's place. */
  opposite({ parent, name }: EntryKey): Inode | undefined {
    return this.other.inode(this.other.childId(this.twin(parent), name));
  }

  isExcluded({ parent, name }: EntryKey, inode: Inode): boolean {
    const { filter } = this;
    if (!filter) return false;
    return this.isHidden(parent) || leavesOut(filter, this.tree.pathOf(parent, name), isDirectory(inode));
  }

  /** Whether this tree has the directory, and the filter leaves it in. */
  showsDirectory(id: InodeId): boolean {
    const dir = this.tree.placeOf(id);
    return dir !== undefined && isDirectory(dir) && !this.isHidden(id);
  }

  /** Whether the filter leaves the entry in, as a file or as a directory. It reads only the directories above it. */
  mayShow({ parent, name }: EntryKey): boolean {
    const { filter } = this;
    if (!filter) return true;
    if (!this.showsDirectory(parent)) return false;
    const path = this.tree.pathOf(parent, name);
    return !leavesOut(filter, path, false) || !leavesOut(filter, path, true);
  }

  /** In a directory above the scope, the one name that leads there. */
  nameTowardsScope(dir: InodeId): Name | undefined {
    const [name] = (this.filter && below(this.tree.pathOf(dir), this.filter.scope))?.split("/") ?? [];
    return name && encodeName(name);
  }

  /** The same directory in the other tree or, if it was deleted and made again, the one in its place. */
  twin(id: InodeId): InodeId {
    if (this.other.inode(id)) return id;
    return this.foldDown(id, "inode", this.twins, NO_INODE, (dir, above) => {
      if (this.other.inode(dir.id)) return dir.id;
      const candidate = this.other.inode(this.other.childId(above, dir.name));
      return candidate && isDirectory(candidate) && !this.tree.inode(candidate.id) ? candidate.id : NO_INODE;
    });
  }

  private isHidden(id: InodeId): boolean {
    const { filter } = this;
    return this.foldDown(id, "placeOf", this.excluded, false, (dir, above) => {
      return (
        above || (filter !== undefined && dir.parent !== NO_INODE && leavesOut(filter, this.tree.pathOf(dir.id), true))
      );
    });
  }

  /** A value that each directory derives from its parent's. A loop, since a tree may be deeper than the stack. */
  private foldDown<T>(
    id: InodeId,
    read: "inode" | "placeOf",
    known: Map<InodeId, T>,
    top: T,
    derive: (dir: Inode, above: T) => T,
  ): T {
    const chain = new Map<InodeId, Inode>();
    let dir = this.tree[read](id);
    for (; dir && !known.has(dir.id) && !chain.has(dir.id); dir = this.tree[read](dir.parent)) chain.set(dir.id, dir);
    let value = (dir && known.get(dir.id)) ?? top;
    for (const next of [...chain.values()].reverse()) {
      value = derive(next, value);
      known.set(next.id, value);
    }
    return value;
  }
}

export class Comparison {
  readonly changes: PathChange[] = [];
  descent?: Descent;

  constructor(
    private readonly old: Side,
    private readonly fresh: Side,
    private readonly expand?: (path: string) => boolean,
  ) {}

  /** Goes on through a renamed directory. Returns false if it had to pause. */
  descend(proceed: () => boolean): boolean {
    const { tree } = this.fresh;
    pages: while (this.descent) {
      const { root, dir, after } = this.descent;
      if (!proceed()) return false;
      const page = tree.list(dir, after, NAMES_PER_QUERY);
      for (const { name, inode } of page.entries) {
        // One writer's view of a tree that others rearranged too can list a directory twice, or hold a loop.
        const isHome = inode.parent === dir && inode.name === name && inode.id !== root;
        const enter = this.carry({ parent: dir, name }, inode) && isHome;
        this.descent = enter ? { root, dir: inode.id, after: "" } : { root, dir, after: name };
        if (!proceed()) return false;
        if (enter) continue pages;
      }
      const left = dir === root ? undefined : tree.inode(dir);
      if (page.next !== undefined) this.descent = { root, dir, after: page.next };
      else this.descent = left && { root, dir: left.parent, after: left.name };
    }
    return true;
  }

  /** Lists a file that only went along. Returns whether the entry is a directory that did. */
  private carry(entry: EntryKey, after: Inode): boolean {
    const before = this.fresh.opposite(entry);
    if (!before) return false;
    const replaces = (): boolean =>
      !this.isRename(after, entry) && this.isReplacement(before, after, this.old, entry.name);
    if (before.id !== after.id && !replaces()) return false;
    const origin = { parent: this.fresh.twin(entry.parent), name: entry.name };
    const [wasHidden, isHidden] = [this.old.isExcluded(origin, before), this.fresh.isExcluded(entry, after)];
    if (wasHidden && isHidden) return false;
    if (isDirectory(after)) return true;
    const from = this.old.tree.pathOf(origin.parent, origin.name);
    const path = this.fresh.tree.pathOf(entry.parent, entry.name);
    if (isHidden) this.changes.push({ path: from, type: "deleted", before, carried: true });
    else if (!sameState(before, after)) return false;
    else if (wasHidden) this.changes.push({ path, type: "added", after, carried: true });
    else this.changes.push({ path, type: "renamed", from, before, after, carried: true });
    return false;
  }

  /** Whether the filter leaves the entry out of both trees. Such an entry is never compared. */
  isOutside(entry: EntryKey): boolean {
    return !this.fresh.mayShow(entry) && !this.old.mayShow(entry);
  }

  showsDirectory(id: InodeId): boolean {
    return this.fresh.showsDirectory(id) || this.old.showsDirectory(id);
  }

  /** The only names in a directory that are not outside, if the scope tells them. */
  onlyNamesIn(dir: InodeId): Set<Name> | undefined {
    const sides = [this.old, this.fresh].filter((side) => side.showsDirectory(dir));
    const names = sides.map((side) => side.nameTowardsScope(dir));
    return names.every((name) => name !== undefined) ? new Set(names) : undefined;
  }

  compareEntry(entry: EntryKey): void {
    const before = this.old.tree.inode(this.old.tree.childId(entry.parent, entry.name));
    const after = this.fresh.tree.inode(this.fresh.tree.childId(entry.parent, entry.name));
    if (before) this.leave(entry, before);
    if (after) this.arrive(entry, after);
  }

  /** Reports an edit under each name that the inode kept. Its other names are changed entries. */
  compareInode(id: InodeId): void {
    const [before, after] = [this.old.tree.inode(id), this.fresh.tree.inode(id)];
    if (!before || !after) return;
    if (this.movedOutside(before, after)) this.arrive(after, after);
    if (sameState(before, after)) return;
    for (const entry of this.fresh.tree.namesOf(after)) {
      const { parent, name } = entry;
      const isUnchanged = this.old.tree.childId(parent, name) === this.fresh.tree.childId(parent, name);
      const kept = isUnchanged || this.fresh.opposite(entry)?.id === id;
      if (kept) this.report("modified", this.fresh, entry, after, { before, after });
    }
  }

  /** A rename is reported at its new entry. If that one is outside, the inode's own row must stand in for it. */
  private movedOutside(before: Inode, after: Inode): boolean {
    const { id, parent, name } = after;
    if ((before.parent === parent && before.name === name) || !this.isOutside(after)) return false;
    return this.fresh.tree.childId(parent, name) === id && this.old.tree.childId(parent, name) !== id;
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
    if (isDirectory(after) && this.expand?.(path)) this.descent = { root: after.id, dir: after.id, after: "" };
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
    const change: PathChange = { path, type, ...versions };
    if (this.expand && type === "modified" && versions.before && !isDirectory(inode)) {
      const origin = { parent: side.twin(entry.parent), name: entry.name };
      if (this.old.isExcluded(origin, versions.before)) change.before = undefined;
      else change.from = this.old.tree.pathOf(origin.parent, origin.name);
    }
    this.changes.push(change);
  }
}
