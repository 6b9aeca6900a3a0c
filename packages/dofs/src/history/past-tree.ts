import { encodeName } from "../bytes.ts";
import { pathOf } from "../commit-record.ts";
import { weightOf } from "../inode-state.ts";
import { type Inode, type InodeId, isDirectory, type Name, NO_INODE, type Revision, ROOT } from "../model.ts";
import { entryKey } from "../tables/changes.ts";
import type { ListedEntry } from "../tables/dirents.ts";
import type { EntryKey, EntryVersion, InodeVersion, PastRows } from "../tables/past-rows.ts";
import type { TreeReader } from "../transaction.ts";

const CACHE_WEIGHT = 16_384;
const PAGE_WEIGHT = 2048;

/** What the names lead to from the root, with no symlink followed. */
export const lookUp = (tree: TreeReader, names: readonly Name[]): Inode | undefined =>
  names.reduce<Inode | undefined>((dir, name) => dir && tree.child(dir, name), tree.inode(ROOT));

/** The same for an absolute path, as a change or a conflict gives it. */
export const inodeAt = (tree: TreeReader, path: string): Inode | undefined =>
  lookUp(tree, encodeName(path).split("/").filter(Boolean));

/** The tree as it stood at a revision. It is right for as long as that revision is retained or is the head. */
export class PastTree implements TreeReader {
  /** The total weight of the rows that it has loaded. */
  work = 0;
  private readonly inodes = new Map<InodeId, InodeVersion | undefined>();
  private readonly entries = new Map<string, EntryVersion | undefined>();
  private clearedAt = 0;

  constructor(
    private readonly rows: PastRows,
    readonly rev: Revision,
  ) {}

  inode(id: InodeId): Inode | undefined {
    return this.inodeVersion(id)?.inode;
  }

  child(dir: Inode, name: Name): Inode | undefined {
    return this.inode(this.childId(dir.id, name));
  }

  childId(parent: InodeId, name: Name): InodeId {
    return this.entryVersion(parent, name)?.child ?? NO_INODE;
  }

  /** Entries whose names sort after `after`. A page may be short or empty; go on from `next` while there is one. */
  list(dir: InodeId, after: Name, limit: number): { entries: ListedEntry[]; next?: Name } {
    const names = this.rows.names(dir, after, limit);
    const entries: ListedEntry[] = [];
    const stop = this.work + PAGE_WEIGHT + 2 * limit;
    for (const name of names) {
      const inode = this.inode(this.childId(dir, name));
      if (inode) entries.push({ name, inode });
      if (this.work > stop) return { entries, next: name };
    }
    return { entries, next: names.length < limit ? undefined : names.at(-1) };
  }

  /** The version of a directory that gives its path. */
  placeOf(id: InodeId): Inode | undefined {
    return this.inode(id);
  }

  pathOf(id: InodeId, name?: Name): string {
    return pathOf((at) => this.inode(at), id, name);
  }

  /** Every name of an inode, its first name first. */
  namesOf(inode: Inode): EntryKey[] {
    const first = { parent: inode.parent, name: inode.name };
    if (isDirectory(inode) || inode.nlink === 1) return [first];
    const extra = this.rows.extraNames(inode.id, this.rev);
    this.work += extra.length;
    return [first, ...extra.filter(({ parent, name }) => parent !== first.parent || name !== first.name)];
  }

  inodeVersion(id: InodeId): InodeVersion | undefined {
    if (id === NO_INODE || this.inodes.has(id)) return this.inodes.get(id);
    const version = this.rows.inode(id, this.rev);
    this.spend(weightOf(version?.inode));
    this.inodes.set(id, version);
    return version;
  }

  entryVersion(parent: InodeId, name: Name): EntryVersion | undefined {
    const key = entryKey(parent, name);
    if (parent === NO_INODE || this.entries.has(key)) return this.entries.get(key);
    const version = this.rows.entry(parent, name, this.rev);
    this.spend(1);
    this.entries.set(key, version);
    return version;
  }

  private spend(weight: number): void {
    this.work += weight;
    if (this.work - this.clearedAt < CACHE_WEIGHT) return;
    this.clearedAt = this.work;
    this.inodes.clear();
    this.entries.clear();
  }
}
