/**
 * Reads many inodes in one query. Most of a query's cost is the way from SQLite to JavaScript, so a page of a listing
 * travels as one JSON value, and counts are summed in SQL.
 */
import { fromHex, toByteString } from "../bytes.ts";
import { EMPTY_CONTENT } from "../content.ts";
import { type InodeId, MOUNT_OWNER, type Name, S_IFLNK, S_IFMT, S_IFREG } from "../model.ts";
import type { Sql } from "../sql.ts";
import type { ListedEntry } from "./dirents.ts";
import type { Inherited } from "./inherited.ts";

/** At worst an entry is 10 KB of JSON, for a symlink, and a value is at most 2 MB. */
const PAGE_ENTRIES = 180;

type Row = [
  name: Name,
  id: InodeId,
  mode: number,
  nlink: number,
  size: number,
  mtimeS: number,
  mtimeNs: number,
  // These four count from the mtime. They are mostly small, which is quicker to write and to parse.
  atimeS: number,
  atimeNs: number,
  ctimeS: number,
  ctimeNs: number,
  inline: string,
  hash: string,
];

/** The `chunks` column repeats a 4-byte window number and a hash. A bare `LIMIT ?` is planned again at each run. */
const QUERY = `SELECT '[' || ifnull(group_concat(entry), '') || ']' AS page FROM (
  SELECT json_array(
    d.name, i.id, i.mode, i.nlink, i.size, i.mtime_s, i.mtime_ns,
    i.atime_s - i.mtime_s, i.atime_ns - i.mtime_ns, i.ctime_s - i.mtime_s, i.ctime_ns - i.mtime_ns,
    iif(i.size <= ? OR i.mode & ${S_IFMT} = ${S_IFLNK}, hex(i.inline), ''),
    iif(i.size <= ?, lower(hex(substr(i.chunks, 5, 32))), '')
  ) AS entry
  FROM dws_dirents d JOIN dws_inodes i ON i.id = d.child
  WHERE d.parent = ? AND d.name > ? ORDER BY d.name LIMIT +?
)`;

/** See `Store.glance`. */
export function glance(
  sql: Sql,
  parent: InodeId,
  after: Name,
  limit: number,
  contentUpTo: number,
): { entries: ListedEntry[]; done: boolean } {
  const entries: ListedEntry[] = [];
  while (entries.length < limit) {
    const count = Math.min(PAGE_ENTRIES, limit - entries.length);
    const [result] = sql.query<{ page: string }>(
      QUERY,
      contentUpTo,
      contentUpTo,
      parent,
      entries.at(-1)?.name ?? after,
      count,
    );
    const rows: Row[] = JSON.parse(result?.page ?? "[]");
    for (const row of rows) entries.push(toEntry(parent, row));
    if (rows.length < count) return { entries, done: true };
  }
  return { entries, done: false };
}

function toEntry(parent: InodeId, row: Row): ListedEntry {
  const [name, id, mode, nlink, size, mtimeS, mtimeNs, atimeS, atimeNs, ctimeS, ctimeNs, inline, hash] = row;
  return {
    name,
    inode: {
      id,
      parent,
      name,
      mode,
      nlink,
      atime: [mtimeS + atimeS, mtimeNs + atimeNs],
      mtime: [mtimeS, mtimeNs],
      ctime: [mtimeS + ctimeS, mtimeNs + ctimeNs],
      content: {
        size,
        inline: inline && toByteString(fromHex(inline)),
        chunks: hash ? [[0, hash]] : EMPTY_CONTENT.chunks,
      },
      rev: 0,
      uid: MOUNT_OWNER,
      gid: MOUNT_OWNER,
      rdev: 0,
      xattrs: [],
    },
  };
}

export interface FileCount {
  files: number;
  bytes: number;
  /** The id to go on from, if there may be more. */
  next?: InodeId;
}

export function countFiles(sql: Sql, inherited: Inherited, after: InodeId, limit: number): FileCount {
  const image = inherited.files(after, limit);
  const [step] = sql.query<FileCount & { rows: number }>(
    `SELECT count(*) AS rows, max(id) AS next, total(file) AS files, total(file * size) AS bytes
     FROM (SELECT id, size, mode & ${S_IFMT} = ${S_IFREG} AS file FROM dws_inodes
           WHERE id > ? AND id <= ? ORDER BY id LIMIT ?)`,
    after,
    image.next ?? Number.MAX_SAFE_INTEGER,
    limit,
  );
  const next = step?.rows === limit ? step.next : image.next;
  const more = image.files.filter(([id]) => id <= (next ?? id));
  const bytes = more.reduce((sum, [, size]) => sum + size, step?.bytes ?? 0);
  return { files: (step?.files ?? 0) + more.length, bytes, next };
}
