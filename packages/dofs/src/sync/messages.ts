/**
 * What a replica and the authority say to each other. A `Commit` also sits in a daemon's journal, so its
 * shape is part of the stored format.
 */
import type { Errno } from "../errors.ts";
import type {
  Attributes,
  ByteString,
  Content,
  ContentTag,
  Hash,
  InodeId,
  InodeState,
  Name,
  Revision,
  Time,
} from "../model.ts";
import type { AttributeChange } from "../rules.ts";

export const MAX_COMMIT_OPERATIONS = 2048;
/** The inodes, and the entries, that one request may ask about. */
export const MAX_WANTED_KEYS = 4096;
export const MAX_WANTED_LISTINGS = 1024;
export const MAX_LISTED_ROWS = 8192;
export const MAX_USED_DIRECTORIES = 4096;
export const MAX_USED_WINDOWS = 8192;

interface AtEntry {
  time: Time;
  id: InodeId;
  parent: InodeId;
  name: Name;
}

export interface CreateOperation extends AtEntry {
  op: "create";
  attributes: Attributes;
  content: Content;
}

export interface LinkOperation extends AtEntry {
  op: "link";
}

export interface UnlinkOperation extends AtEntry {
  op: "unlink";
  /** The content that the replica meant to delete. */
  tag: ContentTag;
}

export interface RenameOperation extends AtEntry {
  op: "rename";
  toParent: InodeId;
  toName: Name;
  /** What the replica saw at the destination. */
  displaced?: { id: InodeId; tag: ContentTag };
  exchange?: boolean;
}

export interface AttributesOperation {
  op: "attributes";
  time: Time;
  id: InodeId;
  change: AttributeChange;
}

export interface WriteOperation {
  op: "write";
  time: Time;
  id: InodeId;
  /** The content that the edit started from. */
  base: ContentTag;
  content: Content;
  mtime: Time;
  /** It overwrote bytes after writes that stand behind it in its batch, so it is refused if one of them may be. */
  late?: boolean;
}

export type Operation =
  CreateOperation | LinkOperation | UnlinkOperation | RenameOperation | AttributesOperation | WriteOperation;

/** Where the replica has an inode: enough to bring it back if someone else deleted it. */
export type Whereabouts = readonly [id: InodeId, parent: InodeId, name: Name, mode: number, uid: number, gid: number];

export interface Commit {
  /** The key of the replica that made it. After a restart, a daemon sends its forerunner's commits. */
  replica: string;
  /** Counts from 1. A commit that was applied is answered with its stored outcome. */
  sequence: number;
  /** Runs of operations by one command. Each becomes one revision or more, and all are applied or none. */
  parts: { exec?: string; operations: Operation[] }[];
  /** The commands that may have made the operations which name none. */
  doubts?: string[];
  whereabouts: Whereabouts[];
  /** Asks for the resulting rows, as after a conflict. */
  echo?: boolean;
  /** Refuse the operations whose chunks are lacking with this error, in place of answering `Lacking`. */
  giveUp?: Errno;
  /** The last commit with a refusal that the replica had heard of when it began this one, or 0. */
  heard?: number;
  /** Directories that a later commit, which was sent ahead of this one, has changed. Their times must not go back. */
  overtaken?: InodeId[];
}

export interface Conflict {
  path: string;
  /** Where the content that did not win can be found, or what stayed in place of a refused change. */
  kept: string;
  reason: string;
  /** Set when the change was refused and its content was not kept. */
  error?: Errno;
}

/** The data of a `conflict-withdrawn` event: the copy came to hold the same bytes as the file, and was removed. */
export type WithdrawnConflict = Pick<Conflict, "path" | "kept">;

export interface Applied {
  status: "applied";
  rev: Revision;
  /** False when the result differs from what the replica did. */
  exact: boolean;
  /** The replica's inode is now this one: a conflict copy, or a directory that it merged with. */
  aliases: [id: InodeId, target: InodeId][];
  /** Inodes whose new content was not stored, and those that were not deleted or moved for that reason. */
  refused: [id: InodeId, error: Errno][];
}

/** Nothing was applied. Upload these and send the commit again. */
export interface Lacking {
  status: "lacking";
  hashes: Hash[];
}

export type Outcome = Applied | Lacking;

export type EntryKey = readonly [parent: InodeId, name: Name];

export interface Keys {
  inodes: InodeId[];
  entries: EntryKey[];
}

/** What programs have listed and read. A directory comes after its parent. */
export interface WorkingSet {
  directories: [id: InodeId, entries: number][];
  windows: [file: InodeId, window: number][];
}

/** A replica has one of these in flight, so every reply is newer than the one before. */
export interface SyncRequest {
  /** The replica has heard of every revision up to this. Absent when it holds nothing yet. */
  cursor?: Revision;
  commit?: Commit;
  want: Keys;
  /** Directories to list, the most urgent first, each from the name after `after`. */
  list: [dir: InodeId, after: Name][];
  /** How many entries to list in all. What the named directories leave over goes to their subdirectories. */
  rows: number;
  /** Chunks of deleted files that are still open. Collection spares them while the replica is attached. */
  held: Hash[];
  /** A write of this many bytes waits for space. The workspace frees what it can before it replies. */
  room?: number;
  /** What is new in this replica's working set. */
  used?: WorkingSet;
  /** Asks for the working set of the last replicas. */
  recall?: boolean;
}

export interface Listing {
  dir: InodeId;
  after: Name;
  entries: [name: Name, child: InodeId][];
  done: boolean;
}

/** Every row is as it stood at `head`, after the request's commit. */
export interface SyncReply {
  outcome?: Outcome;
  cursor: Revision;
  head: Revision;
  /** The log no longer reaches back to the request's cursor: everything cached may be stale. */
  reset: boolean;
  freeBytes: number;
  totalBytes: number;
  /** Includes the child of every entry below. */
  inodes: InodeState[];
  /** Deleted, or moved out of `/workspace`. */
  gone: InodeId[];
  entries: [parent: InodeId, name: Name, child: InodeId][];
  listings: Listing[];
  /** Rows that did not fit. The replica asks for them again. */
  deferred: Keys;
  recalled?: WorkingSet;
}

const ESCAPED_BYTE = 6;
const NEEDS_LONG_ESCAPE = /[^\t\n\r -\xff]/;

/** The most that bytes take as JSON in UTF-8: two each, or six if there are control characters, as in binary data. */
export const jsonBytes = (bytes: ByteString): number =>
  bytes.length * (NEEDS_LONG_ESCAPE.test(bytes) ? ESCAPED_BYTE : 2);

/** About how many bytes an inode's variable parts take in a message. */
export function wireBytes(content: Content, xattrs: Attributes["xattrs"] = []): number {
  const chunkRef = 80;
  const xattrBytes = xattrs.reduce((sum, [name, value]) => sum + name.length + value.length + 2, 0);
  return jsonBytes(content.inline) + xattrBytes * ESCAPED_BYTE + content.chunks.length * chunkRef;
}
