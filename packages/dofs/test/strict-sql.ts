import Database from "better-sqlite3";

const MAX_PARAMETERS = 100;
const MAX_STATEMENT_BYTES = 100_000;
const MAX_ROW_BYTES = 2_000_000;
const REFUSED = /^\s*(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|ATTACH|VACUUM|PRAGMA\s+user_version|CREATE\s+TEMP)/i;

/** Rows come as arrays, since the addon is slow at making objects. */
function prepare(db, text) {
  const statement = db.prepare(text);
  const columns = statement.reader ? statement.raw().columns() : undefined;
  return { statement, columns: columns?.map(({ name }) => name) };
}

/** The store's `Sql` on better-sqlite3, with a Durable Object's limits, those that local workerd skips included. */
export function strictSql(file = ":memory:") {
  const db = new Database(file);
  const statements = new Map();
  const counts = { rowsWritten: 0, rowsReturned: 0 };
  const transaction = db.transaction((work) => work());
  const size = db
    .prepare(
      "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    )
    .pluck();
  return {
    db,
    counts,
    query(text, ...parameters) {
      if (REFUSED.test(text)) throw new Error(`a Durable Object refuses this statement: ${text}`);
      if (text.length > MAX_STATEMENT_BYTES) throw new Error("statement too long");
      if (parameters.length > MAX_PARAMETERS) throw new Error("too many parameters");
      let bytes = 0;
      for (const value of parameters) {
        if (typeof value === "bigint" || value === undefined) throw new Error(`cannot bind ${typeof value}: ${text}`);
        bytes += typeof value === "string" ? Buffer.byteLength(value) : (value?.byteLength ?? 8);
      }
      if (bytes > MAX_ROW_BYTES) throw new Error("row too large");
      if (!statements.has(text)) statements.set(text, prepare(db, text));
      const { statement, columns } = statements.get(text);
      if (!columns) {
        counts.rowsWritten += statement.run(...parameters).changes;
        return [];
      }
      const rows = statement.all(...parameters).map((values) => {
        const row = {};
        for (let i = 0; i < columns.length; i++) row[columns[i]] = values[i];
        return row;
      });
      counts.rowsReturned += rows.length;
      return rows;
    },
    transaction,
    size: () => size.get(),
  };
}
