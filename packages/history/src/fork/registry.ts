/**
 * Who holds which object in a family of forks. It has an object of its own, so that it outlives any member. An image
 * holds its objects for as long as a member holds the image, so a fork costs two rows here however large it is.
 */

import {
  deleteFamily,
  type Family,
  type Hash,
  isImageName,
  KEYS_PER_CALL,
  keyOf,
  migrate,
  needBucket,
  type RegistryCalls,
  Turns,
} from "../../../dofs/src/index.ts";
import type { PartHost } from "../../../exec/src/part.ts";
import type { HistoryOptions } from "../types.ts";

const MIGRATIONS = [
  [
    "CREATE TABLE dws_members (member TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE dws_holds (hash TEXT NOT NULL, member TEXT NOT NULL, PRIMARY KEY (hash, member)) WITHOUT ROWID",
  ],
];

export function registryCalls({ core, view }: PartHost<HistoryOptions>): RegistryCalls {
  const { sql } = core;
  const turns = new Turns();

  /** One call at a time, so that a hold is never granted while its chunk is being deleted. */
  const inTurn = <T>(work: () => Promise<T>): Promise<T> =>
    turns.take(() => {
      core.closed.throwIfAborted();
      sql.transaction(() => migrate(sql, "registry", MIGRATIONS));
      return work();
    });

  /** The rows go last, so that a call cut short can be repeated. */
  async function release(family: Family, member: string, hashes: Hash[]): Promise<void> {
    const list = JSON.stringify(hashes);
    const unheld = sql.query<{ value: Hash }>(
      "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM dws_holds WHERE hash = value AND member <> ?)",
      list,
      member,
    );
    const names = unheld.map(({ value }) => value);
    for (const image of names.filter(isImageName)) {
      for (let after: Hash | undefined = ""; after !== undefined; ) after = await releaseSome(family, image, after);
    }
    const keys = names.filter((name) => !isImageName(name)).map((name) => keyOf(family, name));
    if (keys.length > 0) await needBucket(core.bucket).delete(keys);
    sql.query("DELETE FROM dws_holds WHERE hash IN (SELECT value FROM json_each(?)) AND member = ?", list, member);
  }

  async function leave(family: Family, member: string, after: Hash): Promise<Hash | undefined> {
    if (sql.query("SELECT 1 FROM dws_members WHERE member <> ? LIMIT 1", member).length === 0) {
      await deleteFamily(needBucket(core.bucket), family);
      await view().destroy();
      return undefined;
    }
    const next = await releaseSome(family, member, after);
    if (next === undefined) sql.query("DELETE FROM dws_members WHERE member = ?", member);
    return next;
  }

  /** Returns where to go on, if the holder may have more. */
  async function releaseSome(family: Family, holder: string, after: Hash): Promise<Hash | undefined> {
    const page = sql.query<{ hash: Hash; held: number }>(
      "SELECT hash, max(member = ?) AS held FROM dws_holds WHERE hash > ? GROUP BY hash ORDER BY hash LIMIT ?",
      holder,
      after,
      KEYS_PER_CALL,
    );
    const held = page.flatMap(({ hash, held }) => (held ? [hash] : []));
    await release(family, holder, held);
    return page[KEYS_PER_CALL - 1]?.hash;
  }

  return {
    hold: (member, hashes) =>
      inTurn(async () => {
        if (!isImageName(member)) sql.query("INSERT OR IGNORE INTO dws_members VALUES (?)", member);
        sql.query("INSERT OR IGNORE INTO dws_holds SELECT value, ? FROM json_each(?)", member, JSON.stringify(hashes));
      }),
    release: (...values) => inTurn(() => release(...values)),
    leave: (...values) => inTurn(() => leave(...values)),
  };
}
