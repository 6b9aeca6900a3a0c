import type { PackedIds } from "../merge/id-set.ts";
import type { InodeId, Revision } from "../model.ts";
import type { Sql } from "../sql.ts";
import type { GarbageSignal } from "../upkeep/garbage-signal.ts";

export const RELATIVES_SCHEMA = [
  "CREATE TABLE dws_relatives (name TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID",
  // Revisions that a merge with a relative may take as its base. Unlike pins, they never expire.
  "CREATE TABLE dws_kept (rev INTEGER NOT NULL, relative TEXT NOT NULL, PRIMARY KEY (rev, relative)) WITHOUT ROWID",
  // The merges that this workspace received. `marked` is the revision of the record's last mark.
  `CREATE TABLE dws_merges (
    number INTEGER PRIMARY KEY, relative TEXT NOT NULL, marked INTEGER NOT NULL, record TEXT NOT NULL
  )`,
  "CREATE INDEX dws_merges_relative ON dws_merges (relative)",
  "CREATE INDEX dws_merges_marked ON dws_merges (marked)",
];

/** The name under which a fork keeps its parent. No fork can have it. */
export const PARENT = "";

/** This workspace's parent, or one of its forks. */
export interface Relative {
  name: string;
  identity: string;
  /** This workspace's revision at which the two had the same tree. */
  base: Revision;
  /** When the fork was made, in milliseconds since 1970. */
  time: number;
  /** The fork may not be whole. */
  pending?: true;
  /** Later revisions that the relative has merged. */
  merged: Revision[];
  /** For inodes that came from the relative: their lease there, and the one that they got here. */
  leases: [theirs: number, ours: number][];
  /** In a fork: what the two are called, and which ids were given out before it was made. */
  birth?: { name: string; parentName?: string; nextId: InodeId; lastLease: number };
}

/** Which of a merge's ids were taken back, as of a revision, and the job that said so. */
export type MergeMark = [rev: Revision, undone: PackedIds | "all", job: string];

/** Its ids are in the numbering that both sides share. */
export interface MergeRecord {
  /** Grows with each merge between the two, whichever receives it. */
  order: number;
  /** The source's revision. */
  rev: Revision;
  /** The inodes whose version at `rev` was merged. */
  ids: PackedIds;
  /** Those of `ids` that brought no change: the source has the same thing at that place, under another id. */
  alike: PackedIds;
  /** Those that had changed and were not merged. */
  left: PackedIds;
  /** The first is the merge's end. Before it, all counts as undone. */
  marks: MergeMark[];
}

export interface StoredMerge extends MergeRecord {
  number: number;
  relative: string;
}

type MergeRow = { number: number; relative: string; record: string };

const mergeFromRow = ({ number, relative, record }: MergeRow): StoredMerge => ({
  ...JSON.parse(record),
  number,
  relative,
});
const keptBy = (relative: Relative | undefined): Revision[] => (relative ? [relative.base, ...relative.merged] : []);

export class Relatives {
  constructor(
    private readonly sql: Sql,
    private readonly garbage: GarbageSignal,
  ) {}

  get(name: string): Relative | undefined {
    const [row] = this.sql.query<{ record: string }>("SELECT record FROM dws_relatives WHERE name = ?", name);
    return row && JSON.parse(row.record);
  }

  /** In order of name. */
  forks(after: string, limit: number): Relative[] {
    const query = "SELECT record FROM dws_relatives WHERE name > ? ORDER BY name LIMIT ?";
    return this.sql.query<{ record: string }>(query, after, limit).map(({ record }) => JSON.parse(record));
  }

  /** The caller has each revision that is new in it pinned, or at the head. */
  put(relative: Relative): void {
    this.sql.transaction(() => {
      this.keep(relative.name, keptBy(relative));
      this.sql.query("INSERT OR REPLACE INTO dws_relatives VALUES (?, ?)", relative.name, JSON.stringify(relative));
    });
  }

  delete(name: string): void {
    this.sql.transaction(() => {
      this.keep(name, []);
      this.sql.query("DELETE FROM dws_relatives WHERE name = ?", name);
      this.sql.query("DELETE FROM dws_merges WHERE relative = ?", name);
    });
  }

  /** The oldest first. */
  mergesFrom(name: string): StoredMerge[] {
    const query = "SELECT * FROM dws_merges WHERE relative = ? ORDER BY number";
    return this.sql.query<MergeRow>(query, name).map(mergeFromRow);
  }

  merge(number: number): StoredMerge | undefined {
    return this.sql.query<MergeRow>("SELECT * FROM dws_merges WHERE number = ?", number).map(mergeFromRow)[0];
  }

  /** The numbers of the merges that ended, or were undone or brought back, after a revision. */
  markedAfter(rev: Revision): number[] {
    const query = "SELECT number FROM dws_merges WHERE marked > ?";
    return this.sql.query<{ number: number }>(query, rev).map(({ number }) => number);
  }

  /** Without a `number` it adds one. Returns the number. */
  putMerge({ number, relative, ...record }: Omit<StoredMerge, "number"> & { number?: number }): number {
    const [row] = this.sql.query<{ number: number }>(
      "INSERT OR REPLACE INTO dws_merges VALUES (?, ?, ?, ?) RETURNING number",
      ...[number ?? null, relative, record.marks.at(-1)?.[0] ?? 0, JSON.stringify(record)],
    );
    return row?.number ?? 0;
  }

  deleteMerge(number: number): void {
    this.sql.query("DELETE FROM dws_merges WHERE number = ?", number);
  }

  private keep(name: string, revs: Revision[]): void {
    for (const rev of keptBy(this.get(name))) {
      if (revs.includes(rev)) continue;
      this.sql.query("DELETE FROM dws_kept WHERE rev = ? AND relative = ?", rev, name);
      this.garbage.raise();
    }
    if (revs.length === 0) return;
    this.sql.query("INSERT OR IGNORE INTO dws_kept SELECT value, ? FROM json_each(?)", name, JSON.stringify(revs));
  }
}
