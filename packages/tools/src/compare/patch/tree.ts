import { isSymlink, PERMISSION_BITS, S_IFLNK, S_IFMT } from "../../../../dofs/src/model.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { NO_BYTES } from "../../../../process/src/files/open-file.ts";
import { absolutePath, splitPath } from "../../../../process/src/paths.ts";
import { type FileInfo, MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { decodeText } from "../../../../process/src/text.ts";

export interface Replacement {
  name: string;
  bytes: Uint8Array;
  /** With the file's type. */
  mode: number;
  backup: boolean;
}

/** A `FileError` ends the run, in GNU's words. */
export async function fatally<T>(what: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof FileError ? new ToolError(`**** ${what} : ${error.reason}`) : error;
  }
}

/** The files that `patch` changes, by their names in the patch. */
export class Tree {
  /** All of a git diff describes one state, so that it can swap two files. Its changes wait for its end. */
  private readonly waiting = new Map<string, Replacement>();
  private waitingBytes = 0;
  /** Deleted last, unless a later patch makes them again. The value says whether to keep a backup. */
  private readonly doomed = new Map<string, boolean>();
  /** A second change to one of these makes no second backup. */
  private readonly written = new Set<string>();

  constructor(
    private readonly call: Call,
    readonly directory: string,
  ) {
    const style = this.backupStyle;
    if (!/^(none|off|simple|never|existing|nil|numbered|t)$/.test(style)) {
      throw new Refusal(`this shell does not know the backup style ${style}`);
    }
  }

  path(name: string): string {
    return absolutePath(this.directory, name);
  }

  async stat(name: string): Promise<FileInfo | undefined> {
    return this.doomed.has(name) ? undefined : ifPresent(this.call.files.stat(this.path(name), false));
  }

  /** Whether a symlink among its directories leads out of the working directory. */
  async escapes(name: string): Promise<boolean> {
    for (let end = name.lastIndexOf("/"); end > 0; end = name.lastIndexOf("/", end - 1)) {
      const real = await ifPresent(this.call.files.realpath(this.path(name.slice(0, end))));
      if (real !== undefined) return this.directory !== "/" && !`${real}/`.startsWith(`${this.directory}/`);
    }
    return false;
  }

  makeParents(name: string): Promise<void> {
    return fatally(`Can't create file ${name}`, () => this.call.files.makeDirectories(splitPath(this.path(name))[0]));
  }

  async replace(replacement: Replacement, later: boolean): Promise<void> {
    if (!later) return this.write(replacement);
    this.waiting.set(replacement.name, replacement);
    this.waitingBytes += replacement.bytes.length;
    if (this.waitingBytes > MAX_DATA_BYTES) throw tooLarge("what the patch changes");
  }

  remove(name: string, backup: boolean): void {
    this.doomed.set(name, backup);
  }

  isWaiting(name: string): boolean {
    return this.waiting.has(name);
  }

  async writeWaiting(): Promise<void> {
    const replacements = [...this.waiting.values()];
    this.waiting.clear();
    this.waitingBytes = 0;
    for (const replacement of replacements) await this.write(replacement);
  }

  /** Directories that become empty go too. */
  async removeDoomed(): Promise<void> {
    const { files } = this.call;
    for (const [name, backup] of this.doomed) {
      if (backup && !this.written.has(name)) await this.backUp(name);
      await ifPresent(files.remove(this.path(name), "file"));
      for (let end = name.lastIndexOf("/"); end > 0; end = name.lastIndexOf("/", end - 1)) {
        const directory = name.slice(0, end);
        if (/(^|\/)\.{0,2}$/.test(directory)) continue;
        const info = await this.stat(directory);
        if (!info || isSymlink(info) || (await files.list(this.path(directory))).length > 0) break;
        await files.remove(this.path(directory), "directory");
      }
    }
  }

  /** A file that is not there yet gets an empty backup. */
  async backUp(name: string): Promise<void> {
    const { files } = this.call;
    const backup = this.path(await this.backupName(name));
    await fatally(`Can't create file ${name}`, async () => {
      await files.makeDirectories(splitPath(backup)[0]);
      await ifPresent(files.remove(backup, "file"));
      if (await ifPresent(files.stat(this.path(name), false))) {
        await files.copy(this.path(name), backup, { preserve: true });
      } else await files.write(backup, NO_BYTES);
    });
  }

  private get backupStyle(): string {
    const { args, process } = this.call;
    return args.value("V") || process.env.get("PATCH_VERSION_CONTROL") || process.env.get("VERSION_CONTROL") || "nil";
  }

  private async backupName(name: string): Promise<string> {
    const { args, files, process } = this.call;
    if (args.has("B", "z")) return `${args.value("B") ?? ""}${name}${args.value("z") ?? ""}`;
    const simple = name + (process.env.get("SIMPLE_BACKUP_SUFFIX") || ".orig");
    if (/^(simple|never)$/.test(this.backupStyle)) return simple;
    const [directory, base] = splitPath(this.path(name));
    let latest = 0;
    for (const entry of (await ifPresent(files.list(directory))) ?? []) {
      const number = entry.name.startsWith(base) && /^\.~([1-9]\d*)~$/.exec(entry.name.slice(base.length))?.[1];
      if (number) latest = Math.max(latest, Number(number));
    }
    return latest > 0 || !/^(existing|nil)$/.test(this.backupStyle) ? `${name}.~${latest + 1}~` : simple;
  }

  private async write({ name, bytes, mode, backup }: Replacement): Promise<void> {
    const { files } = this.call;
    const path = this.path(name);
    if (backup && !this.written.has(name)) await this.backUp(name);
    this.written.add(name);
    this.doomed.delete(name);
    await fatally(`Can't create file ${name}`, async () => {
      const present = await this.stat(name);

      if ((mode & S_IFMT) === S_IFLNK) return files.symlink(decodeText(bytes), path, true);
      // Other names of the same file keep the old content. Going by a spare name leaves it whole if there is no room.
      const spare = present && (present.nlink > 1 || isSymlink(present)) ? `${path}.${crypto.randomUUID()}` : path;
      await files.write(spare, bytes);
      if (mode !== (spare === path ? present?.mode : undefined)) {
        await files.setAttributes(spare, { mode: mode & PERMISSION_BITS });
      }
      if (spare !== path) await files.rename(spare, path);
    });
  }
}
