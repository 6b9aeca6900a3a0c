import type { TreeEntry } from "../../../core/src/peer.ts";
import { isDirectory, type Name, NO_INODE } from "../../../dofs/src/index.ts";
import { type SideTree, slotKey, slotOf, Tree } from "./trees.ts";

/** The common base, as one side's tree with each inode that may have changed there put back. */
export class BaseTree extends Tree {
  /** The inodes that were put back, and the tree that each came from. */
  private readonly earlier = new Map<number, readonly TreeEntry[]>();
  private readonly sources = new Map<number, SideTree>();
  private readonly slots = new Map<string, TreeEntry>();

  private constructor(private readonly side: SideTree) {
    super();
  }

  /** After a partial merge or an undo two inodes may claim one name, and then that of the later group has it. */
  static async of(side: SideTree, groups: [SideTree, number[]][]): Promise<BaseTree> {
    const base = new BaseTree(side);
    for (const [tree, ids] of groups) {
      await Promise.all([tree.load(ids), side.load(ids)]);
      for (const id of ids) {
        const names = await tree.names(id);
        base.claim(id, names);
        if (names.length > 0) base.sources.set(id, tree);
      }
    }
    await side.load(new Set([...base.slots.values()].map(({ parent }) => parent)));
    for (const [id, tree] of [...base.sources]) {
      const names: TreeEntry[] = [];
      const claimed = base.earlier.get(id) ?? [];
      for (const entry of claimed) {
        const parent = await base.home(entry.parent, tree);
        if (parent !== undefined) names.push(parent === entry.parent ? entry : { ...entry, parent });
      }
      if (claimed.some((entry, i) => entry !== names[i])) base.claim(id, names);
    }
    return base;
  }

  get suspects(): Iterable<number> {
    return this.earlier.keys();
  }

  isSuspect(id: number): boolean {
    return this.earlier.has(id);
  }

  /** For an inode that is as it was, but whose folder stands for another now. */
  async suspect(id: number): Promise<void> {
    if (!this.earlier.has(id)) this.claim(id, await this.side.names(id));
  }

  async names(id: number): Promise<readonly TreeEntry[]> {
    return this.earlier.get(id) ?? this.side.names(id);
  }

  async child(dir: number, name: Name): Promise<TreeEntry | undefined> {
    const known = this.slots.get(slotKey(dir, name));
    if (known) return known;
    const entry = await this.side.child(dir, name);
    return entry && !this.earlier.has(entry.id) ? entry : undefined;
  }

  bytes(entry: TreeEntry): Promise<Uint8Array> {
    return (this.sources.get(entry.id) ?? this.side).bytes(entry);
  }

  private claim(id: number, names: readonly TreeEntry[]): void {
    this.earlier.set(id, names);
    for (const entry of names) {
      const other = this.slots.get(slotOf(entry));
      if (other && other.id !== id)
        this.earlier.set(other.id, this.earlier.get(other.id)?.filter((it) => it !== other) ?? []);
      this.slots.set(slotOf(entry), entry);
    }
  }

  /**
   * The base's directory for one of `tree`. It is the same one, unless a partial merge took a folder that was deleted and
   * made again but left some of its files, or the other way round.
   */
  private async home(id: number, tree: SideTree): Promise<number | undefined> {
    if (id === NO_INODE || (await this.first(id))) return id;
    const dir = await tree.first(id);
    const parent = dir && (await this.home(dir.parent, tree));
    if (!dir || parent === undefined) return undefined;
    const standing = await this.child(parent, dir.name);
    if (standing) return isDirectory(standing) ? standing.id : undefined;
    this.sources.set(id, tree);
    this.claim(id, [{ ...dir, parent }]);
    return id;
  }
}
