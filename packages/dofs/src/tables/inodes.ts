import { fromByteString, fromHex, toByteString, toHex } from "../bytes.ts";
import { EMPTY_CONTENT } from "../content.ts";
import { type ChunkRef, type Inode, type InodeId, NO_XATTRS } from "../model.ts";
import { blobBytes, type Sql, type SqlBlob, type SqlValue } from "../sql.ts";
import type { Inherited } from "./inherited.ts";

/** All but `id`. Past rows are copied by position, so both tables take their columns from here. */
export const INODE_COLUMNS = `
    rev INTEGER NOT NULL,
    mode INTEGER NOT NULL, uid INTEGER NOT NULL, gid INTEGER NOT NULL,
    nlink INTEGER NOT NULL, rdev INTEGER NOT NULL, size INTEGER NOT NULL,
    atime_s INTEGER NOT NULL, atime_ns INTEGER NOT NULL,
    mtime_s INTEGER NOT NULL, mtime_ns INTEGER NOT NULL,
    ctime_s INTEGER NOT NULL, ctime_ns INTEGER NOT NULL,
    parent INTEGER NOT NULL, name TEXT NOT NULL,
    xattrs TEXT, inline BLOB, chunks BLOB`;

export const INODES_SCHEMA = [`CREATE TABLE dws_inodes (id INTEGER PRIMARY KEY, ${INODE_COLUMNS})`];

export interface InodeRow {
  id: number;
  rev: number;
  mode: number;
  uid: number;
  gid: number;
  nlink: number;
  rdev: number;
  size: number;
  atime_s: number;
  atime_ns: number;
  mtime_s: number;
  mtime_ns: number;
  ctime_s: number;
  ctime_ns: number;
  parent: number;
  name: string;
  xattrs: string | null;
  inline: SqlBlob | null;
  chunks: SqlBlob | null;
}

/** The `chunks` column repeats a big-endian window number and a hash. */
const WINDOW_BYTES = 4;
const REF_BYTES = WINDOW_BYTES + 32;

function packRefs(refs: readonly ChunkRef[]): Uint8Array {
  const bytes = new Uint8Array(refs.length * REF_BYTES);
  const view = new DataView(bytes.buffer);
  refs.forEach(([window, hash], i) => {
    view.setUint32(i * REF_BYTES, window);
    bytes.set(fromHex(hash), i * REF_BYTES + WINDOW_BYTES);
  });
  return bytes;
}

export function unpackRefs(blob: SqlBlob): ChunkRef[] {
  const bytes = blobBytes(blob);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const refs: ChunkRef[] = [];
  for (let at = 0; at + REF_BYTES <= bytes.length; at += REF_BYTES) {
    refs.push([view.getUint32(at), toHex(bytes.subarray(at + WINDOW_BYTES, at + REF_BYTES))]);
  }
  return refs;
}

export function inodeFromRow(row: InodeRow): Inode {
  return {
    id: row.id,
    rev: row.rev,
    mode: row.mode,
    uid: row.uid,
    gid: row.gid,
    nlink: row.nlink,
    rdev: row.rdev,
    atime: [row.atime_s, row.atime_ns],
    mtime: [row.mtime_s, row.mtime_ns],
    ctime: [row.ctime_s, row.ctime_ns],
    xattrs: row.xattrs ? JSON.parse(row.xattrs) : NO_XATTRS,
    content: {
      size: row.size,
      inline: row.inline ? toByteString(blobBytes(row.inline)) : "",
      chunks: row.chunks ? unpackRefs(row.chunks) : EMPTY_CONTENT.chunks,
    },
    parent: row.parent,
    name: row.name,
  };
}

export function valuesOf(inode: Inode): SqlValue[] {
  const { id, rev, mode, uid, gid, nlink, rdev, atime, mtime, ctime, parent, name, xattrs } = inode;
  const { size, inline, chunks } = inode.content;
  // biome-ignore format: in the lines of INODE_COLUMNS
  return [
    id, rev,
    mode, uid, gid,
    nlink, rdev, size,
    atime[0], atime[1],
    mtime[0], mtime[1],
    ctime[0], ctime[1],
    parent, name,
    xattrs.length > 0 ? JSON.stringify(xattrs) : null,
    inline ? fromByteString(inline) : null,
    chunks.length > 0 ? packRefs(chunks) : null,
  ];
}

const ROW = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
/** As many as fit in the 100 parameters that a statement may have. */
const ROWS_PER_STATEMENT = 5;
/** By the number of rows. */
const PUT_ROWS = Array.from(
  { length: ROWS_PER_STATEMENT + 1 },
  (_, rows) => `INSERT OR REPLACE INTO dws_inodes VALUES ${Array(rows).fill(ROW).join()}`,
);

export class Inodes {
  constructor(
    private readonly sql: Sql,
    private readonly inherited: Inherited,
  ) {}

  get(id: InodeId): Inode | undefined {
    const [row] = this.sql.query<InodeRow>("SELECT * FROM dws_inodes WHERE id = ?", id);
    return row ? inodeFromRow(row) : this.inherited.inode(id);
  }

  put(inodes: readonly Inode[]): void {
    if (this.inherited.image) this.inherited.hideInodes(inodes.map(({ id }) => id));
    for (let at = 0; at < inodes.length; at += ROWS_PER_STATEMENT) {
      const page = inodes.slice(at, at + ROWS_PER_STATEMENT);
      const values: SqlValue[] = [];
      for (const inode of page) values.push(...valuesOf(inode));
      this.sql.query(PUT_ROWS[page.length] ?? "", ...values);
    }
  }

  delete(id: InodeId): void {
    this.inherited.hideInodes([id]);
    this.sql.query("DELETE FROM dws_inodes WHERE id = ?", id);
  }
}
