/** Finds the files to search. */
import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { isSameFile } from "../../../process/src/files/file-info.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { typeFilter } from "./file-types.ts";
import { GlobList } from "./globs.ts";
import { IgnoreFiles, type Scope } from "./ignore-files.ts";
import type { Settings } from "./settings.ts";

export interface Found {
  /** As it is printed. */
  name: string;
  /** For `Call.open`. */
  operand: string;
  /** Whether the command line names it. No filter applies then. */
  explicit: boolean;
  modified: number;
}

const UNITS_PER_ENTRY = 100;

export class Walk {
  failed = false;
  sawDirectory = false;
  private readonly globs = new GlobList();
  private readonly wantsType: (name: string) => boolean | undefined;
  private readonly ignoreFiles: IgnoreFiles;

  constructor(
    private readonly call: Call,
    private readonly settings: Settings,
  ) {
    const { args } = call;
    for (const glob of args.values("g")) this.globs.add(glob, args.has("glob-case-insensitive"));
    for (const glob of args.values("iglob")) this.globs.add(glob, true);
    this.wantsType = typeFilter(args);
    this.ignoreFiles = new IgnoreFiles(call, settings.ignores);
  }

  complain(name: string, reason: string): void {
    this.failed = true;
    if (!this.call.args.has("no-messages")) this.call.warn(`${name}: ${reason}`);
  }

  /** With no operands, it goes through the working directory. */
  async *files(operands: string[]): AsyncGenerator<Found> {
    const { call, ignoreFiles } = this;
    await ignoreFiles.readNamed();
    for (const name of operands.length > 0 ? operands : [undefined]) {
      if (name === "-") {
        yield { name: "<stdin>", operand: name, explicit: true, modified: 0 };
        continue;
      }
      const path = call.path(name ?? ".");
      const info = await orFailure(call.files.stat(path, true, call.process.descriptors));
      if (info instanceof FileError) this.complain(name ?? ".", info.reason);
      else if (isDirectory(info)) {
        this.sawDirectory = true;
        const real = name === undefined ? path : await call.files.realpath(path);
        yield* this.directory(name ?? "", real, await ignoreFiles.above(real), [info]);
      } else yield { name: name ?? ".", operand: path, explicit: true, modified: info.mtimeMs };
    }
  }

  private async *directory(shown: string, path: string, outer: Scope, above: FileInfo[]): AsyncGenerator<Found> {
    const { call, settings } = this;
    if (above.length > settings.deepest) return;
    const entries = await orFailure(call.files.list(path));
    if (entries instanceof FileError) return this.complain(shown, entries.reason);
    const scope = await this.ignoreFiles.within(outer, path, entries);
    for (const entry of entries) {
      if (call.due(UNITS_PER_ENTRY * (1 + this.globs.rules.length))) await call.rest();
      const name = shown ? joinPath(shown, entry.name) : entry.name;
      const below = joinPath(path, entry.name);
      const info = settings.followsLinks && isSymlink(entry) ? await orFailure(call.files.stat(below)) : entry;
      if (info instanceof FileError) this.complain(name, info.reason);
      else if (info !== entry && above.some((ancestor) => isSameFile(ancestor, info))) {
        this.complain(name, "File system loop found");
      } else if (!this.wants(scope, below, name, entry.name, isDirectory(info))) continue;
      else if (isDirectory(info)) yield* this.directory(name, below, scope, [...above, info]);
      else if (isFile(info) && info.size <= settings.largestFile) {
        yield { name, operand: below, explicit: false, modified: info.mtimeMs };
      }
    }
  }

  private wants(scope: Scope, path: string, shown: string, name: string, directory: boolean): boolean {
    const { globs } = this;
    const here = joinPath(this.call.process.cwd, "");
    const relative = shown.startsWith(here) ? shown.slice(here.length) : shown.replace(/^\.\/+/, "");
    const chosen = globs.judge(relative, directory);
    if (chosen !== undefined) return chosen;
    if (!directory && globs.rules.some(({ negated }) => !negated)) return false;
    const ignored = this.ignoreFiles.judge(scope, path, relative, directory);
    if (ignored) return false;
    const typed = directory ? undefined : this.wantsType(name);
    return typed ?? (ignored === false || this.settings.hidden || !name.startsWith("."));
  }
}
