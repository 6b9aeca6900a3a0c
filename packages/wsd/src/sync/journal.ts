import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import type { ChunkLocation } from "../replica/messages.ts";
import { StartError } from "../start-error.ts";

/** The layout of a cache folder: this file's tables, `Commit` as JSON, and `ChunkLocation`. In 1 no chunk has gaps. */
const FORMAT = 2;
/** A killed daemon's lock lasts until its last thread has gone. */
const LOCK_WAIT_MS = 2000;
const WAL_BYTES = 1024 * 1024;

export interface JournalledCommit {
  id: number;
  json: string;
  chunks: ChunkLocation[];
}

/**
 * The commits that the authority has not acknowledged, so that a daemon that restarts on this cache can send them.
 * It is not synced to disk: it must outlive the process, and what must outlive the machine waits for the authority.
 */
export class Journal {
  /** The folder that holds the segments. */
  readonly segments: string;
  private readonly db: Database.Database;
  private readonly insert: Database.Statement<[string, string]>;
  private readonly delete: Database.Statement<[number]>;

  constructor(folder: string) {
    this.segments = join(folder, "segments");
    mkdirSync(this.segments, { recursive: true, mode: 0o700 });
    this.db = open(folder);
    this.insert = this.db.prepare("INSERT INTO commits (json, chunks) VALUES (?, ?)");
    this.delete = this.db.prepare("DELETE FROM commits WHERE id = ?");
  }

  /** The identity of the workspace that this cache belongs to. */
  get workspace(): string | undefined {
    return this.db.prepare<[], string>("SELECT identity FROM workspace").pluck().get();
  }

  bind(identity: string): void {
    if (this.workspace === undefined) this.db.prepare("INSERT INTO workspace (identity) VALUES (?)").run(identity);
  }

  add(json: string, chunks: ChunkLocation[]): number {
    return Number(this.insert.run(json, JSON.stringify(chunks)).lastInsertRowid);
  }

  replace(id: number, json: string, chunks: ChunkLocation[]): void {
    this.db.prepare("UPDATE commits SET json = ?, chunks = ? WHERE id = ?").run(json, JSON.stringify(chunks), id);
  }

  /** Makes a commit the oldest, with this text. Returns its new id. */
  moveToFront(id: number, json: string): number {
    const front = (this.db.prepare<[], number>("SELECT min(id) FROM commits").pluck().get() ?? id) - 1;
    this.db.prepare("UPDATE commits SET id = ?, json = ? WHERE id = ?").run(front, json, id);
    return front;
  }

  remove(id: number): void {
    this.delete.run(id);
  }

  oldest(): JournalledCommit | undefined {
    const row = this.db
      .prepare<[], { id: number; json: string; chunks: string }>(
        "SELECT id, json, chunks FROM commits ORDER BY id LIMIT 1",
      )
      .get();
    return row && { ...row, chunks: JSON.parse(row.chunks) };
  }

  /** Only for when nothing is pending. Segments are not indexed on disk, so no later run could use them. */
  clearSegments(): void {
    for (const name of readdirSync(this.segments)) if (/^\d+$/.test(name)) rmSync(join(this.segments, name));
  }

  close(): void {
    this.db.close();
  }
}

function open(folder: string): Database.Database {
  const file = join(folder, "journal.sqlite");
  try {
    const db = new Database(file, { timeout: LOCK_WAIT_MS });
    // The exclusive lock is what keeps a second daemon out of this folder.
    db.pragma("locking_mode = EXCLUSIVE");
    db.pragma("journal_mode = WAL");
    db.pragma("synchronous = OFF");
    db.pragma(`journal_size_limit = ${WAL_BYTES}`);
    db.pragma("cache_size = 100");
    const format = Number(db.pragma("user_version", { simple: true }));
    if (format > FORMAT) throw new StartError(`the cache folder ${folder} is from a newer release; upgrade wsd`);
    db.exec(`
      BEGIN IMMEDIATE;
      CREATE TABLE IF NOT EXISTS workspace (identity TEXT NOT NULL);
      CREATE TABLE IF NOT EXISTS commits (id INTEGER PRIMARY KEY, json TEXT NOT NULL, chunks TEXT NOT NULL);
      PRAGMA user_version = ${FORMAT};
      COMMIT`);
    return db;
  } catch (error) {
    if (!(error instanceof Database.SqliteError)) throw error;
    if (error.code === "SQLITE_BUSY") throw new StartError(`another daemon is using the cache folder ${folder}`);
    throw new StartError(`cannot open ${file}: ${error.message}. Move the cache folder aside to start without it`);
  }
}
