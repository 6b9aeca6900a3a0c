/** Gives back the room that scattered deletes left inside pages. A Durable Object refuses VACUUM. */
import { blobBytes, type Sql, type SqlValue } from "../sql.ts";
import type { Steps } from "./references.ts";

/** A longer row lies mostly in overflow pages, which are full already. */
const SHORT_BYTES = 16 * 1024;
const ROWS_PER_STEP = 400;

const TABLES = [
  { table: "dws_chunks", key: ["slot"], start: [-1], bytes: "ifnull(length(data), 0)" },
  { table: "dws_packs", key: ["id"], start: [0], bytes: "length(members)" },
  {
    table: "dws_inodes",
    key: ["id"],
    start: [0],
    bytes: "ifnull(length(chunks), 0) + ifnull(octet_length(xattrs), 0)",
  },
  { table: "dws_dirents", key: ["parent", "name"], start: [0, ""], bytes: "0" },
];

type Row = Record<string, SqlValue | ArrayBuffer>;

const parameter = (value: Row[string] = null): SqlValue => (value instanceof ArrayBuffer ? blobBytes(value) : value);

/** Deletes runs of rows and inserts them again, unchanged and in order. That is two rows written for each. */
export function* repack(sql: Sql): Steps {
  for (const { table, key, start, bytes } of TABLES) {
    const [columns, slots] = [key.join(", "), key.map(() => "?").join(", ")];
    const keyOf = (row: Row): SqlValue[] => key.map((column) => parameter(row[column]));
    for (let after: SqlValue[] = start; ; yield) {
      const last = sql
        .query<Row>(
          `SELECT ${columns} FROM ${table} WHERE (${columns}) > (${slots}) ORDER BY ${columns} LIMIT ?`,
          ...after,
          ROWS_PER_STEP,
        )
        .at(-1);
      if (!last) break;
      const run = `FROM ${table} WHERE (${columns}) > (${slots}) AND (${columns}) <= (${slots}) AND ${bytes} <= ${SHORT_BYTES}`;
      const bounds = [...after, ...keyOf(last)];
      after = keyOf(last);
      const rows = sql.query<Row>(`SELECT * ${run} ORDER BY ${columns}`, ...bounds);
      sql.query(`DELETE ${run}`, ...bounds);
      for (const row of rows) {
        const values = Object.values(row).map(parameter);
        sql.query(`INSERT INTO ${table} VALUES (${values.map(() => "?").join(", ")})`, ...values);
      }
    }
  }
}
