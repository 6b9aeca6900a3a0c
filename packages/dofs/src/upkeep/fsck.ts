/** Checks that the tree is valid, and that every chunk that is named is stored and sound. */
import { FsError } from "../errors.ts";
import type { PinnedRevision } from "../history/history.ts";
import type { PastTree } from "../history/past-tree.ts";
import { NOW, type Point } from "../history/point.ts";
import { type Hash, type Inode, type InodeId, isDirectory, type Name, NO_INODE, ROOT, WORKSPACE } from "../model.ts";
import type { Store } from "../store.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import { ChunkCheck, type Fault, type InBucket } from "./chunk-check.ts";
import { type Steps, visitReferences } from "./references.ts";

export interface Problem {
  kind: "missing-chunk" | "damaged-chunk" | "link-count" | "cycle" | "unreachable" | "bad-entry";
  message: string;
  inode?: InodeId;
  hash?: Hash;
}

export interface FsckOptions {
  /** The tree to check. Chunks are checked for every retained revision. */
  at?: Point;
  /** Without it, what lives in a bucket is not checked. */
  inBucket?: InBucket;
}

const MAX_PROBLEMS = 1000;
const ROWS_PER_STEP = 500;
const MAX_ROOTED = 50_000;

/**
 * Call `next()` until it is done; it returns the first thousand problems. It checks a pinned revision, so commits
 * between steps cause no false ones.
 */
export function* fsck(store: Store, { at = NOW, inBucket }: FsckOptions = {}): Steps<Problem[]> {
  try {
    yield* store.inherited.image?.check() ?? [];
  } catch (error) {
    if (!(error instanceof FsError)) throw error;
    return [{ kind: "damaged-chunk", message: `${error.detail}, so the tree cannot be checked` }];
  }
  const pin = store.history.pin(at);
  try {
    const check = new Check(store, pin);
    yield* check.inodes();
    yield* check.entries();
    yield* check.references(yield* new ChunkCheck(store.chunks, inBucket).run());
    return check.problems;
  } finally {
    store.history.unpin(pin);
  }
}

class Check {
  readonly problems: Problem[] = [];
  private tree: PastTree;
  /** Directories known to lead up to the root. */
  private readonly rooted = new Set<InodeId>();

  constructor(
    private readonly store: Store,
    private readonly pin: PinnedRevision,
  ) {
    this.tree = store.history.pinned(pin);
  }

  *inodes(): Steps {
    if (this.tree.childId(ROOT, "workspace") !== WORKSPACE) this.report("bad-entry", WORKSPACE, "is not /workspace");
    for (let ids = this.store.past.ids(NO_INODE, ROWS_PER_STEP); ids.length > 0; ) {
      for (const id of ids) {
        const inode = this.tree.inode(id);
        if (inode) yield* this.inode(inode);
        yield* this.pace();
      }
      ids = this.store.past.ids(ids.at(-1) ?? NO_INODE, ROWS_PER_STEP);
    }
  }

  *entries(): Steps {
    for (let after: EntryKey | undefined = { parent: NO_INODE, name: "" }; after; ) {
      const keys = this.store.past.entryKeys(after, ROWS_PER_STEP);
      for (const key of keys) {
        this.entry(key);
        yield* this.pace();
      }
      after = keys[ROWS_PER_STEP - 1];
    }
  }

  /** Reports each bad chunk for every file that names it, or by itself if none does. */
  *references(faults: ReadonlyMap<Hash, Fault>): Steps {
    const reported = new Set<string>();
    const unnamed = new Map(faults);
    yield* visitReferences(this.store, (id, hash) => {
      const fault = faults.get(hash);
      if ((!fault && this.store.chunks.sizeOf(hash) !== undefined) || reported.has(`${id}/${hash}`)) return;
      if (reported.size < MAX_PROBLEMS) reported.add(`${id}/${hash}`);
      unnamed.delete(hash);
      if (fault) this.report(fault.kind, id, `cannot be read: ${fault.message}`, hash);
      else this.report("missing-chunk", id, `names chunk ${hash}, which is not stored`, hash);
    });
    for (const [hash, fault] of unnamed) this.add({ ...fault, hash });
  }

  private *inode(inode: Inode): Steps {
    const named = inode.id === ROOT || this.tree.childId(inode.parent, inode.name) === inode.id;
    if (!named) this.report("unreachable", inode.id, "is not in the directory that it names");
    let links = isDirectory(inode) ? 2 : Number(named);
    if (isDirectory(inode)) {
      this.ancestry(inode);
      for (let after: Name | undefined = ""; after !== undefined; ) {
        const page = this.tree.list(inode.id, after, ROWS_PER_STEP);
        links += page.entries.filter((entry) => isDirectory(entry.inode)).length;
        after = page.next;
        yield* this.pace();
      }
    } else {
      const extra = this.store.past.extraNames(inode.id, this.tree.rev);
      links += extra.filter(({ parent, name }) => parent !== inode.parent || name !== inode.name).length;
    }
    if (links !== inode.nlink) this.report("link-count", inode.id, `counts ${inode.nlink} links and has ${links}`);
  }

  private ancestry(start: Inode): void {
    const walked = new Set<InodeId>();
    for (let dir: Inode | undefined = start; dir?.id !== ROOT; dir = this.tree.inode(dir.parent)) {
      // A missing parent is reported for the directory that names it.
      if (!dir) return;
      if (this.rooted.has(dir.id)) break;
      if (walked.has(dir.id)) {
        if (dir.id === start.id) this.report("cycle", start.id, "lies within itself");
        return;
      }
      walked.add(dir.id);
    }
    if (this.rooted.size > MAX_ROOTED) this.rooted.clear();
    for (const id of walked) this.rooted.add(id);
  }

  private entry({ parent, name }: EntryKey): void {
    const entry = this.tree.entryVersion(parent, name);
    if (!entry) return;
    const [dir, child] = [this.tree.inode(parent), this.tree.inode(entry.child)];
    const where = `has the entry ${JSON.stringify(name)}`;
    if (!dir || !isDirectory(dir)) this.report("bad-entry", parent, `${where}, and is no directory`);
    else if (!child) this.report("bad-entry", parent, `${where} for inode ${entry.child}, which is missing`);
    else if (child.parent === parent && child.name === name) return;
    else if (isDirectory(child)) this.secondParent(dir, child, where);
    else if (!entry.extra) this.report("link-count", child.id, `has an uncounted name in inode ${parent}`);
  }

  private secondParent(dir: Inode, child: Inode, where: string): void {
    const above = new Set<InodeId>();
    for (let at: Inode | undefined = dir; at && !above.has(at.id); at = this.tree.inode(at.parent)) above.add(at.id);
    if (above.has(child.id)) this.report("cycle", dir.id, `${where} for a directory that it lies within`);
    else this.report("bad-entry", dir.id, `${where} for directory ${child.id}, which has another parent`);
  }

  private *pace(): Steps {
    if (this.tree.work < 4 * ROWS_PER_STEP) return;
    yield;
    this.tree = this.store.history.pinned(this.pin);
  }

  private report(kind: Problem["kind"], inode: InodeId, what: string, hash?: Hash): void {
    const known = kind !== "cycle" && this.tree.inode(inode);
    this.add({ kind, inode, hash, message: `inode ${inode}${known ? ` (${this.tree.pathOf(inode)})` : ""} ${what}` });
  }

  private add(problem: Problem): void {
    if (this.problems.length < MAX_PROBLEMS) this.problems.push(problem);
  }
}
