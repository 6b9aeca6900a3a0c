import type { Core } from "../../core/src/core.ts";
import type { Conflict, WithdrawnConflict } from "../../dofs/src/index.ts";
import { queryEvents } from "../../events/src/query.ts";
import type { ReplicaHub } from "../../exec/src/replicas/hub.ts";

const RECENT_CONFLICTS = 20;

export interface WorkspaceStatus {
  rev: number;
  databaseBytes: number;
  maxBytes: number;
  /** Since the object started. */
  rowsWritten: number;
  rowsRead: number;
  replicas: ReturnType<ReplicaHub["status"]>;
  /** The latest ones, oldest first. */
  conflicts: (Conflict & { seq: number; time: number })[];
}

export function statusOf({ store, sql }: Core, hub: ReplicaHub): WorkspaceStatus {
  const recent = queryEvents(sql, { kind: "conflict", before: Number.MAX_SAFE_INTEGER, limit: RECENT_CONFLICTS });
  const [oldest] = recent;
  const withdrawn = oldest
    ? queryEvents(sql, { kind: "conflict-withdrawn", after: oldest.seq, limit: RECENT_CONFLICTS })
    : [];
  const gone = new Set(withdrawn.map(({ data }) => (data as WithdrawnConflict).kept));
  return {
    rev: store.rev,
    databaseBytes: sql.size(),
    maxBytes: store.maxBytes,
    rowsWritten: sql.rowsWritten,
    rowsRead: sql.rowsRead,
    replicas: hub.status(),
    conflicts: recent
      .map(({ seq, time, data }) => ({ seq, time, ...(data as Conflict) }))
      .filter(({ kept }) => !gone.has(kept)),
  };
}
