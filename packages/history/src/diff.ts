/** One page of a diff, in the public form. */

import type { Core } from "../../core/src/core.ts";
import {
  type DiffPage,
  FsError,
  type PathChange,
  type Store,
  type DiffOptions as StoreDiffOptions,
  type Point as StorePoint,
} from "../../dofs/src/index.ts";
import { toCount } from "../../vfs/src/arguments.ts";
import type { Fence } from "../../vfs/src/fence.ts";
import { isWithin } from "../../vfs/src/paths.ts";
import { isIdle, resolvable, toPoint, toWork, workOf } from "../../vfs/src/point.ts";
import { typeOf } from "../../vfs/src/view.ts";
import { withExclusions } from "./exclusions.ts";
import { patchWeight, writePatch } from "./patch.ts";
import { absolutePath } from "./path.ts";
import type { DiffChange, DiffOptions, DiffResult, Work } from "./types.ts";

const MAX_LIMIT = 1000;

function subjectOf(store: Store, options: DiffOptions): { own: Work } | { from: StorePoint; to?: StorePoint } {
  const { from, to, exec, label, own, cursor } = options;
  const byWork = exec !== undefined || label !== undefined;
  if (own && !byWork) throw new FsError("EINVAL", "`own` needs `exec` or `label`, and cannot go with `from` or `to`");
  if (byWork ? from !== undefined || to !== undefined : from === undefined && !cursor) {
    throw new FsError("EINVAL", "a diff takes `from` with an optional `to`, or `exec`, or `label`");
  }
  const nothing = { from: "now" };
  if (own) return !cursor && isIdle(store, toWork(options)) ? nothing : { own: toWork(options) };
  // The cursor has both revisions.
  if (cursor) return nothing;
  const [first, last] = byWork
    ? [{ before: toWork(options) }, { after: toWork(options) }]
    : [toPoint(from), toPoint(to ?? "now")];
  const work = workOf(first);
  if (work && JSON.stringify(work) === JSON.stringify(workOf(last)) && isIdle(store, work)) return nothing;
  return { from: resolvable(store, first), to: resolvable(store, last) };
}

function publicChange({ path, type, from, before, after, carried }: PathChange): DiffChange[] {
  const inode = after ?? before;
  return inode && !carried ? [{ path, type, ...(type === "renamed" && { from }), fileType: typeOf(inode) }] : [];
}

export type ChangePage = Pick<DiffPage, "changes" | "cursor" | "from" | "to">;

export const limitOf = ({ limit = MAX_LIMIT }: DiffOptions): number => toCount("limit", limit, 1, MAX_LIMIT);

/** With a fence, it reads no `.gitignore` outside it. The changes are the caller's to sift. */
export async function readChanges(core: Core, options: DiffOptions, fence?: Fence): Promise<ChangePage> {
  const { store } = core;
  const { cursor, patch = false } = options;
  const scope = absolutePath(options.path ?? "/");
  const read = (exclude: StoreDiffOptions["exclude"]): DiffPage =>
    store.history.diff({
      ...subjectOf(store, options),
      cursor,
      limit: limitOf(options),
      scope,
      exclude,
      expand: patch || fence !== undefined,
      weigh: patch ? patchWeight : undefined,
    });
  const page = await withExclusions(core, options, read, fence);
  return { ...page, changes: page.changes.filter(({ path, type }) => type === "renamed" || isWithin(path, scope)) };
}

export async function diffResult(
  core: Core,
  changes: PathChange[],
  patch?: boolean,
  cursor?: string,
): Promise<DiffResult> {
  return {
    changes: changes.flatMap(publicChange),
    ...(patch && { patch: await writePatch(core, changes) }),
    ...(cursor && { cursor }),
  };
}

export async function diffPage(core: Core, options: DiffOptions): Promise<DiffResult> {
  const { changes, cursor } = await readChanges(core, options);
  return diffResult(core, changes, options.patch, cursor);
}
