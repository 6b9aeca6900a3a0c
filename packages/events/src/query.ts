/** Reads pages of the event log. */
import { type CommitRecord, type EventRow, eventFromRow, type Sql, type StoredEvent } from "../../dofs/src/index.ts";
import { changesOf } from "../../vfs/src/watch.ts";

const CHANGES_PER_COMMIT = 100;
/** The limit on the stored data that one page reads. */
const PAGE_BYTES = 16 * 1024 * 1024;

export interface EventQuery {
  after?: number;
  before?: number;
  kind?: string;
  limit: number;
}

/** A commit is stored as ids and names, which mean nothing to a reader, so it is shown as paths. */
export function readable(event: StoredEvent): StoredEvent {
  if (event.kind !== "commit") return event;
  const changes = changesOf(event.data as CommitRecord);
  return { ...event, data: { changes: changes.slice(0, CHANGES_PER_COMMIT), changeCount: changes.length } };
}

/** In ascending order. With `before`, the page is the one nearest to it. Large events make a page short. */
export function queryEvents(sql: Sql, { after = 0, before, kind, limit }: EventQuery): StoredEvent[] {
  // The index on `kind` is partial: it omits commits. SQLite uses it only if the query repeats that condition.
  const byKind = kind === undefined ? "" : `AND kind = ? ${kind === "commit" ? "" : "AND kind <> 'commit'"}`;
  const sizes = sql.query<{ seq: number; bytes: number }>(
    `SELECT seq, octet_length(data) AS bytes FROM dws_events WHERE seq > ? AND seq < ? ${byKind}
     ORDER BY seq ${before === undefined ? "ASC" : "DESC"} LIMIT ?`,
    after,
    before ?? Number.MAX_SAFE_INTEGER,
    ...(kind === undefined ? [] : [kind]),
    limit,
  );
  const events: StoredEvent[] = [];
  let read = 0;
  for (const { seq, bytes } of sizes) {
    if (read > PAGE_BYTES) break;
    read += bytes;
    events.push(...sql.query<EventRow>("SELECT * FROM dws_events WHERE seq = ?", seq).map(eventFromRow).map(readable));
  }
  return before === undefined ? events : events.reverse();
}
