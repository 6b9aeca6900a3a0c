/** The one way to name a moment in a workspace's past. */
import { FsError } from "../errors.ts";
import type { Revision } from "../model.ts";
import type { CheckpointKind, CheckpointRow } from "../tables/checkpoints.ts";
import type { Snapshot } from "../tables/points.ts";
import type { Tables } from "../tables/tables.ts";

/** What a checkpoint covers: one exec, or all the writes and execs under one label. */
export type Work = { exec: string } | { label: string };

/** A snapshot's name, the moment before or after some work, `NOW`, or a revision that is retained. */
export type Point = string | { before: Work } | { after: Work } | { rev: Revision };

/** No snapshot can have this name. */
export const NOW = "now";

export type HistoryErrorReason = "unknown-snapshot" | "unknown-checkpoint" | "expired-checkpoint" | "expired-cursor";

/** A point that cannot be read: ENOENT if it is unknown, ESTALE if it has expired. */
export class HistoryError extends FsError {
  constructor(
    readonly reason: HistoryErrorReason,
    detail: string,
  ) {
    super(reason.startsWith("expired") ? "ESTALE" : "ENOENT", detail);
  }
}

export function findSnapshot(tables: Tables, name: string): Snapshot {
  const snapshot = tables.points.snapshot(name);
  if (!snapshot) throw new HistoryError("unknown-snapshot", `there is no snapshot named ${JSON.stringify(name)}`);
  return snapshot;
}

export function findCheckpoint({ checkpoints }: Tables, work: Work): CheckpointRow {
  const [kind, name]: [CheckpointKind, string] = "exec" in work ? ["exec", work.exec] : ["label", work.label];
  const checkpoint = checkpoints.get(kind, name);
  if (checkpoint) return checkpoint;
  const subject = `${kind} ${JSON.stringify(name)}`;
  throw checkpoints.hasExpired(kind, name)
    ? new HistoryError(
        "expired-checkpoint",
        `the checkpoint of ${subject} has expired; a snapshot keeps a state for good`,
      )
    : new HistoryError("unknown-checkpoint", `${subject} has no checkpoint: it is unknown, or it changed nothing`);
}

/** A checkpoint that expired while its work went on begins in the middle of that work. */
function checkWhole(checkpoint: CheckpointRow): CheckpointRow {
  const { kind, name, partial } = checkpoint;
  if (!partial) return checkpoint;
  throw new HistoryError(
    "expired-checkpoint",
    `the checkpoint of ${kind} ${JSON.stringify(name)} is no longer whole, since its first part has expired; ` +
      "restore a snapshot or an earlier point instead",
  );
}

/** For an undo, or a diff of the work's own changes: both must know all of its commits, and no others. */
export function findOwnCheckpoint(tables: Tables, work: Work): CheckpointRow {
  const checkpoint = findCheckpoint(tables, work);
  const { kind, name, doubted } = checkpoint;
  if (!doubted) return checkWhole(checkpoint);
  throw new FsError(
    "ENOTSUP",
    `the changes of ${kind} ${JSON.stringify(name)} cannot be told from those of whatever ran beside it, ` +
      "since the driver could not see which one wrote; restore a point before it instead",
  );
}

/** The revision of the checkpoint's last change. */
export const endOf = (tables: Tables, { last }: CheckpointRow): Revision =>
  tables.checkpoints.spansAfter(last, 1)[0]?.rev ?? tables.events.head().rev;

export function resolvePoint(tables: Tables, point: Point): Revision {
  if (point === NOW) return tables.events.head().rev;
  if (typeof point === "string") return findSnapshot(tables, point).rev;
  if ("rev" in point) {
    checkRetained(tables, point.rev);
    return point.rev;
  }
  return "before" in point
    ? checkWhole(findCheckpoint(tables, point.before)).first
    : endOf(tables, findCheckpoint(tables, point.after));
}

/** For work that comes back to a revision in a later step. */
export function checkRetained(tables: Tables, rev: Revision): void {
  if (rev === tables.events.head().rev || tables.points.retains(rev)) return;
  throw new HistoryError("expired-cursor", `revision ${rev} is no longer kept; start again`);
}
