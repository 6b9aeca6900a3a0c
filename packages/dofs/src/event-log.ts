/** Queries over the event log, and dropping its old rows. */
import type { SqlValue } from "./sql.ts";
import type { Store } from "./store.ts";
import { ARCHIVED_REV } from "./sync/exchange.ts";
import { type EventGroup, type EventRow, eventFromRow, groupsOf, type StoredEvent } from "./tables/events.ts";
import type { Steps } from "./upkeep/references.ts";

export interface EventQuery extends EventGroup {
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

export interface ArchiveOptions extends EventGroup {
  /** The last sequence number to drop. */
  through: number;
  /** Starts after this sequence number. */
  after?: number;
  /** Only events of this kind, and of this key. */
  kind?: string;
  key?: string;
  /** Downsamples: of each kind, key, scope and object, the last event in each period of this length stays. */
  everyMs?: number;
  /** Spares an event. */
  keep?: (event: Omit<StoredEvent, "data">) => boolean;
  /** Called in the transaction that drops these events, before they go. */
  onDrop?: (seqs: number[]) => void;
}

/** The meta key for the highest sequence number that has left the log. A reader whose cursor is lower has a gap. */
export const ARCHIVED_SEQ = "archived-seq";

const groupMarks = (group: Parameters<typeof groupsOf>[0]): string[] =>
  groupsOf(group).map(([field, name]) => `${ARCHIVED_SEQ}/${field}:${name}`);

/** The highest sequence number that has left the log, of one kind or of any. For a group too, it is an upper bound. */
export function archivedThrough({ meta }: Store, kind?: string, group: EventGroup = {}): number {
  const marks = [kind === undefined ? ARCHIVED_SEQ : `${ARCHIVED_SEQ}:${kind}`, ...groupMarks(group)];
  return Math.min(...marks.map((mark) => meta.get<number>(mark) ?? 0));
}

/** The keys that downsampling tracks in one period. Past it, a period keeps more than one event of a key. */
const TRACKED_KEYS = 50_000;
const MAX_LIMIT = 1000;
const SEARCHED_ROWS = 4096;
const PAGE_BYTES = 4 * 1024 * 1024;
const HEADER = "seq, time, kind, actor, label, exec, key, version, scope, object, octet_length(data) AS bytes";

type Header = Omit<EventRow, "data"> & { bytes: number };

function matches(row: Header, query: EventQuery): boolean {
  const fields = ["kind", "key", "version", "exec", "label", "scope", "object"] as const;
  return (
    fields.every((field) => query[field] === undefined || query[field] === row[field]) &&
    row.time >= (query.since ?? row.time) &&
    (query.until === undefined || row.time < query.until)
  );
}

/** What follows FROM, to read the events that may match through the best index. The caller tests the other fields. */
export function indexedEvents(query: EventQuery): [source: string, ...values: SqlValue[]] {
  const { exec, kind, key } = query;
  const [group] = groupsOf(query);
  if (exec !== undefined) return ["dws_events WHERE exec = ?", exec];
  // CROSS JOIN fixes the order, so that SQLite never starts from the log.
  if (group) return ["dws_event_groups CROSS JOIN dws_events USING (seq) WHERE field = ? AND name = ?", ...group];
  if (key !== undefined) return ["dws_events WHERE key = ?", key];
  // The index on `kind` omits commits, and SQLite uses it only if the query says so too.
  if (kind !== undefined && kind !== "commit") return ["dws_events WHERE kind = ? AND kind <> 'commit'", kind];
  return ["dws_events WHERE 1"];
}

/** Rows that may match, without their data. Only an indexed condition goes in the SQL, so `limit` bounds the work. */
function candidates(store: Store, query: EventQuery, limit: number): Header[] {
  const { after = 0, before = Number.MAX_SAFE_INTEGER, reverse } = query;
  const [source, ...values] = indexedEvents(query);
  return store.sql.query<Header>(
    `SELECT ${HEADER} FROM ${source} AND seq > ? AND seq < ?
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
    const series = JSON.stringify([row.kind, row.key, row.scope, row.object]);
    const superseded = last.get(series);
    last.set(series, row);
    return superseded ? [superseded] : [];
  };
}

/** Drops old events, oldest first. Diff, restore and undo do not need them; a replica that does starts afresh. */
export function* archiveEvents(store: Store, options: ArchiveOptions): Steps<number> {
  const { sql, meta, events } = store;
  const { kind, key, scope, object, everyMs, keep, onDrop } = options;
  const filter = { kind, key, scope, object };
  const before = Math.min(options.through, events.head().seq) + 1;
  const raise = (name: string, seq: number): void => meta.set(name, Math.max(seq, meta.get<number>(name) ?? 0));
  const choose = everyMs === undefined ? (row: Header) => [row] : downsampler(everyMs);
  let dropped = 0;
  for (let after = options.after ?? 0; ; yield) {
    const rows = candidates(store, { ...filter, after, before }, MAX_LIMIT);
    if (rows.length === 0) return dropped;
    after = rows.at(-1)?.seq ?? before;
    const doomed = rows
      .filter((row) => matches(row, filter))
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
      const members = doomed.flatMap((row) => groupsOf(row).map((group) => [...group, row.seq]));
      for (const member of members) {
        sql.query("DELETE FROM dws_event_groups WHERE field = ? AND name = ? AND seq = ?", ...member);
      }
      const marks = new Map(doomed.flatMap((row) => groupMarks(row).map((mark) => [mark, row.seq] as const)));
      for (const [mark, seq] of marks) raise(mark, seq);
      raise(ARCHIVED_SEQ, last.seq);
      for (const [droppedKind, seq] of new Map(doomed.map((row) => [row.kind, row.seq]))) {
        raise(`${ARCHIVED_SEQ}:${droppedKind}`, seq);
        if (droppedKind === "commit") raise(ARCHIVED_REV, seq);
      }
    });
    dropped += doomed.length;
  }
}
