/** A `.git` folder is data that only git can merge, so it is taken whole from the one side that changed it. */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { isDirectory, isFile, NO_INODE } from "../../../dofs/src/index.ts";
import type { MergeNote } from "../types.ts";
import type { Conflicts } from "./conflicts.ts";
import type { Change, Matching } from "./matching.ts";

/** Files that are named by their content, so that adding one can do no harm. Submodules and LFS have theirs too. */
const OBJECT =
  /\/objects\/([0-9a-f]{2}\/)+[0-9a-f]{38,}$|\/objects\/pack\/pack-[0-9a-f]+\.(pack|idx|rev|mtimes|promisor)$/;

/** Says which repository a change is in, by the path that its `.git` has in the base. */
class GitFolders {
  private readonly known = {
    base: new Map<number, string | undefined>(),
    entry: new Map<number, string | undefined>(),
  };

  constructor(private readonly side: Matching) {}

  async of({ base, entry }: Change): Promise<string | undefined> {
    return (base && (await this.around(base, "base"))) ?? (entry && (await this.around(entry, "entry")));
  }

  private async around(entry: TreeEntry, end: "base" | "entry"): Promise<string | undefined> {
    const [known, tree] = [this.known[end], end === "base" ? this.side.base : this.side.tree];
    if (entry.parent !== NO_INODE && !known.has(entry.parent)) {
      known.set(entry.parent, undefined);
      const dir = await tree.first(entry.parent);
      known.set(entry.parent, dir && (await this.around(dir, end)));
    }
    const above = known.get(entry.parent);
    if (above || entry.name !== ".git" || !isDirectory(entry)) return above;
    const old = end === "base" ? entry : await this.side.origin(entry);
    return old ? this.side.base.pathOf(old) : tree.pathOf(entry);
  }
}

export async function byRepository(
  side: Matching,
  all: readonly Change[],
): Promise<{ plain: Change[]; repositories: Map<string, Change[]> }> {
  const [folders, plain, repositories] = [new GitFolders(side), [] as Change[], new Map<string, Change[]>()];
  for (const change of all) {
    const path = await folders.of(change);
    if (path && !repositories.has(path)) repositories.set(path, []);
    (path ? repositories.get(path) : plain)?.push(change);
  }
  return { plain, repositories };
}

/** `git status` rewrites the index, and nothing else. */
async function isOnlyIndex({ base }: Matching, path: string, [only, ...more]: Change[]): Promise<boolean> {
  return (
    more.length === 0 &&
    only?.entry !== undefined &&
    only.base !== undefined &&
    (await base.pathOf(only.base)) === `${path}/index`
  );
}

export class GitRule {
  readonly notes: MergeNote[] = [];
  /** By their paths in the receiver. */
  readonly taken: string[] = [];
  private changedHere: Map<string, Change[]> | undefined;

  constructor(
    private readonly ours: Matching,
    private readonly theirs: Matching,
    /** Undefined if they are too many to read. Then any repository may have changed. */
    private readonly ourChanges: () => Promise<{ matching: Matching; changes: Change[] } | undefined>,
    private readonly conflicts: Conflicts,
  ) {}

  /** Which of the source's changes to one repository are merged. */
  async choose(path: string, changes: Change[]): Promise<Change[]> {
    const { ours, theirs } = this;
    const old = await theirs.base.at(path);
    const folder = old ? await ours.counterpart(old) : await ours.tree.at(path);
    const here = folder && isDirectory(folder) ? await ours.tree.pathOf(folder) : undefined;
    const own = await this.ourChanges();
    this.changedHere ??= own && (await byRepository(own.matching, own.changes)).repositories;
    const mine = this.changedHere?.get(path);
    if (own && (!mine || (await isOnlyIndex(own.matching, path, mine)))) {
      this.taken.push(here ?? path);
      if (mine) this.conflicts.prefer(`${here}/index`, "theirs");
      return changes;
    }
    if (await isOnlyIndex(theirs, path, changes)) return [];
    const note = here
      ? "both sides changed it, so this side's branches, HEAD and index were kept, and the other's objects were added"
      : "it was deleted here, so the other side's changes to it were left out";
    this.notes.push({ path: here ?? path, note });
    const objects: Change[] = [];
    for (const change of here ? changes : []) {
      const whole = !change.base && change.entry && isFile(change.entry) ? await theirs.tree.pathOf(change.entry) : "";
      // One that is here already may be compressed in another way.
      if (OBJECT.test(whole) && !(await ours.tree.at(here + whole.slice(whole.indexOf("/.git/") + "/.git".length))))
        objects.push(change);
    }
    return objects;
  }
}
