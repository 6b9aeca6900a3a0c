/** A volume is one tree of files: the live one, one from the past, or one in memory. It knows inodes, not paths. */
import type { Content, Inode, ListedEntry, Name, Transaction, TreeReader } from "../../dofs/src/index.ts";
import type { Extension } from "./bytes-in.ts";
import type { Span } from "./bytes-out.ts";

/** A page may be short although `done` is false. */
export interface Page {
  entries: ListedEntry[];
  done: boolean;
}

/** Enough to resolve paths and to walk. A volume from the past is only this. */
export interface ReadVolume extends TreeReader {
  /** Entries whose names sort after `after`. */
  list(dir: Inode, after: Name, limit: number): Page;
}

/** A file of at most one window, and where its bytes go in a buffer. */
export interface Placement {
  content: Content;
  at: number;
}

/** A volume that a namespace can mount. A `Content` means something only to the volume that made it. */
export interface Volume extends ReadVolume {
  readonly device: number;
  /** Grows with every change. */
  readonly version: number;
  readonly freeBytes: number;
  /** A quicker `list`, only for showing and reading; see `Store.glance`. */
  glance(dir: Inode, after: Name, limit: number, contentUpTo: number): Page;
  read(content: Content, span: Span): Promise<Uint8Array>;
  /** A quicker `read` of many whole files. `target` starts as zeros. */
  readInto(target: Uint8Array, files: Placement[]): Promise<void>;
  /** Stores `bytes`, and returns `base` with them at its end. No file changes. `previous` is an `Extension`'s. */
  extend(base: Content, bytes: Uint8Array, previous?: Content): Promise<Content>;
  /** A cheaper `extend` of many files. */
  extendMany(files: Extension[]): Promise<Content[]>;
  /** As `extend`, with the bytes at any place. Zeros fill a gap. */
  overwrite(base: Content, at: number, bytes: Uint8Array, previous?: Content): Promise<Content>;
  /** As `extend`, but it cuts `base` short or adds zeros. */
  resize(base: Content, size: number): Promise<Content>;
}

/** Changes a volume. The live volume's editor is the store's open transaction. */
export type Editor = Pick<
  Transaction,
  "children" | "create" | "link" | "unlink" | "rename" | "setAttributes" | "setContent"
>;
