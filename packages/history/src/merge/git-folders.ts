/** A `.git` folder is data that only git can merge, so it is taken whole from the one side that changed it. */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { isDirectory, isFile, NO_INODE } from "../../../dofs/src/index.ts";
import type { Change, Matching } from "./matching.ts";

/** Files that are named by their content, so that adding one can do no harm. Submodules and LFS have theirs too. */
const OBJECT =
  /\/objects\/([0-9a-f]{2}\/)+[0-9a-f]{38,}$|\/objects\/pack\/pack-[0-9a-f]+\.(pack|idx|rev|mtimes|promisor)$/;

/** Says which repository a change is in, by the path that its `.git` has in the base. */
export class GitFolders {
  private readonly known = {
    base: new Map<number, string | undefined>(),
    entry: new Map<number, string | undefined>(),
  };

  constructor(private readonly side: Matching) {}

  async of({ base, entry }: Change): Promise<string | undefined> {
    return (base && (await this.around(base, "base"))) ?? (entry && (await this.around(entry, "entry")));
  }

  async isNewObject({ base, entry }: Change): Promise<boolean> {
    return !base && entry !== undefined && isFile(entry) && OBJECT.test(await this.side.tree.pathOf(entry));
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
