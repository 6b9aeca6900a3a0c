/** One page of a diff, in the public form. */

import type { Core } from "../../core/src/core.ts";
import { FsError, type PathChange, type Store, type Point as StorePoint } from "../../dofs/src/index.ts";
import { toCount } from "../../vfs/src/arguments.ts";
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

export async function diffPage(core: Core, options: DiffOptions): Promise<DiffResult> {
  const { store, chunks } = core;
  const { cursor, patch = false, limit = MAX_LIMIT } = options;
  const scope = absolutePath(options.path ?? "/");
  const page = await withExclusions(core, options, (exclude) =>
    store.history.diff({
      ...subjectOf(store, options),
      cursor,
      limit: toCount("limit", limit, 1, MAX_LIMIT),
      scope,
      exclude,
      expand: patch,
      weigh: patch ? patchWeight : undefined,
    }),
  );
  const changes = page.changes.filter(({ path, type }) => type === "renamed" || isWithin(path, scope));
  return {
    changes: changes.flatMap(publicChange),
    ...(patch && { patch: await writePatch(chunks, changes) }),
    ...(page.cursor && { cursor: page.cursor }),
  };
}
