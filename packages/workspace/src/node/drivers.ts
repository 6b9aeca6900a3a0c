/** Opens a SQLite file with whichever driver this runtime has. All three have the same few calls. */
import { createRequire } from "node:module";
import { WorkspaceError } from "../../../core/src/errors.ts";

export type SqliteDriver = "better-sqlite3" | "node:sqlite" | "bun:sqlite";

export interface Statement {
  /** Only better-sqlite3 has it, and refuses `all` where it is false. */
  readonly reader?: boolean;
  all(...parameters: unknown[]): unknown[];
  run(...parameters: unknown[]): unknown;
  /** Only bun:sqlite has it, and keeps the file locked until it is called. */
  finalize?(): void;
}

export interface Database {
  prepare(statement: string): Statement;
  close(): void;
}

type DatabaseClass = new (file: string) => Database;

const load = createRequire(import.meta.url);

/** conda-forge's Bun loads the system's SQLite, but asks for it by a name that Linux does not find. */
function bunDatabase(): DatabaseClass {
  const { Database } = load("bun:sqlite");
  try {
    new Database(":memory:").close();
  } catch (error) {
    if (!/cannot open shared object/.test(String(error))) throw error;
    Database.setCustomSQLite("libsqlite3.so.0");
  }
  return Database;
}

const CLASSES: Record<SqliteDriver, () => DatabaseClass> = {
  "better-sqlite3": () => load("better-sqlite3"),
  "node:sqlite": () => load("node:sqlite").DatabaseSync,
  "bun:sqlite": bunDatabase,
};

/** better-sqlite3 loads its binary only for the first database, so one is opened to see that it works. */
function probe(driver: SqliteDriver): DatabaseClass {
  const Class = CLASSES[driver]();
  const database = new Class(":memory:");
  try {
    // The store needs these two functions, and so SQLite 3.43.
    database.prepare("SELECT unhex(''), octet_length('')").finalize?.();
  } finally {
    database.close();
  }
  return Class;
}

export function openDatabase(file: string, wanted?: SqliteDriver): { database: Database; driver: SqliteDriver } {
  if (wanted !== undefined && !Object.hasOwn(CLASSES, wanted)) {
    throw new WorkspaceError("EINVAL", `unknown driver "${wanted}"; use ${Object.keys(CLASSES).join(", ")}`);
  }
  const usual: SqliteDriver[] = process.versions.bun ? ["bun:sqlite"] : ["better-sqlite3", "node:sqlite"];
  const failures: string[] = [];
  for (const driver of wanted ? [wanted] : usual) {
    let Class: DatabaseClass;
    try {
      Class = probe(driver);
    } catch (error) {
      failures.push(`${driver}: ${String((error as Error).message).split("\n")[0]}`);
      continue;
    }
    return { database: new Class(file), driver };
  }
  const advice = "install better-sqlite3, or use Node 22.13 or later, or Bun, with SQLite 3.43 or later";
  throw new WorkspaceError("ENOTSUP", `no SQLite driver works here (${failures.join("; ")}); ${advice}`);
}
