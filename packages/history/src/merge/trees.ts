/** The trees of a merge, as names. They are read a batch at a time, and only where something has changed. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { SideReads, TreeEntry } from "../../../core/src/peer.ts";
import {
  decodeName,
  type Inode,
  isDirectory,
  type Name,
  NO_INODE,
  type Revision,
  ROOT,
  type Slot,
} from "../../../dofs/src/index.ts";
import { joinPath } from "../../../vfs/src/paths.ts";
import { namesOf } from "../path.ts";

/** A merge is planned in memory, at about 500 bytes for each. */
export const MAX_MERGE_FILES = 100_000;
const BATCH = 1000;
const NONE: readonly TreeEntry[] = [];

export const slotKey = (dir: number, name: Name): string => `${dir}/${name}`;
export const slotOf = ({ parent, name }: TreeEntry): string => slotKey(parent, name);

export function checkSize(count: number): void {
  if (count <= MAX_MERGE_FILES) return;
  throw new WorkspaceError(
    "E2BIG",
    `a merge takes at most ${MAX_MERGE_FILES} changed files and folders; delete what can be built again, such as node_modules, before it`,
  );
}

export abstract class Tree {
  private readonly paths = new Map<number, string>([[NO_INODE, ""]]);

  /** None if it lacks the inode. A directory has one. */
  abstract names(id: number): Promise<readonly TreeEntry[]>;
  abstract child(dir: number, name: Name): Promise<TreeEntry | undefined>;

  async first(id: number): Promise<TreeEntry | undefined> {
    return (await this.names(id))[0];
  }

  /** With no symlink followed. */
  async at(path: string): Promise<TreeEntry | undefined> {
    let entry = await this.first(ROOT);
    for (const name of namesOf(path))
      entry = entry && isDirectory(entry) ? await this.child(entry.id, name) : undefined;
    return entry;
  }

  async pathOf({ parent, name }: Pick<TreeEntry, "parent" | "name">): Promise<string> {
    let above = this.paths.get(parent);
    if (above === undefined) {
      // This ends a loop, which a base that is put together from several merges can have.
      this.paths.set(parent, "…");
      const dir = await this.first(parent);
      above = dir ? await this.pathOf(dir) : "…";
      this.paths.set(parent, above);
    }
    return above === "" ? "/" : joinPath(above, decodeName(name));
  }
}

/** One side at one revision. */
export class SideTree extends Tree {
  private readonly byId = new Map<number, readonly TreeEntry[]>([[NO_INODE, NONE]]);
  private readonly bySlot = new Map<string, TreeEntry | undefined>();

  constructor(
    readonly side: SideReads,
    readonly rev: Revision,
  ) {
    super();
  }

  async names(id: number): Promise<readonly TreeEntry[]> {
    if (!this.byId.has(id)) await this.load([id]);
    return this.byId.get(id) ?? NONE;
  }

  async child(dir: number, name: Name): Promise<TreeEntry | undefined> {
    await this.loadSlots([[dir, name]]);
    return this.bySlot.get(slotKey(dir, name));
  }

  async load(ids: Iterable<number>): Promise<void> {
    const unknown = [...ids].filter((id) => !this.byId.has(id));
    for (let at = 0; at < unknown.length; at += BATCH) {
      const batch = unknown.slice(at, at + BATCH);
      const found = new Map<number, TreeEntry[]>();
      for (const entry of await this.side.names(this.rev, batch)) {
        const names = found.get(entry.id);
        if (names) names.push(this.intern(entry));
        else found.set(entry.id, [this.intern(entry)]);
      }
      for (const id of batch) this.byId.set(id, found.get(id) ?? NONE);
    }
  }

  async loadSlots(slots: readonly Slot[]): Promise<void> {
    const unknown = slots.filter(([dir, name]) => this.byId.get(dir) !== NONE && !this.bySlot.has(slotKey(dir, name)));
    for (let at = 0; at < unknown.length; at += BATCH) {
      const batch = unknown.slice(at, at + BATCH);
      const found = await this.side.children(this.rev, batch);
      for (const slot of batch) this.bySlot.set(slotKey(...slot), undefined);
      for (const entry of found) this.intern(entry);
    }
  }

  async *list(dir: number): AsyncGenerator<TreeEntry, undefined> {
    for (let after: Name | undefined = ""; after !== undefined; ) {
      const page = await this.side.list(this.rev, dir, after);
      for (const entry of page.entries) yield this.intern(entry);
      after = page.next;
    }
  }

  /** All below a directory, each folder before what it holds. */
  async *descend(top: number): AsyncGenerator<TreeEntry, undefined> {
    const folders = [top];
    for (const dir of folders) {
      for await (const entry of this.list(dir)) {
        yield entry;
        if (isDirectory(entry)) folders.push(entry.id);
      }
    }
  }

  /** The whole inodes, in order. */
  async *inodes(ids: readonly number[]): AsyncGenerator<Inode, undefined> {
    for (let at = 0; at < ids.length; ) {
      const page = await this.side.inodes(this.rev, ids.slice(at, at + BATCH));
      yield* page;
      at += page.length;
    }
  }

  async bytes({ id }: TreeEntry): Promise<Uint8Array> {
    const [bytes = new Uint8Array()] = await this.side.contents(this.rev, [id]);
    return bytes;
  }

  /** One name is always the same object. */
  private intern(entry: TreeEntry): TreeEntry {
    const known = this.bySlot.get(slotOf(entry));
    if (!known) this.bySlot.set(slotOf(entry), entry);
    checkSize(this.bySlot.size / 2);
    return known ?? entry;
  }
}
