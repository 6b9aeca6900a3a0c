import { type Errno, FsError } from "../errors.ts";
import { IDS_PER_LEASE } from "../limits.ts";
import type { InodeId } from "../model.ts";
import type { Sql } from "../sql.ts";
import type { Applied } from "../sync/messages.ts";

export const REPLICAS_SCHEMA = [
  // One row for each run of a daemon. Rows stay, since `number` is the lease and is never given out again.
  `CREATE TABLE dws_replicas (
    number INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    next_id INTEGER NOT NULL, sequence INTEGER NOT NULL, outcome TEXT
  )`,
  // Where a replica's inode went after a conflict, for its operations that were already queued.
  `CREATE TABLE dws_aliases (
    replica INTEGER NOT NULL, id INTEGER NOT NULL, target INTEGER NOT NULL, time INTEGER NOT NULL,
    PRIMARY KEY (replica, id)
  ) WITHOUT ROWID`,
];

/** A refusal that the replica may not have heard of (see sync/hold.ts). It is stored with the last commit's outcome. */
export interface Hold {
  /** The last commit that had something refused, and when, in milliseconds since 1970. */
  sequence: number;
  time: number;
  error: Errno;
  /** The latest files whose content was refused. The replica's later edits of these build on bytes that never came. */
  files: InodeId[];
}

export interface ReplicaRecord {
  number: number;
  /** Ids of its lease below this one have been used. */
  nextId: InodeId;
  /** Its last commit that was applied. */
  sequence: number;
  hold?: Hold;
}

export const leaseOf = (id: InodeId): number => Math.floor(id / IDS_PER_LEASE);

export class Replicas {
  constructor(
    private readonly sql: Sql,
    private readonly now: () => number,
    /** A lease given out during a fork's import could cover ids that the fork inherits. */
    private readonly checkWhole: () => void,
  ) {}

  /** `key` is a secret that the daemon chose, so one replica cannot commit as another. */
  find(key: string): ReplicaRecord | undefined {
    const [row] = this.sql.query<Omit<ReplicaRecord, "hold"> & { hold: string | null }>(
      "SELECT number, next_id AS nextId, sequence, outcome -> 'hold' AS hold FROM dws_replicas WHERE key = ?",
      key,
    );
    return row && { ...row, hold: row.hold === null ? undefined : JSON.parse(row.hold) };
  }

  /** The replica with this key, given a lease if it is new. */
  register(key: string): ReplicaRecord {
    const known = this.find(key);
    if (known) return known;
    this.checkWhole();
    return this.add(this.lastLease + 1, key);
  }

  nextIdOf(number: number): InodeId | undefined {
    return this.sql.query<{ next_id: InodeId }>("SELECT next_id FROM dws_replicas WHERE number = ?", number)[0]
      ?.next_id;
  }

  lastOutcome(number: number): Applied | undefined {
    const [row] = this.sql.query<{ outcome: string | null }>(
      "SELECT json_remove(outcome, '$.hold') AS outcome FROM dws_replicas WHERE number = ?",
      number,
    );
    return row?.outcome ? JSON.parse(row.outcome) : undefined;
  }

  recordCommit({ number, nextId, sequence, hold }: ReplicaRecord, outcome: Applied): void {
    this.sql.query(
      "UPDATE dws_replicas SET next_id = ?, sequence = ?, outcome = ? WHERE number = ?",
      nextId,
      sequence,
      JSON.stringify({ ...outcome, hold }),
      number,
    );
  }

  alias(replica: number, id: InodeId): InodeId | undefined {
    return this.sql.query<{ target: InodeId }>(
      "SELECT target FROM dws_aliases WHERE replica = ? AND id = ?",
      replica,
      id,
    )[0]?.target;
  }

  setAlias(replica: number, id: InodeId, target: InodeId): void {
    this.sql.query("INSERT OR REPLACE INTO dws_aliases VALUES (?, ?, ?, ?)", replica, id, target, this.now());
  }

  /** Drops up to `limit` aliases made by `time`, and returns how many. */
  dropAliases(time: number, limit: number): number {
    return this.sql.query(
      "DELETE FROM dws_aliases WHERE (replica, id) IN (SELECT replica, id FROM dws_aliases WHERE time <= ? LIMIT ?) RETURNING id",
      time,
      limit,
    ).length;
  }

  /** The highest lease given out. */
  get lastLease(): number {
    return this.sql.query<{ number: number | null }>("SELECT max(number) AS number FROM dws_replicas")[0]?.number ?? 0;
  }

  /** Keeps a fork from giving out the leases up to `number`, whose ids its files carry. */
  reserveLeases(number: number): void {
    if (number > this.lastLease) this.add(number, crypto.randomUUID());
  }

  /** A lease for the inodes that a merge brings. Nobody holds its key, and all of its ids count as used. */
  newLease(): number {
    const number = this.lastLease + 1;
    this.add(number, crypto.randomUUID(), (number + 1) * IDS_PER_LEASE);
    return number;
  }

  private add(number: number, key: string, nextId: InodeId = number * IDS_PER_LEASE): ReplicaRecord {
    if ((number + 1) * IDS_PER_LEASE > Number.MAX_SAFE_INTEGER) throw new FsError("ENOSPC", "no inode ids are left");
    const query = "INSERT INTO dws_replicas (number, key, next_id, sequence) VALUES (?, ?, ?, 0)";
    this.sql.query(query, number, key, nextId);
    return { number, nextId, sequence: 0 };
  }
}
