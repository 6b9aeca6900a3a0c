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

export const CHECKPOINTS_DOUBT = ["ALTER TABLE dws_checkpoints ADD COLUMN doubted INTEGER NOT NULL DEFAULT 0"];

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

export interface Retention {
  /** How many checkpoints are kept: those that changed the tree last. With 0, none is made. */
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
    const names = this.retention.keepCheckpoints > 0 ? origin : {};
    const [span] = this.spansBefore(head + 1, 1);
    const own = KINDS.flatMap((kind) => {
      const name = names[kind];
      return name === undefined ? [] : [{ kind, name, known: this.get(kind, name) !== undefined }];
    });
    const allKnown = own.every(({ known }) => known);
    if (allKnown && KINDS.every((kind) => (span?.[kind] ?? undefined) === names[kind])) return false;

    // It replaces the empty span that `doubt` may have left.
    this.sql.query("INSERT OR REPLACE INTO dws_spans VALUES (?, ?, ?)", head, names.exec ?? null, names.label ?? null);
    for (const { kind, name, known } of own) this.put(kind, name, head, head, !known && this.hasExpired(kind, name));
    if (allKnown) return false;
    // Those of this very commit stay, or a labelled exec would push out its own checkpoint at every commit.
    const surplus = this.list(EXPIRED_PER_COMMIT, Math.max(own.length, this.retention.keepCheckpoints));
    this.expire(surplus);
    return surplus.length > 0;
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
        this.put(kind, name, first, head - 1, !known && (!isKept || this.hasExpired(kind, name)));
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

  expire(checkpoints: readonly CheckpointRow[]): void {
    for (const { kind, name, last } of checkpoints) {
      this.sql.query("DELETE FROM dws_checkpoints WHERE kind = ? AND name = ?", kind, name);
      this.sql.query("INSERT OR REPLACE INTO dws_expired VALUES (?, ?, ?)", kind, name, last);
    }
  }

  /** Forgets up to `limit` of the names that expired longest ago, and returns how many. */
  forgetExpired(limit: number): number {
    return this.sql.query(
      `DELETE FROM dws_expired WHERE (kind, name) IN
       (SELECT kind, name FROM dws_expired ORDER BY last DESC LIMIT +? OFFSET ?) RETURNING last`,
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

  /** Whether a retained checkpoint owns the span. */
  isOwned(span: Span): boolean {
    return KINDS.some((kind) => {
      const name = span[kind];
      return name !== null && (this.get(kind, name)?.first ?? Number.POSITIVE_INFINITY) <= span.rev;
    });
  }

  deleteSpan(rev: Revision): void {
    this.sql.query("DELETE FROM dws_spans WHERE rev = ?", rev);
  }
}
