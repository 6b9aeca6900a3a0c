/** Works out in memory what a patch makes of the files. Nothing is written here. */
import { PLAIN, readText } from "../../../core/src/text.ts";
import { lexical, nearMatches, parentOf, unlessMissing, writablePlace } from "../paths.ts";
import { bytesFor, checkSize } from "../text/stored.ts";
import { shownPath, ToolError, type ToolWorkspace } from "../tool.ts";
import { applyBinary } from "./binary.ts";
import { applyHunks, MAX_WORK } from "./hunks.ts";
import { type FilePatch, GIT_MODES } from "./types.ts";

/** All that is read, and all that is written. The second must fit in one message to the object. */
const MAX_TOTAL_BYTES = 24 * 1024 * 1024;

/** What the workspace has at a path. */
export interface Stored {
  path: string;
  type: string;
  mode: number;
  size: number;
  etag: string;
}

/** What the patch leaves at a path. */
export interface Version {
  isLink: boolean;
  mode: number;
  /** The file that it was before, under this name or another. */
  origin?: Stored;
  /** Undefined while they are the origin's. A symlink's are its target. */
  bytes?: Uint8Array;
}

export const ancestorsOf = (path: string): string[] =>
  parentOf(path) === "/" ? [] : [parentOf(path), ...ancestorsOf(parentOf(path))];

const refused = (code: string, detail: string): ToolError => new ToolError(code, `${detail} Nothing was changed.`);

export class Plan {
  /** Null for a path that is deleted or moved away. */
  readonly versions = new Map<string, Version | null>();
  readonly stored = new Map<string, Stored | undefined>();
  /** git's renames, copies and deletions all start from the tree as it was, so that two files can swap names. */
  private readonly leaving = new Set<string>();
  private readonly arrived = new Set<string>();
  private readonly work = { left: MAX_WORK };
  private readonly totals = { read: 0, written: 0 };

  constructor(private readonly fs: ToolWorkspace["fs"]) {}

  async take(files: FilePatch[]): Promise<void> {
    for (const { from, to, copy } of files) if (from && from !== to && !copy) this.leaving.add(lexical(from));
    for (const file of files) await this.apply(await this.named(file));
    for (const [path, version] of this.versions) {
      const file = version && ancestorsOf(path).find((above) => this.versions.get(above));
      if (file)
        throw refused(
          "ENOTDIR",
          `the patch puts ${shownPath(path)} below ${shownPath(file)}, which it leaves as a file or a symlink.`,
        );
    }
  }

  async bytesOf({ bytes, origin, isLink }: Version): Promise<Uint8Array> {
    if (bytes || !origin) return bytes ?? new Uint8Array();
    if (isLink) return new TextEncoder().encode(await this.fs.readlink(origin.path));
    checkSize(shownPath(origin.path), origin.size);
    this.count("read", origin.size);
    return this.fs.readFile(origin.path, "bytes");
  }

  private count(kind: "read" | "written", bytes: number): void {
    this.totals[kind] += bytes;
    if (this.totals[kind] > MAX_TOTAL_BYTES)
      throw refused("E2BIG", `the files of one patch have at most ${MAX_TOTAL_BYTES} bytes; split it.`);
  }

  /** Plain diffs do not say what they do: `diff a.orig a` changes one file, and `@@ -0,0` on a missing one adds it. */
  private async named(file: FilePatch): Promise<FilePatch> {
    const { from, to, hunks, form, renames } = file;
    if (!from || !to || renames || form === "envelope") return file;
    const has = async (path: string): Promise<boolean> => Boolean(await this.current(await this.placeOf(path, true)));
    if (await has(to)) return { ...file, from: to };
    if (from !== to && (await has(from))) return /\.(new|orig|bak)$/.test(to) ? { ...file, to: from } : file;
    const onlyAdds = hunks.length === 1 && !hunks[0]?.at && hunks[0]?.lines.every(({ mark }) => mark === "+");
    return onlyAdds ? { ...file, from: undefined } : file;
  }

  private async placeOf(path: string, follow: boolean): Promise<string> {
    // A symlink that the patch removes does not lead its other paths astray.
    const top = ancestorsOf(lexical(path)).findLast((above) => this.leaving.has(above));
    if (top === undefined) return writablePlace(this.fs, path, { follow });
    return (await writablePlace(this.fs, top, { follow: false })) + lexical(path).slice(top.length);
  }

  private async original(path: string): Promise<Version | undefined> {
    if (!this.stored.has(path)) {
      // The tag is taken before the bytes, so that it is never newer.
      const isBehindLink = ancestorsOf(path).some((above) => this.leaving.has(above));
      const stat = isBehindLink ? undefined : await unlessMissing(this.fs.lstat(path));
      this.stored.set(
        path,
        stat && { path, type: stat.type, mode: stat.mode & 0o7777, size: stat.size, etag: stat.etag },
      );
    }
    const origin = this.stored.get(path);
    return origin && origin.type !== "directory"
      ? { isLink: origin.type === "symlink", mode: origin.mode, origin }
      : undefined;
  }

  private async current(path: string): Promise<Version | undefined> {
    const original = await this.original(path);
    return this.versions.has(path) ? (this.versions.get(path) ?? undefined) : original;
  }

  private async apply(file: FilePatch): Promise<void> {
    const name = file.to ?? file.from ?? "";
    if (file.mode === GIT_MODES.submodule || file.oldMode === GIT_MODES.submodule) {
      throw refused("ENOTSUP", `${name} is a submodule, which only git can change.`);
    }
    const isLink = file.oldMode === GIT_MODES.symlink || file.mode === GIT_MODES.symlink;
    // An edit goes through a symlink, as with the other tools. Deleting or moving one takes the link itself.
    const follow = !isLink && file.from === file.to;
    const [from, to] = [
      file.from && (await this.placeOf(file.from, follow)),
      file.to && (await this.placeOf(file.to, follow)),
    ];
    const isOld = from && from !== to && (file.copy || this.arrived.has(from));
    const source = from ? (isOld && (await this.original(from))) || (await this.current(from)) : undefined;
    if (from && !source) {
      if (this.stored.get(from)?.type === "directory")
        throw refused("EISDIR", `${file.from} is a directory; name each of its files.`);
      throw refused(
        "ENOENT",
        `there is no file ${file.from}. ${(await nearMatches(this.fs, from)) ?? "Check the path with list or find."}`,
      );
    }
    if (to && to !== from && (await this.current(to))) {
      const makesWay = file.form !== "envelope" && !this.versions.has(to) && this.leaving.has(lexical(name));
      if (!makesWay) throw refused("EEXIST", `${name} exists already; update it, or delete it first.`);
      this.arrived.add(to);
    }
    const version = await this.changed(name, source ?? { isLink, mode: 0o644, bytes: new Uint8Array() }, file);
    if (!to && (file.form !== "envelope" || file.hunks.length > 0) && (await this.holdsText(version, file))) {
      throw refused("NO_MATCH", `the patch deletes ${name}, which has more in it than the patch removes.`);
    }
    if (from && from !== to && !file.copy && !this.arrived.delete(from)) this.versions.set(from, null);
    if (to)
      this.versions.set(
        to,
        file.copy ? { ...version, origin: undefined, bytes: await this.bytesOf(version) } : version,
      );
  }

  /** A model may delete a file by its header alone. git does that only for an empty one. */
  private async holdsText(version: Version, { hunks, binary, form }: FilePatch): Promise<boolean> {
    if (hunks.length === 0 && !binary && form !== "git") return false;
    return readText(await this.bytesOf(version))?.text !== "";
  }

  private async changed(name: string, before: Version, file: FilePatch): Promise<Version> {
    const { mode: gitMode, hunks, binary } = file;
    const runs = gitMode === undefined ? undefined : (gitMode & 0o100) !== 0;
    const mode =
      runs === undefined ? before.mode : runs ? before.mode | ((before.mode & 0o444) >> 2) : before.mode & ~0o111;
    if (hunks.length === 0 && !binary) return { ...before, mode };
    if (file.oldMode === GIT_MODES.symlink && !before.isLink)
      throw refused("NO_MATCH", `${name} is not a symlink, as the patch has it.`);
    const old = await this.bytesOf(before);
    let bytes: Uint8Array;
    if (binary) bytes = await applyBinary(name, file.from ? old : undefined, binary, file.oldHash);
    else {
      const read = file.from ? readText(old) : { text: "", format: PLAIN };
      if (!read) throw refused("EINVAL", `${name} is a binary file; change it with a command.`);
      const { text, format } = applyHunks(file.from ?? name, read, file, this.work);
      bytes = bytesFor(name, text, format, "the patch");
    }
    this.count("written", bytes.length);
    return { ...before, mode, bytes };
  }
}
