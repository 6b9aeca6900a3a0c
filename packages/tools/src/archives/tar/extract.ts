/** Puts an archive's members into the tree, by GNU tar's rules. */
import { fileType, isDirectory, isFile, isSymlink, PERMISSION_BITS } from "../../../../dofs/src/model.ts";
import type { TarEntry } from "../../../../formats/src/tar/format.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { NO_BYTES } from "../../../../process/src/files/open-file.ts";
import type { AttributeChange, FileInfo, Write } from "../../../../process/src/protocol.ts";
import { strftime, zoneOf } from "../../../../process/src/time/index.ts";
import { type Complain, placeOf, Unpacker } from "../unpacker.ts";
import { shown, type Voice } from "./voice.ts";

export interface Member {
  entry: TarEntry;
  /** Transformed, made safe and stripped. A symlink's `link` is only transformed. */
  name: string;
  link: string;
  directory: string;
  content: AsyncGenerator<Uint8Array>;
}

const MAX_HELD_LINKS = 100_000;

export const climbs = (name: string): boolean => name.split("/").includes("..");

export class Extractor {
  private readonly unpacker: Unpacker;
  /** The directories that members are still going into. Each gets its mode and time when they stop. */
  private readonly open: [path: string, attributes: AttributeChange, complain: Complain][] = [];
  /**
   * A symlink that may lead out of the directory is made last, and an empty file holds its place till then. So no later
   * member can be written through it.
   */
  private readonly heldLinks = new Map<string, [Write, Complain]>();
  /** The directories of those links, which must wait too. */
  private readonly late: Extractor["open"] = [];
  private readonly heldIn = new Set<string>();

  constructor(
    private readonly call: Call,
    private readonly voice: Voice,
  ) {
    this.unpacker = new Unpacker(call);
  }

  async extract(member: Member): Promise<void> {
    const { call, voice, unpacker } = this;
    const { entry, name, link, directory } = member;
    const path = placeOf(directory, name);
    const isHardLink = fileType(entry) === 0;

    let action = isDirectory(entry) ? "mkdir" : "open";
    if (isHardLink) action = `hard link to ‘${shown(link)}’`;
    const held = isSymlink(entry) && !call.args.has("P") && (link.startsWith("/") || climbs(link));
    if (isSymlink(entry) && !held) action = `create symlink to ‘${shown(link)}’`;
    const complain: Complain = (error) => voice.fail(name, `Cannot ${action}: ${error.reason}`);
    if (!isHardLink && !isFile(entry) && !isDirectory(entry) && !isSymlink(entry)) {
      throw new Refusal(`${name} is a device or a pipe, which this shell does not unpack`);
    }
    await this.closeDirectories(path);

    const base = directory.replace(/\/?$/, "/");
    const made = (parent: string): void =>
      voice.announceParent(parent.startsWith(base) ? parent.slice(base.length) : parent, 0o777 & ~call.process.umask);
    const blocked = await unpacker.makeParents(path, complain, made);
    if (blocked !== undefined) return complain(new FileError("ENOTDIR", path));
    const from = placeOf(directory, link);
    if (isHardLink && (from === path || (await this.isLinked(from, path)))) return;
    const present = await unpacker.look(path);
    const reuses = present !== undefined && isDirectory(present) && isDirectory(entry);
    const keeping = call.args.last("k", "skip-old-files", "overwrite");
    if (present && keeping === "skip-old-files") {
      if (voice.level > 0) voice.warn("existing-file", `${shown(name)}: skipping existing file`);
      return;
    }
    if (present && keeping === "k") {
      const passable = isDirectory(entry) && isSymlink(present) && (await this.stat(path, true))?.mode;
      return reuses || (passable && isDirectory({ mode: passable }))
        ? undefined
        : complain(new FileError("EEXIST", path));
    }
    if (present && isDirectory(present) && !reuses) {
      await unpacker.flush();
      if (keeping === "overwrite" && isFile(entry)) return complain(new FileError("EISDIR", path));
      if ((await call.files.list(path)).length > 0) return complain(new FileError("EEXIST", path));
      await unpacker.add({ type: "remove", what: "directory", path }, complain);
    }

    this.heldLinks.delete(path);
    const attributes = isHardLink ? {} : this.attributesOf(entry, name);
    if (isDirectory(entry)) {
      await unpacker.add({ type: "directory", path }, complain);
      this.open.push([path, attributes, complain]);
    } else if (isFile(entry)) {
      if (present && isFile(present) && keeping === "overwrite")
        await this.overwrite(path, member, attributes, complain);
      else await unpacker.addFile(path, member.content, attributes, complain);
    } else {
      const write: Write = isHardLink
        ? { type: "link", path, from }
        : { type: "symlink", path, target: link, ...attributes };
      if (!held && !(isHardLink && this.heldLinks.has(from))) return unpacker.add(write, complain);
      if (this.heldLinks.size >= MAX_HELD_LINKS)
        throw new Refusal(`this shell unpacks at most ${MAX_HELD_LINKS} symlinks that hold ..`);
      this.heldLinks.set(path, [write, complain]);
      this.heldIn.add(path.slice(0, path.lastIndexOf("/")));
      await unpacker.add({ type: "file", path, bytes: NO_BYTES, mode: 0 }, complain);
    }
  }

  async finish(): Promise<void> {
    const { unpacker } = this;
    await this.closeDirectories("");
    for (const [write, complain] of this.heldLinks.values()) await unpacker.add(write, complain);
    for (const each of this.late) await this.close(each);
    await unpacker.flush();
  }

  private attributesOf({ mode, mtime: [seconds, nanoseconds] }: TarEntry, name: string): AttributeChange {
    const { args, process } = this.call;
    const exact = args.last("p", "no-same-permissions") === "p";
    const permissions = mode & (exact ? PERMISSION_BITS : 0o777 & ~process.umask);
    if (args.has("m")) return { mode: permissions };
    const mtime = { seconds, nanoseconds };
    const ahead = seconds - Date.now() / 1000;
    if (seconds < 0 || ahead > 1) {
      const time = strftime("%F %T", mtime, zoneOf(process.env.get("TZ")));
      const oddity =
        seconds < 0 ? `implausibly old time stamp ${time}` : `time stamp ${time} is ${ahead} s in the future`;
      this.voice.warn("timestamp", `${shown(name)}: ${oddity}`);
    }
    return { mode: permissions, mtime };
  }

  private async closeDirectories(next: string): Promise<void> {
    for (let last = this.open.at(-1); last && !next.startsWith(`${last[0]}/`); last = this.open.at(-1)) {
      this.open.pop();
      if (this.heldIn.has(last[0])) this.late.push(last);
      else await this.close(last);
    }
  }

  private async close([path, attributes, complain]: Extractor["open"][number]): Promise<void> {
    const present = await this.unpacker.look(path);
    if (present && isDirectory(present)) await this.unpacker.add({ type: "attributes", path, ...attributes }, complain);
  }

  private async stat(path: string, follow: boolean): Promise<FileInfo | undefined> {
    await this.unpacker.flush();
    return ifPresent(this.call.files.stat(path, follow));
  }

  private async isLinked(from: string, path: string): Promise<boolean> {
    if (!(await this.unpacker.look(path))) return false;
    const [a, b] = [await this.stat(from, false), await this.stat(path, false)];
    return a !== undefined && a.dev === b?.dev && a.ino === b.ino;
  }

  /** The file stays the same one, so its other names change too. */
  private async overwrite(
    path: string,
    { content }: Member,
    attributes: AttributeChange,
    complain: Complain,
  ): Promise<void> {
    await this.unpacker.flush();
    const file = await this.call.open(path, "write");
    try {
      for await (const piece of content) await file.write(piece, this.call.process.signal);
    } finally {
      await file.release();
    }
    await this.unpacker.add({ type: "attributes", path, ...attributes }, complain);
  }
}
