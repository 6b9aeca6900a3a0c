/** Where `cp`, `mv`, `ln` and `install` put each source, and what they do about a name that is taken. */

import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { compareInstants, isSameFile, timeOf } from "../../../process/src/files/file-info.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { quoteName } from "../../../process/src/quoting.ts";
import { choiceOf } from "../text/values.ts";
import { confirm, lastName, parentOf, statOperand, withoutEndSlashes } from "./operands.ts";

export const PLACING_OPTIONS = [
  "-b",
  "--backup[=CONTROL]",
  "-S, --suffix=SUFFIX",
  "-t, --target-directory=DIRECTORY",
  "-T, --no-target-directory",
  "-v, --verbose",
];

export interface Transfer {
  source: string;
  destination: string;
  /** Nothing has that name, which saves asking again. */
  isFree?: boolean;
}

/** `follow` says whether a symlink to a directory counts as a directory. */
export async function destinations(call: Call, operands: string[], follow = true): Promise<Transfer[]> {
  const { args } = call;
  const sources = [...operands];
  if (args.has("t") && args.has("T")) {
    throw new ToolError("cannot combine --target-directory (-t) and --no-target-directory (-T)");
  }
  if (args.values("t").length > 1) throw new ToolError("multiple target directories specified");
  const last = args.value("t") ?? sources.pop();
  if (last === undefined || operands.length === 0) throw new ToolError("missing file operand");
  if (sources.length === 0) throw new ToolError(`missing destination file operand after ${quoteName(last)}`);
  if (args.has("T") && sources.length > 1) throw new ToolError(`extra operand ${quoteName(operands[2] ?? "")}`);
  let found = await orFailure(statOperand(call, last, false));
  const isFree = found instanceof FileError && found.code === "ENOENT";
  if (follow && !(found instanceof FileError) && isSymlink(found))
    found = await orFailure(statOperand(call, last, true));
  if (!args.has("T") && !(found instanceof FileError) && isDirectory(found)) {
    const nameOf = (source: string): string =>
      args.has("parents") ? source.replace(/^\/+/, "") : lastName(source).replace(/^\.\.$/, ".");
    return sources.map((source) => ({ source, destination: joinPath(withoutEndSlashes(last), nameOf(source)) }));
  }
  if (args.has("parents")) throw new ToolError("with --parents, the destination must be a directory");
  if (sources.length > 1 || args.has("t")) {
    const { reason } = found instanceof FileError ? found : new FileError("ENOTDIR", last);
    throw new ToolError(`target ${args.has("t") ? "directory " : ""}${quoteName(last)}: ${reason}`);
  }
  return sources.map((source) => ({ source, destination: last, isFree }));
}

const BACKUP_WORDS = ["none", "off", "simple", "never", "existing", "nil", "numbered", "t"];

/** `--backup`. */
export class Backups {
  readonly kind: "none" | "simple" | "existing" | "numbered";
  private readonly suffix: string;

  constructor(private readonly call: Call) {
    const { args, process } = call;
    const word = args.has("b", "backup", "S")
      ? args.values("backup").at(-1) || process.env.get("VERSION_CONTROL") || "existing"
      : "none";
    const place = BACKUP_WORDS.indexOf(choiceOf(word, "backup type", BACKUP_WORDS));
    this.kind = (["none", "simple", "existing", "numbered"] as const)[place >> 1] ?? "none";
    const suffix = args.value("S") ?? process.env.get("SIMPLE_BACKUP_SUFFIX");
    this.suffix = suffix && !suffix.includes("/") ? suffix : "~";
  }

  get areWanted(): boolean {
    return this.kind !== "none";
  }

  /** Moves a file out of the way. Resolves to its new name, or to undefined after a complaint. */
  make(name: string, source: string): Promise<string | undefined> {
    const { call } = this;
    return call.attempt(`cannot backup ${quoteName(name)}`, async () => {
      const prefix = `${lastName(name)}.~`;
      let highest = 0;
      for (const entry of this.kind === "simple" ? [] : await call.files.list(call.path(parentOf(name)))) {
        const number = entry.name.startsWith(prefix) && /^([1-9]\d*)~$/.exec(entry.name.slice(prefix.length));
        if (number) highest = Math.max(highest, Number(number[1]));
      }
      const backup =
        withoutEndSlashes(name) + (highest > 0 || this.kind === "numbered" ? `.~${highest + 1}~` : this.suffix);
      if (await isSameName(call, backup, source)) {
        call.fail(`backing up ${quoteName(name)} might destroy source;  ${quoteName(source)} is left as it is`);
        return undefined;
      }
      await call.files.rename(call.path(name), call.path(backup));
      return backup;
    });
  }
}

/** Whether two paths are one entry of one directory. Two hard links are not. */
export async function isSameName(call: Call, a: string, b: string): Promise<boolean> {
  if (lastName(a) !== lastName(b)) return false;
  const [first, second] = await Promise.all([a, b].map((path) => ifPresent(statOperand(call, parentOf(path), true))));
  return first !== undefined && second !== undefined && isSameFile(first, second);
}

export const sameFiles = ({ source, destination }: Transfer): string =>
  `${quoteName(source)} and ${quoteName(destination)} are the same file`;

export const arrow = ({ source, destination }: Transfer, backup?: string): string =>
  `${quoteName(source)} -> ${quoteName(destination)}${backup ? ` (backup: ${quoteName(backup)})` : ""}\n`;

/** The rules by which `cp` and `mv` replace a file. */
export class Replacing {
  readonly backups: Backups;
  readonly keeps: boolean;
  /** The destinations so far. Two sources of one name must not end as one file. */
  readonly made = new Set<string>();

  constructor(
    private readonly call: Call,
    private readonly overrider: string | undefined,
  ) {
    this.backups = new Backups(call);
    this.keeps = overrider === "n";
    if (this.keeps && this.backups.areWanted) {
      throw new ToolError("options --backup and --no-clobber are mutually exclusive");
    }
  }

  /** Resolves to undefined if the source is to be skipped, with or without a complaint. */
  async clear(transfer: Transfer, info: FileInfo, present: FileInfo): Promise<{ backup?: string } | undefined> {
    const { call, backups } = this;
    const [source, destination] = [quoteName(transfer.source), quoteName(transfer.destination)];
    const moves = call.name === "mv";
    if (!isDirectory(info) && call.args.has("u") && compareInstants(timeOf(info), timeOf(present)) <= 0) return;
    if (moves || !isDirectory(info)) {
      if (this.keeps || (this.overrider === "i" && !(await confirm(call, `overwrite ${destination}`)))) return;
    }
    if (isDirectory(info) !== isDirectory(present) && !(moves && backups.areWanted)) {
      if (isDirectory(info)) call.fail(`cannot overwrite non-directory ${destination} with directory ${source}`);
      else call.fail(`cannot overwrite directory ${destination} with non-directory`);
      return;
    }
    if (!isDirectory(present) && backups.kind !== "numbered" && this.made.has(transfer.destination)) {
      call.fail(`will not overwrite just-created ${destination} with ${source}`);
      return;
    }
    if (!backups.areWanted || (isDirectory(present) && !moves)) return {};
    const backup = await backups.make(transfer.destination, transfer.source);
    return backup === undefined ? undefined : { backup };
  }
}

/** What has the destination's name: null if nothing, and undefined after a complaint. */
export async function occupant(call: Call, transfer: Transfer, follow: boolean): Promise<FileInfo | null | undefined> {
  if (transfer.isFree) return null;
  const found = await orFailure(statOperand(call, transfer.destination, follow));
  if (!(found instanceof FileError)) return found;
  if (found.code === "ENOENT") return null;
  call.fail(`cannot stat ${quoteName(transfer.destination)}: ${found.reason}`);
  return undefined;
}
