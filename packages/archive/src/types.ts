/** The public types of `workspace.archive`. docs/reference/archives.md explains them. */
import type { Behind } from "../../exec/src/present.ts";
import type { MountBehind } from "../../exec/src/replicas/mounts.ts";
import type { Point } from "../../vfs/src/point.ts";

export type ArchiveSource = Uint8Array | ArrayBuffer | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>;

export interface ImportOptions {
  /** The directory to unpack into, which is made if need be. `/workspace` by default. */
  path?: string;
  /** Leaves out this many leading components of each name. */
  strip?: number;
  /** Keep the archive's numeric owners. By default only a workspace's own export does. */
  owners?: boolean;
  /** Take in the state that an export carries beside the files, such as memory. True by default. */
  state?: boolean;
}

export interface ImportResult extends Behind {
  /** `history.undo({ exec: id })` takes the import's files back. */
  id: string;
  rev: number;
  /** Files, directories and links. */
  entries: number;
  /** The size of the files. */
  bytes: number;
  /** The tar archive had no end marker. Some libraries write none, but it may also have been cut between entries. */
  unended?: true;
}

export interface ExportOptions {
  /** A directory, whose contents are exported, or one file. `/workspace` by default. */
  path?: string;
  at?: Point;
  gzip?: boolean;
  /** Carry the state beside the files, such as memory, as it is now. By default, unless `path` is given. */
  state?: boolean;
  /** Hears of the mounts that did not answer. Across Workers RPC a stream loses its `behind`, and this still works. */
  onBehind?(behind: MountBehind[]): void | Promise<void>;
}

export interface ArchiveApi {
  /** Unpacks a zip or a tar archive, plain or gzip. If it is refused, the tree is as it was. */
  import(source: ArchiveSource, options?: ImportOptions): Promise<ImportResult>;
  /** A tar archive of one revision, whatever is written while it is read. */
  export(options?: ExportOptions): Promise<ReadableStream<Uint8Array> & Behind>;
}
