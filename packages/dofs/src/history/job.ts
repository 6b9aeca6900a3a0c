/** A restore, an undo or a merge, as it is stored between its steps and logged at its end. Both forms are stored data. */
import type { StagePlace } from "../merge/steps.ts";
import type { Name, Origin, Revision } from "../model.ts";
import type { CheckpointKind, Run } from "../tables/checkpoints.ts";
import type { KeyPosition } from "./changed-rows.ts";
import type { PathChange } from "./comparison.ts";
import type { DiffPlace } from "./diff-cursor.ts";
import type { Frame } from "./path-restore.ts";
import type { RevertRange, UndoConflict } from "./revert.ts";

export interface UndoTask {
  type: "undo";
  kind: CheckpointKind;
  name: string;
  /** The checkpoint's runs from `first` up to `end` are still to be taken back. */
  first: Revision;
  end: Revision;
  /** What `end` was at the start. An earlier release did not store it. */
  through?: Revision;
  /** `range` holds all those runs, with others' commits between them. Otherwise it is one run that follows `end`. */
  net?: boolean;
  /** Only the changes at or below these absolute paths. */
  paths?: string[];
  /** Edits that take the work's lines out of files that others have changed since. They come last. */
  lines?: StagePlace;
  /** Only in a job that an earlier release queued. */
  partial?: boolean;
}

export interface MergeTask {
  type: "merge";
  steps: StagePlace;
  /** The number of its record, which it marks when the last step is done. */
  record: number;
}

export type Task =
  | { type: "restore"; to: Revision }
  | { type: "path"; to: Revision; path: Name[]; stack: Frame[] }
  | UndoTask
  | MergeTask;

/** What the job did to a path. */
export interface JobChange extends Pick<PathChange, "path" | "type" | "from"> {
  mode: number;
}

/** The data of the `restore`, `undo` or `dws.merge` event that ends a job. */
export interface JobResult {
  /** The exec id of the job's commits: `undo({ exec: id })` takes the job back. */
  id: string;
  rev: Revision;
  /** The first ones. An event of an earlier release has neither these nor their count. */
  changes?: JobChange[];
  changeCount?: number;
  /** The first ones, each kept path once. */
  conflicts: UndoConflict[];
  /** Whether there were more conflicts than are listed. */
  moreConflicts: boolean;
  /** An undo of some paths left other changes of the work standing. */
  remaining?: true;
  /** Of an undo: the last commit of the work that it knew of. */
  through?: Revision;
  /** An earlier release undid work whose first part had expired. */
  partial?: boolean;
  /** What was asked for: the work to undo, with the first of its `paths`, `{ to, path? }`, or `{ from, paths? }`. */
  request: unknown;
}

export interface Review {
  place: DiffPlace;
  /** The present time, for every file of the job, so that none seems newer than another. */
  ms: number;
  changes: JobChange[];
  count: number;
  characters: number;
}

export interface Job extends Pick<JobResult, "id" | "request" | "conflicts" | "moreConflicts" | "remaining"> {
  origin: Origin;
  task: Task;
  pinned: Revision;
  /** The revisions whose difference is being taken back. */
  range?: Run & RevertRange & { phase: number; position?: KeyPosition };
  /** The job's own commits so far, pinned at both ends. An earlier release did not store them. */
  runs?: Run[];
  /** Set once all is taken back. */
  review?: Review;
}
