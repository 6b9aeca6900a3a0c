/** A diff for a grant with paths. What crossed their edge was added or deleted, as far as the grant can tell. */

import type { Access } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { pause } from "../../core/src/pacing.ts";
import { type Inode, Lru, type PathChange, type Store } from "../../dofs/src/index.ts";
import { type Fence, Fenced } from "../../vfs/src/fence.ts";
import { isWithin } from "../../vfs/src/paths.ts";
import { pointFor } from "../../vfs/src/point.ts";
import { fencedPast } from "../../vfs/src/view.ts";
import { type ChangePage, diffResult, limitOf, readChanges } from "./diff.ts";
import { absolutePath } from "./path.ts";
import type { DiffOptions, DiffResult } from "./types.ts";

/** How many of the store's pages one call reads, when most of what changed is outside. */
const MAX_PAGES = 64;
const CURSOR_BYTES = 1024 * 1024;

/** The deepest directory that holds all of the paths. */
function commonAncestor([first = "/", ...rest]: readonly string[]): string {
  let dir = first;
  while (!rest.every((path) => isWithin(path, dir))) dir = dir.slice(0, dir.lastIndexOf("/")) || "/";
  return dir;
}

function visible(store: Store, fence: Fence, { changes, from, to }: ChangePage): PathChange[] {
  const [old, fresh] = [from, to].map((rev) => {
    const tree = store.history.at({ rev });
    const fenced = fencedPast(fence, () => tree);
    return (path: string, node?: Inode): boolean => node !== undefined && fence.holds(path) && !fenced.isShared(node);
  });
  return changes.flatMap((change): PathChange[] => {
    const { path, from: oldPath = path, before, after } = change;
    const [was, is] = [old?.(oldPath, before), fresh?.(path, after)];
    if (was && is) return [change];
    if (is) return [{ path, type: "added", after }];
    return was ? [{ path: oldPath, type: "deleted", before }] : [];
  });
}

export class FencedDiffs {
  /** The store's cursor names the entry that it stopped at, which may be outside. A grant gets a stand-in. */
  private readonly cursors = new Lru<string, string>(CURSOR_BYTES);

  constructor(private readonly core: Core) {}

  async page(given: DiffOptions, fence: Fence, access: Access): Promise<DiffResult> {
    const { core, cursors } = this;
    const { from, to, exec } = given;
    const asked = absolutePath(given.path ?? "/");
    if (!fence.shows(asked)) throw new Fenced(`${asked} is outside the paths of this grant`);
    const options: DiffOptions = {
      ...given,
      from: pointFor(access, from),
      to: pointFor(access, to),
      exec: exec === undefined ? undefined : access.commandId(exec),
      path: fence.holds(asked) ? asked : commonAncestor(fence.paths.filter((path) => isWithin(path, asked))),
    };
    let cursor = given.cursor && cursors.get(`${access.grant?.id} ${given.cursor}`);
    if (given.cursor && !cursor) throw new WorkspaceError("CURSOR_EXPIRED", "start the diff again, with no cursor");

    const changes: PathChange[] = [];
    for (let pages = 1; ; pages++) {
      const limit = limitOf(given) - changes.length;
      // A directory that was moved in brings its files, which only `expand` lists.
      const page = await readChanges(core, { ...options, cursor, limit }, fence);
      const found = visible(core.store, fence, page);
      changes.push(...found.filter(({ path, type }) => type === "renamed" || isWithin(path, asked)));
      cursor = page.cursor;
      // The store weighs a patch's page by its bytes, so two of them may not fit.
      const isFull = changes.length >= (given.patch ? 1 : limitOf(given));
      if (!cursor || isFull || pages === MAX_PAGES) break;
      await pause();
    }
    const standIn = cursor && crypto.randomUUID();
    if (cursor) cursors.set(`${access.grant?.id} ${standIn}`, cursor, 2 * cursor.length);
    return diffResult(core, changes, given.patch, standIn);
  }
}
