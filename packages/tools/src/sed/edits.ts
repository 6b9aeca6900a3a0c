/**
 * The files that `-i` has edited. They are stored many at a time, which is faster, and lets a refusal leave all of them
 * as they were. Nothing can tell: before a file is read that one of them would change, they are stored.
 */
import { isDirectory, PERMISSION_BITS } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { inodeKey } from "../../../process/src/files/file-info.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import { joinPath, splitPath } from "../../../process/src/paths.ts";
import { type FileInfo, PIECE_BYTES, type Write } from "../../../process/src/protocol.ts";
import { orPanic, PANIC } from "./panic.ts";

export class Edits {
  private writes: Write[] = [];
  private size = 0;
  /** The files that the writes replace. */
  private readonly replaced = new Set<string>();
  private readonly suffix: string;

  constructor(private readonly call: Call) {
    this.suffix = call.args.value("i") ?? "";
  }

  /** A new file takes the name. So, as with GNU's, a symlink is replaced and a hard link is parted. */
  async add(name: string, old: FileInfo, bytes: Uint8Array): Promise<void> {
    const { call, suffix } = this;
    const path = call.path(name);
    const backup = call.path(suffix.includes("*") ? suffix.split("*").join(name) : name + suffix);
    const content = { type: "file", bytes, mode: old.mode & PERMISSION_BITS } as const;
    if (backup === path) this.writes.push({ ...content, path });
    else {
      // The content goes first, under a passing name, so that a lack of room leaves the old backup too as it was.
      const passing = joinPath(splitPath(path)[0], `sed${crypto.randomUUID()}`);
      this.writes.push(
        { ...content, path: passing },
        await orPanic(`cannot rename ${name}`, this.backUp(path, backup)),
        { type: "link", path, from: passing },
        { type: "remove", path: passing, what: "file" },
      );
    }
    this.replaced.add(inodeKey(old));
    this.size += bytes.length;
    if (this.size >= PIECE_BYTES) await this.store();
  }

  /** Opens a file to read, as it is after the edits so far. A failure is a value. */
  async open(name: string): Promise<OpenFile | FileError> {
    const file = await orFailure(this.call.open(name));
    if (this.writes.length === 0) return file;
    const isStale =
      file instanceof FileError ? await this.mayBeBackup(name) : this.replaced.has(inodeKey(await file.identity()));
    if (!isStale) return file;
    if (!(file instanceof FileError)) await file.release();
    await this.store();
    return this.open(name);
  }

  /** Whether a name that leads nowhere now could lead to one of the backups that wait. */
  private async mayBeBackup(name: string): Promise<boolean> {
    const { call, writes } = this;
    const isLink = await ifPresent(call.files.stat(call.path(name), false));
    return writes.some(({ type, path }) => type !== "file" && (isLink || splitPath(path)[1] === splitPath(name)[1]));
  }

  async store(): Promise<void> {
    const { writes } = this;
    if (writes.length === 0) return;
    [this.writes, this.size] = [[], 0];
    this.replaced.clear();
    const what = writes.length === 1 ? writes[0]?.path : "the edited files";
    const results = await orPanic(`couldn't write ${what}`, this.call.files.writeMany(writes));
    const failure = results.find((result) => result instanceof FileError);
    if (failure instanceof FileError) throw new ToolError(`couldn't write ${failure.path}: ${failure.reason}`, PANIC);
  }

  /** Checks first all that could fail, since the edit that follows the backup would happen regardless. */
  private async backUp(from: string, path: string): Promise<Write> {
    const { files } = this.call;
    const { target, dev } = await files.stat(from, false);
    const parent = await files.stat(`${splitPath(path)[0]}/`);
    const present = await orFailure(files.stat(path, false));
    if (present instanceof FileError) {
      if (present.code !== "ENOENT") throw present;
    } else if (isDirectory(present)) throw new FileError("EISDIR", path);
    else this.replaced.add(inodeKey(present));
    if (parent.dev !== dev) throw new FileError("EXDEV", path);
    return target === undefined ? { type: "link", path, from } : { type: "symlink", path, target };
  }
}
