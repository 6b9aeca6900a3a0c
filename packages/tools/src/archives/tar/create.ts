/** Turns files into the blocks of an archive. */

import { encodeName } from "../../../../dofs/src/bytes.ts";
import { isDirectory, isFile, isSymlink, PERMISSION_BITS, S_IFMT } from "../../../../dofs/src/model.ts";
import { paddingOf, type TarEntry } from "../../../../formats/src/tar/format.ts";
import { gnuHeadersOf } from "../../../../formats/src/tar/write.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { timeOf } from "../../../../process/src/files/file-info.ts";
import { type ModeChange, parseMode } from "../../../../process/src/modes.ts";
import { absolutePath } from "../../../../process/src/paths.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { instantOf, parseDate, zoneOf } from "../../../../process/src/time/index.ts";
import { zeros } from "../streams.ts";
import { accountOf } from "./accounts.ts";
import { fatal, misuse } from "./errors.ts";
import type { Name, Pattern } from "./names.ts";
import { Transform } from "./transform.ts";
import { shown, type Voice } from "./voice.ts";

export const identityOf = ({ dev, ino }: FileInfo): string => `${dev}:${ino}`;

export class Packer {
  /** Of the archive itself, if that is a file. */
  archive: string | undefined;
  /** For -u: the time that each name has in the archive already. */
  readonly present = new Map<string, number>();
  /** For --remove-files: children come before their directory. */
  readonly packed: string[] = [];
  private readonly transform: Transform;
  private readonly links = new Map<string, string>();
  private readonly owner: Pick<TarEntry, "uid" | "gid" | "user" | "group">;
  private readonly changeMode: ModeChange | undefined;
  private readonly mtime: number | undefined;
  /** Whether a file with one name can be met twice. The second time it is stored as a hard link. */
  private readonly mayRepeat: boolean;

  constructor(
    private readonly call: Call,
    private readonly voice: Voice,
    private readonly exclusions: Pattern[],
  ) {
    const { args, process } = call;
    this.transform = new Transform(call);
    this.mayRepeat = args.has("h", "T", "remove-files") || args.values("add-file").length > 1;
    const [[user, uid], [group, gid]] = [
      accountOf("owner", args.value("owner")),
      accountOf("group", args.value("group")),
    ];
    const named = (name: string): string => (args.has("numeric-owner") ? "" : encodeName(name));
    this.owner = { uid, gid, user: named(user), group: named(group) };
    const [mode, date] = [args.value("mode"), args.value("mtime")];
    this.changeMode = mode === undefined ? undefined : parseMode(mode);
    if (mode !== undefined && !this.changeMode) throw fatal("Invalid mode given on option");
    if (date === undefined && args.has("clamp-mtime"))
      throw misuse("--clamp-mtime needs a date specified using --mtime");
    if (date === undefined) return;
    this.mtime = parseDate(date, instantOf(Date.now()), zoneOf(process.env.get("TZ")))?.seconds;
    if (this.mtime === undefined || /^[./]/.test(date))
      throw new Refusal(`this shell takes only a date for --mtime, not ${date}`);
  }

  async *pack(given: Name, directory: string): AsyncGenerator<Uint8Array> {
    const { call, voice } = this;
    const follow = call.args.has("h");
    const exclusions = this.exclusions.slice(0, given.exclusions);
    /** A name, or the end of a directory. `above` is the directories that it is in. */
    const pending: { name: string; info?: FileInfo; above: string[]; done?: boolean }[] = [
      { name: given.text.replace(/(?<!^)\/+$/, ""), above: [] },
    ];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const { name, above } = next;
      const path = absolutePath(directory, name);
      if (call.due(1000 + 20 * exclusions.length * name.length)) await call.rest();
      if (next.done) this.packed.push(path);
      if (next.done || exclusions.some((pattern) => pattern.matches(name))) continue;
      const member = await this.transform.apply(voice.safeName(name, false), "r");
      try {
        const info = next.info && !(follow && isSymlink(next.info)) ? next.info : await call.files.stat(path, follow);
        const identity = identityOf(info);
        if (identity === this.archive) {
          call.warn(`${shown(name)}: file is the archive; not dumped`);
          continue;
        }
        if (above.includes(identity)) throw new Refusal(`${name} leads back to a directory above it`);
        const removal = call.args.has("remove-files") ? [{ ...next, done: true }] : [];
        const known = this.present.get(name);
        if (known === undefined || known < timeOf(info).seconds) {
          yield* this.packOne(name, member, path, info);
          pending.push(...removal);
        }
        if (!isDirectory(info) || given.switches.recursion === false) continue;
        const inside = [...above, identity];
        for (const entry of (await call.files.list(path, true)).toReversed()) {
          pending.push({ name: `${name.replace(/\/$/, "")}/${entry.name}`, info: entry, above: inside });
        }
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        if (call.args.has("ignore-failed-read")) call.warn(`${shown(name)}: Warning: Cannot stat: ${error.reason}`);
        else voice.fail(name, `Cannot stat: ${error.reason}`);
      }
    }
  }

  private async *packOne(name: string, member: string, path: string, info: FileInfo): AsyncGenerator<Uint8Array> {
    const { call, voice } = this;
    const directory = isDirectory(info);
    if (!directory && !isFile(info) && !isSymlink(info))
      throw new Refusal(`${name} is a device or a pipe, which this shell does not pack`);
    const linkable = !directory && !call.args.has("hard-dereference") && (info.nlink > 1 || this.mayRepeat);
    const first = linkable ? this.links.get(identityOf(info)) : undefined;
    const permissions = info.mode & PERMISSION_BITS;
    const own = timeOf(info).seconds;
    const seconds = call.args.has("clamp-mtime") ? Math.min(own, this.mtime ?? own) : (this.mtime ?? own);
    const slashed = (text: string): string => (directory && !text.endsWith("/") ? `${text}/` : text);
    const link = first ?? (await this.transform.apply(info.target ?? "", "s"));
    const entry: TarEntry = {
      ...this.owner,
      path: encodeName(slashed(member)),
      mode:
        (first ? 0 : info.mode & S_IFMT) |
        (this.changeMode?.(permissions, directory, call.process.umask) ?? permissions),
      mtime: [seconds, 0],
      link: encodeName(link),
      size: isFile(info) && !first ? info.size : 0,
      rdev: 0,
      xattrs: [],
      regions: [],
    };
    voice.announce(entry, slashed(call.args.has("show-transformed-names") ? member : name), link);
    yield* gnuHeadersOf(entry);
    if (entry.size > 0) yield* this.contentOf(name, path, entry.size);
    if (linkable && !first)
      this.links.set(identityOf(info), await this.transform.apply(voice.safeName(name, true), "h"));
  }

  /** Exactly as many bytes as the header says, whatever happens to the file meanwhile. */
  private async *contentOf(name: string, path: string, size: number): AsyncGenerator<Uint8Array> {
    const { call } = this;
    let seen = 0;
    try {
      for await (const piece of call.pieces(path)) {
        yield piece.subarray(0, size - seen);
        seen += piece.length;
        if (seen > size) break;
      }
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.voice.fail(name, `Cannot open: ${error.reason}`);
    }
    if (seen !== size) {
      this.voice.warn("file-changed", `${shown(name)}: file changed as we read it`);
      call.exitCode ||= 1;
    }
    yield* zeros(Math.max(0, size - seen) + paddingOf(size));
  }
}
