/** Many small changes in few commits, for a checkout, an archive or `rm *`. Each one succeeds or fails by itself. */
import {
  type Content,
  EMPTY_CONTENT,
  FsError,
  type Inode,
  isDirectory,
  PERMISSION_BITS,
  type rules,
  S_IFREG,
  type Time,
  timeFromMs,
} from "../../../dofs/src/index.ts";
import { splitPath } from "../../../process/src/paths.ts";
import type { AttributeChange, Failure, FileInfo, PackedWrite, Removable } from "../../../process/src/protocol.ts";
import type { Instant } from "../../../process/src/time/index.ts";
import { wantsPrevious } from "../../../vfs/src/bytes-in.ts";
import { type Budget, type Committer, costOf, type TreeJob } from "../../../vfs/src/committer.ts";
import type { Edit } from "../../../vfs/src/edit.ts";
import type { Namespace } from "../../../vfs/src/namespace.ts";
import { lookup, targetOf } from "../../../vfs/src/paths.ts";
import type { Volume } from "../../../vfs/src/volume.ts";
import { infoOf } from "./batches.ts";

/** Content that no file names yet. */
export interface Held {
  volume: Volume;
  content: Content;
}

function storedTime(instant: Instant | undefined, ms: number | undefined): Time | undefined {
  if (instant) return [instant.seconds, instant.nanoseconds];
  if (ms !== undefined && !Number.isFinite(ms)) throw new FsError("EINVAL", "not a valid time");
  return ms === undefined ? undefined : timeFromMs(ms);
}

export const storedAttributes = (change: AttributeChange): rules.AttributeChange => ({
  mode: change.mode,
  atime: storedTime(change.atime, change.atimeMs),
  mtime: storedTime(change.mtime, change.mtimeMs),
});

export function removeEntry(edit: Edit, path: string, what: Removable): void {
  const directory = what === "either" ? isDirectory(edit.entry(path).node) : what === "directory";
  edit[directory ? "rmdir" : "unlink"](path);
}

/** Where a file's bytes will most likely belong. The path need not work yet, so a commit has to check. */
export function volumeFor(namespace: Namespace, path: string): Volume {
  for (let above = path; above !== "/"; above = splitPath(above)[0]) {
    const found = targetOf(namespace.tree, above);
    if (found) return namespace.volumeOf(found.node);
  }
  return namespace.volumeOf(lookup(namespace.tree, "/").node);
}

/** What the file at a path holds now, which a rewrite of it can be stored against. */
export const contentAt = ({ tree }: Namespace, path: string): Content | undefined => targetOf(tree, path)?.node.content;

export class ManyWrites {
  private readonly results: (FileInfo | Failure | undefined)[] = [];
  private readonly bytes = new Map<PackedWrite, Uint8Array>();
  private readonly stored = new Map<PackedWrite, Held>();

  constructor(
    private readonly namespace: Namespace,
    private readonly writes: PackedWrite[],
    bytes: Uint8Array,
    private readonly takeStaged: (handle: number) => Held,
  ) {
    let at = 0;
    for (const write of writes) {
      if (write.type !== "file") continue;
      this.bytes.set(write, bytes.subarray(at, at + write.size));
      at += write.size;
    }
  }

  /** Lack of room ends the whole of it, so that nothing is removed after a write that failed. */
  async run(commit: Committer): Promise<(FileInfo | Failure | undefined)[]> {
    const [firstFile] = this.bytes.keys();
    if (firstFile) await this.storeRest(volumeFor(this.namespace, firstFile.path));
    const grows = this.writes.some(({ type }) => type !== "remove");
    await commit.inSteps((edit, budget) => this.step(edit, budget), { grows });
    return this.results;
  }

  /** Stores the bytes of the files that are still to come, as many as fit. */
  private async storeRest(volume: Volume): Promise<void> {
    const rest = this.writes.slice(this.results.length);
    await this.storeTogether(volume, rest);
    for (const [i, write] of rest.entries()) {
      const bytes = this.bytes.get(write);
      if (!bytes || write.type !== "file" || this.stored.get(write)?.volume === volume) continue;
      try {
        const begun = write.staged === undefined ? { volume, content: EMPTY_CONTENT } : this.takeStaged(write.staged);
        const content = await begun.volume.extend(begun.content, bytes, contentAt(this.namespace, write.path));
        this.stored.set(write, { volume: begun.volume, content });
      } catch (error) {
        // A later file's failure comes again when its turn has come.
        if (i === 0 || !(error instanceof FsError)) throw error;
        return;
      }
    }
  }

  /** Stores the files that came whole, so that they share packs. If they do not all fit, it counts none as stored. */
  private async storeTogether(volume: Volume, writes: PackedWrite[]): Promise<void> {
    const files = writes.flatMap((write) => {
      const bytes = this.bytes.get(write);
      if (!bytes || write.type !== "file" || write.staged !== undefined) return [];
      const previous = wantsPrevious(bytes.length, this.bytes.size) ? contentAt(this.namespace, write.path) : undefined;
      return [{ write, base: EMPTY_CONTENT, bytes, previous }];
    });
    const contents = await volume.extendMany(files).catch((error: unknown) => {
      if (error instanceof FsError) return [];
      throw error;
    });
    for (const [i, { write }] of files.entries()) {
      const content = contents[i];
      if (content) this.stored.set(write, { volume, content });
    }
  }

  private step(edit: Edit, budget: Budget): ReturnType<TreeJob> {
    for (const write of this.writes.slice(this.results.length)) {
      if (budget.bytes <= 0) return false;
      try {
        const volume = write.type === "file" && this.namespace.holderOf(edit.locate(write.path, false, true));
        if (volume && this.stored.get(write)?.volume !== volume) return () => this.storeRest(volume);
        const node = this.apply(edit, write);
        budget.bytes -= node ? costOf(node.name, node) : 2 * write.path.length;
        this.results.push(node && infoOf(this.namespace, node));
      } catch (error) {
        if (!(error instanceof FsError) || error.code === "ENOSPC") throw error;
        this.results.push({ code: error.code, detail: error.detail });
      }
    }
    return true;
  }

  private apply(edit: Edit, write: PackedWrite): Inode | undefined {
    const { path, type } = write;
    if (type === "remove") return void removeEntry(edit, path, write.what);
    const change = storedAttributes(write);
    const present = edit.locate(path, false, type !== "attributes").node;
    if (type === "file") {
      edit.make(path, S_IFREG | ((write.mode ?? 0o644) & PERMISSION_BITS), this.stored.get(write)?.content, true);
    } else if (type === "symlink") edit.symlink(write.target, path, true);
    else if (type === "link") edit.link(write.from, path, true);
    else if (type === "directory" && !(present && isDirectory(present))) {
      if (present) edit.unlink(path);
      edit.mkdir(path, {});
    }
    const { node } = lookup(edit.tree, path, type === "attributes");
    if (type === "symlink") change.mode = undefined;
    if (Object.values(change).some((value) => value !== undefined)) edit.editor(node).setAttributes(node, change);
    return node;
  }
}
