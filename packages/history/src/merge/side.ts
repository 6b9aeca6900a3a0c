/** A workspace's tree as a merge reads it, whether it receives the merge or is its source. */
import type { Core } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { SideReads, TreeEntry } from "../../../core/src/peer.ts";
import {
  fingerprint,
  type Hash,
  type Inode,
  type InodeId,
  type KeyPosition,
  type Name,
  NO_INODE,
  type Numbering,
  type Pack,
  type PastTree,
  type Revision,
  type Slot,
} from "../../../dofs/src/index.ts";
import { readBytes } from "../../../vfs/src/bytes-out.ts";

const KEYS_PER_CALL = 4000;
const NAMES_PER_CALL = 1000;
/** In the weight of small rows. */
const INODE_WORK = 4000;

export class LocalSide implements SideReads {
  constructor(
    private readonly core: Core,
    private readonly numbering: Numbering,
  ) {}

  async changed(from: Revision, to: Revision, position?: KeyPosition): Promise<{ ids: number[]; next?: KeyPosition }> {
    const ids = new Set<number>();
    const inode = (id: InodeId): void => void ids.add(this.numbering.toShared(id));
    const next = this.core.store.history.changedRows(from, to, position, KEYS_PER_CALL, { inode });
    return { ids: [...ids], next };
  }

  async names(rev: Revision, ids: number[]): Promise<TreeEntry[]> {
    const tree = this.tree(rev);
    return ids.flatMap((id) => {
      const inode = tree.inode(this.local(id));
      return inode ? tree.namesOf(inode).map(({ parent, name }) => this.entryOf(inode, parent, name)) : [];
    });
  }

  async children(rev: Revision, slots: Slot[]): Promise<TreeEntry[]> {
    const tree = this.tree(rev);
    return slots.flatMap(([dir, name]) => {
      const inode = tree.inode(tree.childId(this.local(dir), name));
      return inode ? [this.entryOf(inode, this.local(dir), name)] : [];
    });
  }

  async list(rev: Revision, dir: number, after: Name): Promise<{ entries: TreeEntry[]; next?: Name }> {
    const { entries, next } = this.tree(rev).list(this.local(dir), after, NAMES_PER_CALL);
    return { entries: entries.map(({ name, inode }) => this.entryOf(inode, this.local(dir), name)), next };
  }

  async inodes(rev: Revision, ids: number[]): Promise<Inode[]> {
    const [tree, inodes] = [this.tree(rev), [] as Inode[]];
    for (const id of ids) if (inodes.length === 0 || tree.work < INODE_WORK) inodes.push(this.existing(tree, id));
    return inodes;
  }

  async contents(rev: Revision, ids: number[]): Promise<Uint8Array[]> {
    const tree = this.tree(rev);
    const contents = ids.map((id) => this.existing(tree, id).content);
    const found: Uint8Array[] = [];
    for (const content of contents)
      found.push(await readBytes(this.core.chunks, content, { start: 0, stop: content.size }));
    return found;
  }

  packs(hashes: Hash[]): Promise<Pack[]> {
    return this.core.chunks.getAllPacks(hashes);
  }

  private tree(rev: Revision): PastTree {
    this.core.closed.throwIfAborted();
    return this.core.store.history.at({ rev });
  }

  private local(id: number): InodeId {
    return this.numbering.toLocal(id) ?? NO_INODE;
  }

  private existing(tree: PastTree, id: number): Inode {
    const inode = tree.inode(this.local(id));
    if (!inode) throw new WorkspaceError("EIO", `revision ${tree.rev} has lost inode ${this.local(id)}; run fsck`);
    return inode;
  }

  private entryOf(inode: Inode, parent: InodeId, name: Name): TreeEntry {
    const { mode, tag, extras } = fingerprint(inode, this.core.store.codec.hash);
    const { numbering } = this;
    const { size } = inode.content;
    return { id: numbering.toShared(inode.id), parent: numbering.toShared(parent), name, mode, tag, extras, size };
  }
}

const READS = [
  "changed",
  "names",
  "children",
  "list",
  "inodes",
  "contents",
  "packs",
] as const satisfies (keyof SideReads)[];

export const isSideRead = (method: string): boolean => READS.some((read) => read === method);

/** A side whose every read goes through `call`. */
export function sideThrough(call: (method: keyof SideReads, values: unknown[]) => Promise<unknown>): SideReads {
  const reads = READS.map((method) => [method, (...values: unknown[]) => call(method, values)]);
  return Object.fromEntries(reads) as SideReads;
}
