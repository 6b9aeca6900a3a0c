/** Where an import waits, outside the tree, until the whole archive is known to be good. */
import {
  type Attributes,
  type ByteString,
  blobBytes,
  type ChunkRef,
  type Content,
  fromHex,
  type InodeId,
  isDirectory,
  migrate,
  type Origin,
  type Sql,
  type SqlBlob,
  toHex,
} from "../../dofs/src/index.ts";
import type { StatePage } from "./own-format.ts";

const MIGRATIONS = [
  [
    // `summary` is set once the archive is accepted. From then on the import is finished, even after a crash.
    "CREATE TABLE dws_imports (id TEXT PRIMARY KEY, summary TEXT) WITHOUT ROWID",
    // `path` is from the root. `chunks` is from `packRefs`. `pass` is 1 until the entry is in the tree, and then 2 for
    // a directory, whose times are set last. Names that are hard links of each other share a `family`.
    `CREATE TABLE dws_staged (
      import TEXT, pass INTEGER, path TEXT, family INTEGER, node TEXT NOT NULL, chunks BLOB,
      PRIMARY KEY (import, pass, path)
    ) WITHOUT ROWID`,
    `CREATE TABLE dws_staged_links (
      import TEXT, family INTEGER, inode INTEGER NOT NULL, PRIMARY KEY (import, family)
    ) WITHOUT ROWID`,
    "CREATE TABLE dws_staged_state (import TEXT, number INTEGER, page TEXT NOT NULL, PRIMARY KEY (import, number))",
  ],
];

const ROWS_PER_STEP = 500;

export interface StagedNode {
  attributes: Attributes;
  content: Content;
  /** A directory that has no entry of its own. One that exists keeps its attributes. */
  implied?: true;
  family?: number;
}

export interface Staged extends StagedNode {
  path: ByteString;
  pass: 1 | 2;
}

export interface ImportSummary {
  origin: Origin;
  path: string;
  entries: number;
  bytes: number;
  unended?: true;
}

type Row = Pick<Staged, "path" | "pass"> & { family: number | null; node: string; chunks: SqlBlob | null };

/** Each reference is a window number of 4 bytes and a hash of 32. */
const packRefs = (refs: readonly ChunkRef[]): Uint8Array =>
  fromHex(refs.map(([window, hash]) => window.toString(16).padStart(8, "0") + hash).join(""));

const unpackRefs = (blob: SqlBlob): ChunkRef[] =>
  (toHex(blobBytes(blob)).match(/.{72}/g) ?? []).map((ref) => [Number.parseInt(ref.slice(0, 8), 16), ref.slice(8)]);

function stagedOf({ path, pass, family, node, chunks }: Row): Staged {
  const { size, inline, ...rest } = JSON.parse(node) as Omit<StagedNode, "content"> & Omit<Content, "chunks">;
  const content = { size, inline, chunks: chunks ? unpackRefs(chunks) : [] };
  return { ...rest, path, pass, content, family: family ?? undefined };
}

export function openStaging(sql: Sql): void {
  migrate(sql, "archive", MIGRATIONS);
}

export const stagedImports = (sql: Sql): StagingTables[] =>
  sql.query<{ id: string }>("SELECT id FROM dws_imports").map(({ id }) => new StagingTables(sql, id));

/** One import's rows. */
export class StagingTables {
  constructor(
    private readonly sql: Sql,
    readonly id: string,
  ) {}

  begin(): void {
    this.sql.query("INSERT INTO dws_imports (id) VALUES (?)", this.id);
  }

  accept(summary: ImportSummary): void {
    this.sql.query("UPDATE dws_imports SET summary = ? WHERE id = ?", JSON.stringify(summary), this.id);
  }

  /** Undefined until the archive is accepted. */
  get summary(): ImportSummary | undefined {
    const [row] = this.sql.query<{ summary: string | null }>("SELECT summary FROM dws_imports WHERE id = ?", this.id);
    return row?.summary ? JSON.parse(row.summary) : undefined;
  }

  get(path: ByteString): Staged | undefined {
    const query = "SELECT * FROM dws_staged WHERE import = ? AND pass = 1 AND path = ?";
    return this.sql.query<Row>(query, this.id, path).map(stagedOf)[0];
  }

  put(path: ByteString, { attributes, implied, family, content }: StagedNode, pass: Staged["pass"] = 1): void {
    this.sql.query(
      "INSERT OR REPLACE INTO dws_staged (import, pass, path, family, node, chunks) VALUES (?, ?, ?, ?, ?, ?)",
      this.id,
      pass,
      path,
      family ?? null,
      JSON.stringify({ attributes, implied, size: content.size, inline: content.inline }),
      content.chunks.length > 0 ? packRefs(content.chunks) : null,
    );
  }

  /** Removes and returns the next entry to move in. A directory comes before its contents, and again after them. */
  take(): Staged | undefined {
    const query = "SELECT * FROM dws_staged WHERE import = ? ORDER BY pass, path LIMIT 1";
    const [staged] = this.sql.query<Row>(query, this.id).map(stagedOf);
    if (!staged) return undefined;
    const { pass, path, attributes, implied } = staged;
    this.sql.query("DELETE FROM dws_staged WHERE import = ? AND pass = ? AND path = ?", this.id, pass, path);
    if (pass === 1 && isDirectory(attributes) && !implied) this.put(path, staged, 2);
    return staged;
  }

  inodeOf(family: number): InodeId | undefined {
    const query = "SELECT inode FROM dws_staged_links WHERE import = ? AND family = ?";
    return this.sql.query<{ inode: InodeId }>(query, this.id, family)[0]?.inode;
  }

  setInode(family: number, inode: InodeId): void {
    const query = "INSERT OR REPLACE INTO dws_staged_links (import, family, inode) VALUES (?, ?, ?)";
    this.sql.query(query, this.id, family, inode);
  }

  putState(number: number, state: StatePage): void {
    const query = "INSERT INTO dws_staged_state (import, number, page) VALUES (?, ?, ?)";
    this.sql.query(query, this.id, number, JSON.stringify(state));
  }

  takeState(): StatePage | undefined {
    const [row] = this.sql.query<{ page: string }>(
      `DELETE FROM dws_staged_state
       WHERE rowid = (SELECT rowid FROM dws_staged_state WHERE import = ? ORDER BY number LIMIT 1) RETURNING page`,
      this.id,
    );
    return row && JSON.parse(row.page);
  }

  /** Deletes some of the import's rows, and returns true once all are gone. */
  discardSome(): boolean {
    const keys = { dws_staged: "import, pass, path", dws_staged_links: "import, family", dws_staged_state: "rowid" };
    for (const [table, key] of Object.entries(keys)) {
      const deleted = this.sql.query(
        `DELETE FROM ${table} WHERE (${key}) IN (SELECT ${key} FROM ${table} WHERE import = ? LIMIT ?) RETURNING 1`,
        this.id,
        ROWS_PER_STEP,
      );
      if (deleted.length === ROWS_PER_STEP) return false;
    }
    this.sql.query("DELETE FROM dws_imports WHERE id = ?", this.id);
    return true;
  }
}
