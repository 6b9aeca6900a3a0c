import { MAX_ANCESTORS } from "../limits.ts";
import { type Inode, type InodeId, isDirectory, NO_INODE, ROOT, WORKSPACE } from "../model.ts";
import type { Dirents } from "../tables/dirents.ts";

/** Tells what lies within `/workspace`. To a replica, an inode outside it is the same as a deleted one. */
export class WorkspaceScope {
  private readonly inside = new Map<InodeId, boolean>([
    [WORKSPACE, true],
    [ROOT, false],
    [NO_INODE, false],
  ]);

  constructor(
    private readonly load: (id: InodeId) => Inode | undefined,
    private readonly dirents: Dirents,
  ) {}

  contains(inode: Inode): boolean {
    if (inode.id === WORKSPACE || this.containsDirectory(inode.parent)) return true;
    if (isDirectory(inode)) return false;
    return this.dirents.extraNames(inode.id, inode.nlink).some(({ parent }) => this.containsDirectory(parent));
  }

  containsDirectory(id: InodeId): boolean {
    const walked: InodeId[] = [];
    let at = id;
    while (!this.inside.has(at) && walked.length <= MAX_ANCESTORS) {
      walked.push(at);
      at = this.load(at)?.parent ?? NO_INODE;
    }
    const result = this.inside.get(at) ?? false;
    // A directory that is missing now may be made or brought back later in the same commit.
    if (at !== NO_INODE) for (const dir of walked) this.inside.set(dir, result);
    return result;
  }
}
