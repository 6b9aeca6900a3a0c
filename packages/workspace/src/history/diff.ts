/** One page of a diff, in the public form. */
import { FsError, type PathChange } from "../../../dofs/src/index.ts";
import type { Core } from "../core.ts";
import { toCount } from "../fs/arguments.ts";
import { isWithin } from "../fs/paths.ts";
import { typeOf } from "../fs/view.ts";
import { exclusionsOf, scopeOf } from "./exclusions.ts";
import { patchWeight, writePatch } from "./patch.ts";
import { idleRevision, resolvable, toPoint, toWork, workOf } from "./point.ts";
import type { DiffChange, DiffOptions, DiffResult, Point } from "./types.ts";

const MAX_LIMIT = 1000;

function endsOf(options: DiffOptions): [from: Point, to: Point] {
  const { from, to, exec, label } = options;
  const byWork = exec !== undefined || label !== undefined;
  if (byWork ? from !== undefined || to !== undefined : from === undefined) {
    throw new FsError("EINVAL", "a diff takes `from` with an optional `to`, or `exec`, or `label`");
  }
  if (byWork) return [{ before: toWork(options) }, { after: toWork(options) }];
  return [toPoint(from), toPoint(to ?? "now")];
}

function publicChange({ path, type, from, before, after, carried }: PathChange): DiffChange[] {
  const inode = after ?? before;
  return inode && !carried ? [{ path, type, ...(type === "renamed" && { from }), fileType: typeOf(inode) }] : [];
}

export async function diffPage({ store, chunks }: Core, options: DiffOptions): Promise<DiffResult> {
  const { cursor, patch = false, limit = MAX_LIMIT } = options;
  if (cursor !== undefined && typeof cursor !== "string") throw new FsError("EINVAL", "a cursor must be a string");
  let [from, to] = cursor ? ["now", "now"] : endsOf(options);
  const work = workOf(from);
  const isOneWork = work && JSON.stringify(work) === JSON.stringify(workOf(to));
  if (isOneWork && idleRevision(store, work) !== undefined) [from, to] = ["now", "now"];

  const page = store.history.diff({
    from: resolvable(store, from),
    to: resolvable(store, to),
    cursor,
    limit: toCount("limit", limit, 1, MAX_LIMIT),
    exclude: exclusionsOf(store, options),
    expand: patch,
    weigh: patch ? patchWeight : undefined,
  });
  const scope = scopeOf(options.path);
  const changes = page.changes.filter(({ path, type }) => type === "renamed" || isWithin(path, scope));
  return {
    changes: changes.flatMap(publicChange),
    ...(patch && { patch: await writePatch(chunks, changes) }),
    ...(page.cursor && { cursor: page.cursor }),
  };
}
