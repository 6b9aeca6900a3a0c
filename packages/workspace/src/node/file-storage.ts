/** A local SQLite file in the shape of a Durable Object's `ctx.storage`. */
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { WorkspaceStorage } from "../../../core/src/storage.ts";
import { type Database, openDatabase, type SqliteDriver, type Statement } from "./drivers.ts";

const MAX_STATEMENTS = 512;
/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const ALARM_RETRY_MS = 30_000;

const SETUP = [
  "PRAGMA busy_timeout = 0",
  // A workspace has one authority, which keeps pins and running commands in its memory.
  "PRAGMA locking_mode = EXCLUSIVE",
  "PRAGMA journal_mode = WAL",
  "PRAGMA synchronous = NORMAL",
  "PRAGMA journal_size_limit = 67108864",
  "BEGIN EXCLUSIVE",
  // It is not one of the `dws_` tables, because the alarm is used while those are dropped.
  "CREATE TABLE IF NOT EXISTS _dws_alarm (id INTEGER PRIMARY KEY, time INTEGER NOT NULL)",
  "COMMIT",
];

function cannotOpen(file: string, cause: unknown): Error {
  if (cause instanceof WorkspaceError) return cause;
  const reason = cause instanceof Error ? cause.message : String(cause);
  return /database is locked/.test(reason)
    ? new WorkspaceError("EBUSY", `${file} is open already, here or in another process; close that workspace first`)
    : new WorkspaceError("EIO", `cannot open ${file} (${reason})`, { cause });
}

export class FileStorage implements WorkspaceStorage {
  readonly driver: SqliteDriver;
  readonly sql: WorkspaceStorage["sql"];
  private readonly statements = new Map<string, Statement>();
  private database: Database | undefined;
  private changes = 0;
  private onAlarm: ((scheduledTime: number) => Promise<void>) | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** The handler that is running, and whether the alarm was set or deleted since it began. */
  private firing: { done?: Promise<void>; replaced: boolean } | undefined;

  constructor(file: string, driver?: SqliteDriver) {
    try {
      if (file !== ":memory:") mkdirSync(dirname(file), { recursive: true });
      ({ database: this.database, driver: this.driver } = openDatabase(file, driver));
      for (const statement of SETUP) this.query(statement);
    } catch (error) {
      this.close();
      throw cannotOpen(file, error);
    }
    const pageBytes = this.value("PRAGMA page_size");
    const size = (): number => (this.value("PRAGMA page_count") - this.value("PRAGMA freelist_count")) * pageBytes;
    this.sql = {
      exec: (statement, ...parameters) => {
        const rows = this.query(statement, parameters);
        const before = this.changes;
        if (!statement.startsWith("SELECT")) this.changes = this.value("SELECT total_changes()");
        return { toArray: () => rows, rowsRead: rows.length, rowsWritten: this.changes - before };
      },
      get databaseSize() {
        return size();
      },
    };
  }

  transactionSync<T>(work: () => T): T {
    this.query("SAVEPOINT work");
    try {
      const result = work();
      this.query("RELEASE work");
      return result;
    } catch (error) {
      try {
        this.query("ROLLBACK TO work");
        this.query("RELEASE work");
      } catch (second) {
        // After some errors, such as a full disk, SQLite has rolled back by itself.
        if (!/no such savepoint/.test(String(second))) throw second;
      }
      throw error;
    }
  }

  /** As in a Durable Object, an alarm that is running reads as null. */
  async getAlarm(): Promise<number | null> {
    return this.firing && !this.firing.replaced ? null : this.storedAlarm();
  }

  async setAlarm(time: number): Promise<void> {
    this.writeAlarm(time);
  }

  async deleteAlarm(): Promise<void> {
    this.writeAlarm(null);
  }

  /** An alarm never keeps the process alive. One that is left over runs when the file is next open. */
  startAlarms(handler: (scheduledTime: number) => Promise<void>): void {
    this.onAlarm = handler;
    this.schedule();
  }

  /** Resolves once no handler is running. */
  async stopAlarms(): Promise<void> {
    this.onAlarm = undefined;
    clearTimeout(this.timer);
    await this.firing?.done;
  }

  close(): void {
    clearTimeout(this.timer);
    this.forgetStatements();
    this.database?.close();
    this.database = undefined;
  }

  private storedAlarm(): number | null {
    return (this.query("SELECT time FROM _dws_alarm")[0] as { time: number } | undefined)?.time ?? null;
  }

  private writeAlarm(time: number | null): void {
    if (time === null) this.query("DELETE FROM _dws_alarm");
    else this.query("INSERT OR REPLACE INTO _dws_alarm (id, time) VALUES (1, ?)", [time]);
    if (this.firing) this.firing.replaced = true;
    this.schedule();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    const { onAlarm } = this;
    const time = onAlarm && !this.firing ? this.storedAlarm() : null;
    if (!onAlarm || time === null) return;
    const wake = (): void => (Date.now() < time ? this.schedule() : this.fire(onAlarm, time));
    this.timer = setTimeout(wake, Math.max(0, Math.min(time - Date.now(), MAX_TIMER_MS))).unref();
  }

  /** The time stays stored until the handler has run, so that a process that exits first loses nothing. */
  private fire(handler: (scheduledTime: number) => Promise<void>, time: number): void {
    const firing: NonNullable<typeof this.firing> = { replaced: false };
    const end = (next: number | null): void => {
      this.firing = undefined;
      if (firing.replaced) this.schedule();
      else this.writeAlarm(next);
    };
    this.firing = firing;
    firing.done = handler(time).then(
      () => end(null),
      (error) => {
        console.error("durable-workspace: the alarm failed and will run again", error);
        end(Date.now() + ALARM_RETRY_MS);
      },
    );
  }

  private query(text: string, parameters: unknown[] = []): unknown[] {
    if (!this.database) throw new WorkspaceError("CLOSED", "the workspace was closed");
    let statement = this.statements.get(text);
    if (!statement) {
      if (this.statements.size >= MAX_STATEMENTS) this.forgetStatements();
      statement = this.database.prepare(text);
      this.statements.set(text, statement);
    }
    if (statement.reader !== false) return statement.all(...parameters);
    statement.run(...parameters);
    return [];
  }

  private value(text: string): number {
    return Object.values(this.query(text)[0] as Record<string, number>)[0] ?? 0;
  }

  private forgetStatements(): void {
    for (const statement of this.statements.values()) statement.finalize?.();
    this.statements.clear();
  }
}
