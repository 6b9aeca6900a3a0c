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
  /** Starts after this sequence number. */
  after?: number;
  /** Only events of this kind, and of this key. */
  kind?: string;
  key?: string;
  /** Downsamples: of each kind and key, the last event in each period of this length stays. */
  everyMs?: number;
  /** Spares an event. */
  keep?: (event: Omit<StoredEvent, "data">) => boolean;
  /** Called in the transaction that drops these events, before they go. */
  onDrop?: (seqs: number[]) => void;
}

/** The meta key for the highest sequence number that has left the log. A reader whose cursor is lower has a gap. */
export const ARCHIVED_SEQ = "archived-seq";

/** The highest sequence number, of one kind or of any, that has left the log. */
export const archivedThrough = ({ meta }: Store, kind?: string): number =>
  meta.get<number>(kind === undefined ? ARCHIVED_SEQ : `${ARCHIVED_SEQ}:${kind}`) ?? 0;

/** The keys that downsampling tracks in one period. Past it, a period keeps more than one event of a key. */
const TRACKED_KEYS = 50_000;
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
  const { exec, kind, key, after = 0, before = Number.MAX_SAFE_INTEGER, reverse } = query;
  let indexed: [condition: string, ...values: SqlValue[]] = ["1"];
  if (exec !== undefined) indexed = ["exec = ?", exec];
  else if (key !== undefined) indexed = ["key = ?", key];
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

/** The last sequence number from before `time`, by bisection: the log is in order of time, so that needs no index. */
export function seqBefore({ sql, events }: Store, time: number): number {
  let [low, high] = [0, events.head().seq];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const [row] = sql.query<Header>("SELECT seq, time FROM dws_events WHERE seq >= ? ORDER BY seq LIMIT 1", middle);
    if (row && row.time < time) low = row.seq;
    else high = middle - 1;
  }
  return low;
}

function narrowed(store: Store, query: EventQuery): EventQuery {
  let { after, before } = query;
  if (query.since !== undefined) after = Math.max(after ?? 0, seqBefore(store, query.since));
  if (query.until !== undefined) before = Math.min(before ?? Infinity, seqBefore(store, query.until) + 1);
  return { ...query, after, before };
}

export function queryEvents(store: Store, given: EventQuery = {}): EventPage {
  const query = narrowed(store, given);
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

/** Given each event in order, returns the earlier one that it supersedes in its period, if any. */
function downsampler(everyMs: number): (row: Header) => Header[] {
  const last = new Map<string, Header>();
  let period: number | undefined;
  return (row) => {
    if (period !== Math.floor(row.time / everyMs) || last.size > TRACKED_KEYS) last.clear();
    period = Math.floor(row.time / everyMs);
    const series = JSON.stringify([row.kind, row.key]);
    const superseded = last.get(series);
    last.set(series, row);
    return superseded ? [superseded] : [];
  };
}

/** Drops old events, oldest first. Diff, restore and undo do not need them; a replica that does starts afresh. */
export function* archiveEvents(store: Store, options: ArchiveOptions): Steps<number> {
  const { sql, meta, events } = store;
  const { kind, key, everyMs, keep, onDrop } = options;
  const before = Math.min(options.through, events.head().seq) + 1;
  const raise = (name: string, seq: number): void => meta.set(name, Math.max(seq, meta.get<number>(name) ?? 0));
  const choose = everyMs === undefined ? (row: Header) => [row] : downsampler(everyMs);
  let dropped = 0;
  for (let after = options.after ?? 0; ; yield) {
    const rows = candidates(store, { kind, key, after, before }, MAX_LIMIT);
    if (rows.length === 0) return dropped;
    after = rows.at(-1)?.seq ?? before;
    const doomed = rows
      .filter((row) => matches(row, { kind, key }))
      .flatMap(choose)
      .filter((row) => !keep?.(eventFromRow({ ...row, data: "null" })))
      .sort((a, b) => a.seq - b.seq);
    const last = doomed.at(-1);
    if (!last) continue;
    sql.transaction(() => {
      // The last row is the store's head, so another takes that place first.
      if (last.seq === events.head().seq) events.append({ kind: "archive", data: { through: last.seq, kind } });
      const seqs = doomed.map(({ seq }) => seq);
      onDrop?.(seqs);
      sql.query("DELETE FROM dws_events WHERE seq IN (SELECT value FROM json_each(?))", JSON.stringify(seqs));
      raise(ARCHIVED_SEQ, last.seq);
      for (const [droppedKind, seq] of new Map(doomed.map((row) => [row.kind, row.seq]))) {
        raise(`${ARCHIVED_SEQ}:${droppedKind}`, seq);
        if (droppedKind === "commit") raise(ARCHIVED_REV, seq);
      }
    });
    dropped += doomed.length;
  }
}
