import type { Origin, Revision } from "../model.ts";
import type { Sql } from "../sql.ts";

export const CHECKPOINTS_SCHEMA = [
  // A span is a run of commits with one exec and label: those after `rev`, up to the next span's `rev`. Both ends
  // stay readable, which is how one writer's work is told from what others committed in between.
  "CREATE TABLE dws_spans (rev INTEGER PRIMARY KEY, exec TEXT, label TEXT)",
  // `first` and `last` are the `rev` of its first and last span.
  `CREATE TABLE dws_checkpoints (
    kind TEXT NOT NULL, name TEXT NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, time INTEGER NOT NULL, partial INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
  ) WITHOUT ROWID`,
  "CREATE INDEX dws_checkpoints_last ON dws_checkpoints (last)",
  // The latest checkpoints to expire, so that an error can tell one of these from a wrong name.
  `CREATE TABLE dws_expired (
    kind TEXT NOT NULL, name TEXT NOT NULL, last INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
  ) WITHOUT ROWID`,
];

export const CHECKPOINTS_SCHEMA_2 = [
  "ALTER TABLE dws_checkpoints ADD COLUMN doubted INTEGER NOT NULL DEFAULT 0",
  // From here on an expired label is never forgotten. The log still knows those that were.
  `INSERT OR IGNORE INTO dws_expired
   SELECT 'label', label, max(rev) FROM dws_events
   WHERE label IS NOT NULL AND iif(kind = 'exec', data ->> 'changeCount' > 0, kind = 'commit')
     AND label NOT IN (SELECT name FROM dws_checkpoints WHERE kind = 'label')
   GROUP BY label`,
];

const KINDS = ["exec", "label"] as const;
export type CheckpointKind = (typeof KINDS)[number];

export interface CheckpointRow {
  kind: CheckpointKind;
  name: string;
  first: Revision;
  last: Revision;
  /** When its first change was committed. */
  time: number;
  /** 1 if earlier work under this name had expired by then. */
  partial: number;
  /** 1 if a driver could not tell this work's writes from another command's. */
  doubted: number;
}

export interface Span {
  rev: Revision;
  exec: string | null;
  label: string | null;
}

/** Commits in a row that are all one writer's: those after revision `before`, up to `after`. */
export interface Run {
  before: Revision;
  after: Revision;
}

export interface Retention {
  /** How many commands' checkpoints are kept, and how many labels': those that changed the tree last. With 0, none is made. */
  keepCheckpoints: number;
  /** A checkpoint expires this long after its first change, so a label that is used for ever is bounded too. */
  checkpointMs: number;
}

export const DEFAULT_RETENTION: Retention = { keepCheckpoints: 100, checkpointMs: 7 * 24 * 60 * 60 * 1000 };

const EXPIRED_PER_COMMIT = 4;
const EXPIRED_NAMES_KEPT = 1000;

export class Checkpoints {
  constructor(
    private readonly sql: Sql,
    private readonly now: () => number,
    readonly retention: Retention,
  ) {}

  get(kind: CheckpointKind, name: string): CheckpointRow | undefined {
    return this.sql.query<CheckpointRow>("SELECT * FROM dws_checkpoints WHERE kind = ? AND name = ?", kind, name)[0];
  }

  hasExpired(kind: CheckpointKind, name: string): boolean {
    return this.sql.query("SELECT 1 FROM dws_expired WHERE kind = ? AND name = ?", kind, name).length > 0;
  }

  /** The most recently active first. */
  list(limit: number, offset = 0): CheckpointRow[] {
    return this.sql.query(
      "SELECT * FROM dws_checkpoints ORDER BY last DESC, doubted DESC, kind DESC LIMIT +? OFFSET ?",
      limit,
      offset,
    );
  }

  /** Up to `limit` of each kind that are not among the `keep` most recently active of that kind. */
  surplus(keep: number, limit: number, kinds: readonly CheckpointKind[] = KINDS): CheckpointRow[] {
    return kinds.flatMap((kind) =>
      this.sql.query<CheckpointRow>(
        "SELECT * FROM dws_checkpoints WHERE +kind = ? ORDER BY last DESC LIMIT +? OFFSET ?",
        kind,
        limit,
        keep,
      ),
    );
  }

  /** The commands whose checkpoints have expired though they changed something after revision `rev`, latest first. */
  expiredSince(rev: Revision): Pick<CheckpointRow, "name" | "last">[] {
    return this.sql.query(
      "SELECT name, last FROM dws_expired WHERE kind = 'exec' AND last > ? ORDER BY last DESC",
      rev,
    );
  }

  oldest(limit: number): CheckpointRow[] {
    return this.sql.query("SELECT * FROM dws_checkpoints ORDER BY last, kind LIMIT +?", limit);
  }

  begunBy(time: number, limit: number): CheckpointRow[] {
    return this.sql.query("SELECT * FROM dws_checkpoints WHERE time <= ? LIMIT +?", time, limit);
  }

  nextExpiry(): number | undefined {
    const time = this.sql.query<{ time: number | null }>("SELECT min(time) AS time FROM dws_checkpoints")[0]?.time;
    return typeof time === "number" ? time + this.retention.checkpointMs : undefined;
  }

  /** Files the commit that follows revision `head` under its origin. Returns whether older checkpoints expired. */
  enter(origin: Origin, head: Revision): boolean {
    const { keepCheckpoints } = this.retention;
    const names = keepCheckpoints > 0 ? origin : {};
    const [span] = this.spansBefore(head + 1, 1);
    const own = KINDS.flatMap((kind) => {
      const name = origin[kind];
      return name === undefined ? [] : [{ kind, name, last: head, known: this.get(kind, name) !== undefined }];
    });
    // With no checkpoints, a label must still not pass for one under which nothing was written.
    if (keepCheckpoints === 0) {
      this.expire(
        own.splice(0).filter(({ kind, name, known }) => known || (kind === "label" && !this.hasExpired(kind, name))),
      );
    }
    const added = own.filter(({ known }) => !known).map(({ kind }) => kind);
    if (added.length === 0 && KINDS.every((kind) => (span?.[kind] ?? undefined) === names[kind])) return false;

    // It replaces the empty span that `doubt` may have left.
    this.sql.query("INSERT OR REPLACE INTO dws_spans VALUES (?, ?, ?)", head, names.exec ?? null, names.label ?? null);
    for (const { kind, name, known } of own) this.put(kind, name, head, head, !known && this.hasLostWork(kind, name));
    const surplus = this.surplus(keepCheckpoints, EXPIRED_PER_COMMIT, added);
    this.expire(surplus);
    return surplus.length > 0;
  }

  /** For a name with no checkpoint. A command can outlast the record of its expiry, so its commits are asked too. */
  private hasLostWork(kind: CheckpointKind, name: string): boolean {
    const commits = "SELECT 1 FROM dws_events WHERE exec = ? AND +kind = 'commit' LIMIT 1";
    return this.hasExpired(kind, name) || (kind === "exec" && this.sql.query(commits, name).length > 0);
  }

  /**
   * Marks the checkpoints of the origin's exec and label as not attributable, and makes them if they are absent.
   * `head` is the store's revision. They reach from the command's start to now, since any commit between may be its own.
   */
  doubt(origin: Origin, head: Revision): void {
    const [event] = this.sql.query<{ rev: Revision }>(
      "SELECT rev FROM dws_events WHERE exec = ? AND +kind = 'exec' ORDER BY seq LIMIT 1",
      origin.exec ?? null,
    );
    const began = event?.rev ?? head;
    this.sql.transaction(() => {
      this.sql.query("INSERT OR IGNORE INTO dws_spans VALUES (?, NULL, NULL)", head);
      const isKept = this.spansBefore(began + 1, 1)[0]?.rev === began;
      for (const kind of KINDS) {
        const name = origin[kind];
        if (name === undefined) continue;
        const known = this.get(kind, name);
        const first = Math.min(known?.first ?? head, isKept ? began : head);
        this.put(kind, name, first, head - 1, !known && (!isKept || this.hasLostWork(kind, name)));
        this.sql.query(
          "UPDATE dws_checkpoints SET doubted = 1, first = ? WHERE kind = ? AND name = ?",
          first,
          kind,
          name,
        );
      }
    });
  }

  /** The revisions at which doubted checkpoints begin and end. No span of their own need keep these readable. */
  doubtedEnds(): Set<Revision> {
    const rows = this.sql.query<CheckpointRow>("SELECT * FROM dws_checkpoints WHERE doubted");
    return new Set(rows.flatMap(({ first, last }) => [first, last + 1]));
  }

  private put(kind: CheckpointKind, name: string, first: Revision, last: Revision, partial: boolean): void {
    this.sql.query(
      `INSERT INTO dws_checkpoints (kind, name, first, last, time, partial) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (kind, name) DO UPDATE SET last = excluded.last`,
      kind,
      name,
      first,
      last,
      this.now(),
      Number(partial),
    );
  }

  expire(checkpoints: readonly Pick<CheckpointRow, "kind" | "name" | "last">[]): void {
    for (const { kind, name, last } of checkpoints) {
      this.sql.query("DELETE FROM dws_checkpoints WHERE kind = ? AND name = ?", kind, name);
      this.sql.query("INSERT OR REPLACE INTO dws_expired VALUES (?, ?, ?)", kind, name, last);
    }
  }

  /**
   * Forgets up to `limit` of the commands that expired longest ago, and returns how many. Labels stay, since one that
   * is unknown counts as having changed nothing.
   */
  forgetExpired(limit: number): number {
    return this.sql.query(
      `DELETE FROM dws_expired WHERE (kind, name) IN
       (SELECT kind, name FROM dws_expired WHERE kind = 'exec' ORDER BY last DESC LIMIT +? OFFSET ?) RETURNING last`,
      limit,
      EXPIRED_NAMES_KEPT,
    ).length;
  }

  /** The latest first. */
  spansBefore(rev: Revision, limit: number): Span[] {
    return this.sql.query("SELECT * FROM dws_spans WHERE rev < ? ORDER BY rev DESC LIMIT +?", rev, limit);
  }

  spansAfter(rev: Revision, limit: number): Span[] {
    return this.sql.query("SELECT * FROM dws_spans WHERE rev > ? ORDER BY rev LIMIT +?", rev, limit);
  }

  /** The checkpoint's own commits up to revision `end`, the oldest first. */
  runsOf({ kind, name, first }: Pick<CheckpointRow, "kind" | "name" | "first">, end: Revision): Run[] {
    const spans = this.sql.query<{ rev: Revision; next: Revision | null }>(
      `SELECT rev, (SELECT min(rev) FROM dws_spans WHERE rev > span.rev) AS next
       FROM dws_spans span WHERE rev >= ? AND rev < ? AND ${kind} = ? ORDER BY rev`,
      first,
      end,
      name,
    );
    const runs: Run[] = [];
    for (const { rev, next } of spans) {
      const [last, after] = [runs.at(-1), Math.min(next ?? end, end)];
      if (last?.after === rev) last.after = after;
      else runs.push({ before: rev, after });
    }
    return runs;
  }

  /** Names the retained checkpoints that own the span, in a form that can be compared. */
  ownersOf(span: Span | undefined): string {
    const owners = KINDS.map((kind) => {
      const name = span?.[kind] ?? null;
      const first = name === null ? undefined : this.get(kind, name)?.first;
      return span && first !== undefined && first <= span.rev ? name : null;
    });
    return JSON.stringify(owners);
  }

  deleteSpan(rev: Revision): void {
    this.sql.query("DELETE FROM dws_spans WHERE rev = ?", rev);
  }
}
