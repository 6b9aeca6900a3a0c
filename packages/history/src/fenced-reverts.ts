/**
 * Restore and undo for a grant with paths. Each is previewed first, and refused if it would touch a file outside them, or
 * bring back what a file held while it was outside.
 */

import { type Access, forbidden } from "../../core/src/access.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { type Inode, inodeAt, type Origin, type Store } from "../../dofs/src/index.ts";
import { type Fence, Fenced } from "../../vfs/src/fence.ts";
import { pointFor } from "../../vfs/src/point.ts";
import { viewAt } from "../../vfs/src/view.ts";
import type { ReadVolume } from "../../vfs/src/volume.ts";
import { absolutePath } from "./path.ts";
import type { Reverts } from "./reverts.ts";
import type { Point, RestoreOptions, RevertResult, UndoOptions, UndoResult, Work } from "./types.ts";

const reachesOutside = (what: string): Error =>
  forbidden(`the ${what} would reach outside the paths of this grant, so nothing was changed`);

export class FencedReverts {
  constructor(
    private readonly store: Store,
    private readonly reverts: Reverts,
    private readonly fence: Fence,
    private readonly access: Access,
    /** Whether the grant itself ran the command with this stored id. */
    private readonly isOwn: (exec: string) => boolean,
  ) {}

  async restore(given: Point, options: RestoreOptions, origin: Origin): Promise<RevertResult> {
    this.checkPaths("restore", "`path`", options.path === undefined ? undefined : [options.path]);
    const to = pointFor(this.access, given) ?? given;
    const preview = await this.reverts.restore(to, { ...options, dryRun: true }, origin);
    this.checkPreview("restore", preview);
    const then = viewAt(this.store, to, this.access);
    for (const { path } of preview.changes) this.nodeAt("restore", then, path);
    return options.dryRun ? preview : this.shown(await this.reverts.restore(to, options, origin));
  }

  async undo(given: Work | undefined, options: UndoOptions, origin: Origin): Promise<UndoResult> {
    if (!given) throw forbidden("a grant with paths must name the work to undo, by `exec` or `label`");
    const work = "exec" in given ? { exec: this.access.commandId(given.exec) } : given;
    const isOwn = "exec" in work && this.isOwn(work.exec);
    if (!isOwn || options.paths) this.checkPaths("undo", "`paths`", options.paths);
    const preview = await this.reverts.undo(work, { ...options, dryRun: true }, origin);
    this.checkPreview("undo", preview);
    if (!isOwn && preview.changes.length > 0) {
      const [now, then] = [undefined, { before: given }].map((at) => viewAt(this.store, at, this.access));
      for (const { type, path, from = path } of preview.changes) {
        if (type === "deleted" || !now || !then) continue;
        const was =
          type === "added" ? this.nodeAt("undo", then, path) : then.inode(this.nodeAt("undo", now, from)?.id ?? 0);
        if (!was) throw reachesOutside("undo");
      }
    }
    const { remaining, ...result } = options.dryRun ? preview : await this.reverts.undo(work, options, origin);
    return { ...this.shown(result), ...(isOwn && remaining && { remaining }), undone: given };
  }

  private checkPaths(what: string, option: string, paths: string[] | undefined): void {
    if (!paths) throw forbidden(`a grant with paths cannot ${what} the whole tree; give ${option}`);
    const outside = paths.map(absolutePath).find((path) => !this.fence.holds(path));
    if (outside !== undefined) throw forbidden(`${outside} is outside the paths of this grant`);
  }

  private checkPreview(what: string, preview: RevertResult): void {
    const { changes, changeCount, conflicts, moreConflicts } = preview;
    const named = [
      ...changes.flatMap(({ path, from = path }) => [path, from]),
      ...conflicts.flatMap(({ path, kept }) => [path, kept]),
    ];
    if (!named.every((path) => this.fence.holds(path))) throw reachesOutside(what);
    if (changeCount > changes.length || moreConflicts) {
      throw new WorkspaceError("E2BIG", `the ${what} has too many changes to check against this grant; name less`);
    }
    const now = viewAt(this.store, undefined, this.access);
    for (const path of named) this.nodeAt(what, now, path);
  }

  /** Refuses a file that also has a name outside. */
  private nodeAt(what: string, tree: ReadVolume, path: string): Inode | undefined {
    try {
      return inodeAt(tree, path);
    } catch (error) {
      throw error instanceof Fenced ? reachesOutside(what) : error;
    }
  }

  /** Another writer may have moved a file out between the preview and the job. */
  private shown<Result extends RevertResult>(result: Result): Result {
    const holds = (...paths: string[]): boolean => paths.every((path) => this.fence.holds(path));
    return {
      ...result,
      changes: result.changes.filter(({ path, from = path }) => holds(path, from)),
      conflicts: result.conflicts.filter(({ path, kept }) => holds(path, kept)),
    };
  }
}
