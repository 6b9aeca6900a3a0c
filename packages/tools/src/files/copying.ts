/** `cp`. The host copies a whole tree in one call where the options allow. Otherwise this walks it, file by file. */

import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { inodeKey, isSameFile, timeOf } from "../../../process/src/files/file-info.ts";
import { typeLetter } from "../../../process/src/modes.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { AttributeChange, CopyOptions, FileInfo } from "../../../process/src/protocol.ts";
import { quoteIfNeeded, quoteName } from "../../../process/src/quoting.ts";
import { choiceOf } from "../text/values.ts";
import { arrow, destinations, isSameName, occupant, Replacing, sameFiles, type Transfer } from "./destinations.ts";
import { lastName, orExit, parentOf, statOperand, step, succeeds, withoutEndSlashes } from "./operands.ts";
import { canonical } from "./real-paths.ts";

const ATTRIBUTES = ["mode", "ownership", "timestamps", "links", "context", "xattr", "all"] as const;
type Attribute = (typeof ATTRIBUTES)[number];

/** The attributes that the options name, each with whether it is to be kept. */
function preservedBy({ given }: Arguments): Map<Attribute, boolean> {
  const kept = new Map<Attribute, boolean>();
  const lists: Record<string, string> = { a: "all", d: "links", p: "mode,timestamps", preserve: "mode,timestamps" };
  for (const [key, value] of given) {
    const list = key.endsWith("preserve") ? (value ?? lists[key]) : lists[key];
    for (const word of list?.split(",") ?? []) {
      const attribute = choiceOf(word, `--${key}`, ATTRIBUTES);
      if (key === "preserve" && (attribute === "context" || attribute === "xattr")) {
        throw new Refusal(`this shell does not have --preserve=${attribute}`);
      }
      for (const each of attribute === "all" ? ATTRIBUTES : [attribute]) kept.set(each, key !== "no-preserve");
    }
  }
  return kept;
}

export async function copyAll(call: Call): Promise<void> {
  const { args } = call;
  for (const key of ["reflink", "sparse"]) choiceOf(args.value(key) ?? "auto", `--${key}`, ["auto", "always", "never"]);
  if (args.has("l") && args.has("s")) throw new ToolError("cannot make both hard and symbolic links");
  const copying = new Copying(call);
  const strips = args.has("strip-trailing-slashes");
  for (const transfer of await destinations(call, args.operands)) {
    await copying.copyOperand(strips ? { ...transfer, source: withoutEndSlashes(transfer.source) } : transfer);
  }
}

class Copying {
  private readonly replacing: Replacing;
  private readonly kept: Map<Attribute, boolean>;
  private readonly recursive: boolean;
  /** Which symlinks are followed. */
  private readonly follows: "none" | "operands" | "all";
  /** The first copy of each file that has several names. */
  private readonly copies = new Map<string, string>();
  private readonly operands = new Set<string>();
  /** The directories that are being read, and those that are being filled. */
  private readonly above = new Set<string>();
  private readonly filled = new Set<string>();

  constructor(private readonly call: Call) {
    const { args } = call;
    this.replacing = new Replacing(call, args.last("i", "n"));
    this.kept = preservedBy(args);
    this.recursive = args.has("a", "r");
    const chosen = args.last("a", "d", "P", "H", "L") ?? (this.recursive && !args.has("l") ? "P" : "L");
    this.follows = chosen === "L" ? "all" : chosen === "H" ? "operands" : "none";
  }

  async copyOperand(transfer: Transfer): Promise<void> {
    const { call } = this;
    const { source, destination } = transfer;
    const info = await this.statSource(source, this.follows !== "none");
    if (!info) return;
    if (isDirectory(info) && !this.recursive)
      return call.fail(`-r not specified; omitting directory ${quoteName(source)}`);
    const key = `${inodeKey(info)}/${lastName(source)}`;
    if (this.operands.has(key) && !this.replacing.backups.areWanted) {
      const kind = isDirectory(info) ? "directory" : "file";
      return call.warn(`warning: source ${kind} ${quoteName(source)} specified more than once`);
    }
    this.operands.add(key);
    const parents = call.args.has("parents") ? await this.makeParents(transfer) : [];
    if (await this.copy(transfer, info, true)) this.replacing.made.add(destination);
    for (const [made, original] of parents) await this.setAttributes(made, original);
  }

  private statSource(source: string, follow: boolean): Promise<FileInfo | undefined> {
    return this.call.attempt(`cannot stat ${quoteName(source)}`, () => statOperand(this.call, source, follow));
  }

  private async makeParents({ source, destination }: Transfer): Promise<[string, FileInfo][]> {
    const { call } = this;
    const made: [string, FileInfo][] = [];
    const bare = withoutEndSlashes(source);
    for (let end = bare.indexOf("/", 1); end > 0; end = bare.indexOf("/", end + 1)) {
      const parent = { source: source.slice(0, end), destination: destination.slice(0, end - source.length) };
      if (await ifPresent(statOperand(call, parent.destination, true))) continue;
      const info = await statOperand(call, parent.source, true);
      const making = call.files.mkdir(call.path(parent.destination), this.newMode(info));
      await orExit(`cannot make directory ${quoteName(parent.destination)}`, making);
      if (call.args.has("v")) call.print(`${parent.source} -> ${parent.destination}\n`);
      made.push([parent.destination, info]);
    }
    return made;
  }

  /** Resolves to whether there is a new copy. */
  private async copy(transfer: Transfer, info: FileInfo, isOperand: boolean): Promise<boolean> {
    const { call, replacing } = this;
    const { args } = call;
    await step(call);
    const unlinks = args.has("l", "s", "remove-destination") || replacing.backups.areWanted;
    const writesThrough = !isDirectory(info) && !isSymlink(info) && !unlinks;
    let present = await occupant(call, transfer, writesThrough);
    if (present === undefined) return false;
    if (present && !replacing.keeps && (await this.isSame(transfer, info, present))) {
      if (!args.has("l")) call.fail(sameFiles(transfer));
      return false;
    }
    const cleared = present ? await replacing.clear(transfer, info, present) : {};
    if (!cleared) return false;
    if (cleared.backup) present = null;
    if (isDirectory(info)) return this.copyDirectory(transfer, info, present, isOperand);

    const to = call.path(transfer.destination);
    const isShared = this.kept.get("links") && (present?.nlink ?? 0) > 1;
    if (present && (args.has("remove-destination") || isShared || (isSymlink(info) && !args.has("l", "s")))) {
      const name = quoteName(transfer.destination);
      if (!(await succeeds(call, `cannot remove ${name}`, () => call.files.remove(to, "file")))) return false;
      if (args.has("v")) call.print(`removed ${name}\n`);
      present = null;
    }
    if (args.has("v")) call.print(arrow(transfer, cleared.backup));
    if (!present && !transfer.isFree && writesThrough && (await ifPresent(call.files.stat(to, false)))) {
      call.fail(`not writing through dangling symlink ${quoteName(transfer.destination)}`);
      return false;
    }
    return this.copyFile(transfer, info, present);
  }

  /** Whether the copy would destroy its own source. */
  private async isSame(transfer: Transfer, info: FileInfo, present: FileInfo): Promise<boolean> {
    const { call } = this;
    const { source, destination } = transfer;
    const setsAside = this.replacing.backups.areWanted || call.args.has("remove-destination");
    if (isSameFile(info, present)) return !setsAside || isSameName(call, source, destination);
    if (!isSymlink(info) || isSymlink(present)) return false;
    const behind = await ifPresent(statOperand(call, source, true));
    return behind !== undefined && isSameFile(behind, present);
  }

  private async copyFile(transfer: Transfer, info: FileInfo, present: FileInfo | null): Promise<boolean> {
    const { call } = this;
    const { args, files } = call;
    const { source, destination } = transfer;
    const [from, to, name] = [call.path(source), call.path(destination), quoteName(destination)];
    if (args.has("s")) {
      const [here, there] = await Promise.all(
        [".", parentOf(destination)].map((at) => ifPresent(statOperand(call, at, true))),
      );
      if (!source.startsWith("/") && here && there && !isSameFile(here, there)) {
        call.fail(`${quoteIfNeeded(destination)}: can make relative symbolic links only in current directory`);
        return false;
      }
      const what = `cannot create symbolic link ${name} to ${quoteName(source)}`;
      return succeeds(call, what, () => files.symlink(source, to, args.has("f")));
    }
    const twin = this.copies.get(inodeKey(info));
    if (twin !== undefined || args.has("l")) {
      return succeeds(call, `cannot create hard link ${name} to ${quoteName(source)}`, async () => {
        const linked = twin ?? (isSymlink(info) ? from : await files.realpath(from));
        await files.link(linked, to, twin !== undefined || args.has("f"));
      });
    }
    const done = await succeeds(
      call,
      `cannot create ${isSymlink(info) ? "symbolic link" : "regular file"} ${name}`,
      async () => {
        const isStream = (path: string, { mode }: FileInfo): boolean =>
          /^\/(dev|bin|usr\/bin)\//.test(path) || !"-l".includes(typeLetter(mode));
        if (isStream(from, info) || (present && isStream(to, present))) return this.stream(transfer, info, present);
        await files.copy(from, to, { ...this.hostOptions(), follow: !isSymlink(info) });
        if (this.isPlain) return;
        const mode = !present && this.kept.get("mode") === false ? this.newMode(info) : undefined;
        await this.setAttributes(destination, info, mode);
      },
    );
    if (done && this.kept.get("links") && (info.nlink > 1 || this.follows !== "none"))
      this.copies.set(inodeKey(info), to);
    return done;
  }

  /** To or from a device or a descriptor. */
  private async stream({ source, destination }: Transfer, info: FileInfo, present: FileInfo | null): Promise<void> {
    const { call } = this;
    if (this.recursive && !isFile(info)) throw new Refusal(`this shell cannot make a special file such as ${source}`);
    await call.flush();
    const input = await call.files.open(call.path(source), "read", call.process);
    try {
      const umask = ~this.newMode(info);
      const output = await call.files.open(call.path(destination), "write", { ...call.process, umask });
      try {
        for await (const bytes of call.pieces(input)) await output.write(bytes, call.process.signal);
      } finally {
        await output.release();
      }
    } finally {
      await input.release();
    }
    if (!present) await this.setAttributes(destination, info);
  }

  private async copyDirectory(transfer: Transfer, info: FileInfo, present: FileInfo | null, isOperand: boolean) {
    const { call } = this;
    const { args, files } = call;
    const { source, destination } = transfer;
    const [from, to] = [call.path(source), call.path(destination)];
    const needsWalk = args.has("v", "u", "i", "l", "s", "remove-destination") || this.replacing.backups.areWanted;
    // Links between operands are found only by a walk. One that follows a failure names the file, and does the rest.
    const linksOperands = this.kept.get("links") && args.operands.length > (args.has("t") ? 1 : 2);
    if (isOperand && !needsWalk && !linksOperands && this.isPlain && this.follows !== "all") {
      const options = { ...this.hostOptions(), recursive: true, follow: true, keep: this.replacing.keeps };
      const failure = await orFailure(files.copy(from, to, options));
      if (!failure) return true;
      if (failure.code === "ENOSPC" || failure.code === "EIO") {
        call.fail(`cannot copy ${quoteName(source)} to ${quoteName(destination)}: ${failure.reason}`);
        return false;
      }
      present = (await ifPresent(files.stat(to, false))) ?? null;
    }
    if (this.above.has(inodeKey(info))) {
      call.fail(`cannot copy cyclic symbolic link ${quoteName(source)}`);
      return false;
    }
    const place = isOperand && (await ifPresent(canonical(call, destination, "parents")));
    const isInside = place && joinPath(place, "").startsWith(joinPath(await files.realpath(from), ""));
    if (isInside || this.filled.has(inodeKey(info))) {
      call.fail(`cannot copy a directory, ${quoteName(source)}, into itself, ${quoteName(destination)}`);
      return false;
    }
    const entries = await call.attempt(`cannot access ${quoteName(source)}`, () => files.list(from));
    if (!present) {
      const what = `cannot create directory ${quoteName(destination)}`;
      if (!(await succeeds(call, what, () => files.mkdir(to, this.newMode(info))))) return false;
      if (args.has("v")) call.print(arrow(transfer));
    }
    if (this.follows === "all" && !present) this.filled.add(inodeKey(await files.stat(to)));
    this.above.add(inodeKey(info));
    for (const entry of entries ?? []) {
      const below = { source: joinPath(source, entry.name), destination: joinPath(destination, entry.name) };
      const found = isSymlink(entry) && this.follows === "all" ? await this.statSource(below.source, true) : entry;
      if (found) await this.copy({ ...below, isFree: !present }, found, false);
    }
    this.above.delete(inodeKey(info));
    await this.setAttributes(destination, info);
    return true;
  }

  /** Whether the host's own way with attributes is what was asked for: all of them, or none. */
  private get isPlain(): boolean {
    const { kept } = this;
    return kept.get("mode")
      ? kept.get("timestamps") === true
      : !kept.has("mode") && !kept.get("timestamps") && !kept.get("links");
  }

  private hostOptions(): CopyOptions {
    const preserve = this.isPlain && this.kept.get("mode");
    return { preserve, splitLinks: !this.kept.get("links"), umask: this.call.process.umask };
  }

  private newMode(info: FileInfo): number {
    const usual = isDirectory(info) ? 0o777 : 0o666;
    return (this.kept.get("mode") === false ? usual : info.mode & 0o1777) & ~this.call.process.umask;
  }

  private async setAttributes(destination: string, info: FileInfo, mode?: number): Promise<void> {
    const change: AttributeChange = { mode: isSymlink(info) ? undefined : this.kept.get("mode") ? info.mode : mode };
    if (this.kept.get("timestamps")) Object.assign(change, { atime: timeOf(info, "atime"), mtime: timeOf(info) });
    if (change.mode === undefined && !change.mtime) return;
    await this.call.files.setAttributes(this.call.path(destination), change, !isSymlink(info));
  }
}
