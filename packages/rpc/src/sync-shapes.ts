/** What a valid sync request and reply look like. Whether an operation may apply is for the store to say. */
import type * as dofs from "../../dofs/src/index.ts";
import {
  ERRNOS,
  FILE_TYPES,
  MAX_COMMIT_OPERATIONS,
  MAX_FILE_CHUNKS,
  MAX_LISTED_ROWS,
  MAX_NAME_BYTES,
  MAX_SYMLINK_BYTES,
  MAX_USED_DIRECTORIES,
  MAX_USED_WINDOWS,
  MAX_WANTED_KEYS,
  MAX_WANTED_LISTINGS,
  MAX_XATTR_BYTES,
  MOUNT_OWNER,
  PERMISSION_BITS,
  S_IFMT,
} from "../../dofs/src/index.ts";
import { boolean, integer, list, nullable, object, oneOf, optional, tagged, text, tuple, where } from "./check.ts";
import { MAX_DOUBTS, MAX_HASHES_PER_CALL } from "./protocol.ts";

const UINT32_MAX = 2 ** 32 - 1;
/** For the lists that have no limit of their own. No honest message comes near it. */
const MAX_ROWS = 262_144;
const NOT_A_BYTE = /[\u0100-\uffff]/;

export const count = integer(0);
export const hash = text(64, 64, /[^0-9a-f]/);
export const replicaKey = text(1, 256);
export const execId = text(1, 256);

const id = integer(1);
const name = text(0, MAX_NAME_BYTES, NOT_A_BYTE);
const tag = text(1, 128);
const errno = oneOf(...ERRNOS);
const owner = integer(MOUNT_OWNER, UINT32_MAX);
const mode = where(integer(0, S_IFMT | PERMISSION_BITS), (bits) => FILE_TYPES.includes(bits & S_IFMT));
const time = tuple(integer(Number.MIN_SAFE_INTEGER), integer(0, 999_999_999));
const xattrName = text(1, MAX_NAME_BYTES, NOT_A_BYTE);
const xattrValue = text(0, MAX_XATTR_BYTES, NOT_A_BYTE);
const xattrs = where(list(tuple(xattrName, xattrValue), MAX_XATTR_BYTES), (pairs) =>
  pairs.every(([key], i) => key > (pairs[i - 1]?.[0] ?? "")),
);

const content = object<dofs.Content>({
  size: count,
  inline: text(0, MAX_SYMLINK_BYTES, NOT_A_BYTE),
  chunks: list(tuple(integer(0, UINT32_MAX), hash), MAX_FILE_CHUNKS),
});

const attributes = { mode, uid: owner, gid: owner, rdev: count, atime: time, mtime: time, ctime: time, xattrs };
const atEntry = { time, id, parent: id, name };

const operation = tagged<dofs.Operation>("op", {
  create: object<dofs.CreateOperation>({
    op: oneOf("create"),
    ...atEntry,
    attributes: object<dofs.Attributes>(attributes),
    content,
  }),
  link: object<dofs.LinkOperation>({ op: oneOf("link"), ...atEntry }),
  unlink: object<dofs.UnlinkOperation>({ op: oneOf("unlink"), ...atEntry, tag }),
  rename: object<dofs.RenameOperation>({
    op: oneOf("rename"),
    ...atEntry,
    toParent: id,
    toName: name,
    displaced: optional(object<{ id: number; tag: string }>({ id, tag })),
    exchange: optional(boolean),
  }),
  attributes: object<dofs.AttributesOperation>({
    op: oneOf("attributes"),
    time,
    id,
    change: object<dofs.rules.AttributeChange>({
      mode: optional(integer(0, S_IFMT | PERMISSION_BITS)),
      uid: optional(owner),
      gid: optional(owner),
      atime: optional(time),
      mtime: optional(time),
      xattr: optional(tuple(xattrName, nullable(xattrValue))),
    }),
  }),
  write: object<dofs.WriteOperation>({
    op: oneOf("write"),
    time,
    id,
    base: tag,
    content,
    mtime: time,
    late: optional(boolean),
  }),
});

const part = object<dofs.Commit["parts"][number]>({
  exec: optional(execId),
  operations: list(operation, MAX_COMMIT_OPERATIONS),
});

const commit = object<dofs.Commit>({
  replica: replicaKey,
  sequence: integer(1),
  parts: where(
    list(part, MAX_COMMIT_OPERATIONS),
    (parts) => parts.reduce((sum, { operations }) => sum + operations.length, 0) <= MAX_COMMIT_OPERATIONS,
  ),
  doubts: optional(list(execId, MAX_DOUBTS)),
  whereabouts: list(tuple(id, count, name, mode, owner, owner), MAX_ROWS),
  echo: optional(boolean),
  giveUp: optional(errno),
  heard: optional(count),
  overtaken: optional(list(id, 2 * MAX_COMMIT_OPERATIONS)),
});

const keys = (max: number) => object<dofs.Keys>({ inodes: list(id, max), entries: list(tuple(id, name), max) });

const workingSet = object<dofs.WorkingSet>({
  directories: list(tuple(id, count), MAX_USED_DIRECTORIES),
  windows: list(tuple(id, count), MAX_USED_WINDOWS),
});

export const syncRequest = object<dofs.SyncRequest>({
  cursor: optional(count),
  commit: optional(commit),
  want: keys(MAX_WANTED_KEYS),
  list: list(tuple(id, name), MAX_WANTED_LISTINGS),
  rows: integer(0, MAX_LISTED_ROWS),
  held: list(hash, MAX_HASHES_PER_CALL),
  room: optional(count),
  used: optional(workingSet),
  recall: optional(boolean),
});

const outcome = tagged<dofs.Outcome>("status", {
  applied: object<dofs.Applied>({
    status: oneOf("applied"),
    rev: count,
    exact: boolean,
    aliases: list(tuple(id, count), MAX_ROWS),
    refused: list(tuple(id, errno), MAX_ROWS),
  }),
  lacking: object<dofs.Lacking>({ status: oneOf("lacking"), hashes: list(hash, MAX_HASHES_PER_CALL) }),
});

export const syncReply = object<dofs.SyncReply>({
  outcome: optional(outcome),
  cursor: count,
  head: count,
  reset: boolean,
  freeBytes: count,
  totalBytes: count,
  inodes: list(object<dofs.InodeState>({ ...attributes, id, nlink: count, content }), MAX_ROWS),
  gone: list(count, MAX_ROWS),
  entries: list(tuple(id, name, count), MAX_ROWS),
  listings: list(
    object<dofs.Listing>({ dir: id, after: name, entries: list(tuple(name, id), MAX_ROWS), done: boolean }),
    MAX_ROWS,
  ),
  deferred: keys(MAX_ROWS),
  recalled: optional(workingSet),
});
