/** Queries over the event log, and dropping its old rows. */
import type { SqlValue } from "./sql.ts";
import type { Store } from "./store.ts";
import { ARCHIVED_REV } from "./sync/exchange.ts";
import { type EventRow, eventFromRow, type StoredEvent } from "./tables/events.ts";
import type { Steps } from "./upkeep/references.ts";

export interface EventQuery {
  kind?: string;
  key?: string;
  version?: number;
  exec?: string;
  label?: string;
  /** Sequence numbers, both exclusive. */
  after?: number;
  before?: number;
  /** Milliseconds since 1970; `since` is inclusive and `until` is not. */
  since?: number;
  until?: number;
  /** The latest first. With `limit: 1`, that is the latest event that matches. */
  reverse?: boolean;
  limit?: number;
}

export interface EventPage {
  /** May be short or empty although `next` is set, since the rows searched and the bytes returned are bounded. */
  events: StoredEvent[];
  /** The `after`, or in reverse the `before`, that goes on. Undefined once the log is searched to its end. */
  next?: number;
}

export interface ArchiveOptions {
  /** The last sequence number to drop. */
  through: number;
  /** Only events of this kind. */
  kind?: string;
  /** Spares an event, which is how a kind is downsampled. Commits are never spared. */
  keep?: (event: Omit<StoredEvent, "data">) => boolean;
}

/** The meta key for the highest sequence number that has left the log. A reader whose cursor is lower has a gap. */
export const ARCHIVED_SEQ = "archived-seq";

const MAX_LIMIT = 1000;
const SEARCHED_ROWS = 4096;
const PAGE_BYTES = 4 * 1024 * 1024;
const HEADER = "seq, time, kind, actor, label, exec, key, version, octet_length(data) AS bytes";

type Header = Omit<EventRow, "data"> & { bytes: number };

function matches(row: Header, query: EventQuery): boolean {
  const fields = ["kind", "key", "version", "exec", "label"] as const;
  return (
    fields.every((field) => query[field] === undefined || query[field] === row[field]) &&
    row.time >= (query.since ?? row.time) &&
    (query.until === undefined || row.time < query.until)
  );
}

/** Rows that may match, without their data. Only an indexed condition goes in the SQL, so `limit` bounds the work. */
function candidates(store: Store, query: EventQuery, limit: number): Header[] {
  const { exec, kind, after = 0, before = Number.MAX_SAFE_INTEGER, reverse } = query;
  let indexed: [condition: string, ...values: SqlValue[]] = ["1"];
  if (exec !== undefined) indexed = ["exec = ?", exec];
  else if (kind !== undefined && kind !== "commit") indexed = ["kind = ? AND kind <> 'commit'", kind];
  const [condition, ...values] = indexed;
  return store.sql.query<Header>(
    `SELECT ${HEADER} FROM dws_events WHERE ${condition} AND seq > ? AND seq < ?
     ORDER BY seq ${reverse ? "DESC" : "ASC"} LIMIT ?`,
    ...values,
    after,
    before,
    limit,
  );
}

export function queryEvents(store: Store, query: EventQuery = {}): EventPage {
  const limit = Math.max(1, Math.min(query.limit ?? 100, MAX_LIMIT));
  const bound = query.reverse ? "before" : "after";
  const events: StoredEvent[] = [];
  let next = query[bound];
  let bytes = 0;
  for (let searched = 0, batch = limit; searched < SEARCHED_ROWS; searched += batch, batch *= 2) {
    const rows = candidates(store, { ...query, [bound]: next }, batch);
    for (const row of rows) {
      next = row.seq;
      if (!matches(row, query)) continue;
      const [stored] = store.sql.query<{ data: string }>("SELECT data FROM dws_events WHERE seq = ?", row.seq);
      events.push(eventFromRow({ ...row, data: stored?.data ?? "null" }));
      bytes += row.bytes;
      if (events.length === limit || bytes > PAGE_BYTES) return { events, next };
    }
    if (rows.length < batch) return { events };
  }
  return { events, next };
}

/** Drops old events, oldest first. Diff, restore and undo do not need them; a replica that does starts afresh. */
export function* archiveEvents(store: Store, { through, kind, keep }: ArchiveOptions): Steps<number> {
  const { sql, meta, events } = store;
  const before = Math.min(through, events.head().seq) + 1;
  const raise = (key: string, seq: number): void => meta.set(key, Math.max(seq, meta.get<number>(key) ?? 0));
  let dropped = 0;
  for (let after = 0; ; yield) {
    const rows = candidates(store, { kind, after, before }, MAX_LIMIT);
    if (rows.length === 0) return dropped;
    after = rows.at(-1)?.seq ?? before;
    const doomed = rows.filter(
      (row) => matches(row, { kind }) && (row.kind === "commit" || !keep?.(eventFromRow({ ...row, data: "null" }))),
    );
    const [last, lastCommit] = [doomed.at(-1), doomed.findLast((row) => row.kind === "commit")];
    if (!last) continue;
    sql.transaction(() => {
      // The last row is the store's head, so another takes that place first.
      if (last.seq === events.head().seq) events.append({ kind: "archive", data: { through: last.seq, kind } });
      const seqs = JSON.stringify(doomed.map(({ seq }) => seq));
      sql.query("DELETE FROM dws_events WHERE seq IN (SELECT value FROM json_each(?))", seqs);
      raise(ARCHIVED_SEQ, last.seq);
      if (lastCommit) raise(ARCHIVED_REV, lastCommit.seq);
    });
    dropped += doomed.length;
  }
}
