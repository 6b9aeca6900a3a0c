/** Finds the chunks that current, inherited and past inode rows name. */
import type { Hash, InodeId } from "../model.ts";
import type { Sql, SqlBlob } from "../sql.ts";
import type { Inherited } from "../tables/inherited.ts";
import { unpackRefs } from "../tables/inodes.ts";

/** Work that pauses at each `yield`, where other commits may land. No SQL cursor stays open across one. */
export type Steps<Result = void> = Generator<void, Result, void>;

export type ReferenceVisitor = (id: InodeId, hash: Hash) => void;

interface Row {
  id: InodeId;
  died: number;
  bytes: number | null;
  chunks: SqlBlob | null;
}

const ROWS_PER_STEP = 1000;
/** A longer chunk list is read in a step of its own. */
const SHORT_LIST_BYTES = 1024;
const LISTS = `length(chunks) AS bytes, iif(length(chunks) <= ${SHORT_LIST_BYTES}, chunks, NULL) AS chunks`;

function* visitRows(sql: Sql, rows: Row[], visit: ReferenceVisitor): Steps {
  for (const { id, chunks } of rows) for (const [, hash] of chunks ? unpackRefs(chunks) : []) visit(id, hash);
  for (const { id, died, bytes, chunks } of rows) {
    if (chunks || !bytes) continue;
    yield;
    const [row] = died
      ? sql.query<Row>("SELECT chunks FROM dws_past_inodes WHERE id = ? AND died = ?", id, died)
      : sql.query<Row>("SELECT chunks FROM dws_inodes WHERE id = ?", id);
    for (const [, hash] of row?.chunks ? unpackRefs(row.chunks) : []) visit(id, hash);
  }
}

/** Each reference is visited in the step that read it. Rows that commits write meanwhile may be missed. */
export function* visitReferences(
  { sql, inherited }: { sql: Sql; inherited: Inherited },
  visit: ReferenceVisitor,
): Steps {
  for (const inodes of inherited.allInodes()) {
    for (const { id, content } of inodes) for (const [, hash] of content.chunks) visit(id, hash);
    yield;
  }
  for (let after: Row | undefined, more = true; more; more = after !== undefined) {
    const query = `SELECT id, 0 AS died, ${LISTS} FROM dws_inodes WHERE id > ? ORDER BY id LIMIT ?`;
    const rows: Row[] = sql.query<Row>(query, after?.id ?? 0, ROWS_PER_STEP);
    yield* visitRows(sql, rows, visit);
    after = rows[ROWS_PER_STEP - 1];
    yield;
  }
  for (let after: Row | undefined, more = true; more; more = after !== undefined) {
    const query = `SELECT id, died, ${LISTS} FROM dws_past_inodes WHERE (id, died) > (?, ?) ORDER BY id, died LIMIT ?`;
    const rows: Row[] = sql.query<Row>(query, after?.id ?? 0, after?.died ?? 0, ROWS_PER_STEP);
    yield* visitRows(sql, rows, visit);
    after = rows[ROWS_PER_STEP - 1];
    yield;
  }
}

/** The references of an inode's current row, and of the past row that revision `rev` made of it. */
export function* visitWritten(sql: Sql, ids: InodeId[], rev: number, visit: ReferenceVisitor): Steps {
  for (let at = 0; at < ids.length; at += ROWS_PER_STEP) {
    if (at > 0) yield;
    const batch = JSON.stringify(ids.slice(at, at + ROWS_PER_STEP));
    const rows = sql.query<Row>(
      `SELECT id, 0 AS died, ${LISTS} FROM dws_inodes WHERE id IN (SELECT value FROM json_each(?))
       UNION ALL
       SELECT id, died, ${LISTS} FROM dws_past_inodes WHERE id IN (SELECT value FROM json_each(?)) AND died = ?`,
      batch,
      batch,
      rev,
    );
    yield* visitRows(sql, rows, visit);
  }
}
