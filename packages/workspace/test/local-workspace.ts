import { Core } from "../../core/src/core.ts";
import { strictSql } from "../../dofs/test/strict-sql.ts";
import { Fs } from "../../vfs/src/fs.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";

/** The shape of `ctx.storage` on better-sqlite3. The alarm is only a value: a test fires it. */
export function localStorage(sql = strictSql()) {
  const storage = {
    alarm: null,
    sql: {
      exec(statement, ...parameters) {
        const written = sql.counts.rowsWritten;
        const rows = sql.query(statement, ...parameters);
        return { toArray: () => rows, rowsRead: rows.length, rowsWritten: sql.counts.rowsWritten - written };
      },
      get databaseSize() {
        return sql.size();
      },
    },
    transactionSync: sql.transaction,
    getAlarm: async () => storage.alarm,
    async setAlarm(time) {
      storage.alarm = time;
    },
    async deleteAlarm() {
      storage.alarm = null;
    },
  };
  return storage;
}

export function localCore(options = {}, runtime = {}) {
  return new Core({ storage: localStorage(), ...options }, { codec: nativeCodec, ...runtime });
}

export function localFs(options = {}) {
  const core = localCore(options);
  return { core, fs: new Fs(core) };
}
