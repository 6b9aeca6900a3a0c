import type { Revision } from "../model.ts";
import type { Sql } from "../sql.ts";

export const POINTS_SCHEMA = [
  `CREATE TABLE dws_snapshots (
    name TEXT PRIMARY KEY, rev INTEGER NOT NULL, time INTEGER NOT NULL, actor TEXT
  ) WITHOUT ROWID`,
  "CREATE INDEX dws_snapshots_rev ON dws_snapshots (rev)",
  // Keeps a revision readable for work that takes many steps. A pin holds until collection finds it expired.
  `CREATE TABLE dws_pins (
    rev INTEGER NOT NULL, holder TEXT NOT NULL, expires INTEGER NOT NULL,
    PRIMARY KEY (rev, holder)
  ) WITHOUT ROWID`,
];

export interface Snapshot {
  name: string;
  rev: Revision;
  /** Milliseconds since 1970. */
  time: number;
  actor?: string;
}

type SnapshotRow = Omit<Snapshot, "actor"> & { actor: string | null };

/** How long a pin outlasts its last use, at least. */
export const PIN_MS = 60 * 60 * 1000;
/** The holder of every diff cursor's pins. Nobody says when a cursor is no longer wanted, so these only expire. */
export const CURSOR_HOLDER = "cursor";

const snapshotFromRow = (row: SnapshotRow): Snapshot => ({ ...row, actor: row.actor ?? undefined });

/** The tables of revisions that a caller can name, and of all that are retained. */
const NAMING = ["dws_spans", "dws_snapshots"];
const RETAINING = [...NAMING, "dws_pins", "dws_kept"];

const extremesOf = (pick: string): string =>
  `SELECT ${RETAINING.map((table) => `(SELECT ${pick}(rev) FROM ${table}) AS ${table}`).join()}`;
const EXTREMES = { min: extremesOf("min"), max: extremesOf("max") };

/** SQL that is true if a retained revision lies from `first` up to, and not including, `end`. */
export const retainedBetween = (first: string, end: string, tables = RETAINING): string =>
  tables.map((table) => `EXISTS (SELECT 1 FROM ${table} p WHERE p.rev >= ${first} AND p.rev < ${end})`).join(" OR ");

/** The retained revisions: those of snapshots, pins, spans and merge bases. The tree can be read at each, and at the head. */
export class Points {
  /** Starts the holder of each pin whose work lives in this instance's memory, and so ends with it. */
  private readonly instance = `${crypto.randomUUID().slice(0, 8)}/`;

  constructor(
    private readonly sql: Sql,
    private readonly now: () => number,
  ) {}

  newest(): Revision | undefined {
    return this.extreme("max");
  }

  oldest(): Revision | undefined {
    return this.extreme("min");
  }

  retains(rev: Revision): boolean {
    const query = `SELECT 1 FROM (SELECT ? AS wanted) WHERE ${retainedBetween("wanted", "wanted + 1")}`;
    return this.sql.query(query, rev).length > 0;
  }

  /** Whether a restore or an undo could go back to a revision from `first` up to, and not including, `end`. */
  hasNamed(first: Revision, end: Revision): boolean {
    const query = `SELECT 1 FROM (SELECT ? AS low, ? AS high) WHERE ${retainedBetween("low", "high", NAMING)}`;
    return this.sql.query(query, first, end).length > 0;
  }

  snapshot(name: string): Snapshot | undefined {
    return this.sql.query<SnapshotRow>("SELECT * FROM dws_snapshots WHERE name = ?", name).map(snapshotFromRow)[0];
  }

  snapshots(after: string, limit: number): Snapshot[] {
    return this.sql
      .query<SnapshotRow>("SELECT * FROM dws_snapshots WHERE name > ? ORDER BY name LIMIT ?", after, limit)
      .map(snapshotFromRow);
  }

  addSnapshot({ name, rev, time, actor }: Snapshot): void {
    this.sql.query("INSERT INTO dws_snapshots VALUES (?, ?, ?, ?)", name, rev, time, actor ?? null);
  }

  deleteSnapshot(name: string): void {
    this.sql.query("DELETE FROM dws_snapshots WHERE name = ?", name);
  }

  newHolder(): string {
    return this.instance + crypto.randomUUID();
  }

  /** Makes or renews a pin. Renewing writes a row at most once in `PIN_MS`. */
  pin(rev: Revision, holder: string): void {
    this.sql.query(
      "INSERT INTO dws_pins VALUES (?, ?, ?) ON CONFLICT (rev, holder) DO UPDATE SET expires = excluded.expires WHERE expires < ?",
      rev,
      holder,
      this.now() + 2 * PIN_MS,
      this.now() + PIN_MS,
    );
  }

  unpin(rev: Revision, holder: string): void {
    this.sql.query("DELETE FROM dws_pins WHERE rev = ? AND holder = ?", rev, holder);
  }

  unpinAll(holder: string): void {
    this.sql.query("DELETE FROM dws_pins WHERE holder = ?", holder);
  }

  /** Drops up to `limit` pins that expired or were left by a restart, and cursors' if told to. Returns how many. */
  dropPins(cursorsToo: boolean, limit: number): number {
    return this.sql.query(
      `DELETE FROM dws_pins WHERE (rev, holder) IN
       (SELECT rev, holder FROM dws_pins WHERE expires <= ? OR holder = ? OR (holder LIKE '%/%' AND holder NOT LIKE ?)
        LIMIT ?) RETURNING rev`,
      this.now(),
      cursorsToo ? CURSOR_HOLDER : null,
      `${this.instance}%`,
      limit,
    ).length;
  }

  nextExpiry(): number | undefined {
    return this.sql.query<{ time: number | null }>("SELECT min(expires) AS time FROM dws_pins")[0]?.time ?? undefined;
  }

  private extreme(pick: "min" | "max"): Revision | undefined {
    const [row] = this.sql.query<Record<string, Revision | null>>(EXTREMES[pick]);
    const revs = Object.values(row ?? {}).filter((rev) => rev !== null);
    return revs.length > 0 ? Math[pick](...revs) : undefined;
  }
}
