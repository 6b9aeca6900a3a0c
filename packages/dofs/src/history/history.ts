import { decodeName } from "../bytes.ts";
import { FsError } from "../errors.ts";
import type { InodeId, Name, Origin, Revision } from "../model.ts";
import type { CheckpointKind, Run } from "../tables/checkpoints.ts";
import type { Snapshot } from "../tables/points.ts";
import type { StoredMerge } from "../tables/relatives.ts";
import { type KeyPosition, rowsBetween, walkChangedRows } from "./changed-rows.ts";
import { type DiffOptions, type DiffPage, diff } from "./diff.ts";
import type { HistoryStore } from "./history-store.ts";
import type { JobResult, Task } from "./job.ts";
import { JobRunner } from "./job-runner.ts";
import { lookUp, PastTree } from "./past-tree.ts";
import {
  checkRetained,
  endOf,
  findOwnCheckpoint,
  findSnapshot,
  NOW,
  type Point,
  resolvePoint,
  type Work,
} from "./point.ts";

export interface Checkpoint {
  kind: CheckpointKind;
  name: string;
  before: Revision;
  after: Revision;
  /** When its first change was committed, in milliseconds since 1970. */
  time: number;
}

/** A revision kept readable, with its chunks, for work that spans `await`s. */
export interface PinnedRevision {
  rev: Revision;
  holder: string;
}

export interface UndoExtras {
  idle?: boolean;
  paths?: string[];
  /** Edits to make after the rest, for `merge`. */
  stage?: string;
}

export interface MergeRequest {
  from: string;
  paths?: string[];
}

/** It hears of each inode that was made, changed, deleted or given another name, and may hear of one twice. */
export interface ChangeVisitor {
  inode(id: InodeId): void;
  entry?(parent: InodeId, name: Name): void;
}

const SNAPSHOT_NAME = /^[^\p{Cc}\p{Cs}]{1,255}$/u;
/** In a URL the dots name another route, and a DELETE of that one destroys the workspace. */
const RESERVED_NAMES = [NOW, ".", ".."];
const PAGE = 1000;
/** How many of the paths of an undo or a merge its event names. */
const PATHS_LOGGED = 10;

const pathsLogged = (paths?: string[]) => ({ paths: paths?.slice(0, PATHS_LOGGED), pathCount: paths?.length });

/** A store's past. Every method but `preview` is one bounded, synchronous step. */
export class History {
  private readonly runner: JobRunner;

  constructor(private readonly store: HistoryStore) {
    this.runner = new JobRunner(store);
  }

  /** Names a point for good. EEXIST if the name is taken. */
  snapshot(name: string, origin: Origin = {}, at: Point = NOW): Snapshot {
    const { store } = this;
    if (RESERVED_NAMES.includes(name) || !SNAPSHOT_NAME.test(name)) {
      throw new FsError(
        "EINVAL",
        `a snapshot's name has 1 to 255 printable characters, and is not "${NOW}", "." or ".."`,
      );
    }
    if (store.points.snapshot(name)) throw new FsError("EEXIST", `a snapshot named ${JSON.stringify(name)} exists`);
    const snapshot = { name, rev: this.resolve(at), time: store.now(), actor: origin.actor };
    store.sql.transaction(() => {
      store.points.addSnapshot(snapshot);
      store.events.append({ ...origin, kind: "snapshot", key: name, data: { name, rev: snapshot.rev } });
    });
    return snapshot;
  }

  /** In order of name. */
  snapshots(after = "", limit = PAGE): Snapshot[] {
    return this.store.points.snapshots(after, limit);
  }

  deleteSnapshot(name: string, origin: Origin = {}): void {
    const { store } = this;
    const { rev } = findSnapshot(store, name);
    store.sql.transaction(() => {
      store.points.deleteSnapshot(name);
      store.events.append({ ...origin, kind: "snapshot-deleted", key: name, data: { name, rev } });
      store.garbage.raise();
    });
  }

  /** The most recently active first. */
  checkpoints(limit = PAGE, offset = 0): Checkpoint[] {
    return this.store.checkpoints.list(limit, offset).map((row) => {
      return { kind: row.kind, name: row.name, before: row.first, after: endOf(this.store, row), time: row.time };
    });
  }

  /** Throws a `HistoryError` for a point that is unknown or has expired. */
  resolve(point: Point): Revision {
    this.store.checkWhole();
    return resolvePoint(this.store, point);
  }

  /** The tree at a point, for use until the next `await`. For longer, use `pin` and `pinned`. */
  at(point: Point): PastTree {
    return new PastTree(this.store.past, this.resolve(point));
  }

  /** Holds a point until `unpin`, a restart or an hour after its last use, even if its snapshot is deleted. */
  pin(point: Point = NOW): PinnedRevision {
    const pin = { rev: this.resolve(point), holder: this.store.points.newHolder() };
    this.store.points.pin(pin.rev, pin.holder);
    return pin;
  }

  /** The tree at a pin, which this renews. */
  pinned({ rev, holder }: PinnedRevision): PastTree {
    checkRetained(this.store, rev);
    this.store.points.pin(rev, holder);
    return new PastTree(this.store.past, rev);
  }

  unpin({ rev, holder }: PinnedRevision): void {
    this.store.points.unpin(rev, holder);
    if (rev !== this.store.rev) this.store.garbage.raise();
  }

  diff(options: DiffOptions): DiffPage {
    return diff(this.store, options);
  }

  /**
   * Queues a restore of the whole tree, or of the entry that `path` names from the root, with no symlink followed.
   * Returns the job's id, for `result`. Nothing changes until `step`.
   */
  startRestore(to: Point, origin: Origin = {}, path: readonly Name[] = []): string {
    const past = this.at(to);
    if (path.length === 0) return this.runner.add({ type: "restore", to: past.rev }, { to }, origin);
    const shown = `/${decodeName(path.join("/"))}`;
    if (!lookUp(past, path) && !lookUp(this.store, path)) {
      throw new FsError("ENOENT", `${shown} exists neither now nor at the point to restore`);
    }
    return this.runner.add({ type: "path", to: past.rev, path: [...path], stack: [] }, { to, path: shown }, origin);
  }

  /**
   * Queues an undo of what the work has committed so far, or of its changes at and below `paths`, which are absolute.
   * Returns the job's id. Work that is `idle` has no checkpoint.
   */
  startUndo(work: Work, origin: Origin = {}, { idle, paths, stage }: UndoExtras = {}): string {
    const request = { ...work, ...pathsLogged(paths) };
    if (idle)
      return this.runner.add({ type: "undo", kind: "exec", name: "", first: 0, end: 0, through: 0 }, request, origin);
    const checkpoint = findOwnCheckpoint(this.store, work);
    const { kind, name, first } = checkpoint;
    const end = endOf(this.store, checkpoint);
    const lines = stage === undefined ? undefined : { stage, page: 0, index: 0 };
    return this.runner.add({ type: "undo", kind, name, first, end, through: end, paths, lines }, request, origin);
  }

  /** The work's own commits, the oldest first. */
  runsOf(work: Work): Run[] {
    const checkpoint = findOwnCheckpoint(this.store, work);
    return this.store.checkpoints.runsOf(checkpoint, endOf(this.store, checkpoint));
  }

  /**
   * Starts a merge whose steps are staged, while no other job is, and does its first part. If that finds a write that
   * the plan did not know of, nothing is left of it and the result is undefined. Otherwise it is the job's id.
   */
  startMerge(
    stage: string,
    record: Omit<StoredMerge, "number">,
    request: MergeRequest,
    origin: Origin,
  ): string | undefined {
    const { store, runner } = this;
    const outdated = new Error("the plan is out of date");
    try {
      return store.sql.transaction(() => {
        const task: Task = {
          type: "merge",
          steps: { stage, page: 0, index: 0 },
          record: store.relatives.putMerge(record),
        };
        const id = runner.add(task, { from: request.from, ...pathsLogged(request.paths) }, origin);
        runner.step();
        if (runner.conflictsOf(id).length > 0) throw outdated;
        return id;
      });
    } catch (error) {
      if (error === outdated) return undefined;
      throw error;
    }
  }

  /** Visits up to `limit` keys of the rows that differ between two retained revisions. Returns where to go on. */
  changedRows(
    from: Revision,
    to: Revision,
    start: KeyPosition | undefined,
    limit: number,
    visitor: ChangeVisitor,
  ): KeyPosition | undefined {
    const [earlier, later] = [this.at({ rev: Math.min(from, to) }), this.at({ rev: Math.max(from, to) })];
    return walkChangedRows(this.store.changes, rowsBetween(earlier, later), start, {
      proceed: () => limit-- > 0,
      inode: (id) => visitor.inode(id),
      entry(parent, name) {
        visitor.entry?.(parent, name);
        for (const id of [earlier.childId(parent, name), later.childId(parent, name)]) if (id) visitor.inode(id);
      },
    });
  }

  /** Runs the job that `start` queues to its end, and leaves no trace of it. Its `rev` is the head's. */
  preview(start: () => string): JobResult {
    return this.runner.preview(start);
  }

  /** Whether a job is unfinished. After a restart, `step` carries on with it. */
  get busy(): boolean {
    return this.store.jobs.count > 0;
  }

  /** Advances the oldest job, visiting about `work` rows. Returns whether more remains. */
  step(work?: number): boolean {
    return this.runner.step(work);
  }

  /** Undefined until the job has finished, whoever ran its steps. */
  result(id: string): JobResult | undefined {
    return this.runner.result(id);
  }
}
