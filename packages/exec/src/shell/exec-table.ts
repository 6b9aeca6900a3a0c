/** The commands and their output, stored so that a caller can attach again after the object restarts. */

import { type ErrorCode, WorkspaceError } from "../../../core/src/errors.ts";
import type { Held } from "../../../core/src/secrets.ts";
import type { Term } from "../../../core/src/terms.ts";
import { blobBytes, concat, migrate, type Revision, type Sql, type SqlBlob } from "../../../dofs/src/index.ts";
import type { Output } from "../backend.ts";
import type { ExecChange, ExecConflict, SessionResult } from "./types.ts";

const MIGRATIONS = [
  [
    // `stored` is the bytes of `effects` and of the output, or 0 once retention has dropped both.
    `CREATE TABLE dws_execs (
      number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
      start TEXT NOT NULL, outcome TEXT, stored INTEGER NOT NULL DEFAULT 0, effects TEXT
    )`,
    "CREATE INDEX dws_execs_running ON dws_execs (number) WHERE outcome IS NULL",
    // One row for each batch. `slot` holds the command's number and the batch's last seq, so it needs no index.
    // `pieces` lists lengths, negative for stderr. The two offsets are those at the batch's start.
    `CREATE TABLE dws_exec_output (
      slot INTEGER PRIMARY KEY,
      stdout INTEGER NOT NULL, stderr INTEGER NOT NULL, pieces TEXT NOT NULL, data BLOB NOT NULL
    )`,
  ],
  // 1 once a daemon has reported changes that it could not attribute, and that this command may have made.
  ["ALTER TABLE dws_execs ADD COLUMN uncertain INTEGER NOT NULL DEFAULT 0"],
  // What the maskers held back after the batch, so that a value which a restart splits is still masked.
  ["ALTER TABLE dws_exec_output ADD COLUMN held TEXT"],
];

const SLOTS_PER_EXEC = 2 ** 28;
export const KEPT_EXECS = 1000;

export interface ExecStart {
  command: string | string[];
  /** A hash of the command and its directory, which tells a retry from a different command with the same id. */
  digest: string;
  backend: string;
  cwd: string;
  actor?: string;
  label?: string;
  timeoutMs?: number;
  /** The grant that it runs under. */
  grant?: string;
  /** It is killed when one of these ends. */
  terms?: readonly Term[];
  terminal?: true;
  /** It was given values to mask, which only memory holds. */
  redacts?: true;
  /** `movesThere` is for a command that was given a `cwd`, which its session then takes over. */
  session?: { name: string; machine?: number; movesThere?: true };
  time: number;
  /** The sequence number of its start event. */
  event: number;
}

/** How far a command's output has got: the last seq, and the bytes of each stream. */
export interface Position {
  seq: number;
  stdout: number;
  stderr: number;
}

export interface ExecOutcome extends Position {
  time: number;
  rev: Revision;
  changeCount: number;
  exitCode?: number;
  timedOut?: true;
  session?: SessionResult;
  error?: { code: ErrorCode; detail: string };
}

export interface ExecEffects {
  changes: ExecChange[];
  conflicts: ExecConflict[];
}

export interface ExecRecord {
  number: number;
  id: string;
  start: ExecStart;
  outcome?: ExecOutcome;
}

export interface Piece extends Output {
  seq: number;
  /** Where in its stream it starts. */
  offset: number;
}

export type HeldBack = Partial<Record<Output["name"], Held>>;

interface ExecRow {
  number: number;
  id: string;
  start: string;
  outcome: string | null;
}

const recordOf = ({ number, id, start, outcome }: ExecRow): ExecRecord => ({
  number,
  id,
  start: JSON.parse(start),
  outcome: outcome === null ? undefined : JSON.parse(outcome),
});

const slotOf = (number: number, seq: number): number => number * SLOTS_PER_EXEC + Math.min(seq, SLOTS_PER_EXEC - 1);

export class ExecTable {
  constructor(private readonly sql: Sql) {
    migrate(sql, "shell", MIGRATIONS);
  }

  find(id: string): ExecRecord | undefined {
    return this.select("WHERE id = ?", id)[0];
  }

  running(): ExecRecord[] {
    return this.select("WHERE outcome IS NULL ORDER BY number DESC");
  }

  latest(limit: number, grant?: string): ExecRecord[] {
    if (grant !== undefined)
      return this.select("WHERE start ->> 'grant' = ? ORDER BY number DESC LIMIT ?", grant, limit);
    return this.select("ORDER BY number DESC LIMIT ?", limit);
  }

  add(id: string, start: ExecStart): ExecRecord {
    const [row] = this.sql.query<{ number: number }>(
      "INSERT INTO dws_execs (id, start) VALUES (?, ?) RETURNING number",
      id,
      JSON.stringify(start),
    );
    return { number: row?.number ?? 0, id, start };
  }

  /** Returns the bytes that the command now takes. */
  finish(number: number, outcome: ExecOutcome, effects: ExecEffects, outputBytes: number): number {
    const text = effects.changes.length + effects.conflicts.length > 0 ? JSON.stringify(effects) : null;
    const stored = outputBytes + (text?.length ?? 0);
    this.sql.query(
      "UPDATE dws_execs SET outcome = ?, effects = ?, stored = ? WHERE number = ?",
      JSON.stringify(outcome),
      text,
      stored,
      number,
    );
    return stored;
  }

  /** Stores its terms as expired, which is how a later run of the object learns of a revocation or a sign-out. */
  endTerms({ number, start }: ExecRecord): void {
    const ended = { ...start, terms: start.terms?.map(([id]) => [id, 0]) };
    this.sql.query("UPDATE dws_execs SET start = ? WHERE number = ?", JSON.stringify(ended), number);
  }

  markUncertain(id: string): void {
    this.sql.query("UPDATE dws_execs SET uncertain = 1 WHERE id = ? AND uncertain = 0", id);
  }

  /** Never cached, since a background job can make a command's changes uncertain after the command has ended. */
  uncertainty(number: number): { uncertain?: true } {
    const rows = this.sql.query("SELECT 1 FROM dws_execs WHERE number = ? AND uncertain = 1", number);
    return rows.length > 0 ? { uncertain: true } : {};
  }

  effects(number: number): ExecEffects {
    const [row] = this.sql.query<{ effects: string | null }>("SELECT effects FROM dws_execs WHERE number = ?", number);
    return row?.effects ? JSON.parse(row.effects) : { changes: [], conflicts: [] };
  }

  /** Stores the pieces that follow `from`. */
  addOutput(number: number, from: Position, output: Output[], held?: HeldBack): void {
    const last = from.seq + output.length;
    if (last >= SLOTS_PER_EXEC - 1) throw new WorkspaceError("E2BIG", "the command wrote too many pieces of output");
    this.sql.query(
      "INSERT INTO dws_exec_output (slot, stdout, stderr, pieces, data, held) VALUES (?, ?, ?, ?, ?, ?)",
      slotOf(number, last),
      from.stdout,
      from.stderr,
      JSON.stringify(output.map(({ name, value }) => (name === "stdout" ? value.length : -value.length))),
      concat(output.map(({ value }) => value)),
      held?.stdout || held?.stderr ? JSON.stringify(held) : null,
    );
  }

  heldAt(number: number, seq: number): HeldBack {
    const query = "SELECT held FROM dws_exec_output WHERE slot = ?";
    return JSON.parse(this.sql.query<{ held: string | null }>(query, slotOf(number, seq))[0]?.held ?? "{}");
  }

  /** The stored pieces after `seq`, to the end of their batch. */
  outputAfter(number: number, seq: number): Piece[] {
    const [row] = this.sql.query<{ slot: number; stdout: number; stderr: number; pieces: string; data: SqlBlob }>(
      "SELECT * FROM dws_exec_output WHERE slot > ? AND slot < ? ORDER BY slot LIMIT 1",
      slotOf(number, seq),
      slotOf(number + 1, 0),
    );
    if (!row) return [];
    const lengths: number[] = JSON.parse(row.pieces);
    const data = blobBytes(row.data);
    const first = (row.slot % SLOTS_PER_EXEC) - lengths.length + 1;
    const offsets = { stdout: row.stdout, stderr: row.stderr };
    let at = 0;
    const pieces = lengths.map((signed, i): Piece => {
      const name = signed > 0 ? "stdout" : "stderr";
      const value = new Uint8Array(data.subarray(at, at + Math.abs(signed)));
      at += value.length;
      offsets[name] += value.length;
      return { seq: first + i, name, value, offset: offsets[name] - value.length };
    });
    return pieces.filter((piece) => piece.seq > seq);
  }

  /** Where each stored batch ends, and its size. */
  batches(number: number): { end: Position; bytes: number }[] {
    const rows = this.sql.query<{ slot: number; stdout: number; stderr: number; pieces: string }>(
      "SELECT slot, stdout, stderr, pieces FROM dws_exec_output WHERE slot > ? AND slot < ? ORDER BY slot",
      slotOf(number, 0),
      slotOf(number + 1, 0),
    );
    return rows.map(({ slot, stdout, stderr, pieces }) => {
      const end = { seq: slot % SLOTS_PER_EXEC, stdout, stderr };
      for (const signed of JSON.parse(pieces) as number[]) end[signed > 0 ? "stdout" : "stderr"] += Math.abs(signed);
      return { end, bytes: end.stdout - stdout + end.stderr - stderr };
    });
  }

  dropBatch(number: number, seq: number): void {
    this.sql.query("DELETE FROM dws_exec_output WHERE slot = ?", slotOf(number, seq));
  }

  /** Deletes the oldest finished commands, and the output of some newer ones, but never the one that just ended. */
  trim(justEnded: number, keptBytes: number): void {
    const rows = this.sql.query<{ number: number; stored: number }>(
      "SELECT number, stored FROM dws_execs WHERE outcome IS NOT NULL ORDER BY number DESC",
    );
    let bytes = 0;
    for (const [age, { number, stored }] of rows.entries()) {
      bytes += stored;
      if (number === justEnded || (age < KEPT_EXECS && (bytes <= keptBytes || stored === 0))) continue;
      this.sql.query(
        "DELETE FROM dws_exec_output WHERE slot > ? AND slot < ?",
        slotOf(number, 0),
        slotOf(number + 1, 0),
      );
      if (age >= KEPT_EXECS) this.sql.query("DELETE FROM dws_execs WHERE number = ?", number);
      else this.sql.query("UPDATE dws_execs SET stored = 0, effects = NULL WHERE number = ?", number);
    }
  }

  /** Drops the output and effects of up to `limit` finished commands, and returns how many. */
  dropOutput(limit: number): number {
    const rows = this.sql.query<{ number: number }>(
      `UPDATE dws_execs SET stored = 0, effects = NULL WHERE number IN
       (SELECT number FROM dws_execs WHERE outcome IS NOT NULL AND stored > 0 LIMIT ?) RETURNING number`,
      limit,
    );
    for (const { number } of rows) {
      this.sql.query(
        "DELETE FROM dws_exec_output WHERE slot > ? AND slot < ?",
        slotOf(number, 0),
        slotOf(number + 1, 0),
      );
    }
    return rows.length;
  }

  private select(clause: string, ...parameters: (string | number)[]): ExecRecord[] {
    return this.sql
      .query<ExecRow>(`SELECT number, id, start, outcome FROM dws_execs ${clause}`, ...parameters)
      .map(recordOf);
  }
}
