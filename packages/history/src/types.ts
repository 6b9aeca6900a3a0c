/** The public types of `workspace.history`. docs/reference/history.md explains them. */

import type { Grant } from "../../core/src/rights.ts";
import type { StorageOptions } from "../../core/src/storage-options.ts";
import type { Behind } from "../../exec/src/present.ts";
import type { Point, Work } from "../../vfs/src/point.ts";
import type { FileType } from "../../vfs/src/types.ts";

export type { WorkspaceNamespace } from "../../core/src/storage-options.ts";
export type { ChunkBucket } from "../../dofs/src/index.ts";
export type { MountBehind } from "../../exec/src/replicas/mounts.ts";
export type { Behind, Point, Work };

export interface HistoryOptions extends StorageOptions {
  /** Runs before a fork is copied, so that you can record its name, or refuse it by throwing. `grant` is the caller's, if it has one. */
  beforeFork?(name: string, grant?: Grant): void | Promise<void>;
  /** Whether a signed-in browser may fork onto this name. Without it, none may. */
  cookieMayFork?(name: string): boolean | Promise<boolean>;
}

export interface Snapshot {
  name: string;
  rev: number;
  /** Milliseconds since 1970. */
  time: number;
  actor?: string;
}

export interface Checkpoint {
  work: Work;
  /** The revisions before its first change and after its last. */
  before: number;
  after: number;
  time: number;
}

export interface DiffOptions {
  /** Give this, or `exec` or `label`. */
  from?: Point;
  /** Now, by default. */
  to?: Point;
  /** Short for `from` before this work and `to` after it. */
  exec?: string;
  label?: string;
  /** With `exec` or `label`: that work's changes alone, without what others wrote meanwhile. */
  own?: boolean;
  /** Only this file or directory. */
  path?: string;
  /** Globs for what to leave out, with all below it. One with a slash is tried on the path below `/workspace`. */
  exclude?: string | string[];
  /** Leave out `.git` and what the `.gitignore` files name. */
  gitignore?: boolean;
  patch?: boolean;
  /** About how many changes a page has: 1,000 by default, and at most. */
  limit?: number;
  /** From the page before, with the other options unchanged. */
  cursor?: string;
}

export interface DiffChange {
  path: string;
  type: "added" | "modified" | "deleted" | "renamed";
  from?: string;
  fileType: FileType;
}

export interface DiffResult extends Behind {
  changes: DiffChange[];
  /** This page's part of a patch for `git apply`, with paths relative to `/workspace`. */
  patch?: string;
  /** Set while there may be more, even if this page is empty. */
  cursor?: string;
}

export interface UndoConflict {
  path: string;
  /** Where what was left alone stands now. */
  kept: string;
  reason: string;
}

export interface RestoreOptions {
  /** Only this file or directory. */
  path?: string;
  /** Change nothing, and say what would change. */
  dryRun?: boolean;
  /** The `rev` of a dry run. If the tree has changed since, the restore is refused with `ESTALE`. */
  ifRev?: number;
}

export interface UndoOptions {
  /** Only the changes at or below these. A rename counts by either of its names. */
  paths?: string[];
  /** With no work named: refuse with `EPERM` if the last work is another actor's. */
  own?: boolean;
  /** Change nothing, and say what would change. */
  dryRun?: boolean;
  /** Where someone has edited a text file since, take back the work's lines and keep theirs. */
  merge?: boolean;
}

export interface RevertResult extends Behind {
  /** `undo({ exec: id })` takes this restore or undo back. Empty for a dry run. */
  id: string;
  rev: number;
  dryRun?: true;
  /** What it did to the tree, or would do: a file that the work added is `deleted` here. The first 1,000 at most. */
  changes: DiffChange[];
  /** 0 if nothing was taken back. */
  changeCount: number;
  conflicts: UndoConflict[];
  /** There were more conflicts than are listed. */
  moreConflicts?: true;
  /** Of an undo with `paths`: other changes of the work still stand. */
  remaining?: true;
  /** @deprecated Never set: an undo of work whose first part has expired is refused. */
  partial?: true;
}

export interface UndoResult extends RevertResult {
  /** The work that was named, or found. `changes` says how much of it was taken back. */
  undone: Work;
}

export interface ForkProgress {
  inodes: number;
  /** Of the chunks that were copied. Those in a bucket are shared. */
  bytes: number;
}

export interface ForkResult extends ForkProgress, Behind {
  name: string;
  /** The parent's revision that the fork starts from. */
  rev: number;
}

export interface ForkList {
  /** The name of the workspace that this one is a fork of, while the two can merge. */
  parent?: string;
  /** In order of name. `rev` is this workspace's revision that the fork started from. */
  forks: { name: string; rev: number; time: number }[];
  /** Give it as `after` for the next page. */
  next?: string;
}

/** "ours" is the workspace that receives the merge. A side can be taken for a folder, and so for all below it. */
export type MergeResolution =
  { path: string; take: "ours" | "theirs" | "markers" } | { path: string; content: string | Uint8Array };

export interface MergeProgress {
  /** How many of the `total` files and folders have their content here. */
  files: number;
  total: number;
  bytes: number;
}

export interface MergeOptions {
  /** A fork of this workspace, or its parent. */
  from: string;
  /** Only the changes at or below these. A later merge brings the rest. */
  paths?: string[];
  /** Change nothing, and say what would change. */
  dryRun?: boolean;
  resolutions?: MergeResolution[];
  /** The `rev` and the `fromRev` of a dry run. If that side has changed since, the merge is refused with `ESTALE`. */
  ifRev?: number;
  ifFromRev?: number;
  /** Of a dry run: how many of its changes to pass over, to see those after the first 1,000. */
  offset?: number;
  onProgress?(progress: MergeProgress): void | Promise<void>;
}

/** Lines that both sides changed, each with its line end. */
export interface MergeHunk {
  /** Where they start in the receiver's file, from 1. */
  line: number;
  base: string;
  ours: string;
  theirs: string;
}

export interface MergeConflict {
  path: string;
  /** git's word for it. "overtaken" is a file that was written while a long merge ran, and was left as it was. */
  kind: "content" | "add/add" | "modify/delete" | "rename/delete" | "rename/rename" | "file/directory" | "overtaken";
  reason: string;
  hunks?: MergeHunk[];
  /** Some hunks were too long to list. */
  moreHunks?: true;
  /** Of one that was overtaken: where the file stands. */
  kept?: string;
}

export interface MergeNote {
  path: string;
  note: string;
}

export interface MergeResult extends Behind {
  /** False for a dry run, and while a conflict is unsettled. Then nothing has changed. */
  merged: boolean;
  /** `undo({ exec: id })` takes the merge back. Absent if there was nothing to merge. */
  id?: string;
  rev: number;
  /** The source's revision. */
  fromRev: number;
  dryRun?: true;
  /** What it did to the tree, or what a dry run would do apart from its conflicts. The first 1,000 at most. */
  changes: DiffChange[];
  changeCount: number;
  conflicts: MergeConflict[];
  moreConflicts?: true;
  /** Of a dry run: its changes, for `git apply`. */
  patch?: string;
  /** The patch has only the first of the changes. Use `paths` to see others. */
  partialPatch?: true;
  /** `paths` left other changes for later. */
  remaining?: true;
  /** For each `.git` folder that both sides changed. */
  notes?: MergeNote[];
}

export interface LogEntry {
  /** Its event's sequence number. */
  seq: number;
  time: number;
  type: "exec" | "restore" | "undo" | "import" | "snapshot" | "fork" | "merge";
  /** What `diff` and `undo` take as `exec`, or the snapshot's name. */
  id?: string;
  /** The command line, or what was restored, undone or imported. */
  summary: string;
  actor?: string;
  label?: string;
  exitCode?: number;
  /** Why a command has no exit code. */
  error?: string;
  /** The first few. */
  changes: Omit<DiffChange, "fileType">[];
  /** Of a command, a restore or an undo. */
  changeCount?: number;
  /** A restore, an undo or an import changed more than is listed, or a command more than is counted. */
  moreChanges?: true;
}

export interface GcOptions {
  /** Chunks stored less than this long ago stay. An hour by default. */
  graceMs?: number;
  /** How many commands, and how many labels, stay undoable. For this collection only. With both options 0, only the tree and the snapshots stay. */
  keepCheckpoints?: number;
}

export interface FsckProblem {
  kind: "missing-chunk" | "damaged-chunk" | "link-count" | "cycle" | "unreachable" | "bad-entry";
  message: string;
  inode?: number;
  hash?: string;
}

export interface HistoryApi {
  snapshot(name: string, options?: { at?: Point }): Promise<Snapshot & Behind>;
  /** Snapshots in order of name. A page shorter than `limit`, which is 1,000 by default, is the last. */
  list(options?: { after?: string; limit?: number }): Promise<Snapshot[]>;
  delete(name: string): Promise<void>;
  /** The most recently active first. */
  checkpoints(options?: { limit?: number }): Promise<Checkpoint[]>;
  /** Commands, restores, undos, merges, imports and snapshots, the latest first. `before` is an entry's `seq`. */
  log(options?: { before?: number; limit?: number }): Promise<LogEntry[]>;
  diff(options: DiffOptions): Promise<DiffResult>;
  restore(to: Point | ({ to: Point } & RestoreOptions), options?: RestoreOptions): Promise<RevertResult>;
  /** With no work named, the last command, restore or import that changed something and is not undone yet. */
  undo(request?: (Work | { exec?: never; label?: never }) & UndoOptions): Promise<UndoResult>;
  fork(
    name: string | { name: string; at?: Point },
    options?: { at?: Point; onProgress?(progress: ForkProgress): void | Promise<void> },
  ): Promise<ForkResult>;
  /** This workspace's parent, and its forks: 1,000 of them by default, and at most. */
  forks(options?: { after?: string; limit?: number }): Promise<ForkList>;
  merge(options: MergeOptions): Promise<MergeResult>;
  /** Gives up merging with a fork or the parent, so that neither has to keep their common base. Both stay whole. */
  detach(name: string): Promise<void>;
  gc(options?: GcOptions): Promise<{ freedBytes: number }>;
  fsck(): Promise<{ problems: FsckProblem[] }>;
}
