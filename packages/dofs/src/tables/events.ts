import { FsError } from "../errors.ts";
import { MAX_EVENT_BYTES } from "../limits.ts";
import { type InodeId, type Origin, type Revision, WORKSPACE } from "../model.ts";
import { parseStored } from "../nesting.ts";
import type { Sql } from "../sql.ts";

export const EVENTS_SCHEMA = [
  // The last row's `rev` and `next_id` are the store's head, so a commit updates no counter row.
  // `known_by` is the replica that made a commit and need not hear of it.
  `CREATE TABLE dws_events (
    seq INTEGER PRIMARY KEY,
    rev INTEGER NOT NULL, next_id INTEGER NOT NULL,
    time INTEGER NOT NULL, kind TEXT NOT NULL,
    actor TEXT, label TEXT, exec TEXT, known_by INTEGER,
    key TEXT, version INTEGER,
    data TEXT NOT NULL
  )`,
  "CREATE INDEX dws_events_kind ON dws_events (kind, seq) WHERE kind <> 'commit'",
  "CREATE INDEX dws_events_exec ON dws_events (exec, seq) WHERE exec IS NOT NULL",
];

export const EVENT_GROUPS_SCHEMA = [
  "ALTER TABLE dws_events ADD COLUMN scope TEXT",
  "ALTER TABLE dws_events ADD COLUMN object TEXT",
  // It serves as the index on those two. Creating a real one would read the whole of an existing log.
  "CREATE TABLE dws_event_groups (field TEXT, name TEXT, seq INTEGER, PRIMARY KEY (field, name, seq)) WITHOUT ROWID",
];

/** The fields that put an event in a group, which can be read without the rest of the log. */
export const GROUP_FIELDS = ["scope", "object"] as const;
export type EventGroup = { [Field in (typeof GROUP_FIELDS)[number]]?: string };

/** Each of the fields that is set, with its value. */
export const groupsOf = (event: { [Field in keyof EventGroup]?: string | null }): [keyof EventGroup, string][] =>
  GROUP_FIELDS.flatMap((field) => {
    const name = event[field];
    return typeof name === "string" ? [[field, name]] : [];
  });

/** The meter's totals as of each event. Riding in its row, they cost none of their own. */
export const STAMPS_SCHEMA = ["ALTER TABLE dws_events ADD COLUMN stamp TEXT"];

export interface Head {
  /** The last event. */
  seq: number;
  /** The last commit. */
  rev: Revision;
  /** The next inode id of the authority's own lease. */
  nextId: InodeId;
}

export interface NewEvent<Data = unknown> extends Origin, EventGroup {
  kind: string;
  key?: string;
  version?: number;
  data: Data;
}

export interface StoredEvent<Data = unknown> extends NewEvent<Data> {
  seq: number;
  /** Milliseconds since 1970. */
  time: number;
}

export interface EventRow {
  seq: number;
  time: number;
  kind: string;
  actor: string | null;
  label: string | null;
  exec: string | null;
  key: string | null;
  version: number | null;
  scope: string | null;
  object: string | null;
  data: string;
}

export function eventFromRow<Data>(row: EventRow): StoredEvent<Data> {
  return {
    seq: row.seq,
    time: row.time,
    kind: row.kind,
    actor: row.actor ?? undefined,
    label: row.label ?? undefined,
    exec: row.exec ?? undefined,
    key: row.key ?? undefined,
    version: row.version ?? undefined,
    scope: row.scope ?? undefined,
    object: row.object ?? undefined,
    data: row.kind === "commit" ? JSON.parse(row.data) : parseStored(row.data),
  };
}

const EMPTY_HEAD: Head = { seq: 0, rev: 0, nextId: WORKSPACE + 1 };

/** Refuses what would not fit in a row. */
export function eventJson(kind: string, data: unknown): string {
  const json = JSON.stringify(data);
  // A character takes up to three bytes, so only a long text needs measuring.
  if (json.length * 3 > MAX_EVENT_BYTES && new TextEncoder().encode(json).length > MAX_EVENT_BYTES) {
    throw new FsError("E2BIG", `a ${kind} event is at most ${MAX_EVENT_BYTES} bytes; do less in one step`);
  }
  return json;
}

export class Events {
  /** Gives the text that is stored with each event, for `lastStamp`. */
  stamp?: () => string;
  private readonly listeners = new Set<() => void>();
  private announcing = false;

  constructor(
    private readonly sql: Sql,
    private readonly now: () => number,
  ) {}

  head(): Head {
    const [head] = this.sql.query<Head>("SELECT seq, rev, next_id AS nextId FROM dws_events ORDER BY seq DESC LIMIT 1");
    return head ?? EMPTY_HEAD;
  }

  lastStamp(): string | undefined {
    const [row] = this.sql.query<{ stamp: string | null }>("SELECT stamp FROM dws_events ORDER BY seq DESC LIMIT 1");
    return row?.stamp ?? undefined;
  }

  /** The time of the last event, or 0. */
  lastTime(): number {
    return this.sql.query<{ time: number }>("SELECT time FROM dws_events ORDER BY seq DESC LIMIT 1")[0]?.time ?? 0;
  }

  /** Appends an event that leaves the tree alone, and returns its sequence number. One in a group needs a transaction. */
  append(event: NewEvent): number {
    const head = this.head();
    return this.insert(event, { ...head, seq: head.seq + 1 }, null);
  }

  /** Like `append`, and moves the authority's next inode id past those that a fork inherits. */
  appendReserving(event: NewEvent, nextId: InodeId): number {
    const head = this.head();
    return this.insert(event, { ...head, seq: head.seq + 1, nextId: Math.max(head.nextId, nextId) }, null);
  }

  /** For the commit function only. */
  appendCommit(origin: Origin, data: unknown, rev: Revision, nextId: InodeId, knownBy: number | null): void {
    this.insert({ ...origin, kind: "commit", data }, { seq: rev as number, rev, nextId }, knownBy);
  }

  /** The first commit after `seq`. Its data is left out if `replica` knows it already. */
  nextCommit<Data>(seq: number, replica: number | null = null): { rev: Revision; data?: Data } | undefined {
    const [row] = this.sql.query<{ rev: Revision; data: string | null }>(
      `SELECT rev, iif(known_by = ?, NULL, data) AS data FROM dws_events
       WHERE seq > ? AND kind = 'commit' ORDER BY seq LIMIT 1`,
      replica,
      seq,
    );
    return row && { rev: row.rev, data: row.data === null ? undefined : JSON.parse(row.data) };
  }

  /** Calls `listener` after events were appended, once their transaction is over. Returns how to stop. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private insert(event: NewEvent, head: Head, knownBy: number | null): number {
    const data = eventJson(event.kind, event.data ?? null);
    this.sql.query(
      `INSERT INTO dws_events
         (seq, rev, next_id, time, kind, actor, label, exec, known_by, key, version, scope, object, data, stamp)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      head.seq,
      head.rev,
      head.nextId,
      this.now(),
      event.kind,
      event.actor ?? null,
      event.label ?? null,
      event.exec ?? null,
      knownBy,
      event.key ?? null,
      event.version ?? null,
      event.scope ?? null,
      event.object ?? null,
      data,
      this.stamp?.() ?? null,
    );
    for (const [field, name] of groupsOf(event)) {
      this.sql.query("INSERT INTO dws_event_groups (field, name, seq) VALUES (?, ?, ?)", field, name, head.seq);
    }
    this.announce();
    return head.seq;
  }

  private announce(): void {
    if (this.announcing || this.listeners.size === 0) return;
    this.announcing = true;
    queueMicrotask(() => {
      this.announcing = false;
      for (const listener of this.listeners) queueMicrotask(listener);
    });
  }
}
