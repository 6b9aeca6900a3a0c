/**
 * Which entry of a side is which entry of the base. The place decides first, so a file that was saved by rename is still
 * that file, and a folder that was deleted and made again still that folder. Only where a place was left empty does the
 * inode's id say where it went.
 */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { isDirectory, NO_INODE, type Slot, samePrint } from "../../../dofs/src/index.ts";
import type { BaseTree } from "./base.ts";
import { checkSize, type SideTree } from "./trees.ts";

/** With no `base` it is new, and with no `entry` it was deleted. */
export interface Change {
  base?: TreeEntry;
  entry?: TreeEntry;
}

type Found = TreeEntry | undefined;

const sameKind = (a: Found, b: TreeEntry): Found => (a && isDirectory(a) === isDirectory(b) ? a : undefined);

const byPlace = (a: TreeEntry, b: TreeEntry): number => a.parent - b.parent || (a.name < b.name ? -1 : 1);

export class Matching {
  /** By a directory's id. While one is being worked out it is taken to be itself, which ends any loop. */
  private readonly counterparts = new Map<number, Found>();
  private readonly origins = new Map<number, Found>();
  /** Files that were found by their content. */
  private readonly paired = new Map<TreeEntry, TreeEntry>();

  constructor(
    readonly base: BaseTree,
    readonly tree: SideTree,
  ) {}

  /** The side's entry for one of the base. */
  async counterpart(old: TreeEntry): Promise<Found> {
    if (isDirectory(old)) return this.directoryFor(old.id);
    return this.paired.get(old) ?? this.follow(old);
  }

  /** The base's entry for one of the side. */
  async origin(entry: TreeEntry): Promise<Found> {
    return isDirectory(entry) ? this.originOf(entry.id) : this.trace(entry);
  }

  pair(old: TreeEntry, entry: TreeEntry): void {
    this.paired.set(old, entry);
  }

  async hasMoved(old: TreeEntry, entry: TreeEntry): Promise<boolean> {
    if (old.parent === NO_INODE) return false;
    return old.name !== entry.name || (await this.directoryFor(old.parent))?.id !== entry.parent;
  }

  /** Whether one name of a hard link now has a file of its own. That is a change, even with equal bytes. */
  async isUnlinked(old: TreeEntry, entry: TreeEntry): Promise<boolean> {
    return old.id !== entry.id && (await this.base.names(old.id)).length > 1;
  }

  async directoryFor(id: number): Promise<Found> {
    if (!this.counterparts.has(id)) {
      this.counterparts.set(id, await this.tree.first(id));
      const old = await this.base.first(id);
      if (old?.parent !== NO_INODE) this.counterparts.set(id, old && (await this.follow(old)));
    }
    return this.counterparts.get(id);
  }

  /**
   * All that the side changed. `regrouped` has the inodes of folders that gave their place to another, and of what they
   * hold: such a folder's entries have all moved, though none of their rows changed.
   */
  async changes(): Promise<{ changes: Change[]; regrouped: Set<number> }> {
    const { base, tree } = this;
    const regrouped = new Set<number>();
    const slots: Slot[] = [];
    let count = 0;
    for (const id of base.suspects) {
      checkSize(++count);
      for (const old of await base.names(id)) {
        const dir = await this.directoryFor(old.parent);
        if (dir) slots.push([dir.id, old.name]);
        const [now, itself] = isDirectory(old) ? [await this.directoryFor(id), await tree.first(id)] : [];
        if (!itself || now?.id === id) continue;
        regrouped
          .add(id)
          .add(now?.id ?? id)
          .add((await this.originOf(id))?.id ?? id);
        for await (const child of tree.list(id)) {
          regrouped.add(child.id);
          await base.suspect(child.id);
        }
      }
    }
    await tree.loadSlots(slots);

    const changes: Change[] = [];
    for (const id of base.suspects) {
      for (const old of await base.names(id)) {
        const entry = await this.counterpart(old);
        // What has this name has not changed since it was merged, so it is the later base.
        if (entry && !base.isSuspect(entry.id)) continue;
        const isSame = entry && samePrint(old, entry) && !(await this.isUnlinked(old, entry));
        if (!isSame || (await this.hasMoved(old, entry))) changes.push({ base: old, entry });
      }
      for (const entry of await tree.names(id)) if (!(await this.origin(entry))) changes.push({ entry });
    }
    return { changes, regrouped };
  }

  private async inPlace(old: TreeEntry): Promise<Found> {
    const dir = await this.directoryFor(old.parent);
    return dir && sameKind(await this.tree.child(dir.id, old.name), old);
  }

  private async replaced(entry: TreeEntry): Promise<Found> {
    const dir = await this.originOf(entry.parent);
    return dir && sameKind(await this.base.child(dir.id, entry.name), entry);
  }

  private async follow(old: TreeEntry): Promise<Found> {
    const here = await this.inPlace(old);
    if (here) return here;
    const [left, taken] = await this.moves(old.id);
    return taken[left.findIndex(({ parent, name }) => parent === old.parent && name === old.name)];
  }

  private async trace(entry: TreeEntry): Promise<Found> {
    const old = await this.replaced(entry);
    if (old || (await this.base.names(entry.id)).length === 0) return old;
    const [left, taken] = await this.moves(entry.id);
    return left[taken.indexOf(entry)];
  }

  /** The places that an inode left empty, and the new places that it has. A hard link's are paired in order of name. */
  private async moves(id: number): Promise<[TreeEntry[], TreeEntry[]]> {
    const [left, taken]: [TreeEntry[], TreeEntry[]] = [[], []];
    for (const entry of await this.tree.names(id)) if (!(await this.replaced(entry))) taken.push(entry);
    for (const old of taken.length > 0 ? await this.base.names(id) : []) if (!(await this.inPlace(old))) left.push(old);
    return [left.sort(byPlace), taken.sort(byPlace)];
  }

  private async originOf(id: number): Promise<Found> {
    if (!this.origins.has(id)) {
      this.origins.set(id, await this.base.first(id));
      const entry = await this.tree.first(id);
      if (entry?.parent !== NO_INODE) this.origins.set(id, entry && (await this.trace(entry)));
    }
    return this.origins.get(id);
  }
}
