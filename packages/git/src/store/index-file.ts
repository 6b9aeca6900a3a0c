/** `.git/index`: what the next commit will hold, and how each file looked on disk when it was last read. */
import { Buffer } from "node:buffer";
import type { Pacer } from "../../../process/src/diff/index.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { compare } from "../../../process/src/text.ts";
import { ancestorsOf } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import { OID_BYTES, type Version } from "./formats.ts";
import { sealed } from "./pack-index.ts";

/** Each entry takes about a kilobyte, with its listing and its place in a tree. */
export const MAX_FILES = 50_000;

/** An entry starts with these numbers of 32 bits, and then has an id, flags and a path. */
const FIELDS = ["ctime", "ctimeNs", "mtime", "mtimeNs", "dev", "ino", "mode", "uid", "gid", "size"] as const;
const HEADER_BYTES = 12;
const OID_AT = 4 * FIELDS.length;
const FLAGS_AT = OID_AT + OID_BYTES;
const ASSUME_UNCHANGED = 0x8000;
const EXTENDED = 0x4000;
const STAGE_SHIFT = 12;
const NAME_MASK = 0xfff;
const SKIP_WORKTREE = 0x4000;
const INTENT_TO_ADD = 0x2000;

export interface IndexEntry extends Version, Record<(typeof FIELDS)[number], number> {
  path: string;
  /** 0, or in a conflict 1 for the base, 2 for ours and 3 for theirs. */
  stage: number;
  assumeUnchanged: boolean;
  intentToAdd: boolean;
  /** This run has seen that the file holds this version. */
  verified: boolean;
}

const seconds = (ms: number): number => Math.floor(ms / 1000) >>> 0;

/** Without `info` it matches no file, so the next look compares the content. */
export function indexEntry(path: string, { mode, oid }: Version, info?: FileInfo, stage = 0): IndexEntry {
  const { ctimeMs = 0, mtimeMs = 0, ctimeNs = 0, mtimeNs = 0, ino = 0, size = 0 } = info ?? {};
  return {
    ctime: seconds(ctimeMs),
    ctimeNs,
    mtime: seconds(mtimeMs),
    mtimeNs,
    dev: 0,
    ino: ino >>> 0,
    mode,
    uid: 0,
    gid: 0,
    size: size >>> 0,
    oid,
    path,
    stage,
    assumeUnchanged: false,
    intentToAdd: false,
    verified: info !== undefined,
  };
}

export const looksUnchanged = (entry: IndexEntry, info: FileInfo): boolean =>
  entry.size === info.size >>> 0 &&
  entry.ino === info.ino >>> 0 &&
  entry.mtime === seconds(info.mtimeMs) &&
  entry.mtimeNs === info.mtimeNs &&
  entry.ctime === seconds(info.ctimeMs) &&
  entry.ctimeNs === info.ctimeNs;

export function checkPath(path: string): void {
  if (/(^|[/\\])(\.git[. ]*|git~1)([/\\:]|$)|(^|\/)\.{0,2}(\/|$)/i.test(path)) throw fatal(`invalid path '${path}'`);
}

export class Index {
  /** The paths that have no conflict. */
  readonly entries = new Map<string, IndexEntry>();
  readonly conflicts = new Map<string, IndexEntry[]>();
  changed = false;
  private parents: Set<string> | undefined;

  /** Both are of the file that it was read from. */
  constructor(
    readonly checksum?: Uint8Array,
    readonly writtenMs = 0,
  ) {}

  has(path: string): boolean {
    return this.entries.has(path) || this.conflicts.has(path);
  }

  paths(): string[] {
    return [...this.entries.keys(), ...this.conflicts.keys()].sort();
  }

  sorted(): IndexEntry[] {
    return [...this.entries.values(), ...[...this.conflicts.values()].flat()].sort((a, b) => compare(a.path, b.path));
  }

  /** The files that a commit would hold. */
  files(): [string, IndexEntry][] {
    return this.sorted()
      .filter((entry) => entry.stage === 0 && !entry.intentToAdd)
      .map((entry) => [entry.path, entry]);
  }

  /** Every directory that has held an entry during this run. */
  get directories(): Set<string> {
    if (!this.parents) {
      this.parents = new Set();
      for (const path of [...this.entries.keys(), ...this.conflicts.keys()]) this.noteParents(path);
    }
    return this.parents;
  }

  /** It displaces a conflict at its path, a file at a directory above it, and all files below it. */
  put(entry: IndexEntry): void {
    const { path } = entry;
    if (!this.has(path)) {
      checkPath(path);
      if (this.entries.size >= MAX_FILES) throw unsupported(`a repository of over ${MAX_FILES} files`);
      for (const above of ancestorsOf(path)) this.remove(above);
      if (this.directories.delete(path)) {
        for (const below of this.paths()) if (below.startsWith(`${path}/`)) this.remove(below);
      }
      this.noteParents(path);
    }
    this.conflicts.delete(path);
    this.entries.set(path, entry);
    this.changed = true;
  }

  putConflict(path: string, sides: (Version | undefined)[]): void {
    this.entries.delete(path);
    const stages = sides.flatMap((side, i) => (side ? [indexEntry(path, side, undefined, i + 1)] : []));
    this.conflicts.set(path, stages);
    this.noteParents(path);
    this.changed = true;
  }

  remove(path: string): void {
    if (this.entries.delete(path) || this.conflicts.delete(path)) this.changed = true;
  }

  private noteParents(path: string): void {
    for (let at = path.lastIndexOf("/"); at > 0; at = path.lastIndexOf("/", at - 1)) {
      const parent = path.slice(0, at);
      if (this.parents?.has(parent)) return;
      this.parents?.add(parent);
    }
  }
}

export async function parseIndex(bytes: Buffer, writtenMs: number, pacer: Pacer): Promise<Index> {
  const end = bytes.length - OID_BYTES;
  if (end < HEADER_BYTES || bytes.toString("latin1", 0, 4) !== "DIRC") throw fatal("index file corrupt");
  const [version, count] = [bytes.readUInt32BE(4), bytes.readUInt32BE(8)];
  if (version < 2 || version > 4) throw unsupported(`version ${version} of the index`);
  if (count > MAX_FILES) throw unsupported(`a repository of over ${MAX_FILES} files`);
  const index = new Index(new Uint8Array(bytes.subarray(end)), writtenMs);
  // In workerd, each call of Buffer's costs more than all else that is done with an entry.
  const [text, hex] = [bytes.toString("latin1"), bytes.toString("hex")];
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [at, path] = [HEADER_BYTES, ""];
  for (let i = 0; i < count; i++) {
    const start = at;
    if (start + FLAGS_AT + 4 > end) throw fatal("index file corrupt");
    const flags = view.getUint16(start + FLAGS_AT);
    const more = flags & EXTENDED ? view.getUint16(start + FLAGS_AT + 2) : 0;
    if (more & SKIP_WORKTREE) throw unsupported("sparse checkouts, or files marked skip-worktree");
    at += FLAGS_AT + (flags & EXTENDED ? 4 : 2);
    // Version 4 says how much of the path before to drop, and has no padding.
    let dropped = version === 4 ? -1 : path.length;
    for (let byte = 128; version === 4 && byte & 128; dropped = (dropped + 1) * 128 + (byte & 127)) {
      byte = bytes[at++] ?? 0;
    }
    const stop = text.indexOf("\0", at);
    if (stop < 0) throw fatal("index file corrupt");
    path = path.slice(0, path.length - dropped) + text.slice(at, stop);
    at = version === 4 ? stop + 1 : start + ((stop - start + 8) & ~7);
    const entry: IndexEntry = {
      ctime: view.getUint32(start),
      ctimeNs: view.getUint32(start + 4),
      mtime: view.getUint32(start + 8),
      mtimeNs: view.getUint32(start + 12),
      dev: view.getUint32(start + 16),
      ino: view.getUint32(start + 20),
      mode: view.getUint32(start + 24),
      uid: view.getUint32(start + 28),
      gid: view.getUint32(start + 32),
      size: view.getUint32(start + 36),
      oid: hex.slice(2 * (start + OID_AT), 2 * (start + FLAGS_AT)),
      path,
      stage: (flags >> STAGE_SHIFT) & 3,
      assumeUnchanged: (flags & ASSUME_UNCHANGED) !== 0,
      intentToAdd: (more & INTENT_TO_ADD) !== 0,
      verified: false,
    };
    if (entry.stage === 0) index.entries.set(path, entry);
    else index.conflicts.set(path, [...(index.conflicts.get(path) ?? []), entry]);
    if (pacer.due(50)) await pacer.rest();
  }
  // An extension with a capital letter first is a cache, which git builds again. The others change the meaning.
  for (; at + 8 <= end; at += 8 + bytes.readUInt32BE(at + 4)) {
    const name = bytes.toString("latin1", at, at + 4);
    if (!/^[A-Z]/.test(name)) throw unsupported(`a split or sparse index (extension "${name}")`);
  }
  if (at !== end) throw fatal("index file corrupt");
  return index;
}

export async function encodeIndex(index: Index, pacer: Pacer): Promise<Buffer> {
  const entries = index.sorted();
  const pathAt = (entry: IndexEntry): number => FLAGS_AT + (entry.intentToAdd ? 4 : 2);
  const sizeOf = (entry: IndexEntry): number => (pathAt(entry) + entry.path.length + 8) & ~7;
  const bytes = Buffer.alloc(entries.reduce((size, entry) => size + sizeOf(entry), HEADER_BYTES + OID_BYTES));
  bytes.write("DIRC");
  bytes.writeUInt32BE(entries.some((entry) => entry.intentToAdd) ? 3 : 2, 4);
  bytes.writeUInt32BE(entries.length, 8);
  let at = HEADER_BYTES;
  for (const entry of entries) {
    for (const [n, field] of FIELDS.entries()) bytes.writeUInt32BE(entry[field], at + 4 * n);
    bytes.write(entry.oid, at + OID_AT, "hex");
    const marks = (entry.assumeUnchanged ? ASSUME_UNCHANGED : 0) | (entry.intentToAdd ? EXTENDED : 0);
    bytes.writeUInt16BE(marks | (entry.stage << STAGE_SHIFT) | Math.min(entry.path.length, NAME_MASK), at + FLAGS_AT);
    if (entry.intentToAdd) bytes.writeUInt16BE(INTENT_TO_ADD, at + FLAGS_AT + 2);
    bytes.write(entry.path, at + pathAt(entry), "latin1");
    at += sizeOf(entry);
    if (pacer.due(150)) await pacer.rest();
  }
  return sealed(bytes);
}
