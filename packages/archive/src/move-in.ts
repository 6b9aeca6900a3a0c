/** Moves a staged import into the tree, one bounded commit at a time. Nothing here follows a symlink or refuses. */
import {
  COMMIT_EVENT_BYTES,
  type Conflict,
  type Inode,
  isDirectory,
  MAX_LINKS,
  type Name,
  newAttributes,
  type Origin,
  ROOT,
  S_IFDIR,
  type Store,
  type Transaction,
} from "../../dofs/src/index.ts";
import type { Staged, StagingTables } from "./staging-tables.ts";

const KEPT_NAME_BYTES = 200;

/** About its share of the commit's event, and of the transaction's memory. */
const costOf = ({ path, content, attributes }: Staged): number =>
  128 +
  path.length +
  8 * content.chunks.length +
  attributes.xattrs.reduce((sum, [, value]) => sum + value.length / 8, 0);

class Step {
  readonly conflicts: Conflict[] = [];

  constructor(
    private readonly tx: Transaction,
    private readonly tables: StagingTables,
  ) {}

  /** Returns true once nothing is left. */
  run(): boolean {
    for (let budget = COMMIT_EVENT_BYTES; budget > 0; ) {
      const staged = this.tables.take();
      if (!staged) return true;
      budget -= costOf(staged);
      const names = staged.path.split("/");
      if (staged.pass === 1) this.place(names, staged);
      else this.finishDirectory(names, staged);
    }
    return false;
  }

  private place(names: Name[], { attributes, content, implied, family }: Staged): void {
    const { tx, tables } = this;
    if (implied) return void this.directory(names);
    const dir = this.directory(names.slice(0, -1));
    const name = names.at(-1) ?? "";
    const present = tx.child(dir, name);
    if (present && isDirectory(present) && isDirectory(attributes)) return;
    if (present && isDirectory(present) && !tx.isEmpty(present)) this.setAside(dir, name);
    else if (present) tx.unlink(dir, name);

    const id = family === undefined ? undefined : tables.inodeOf(family);
    const linked = id === undefined ? undefined : tx.inode(id);
    if (linked && linked.nlink < MAX_LINKS) return void tx.link(dir, name, linked);
    const made = tx.create(dir, name, attributes, content);
    if (family !== undefined) tables.setInode(family, made.id);
  }

  private finishDirectory(names: Name[], { attributes }: Staged): void {
    const { tx } = this;
    const child = (dir: Inode | undefined, name: Name) => (dir && isDirectory(dir) ? tx.child(dir, name) : undefined);
    const dir = names.reduce(child, tx.inode(ROOT));
    if (dir && isDirectory(dir)) tx.setState(dir, { ...dir, ...attributes });
  }

  /** Makes what is missing: others may have changed the tree since the archive was checked against it. */
  private directory(names: Name[]): Inode {
    const { tx } = this;
    let dir = tx.inode(ROOT) as Inode;
    for (const name of names) {
      const present = tx.child(dir, name);
      if (present && !isDirectory(present)) this.setAside(dir, name);
      dir = tx.child(dir, name) ?? tx.create(dir, name, newAttributes(S_IFDIR | 0o755, tx.time));
    }
    return dir;
  }

  private setAside(dir: Inode, name: Name): void {
    const { tx } = this;
    const kept = `${name.slice(0, KEPT_NAME_BYTES)}.conflict-${crypto.randomUUID().slice(0, 8)}`;
    tx.rename(dir, name, dir, kept);
    const reason = "it was made during an import, and stood in its way";
    this.conflicts.push({ path: tx.pathOf(dir, name), kept: tx.pathOf(dir, kept), reason });
  }
}

/** Makes at most one revision, and returns true once the last entry is in. */
export function moveSomeIn(store: Store, tables: StagingTables, origin: Origin): boolean {
  return store.sql.transaction(() => {
    const { value } = store.commit(origin, (tx) => {
      tx.isPrepaid = true;
      const step = new Step(tx, tables);
      return { done: step.run(), conflicts: step.conflicts };
    });
    for (const data of value.conflicts) store.events.append({ ...origin, kind: "conflict", data });
    return value.done;
  });
}
