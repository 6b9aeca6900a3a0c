import { isDirectory, isSymlink, S_IFDIR, S_IFLNK, S_IFREG } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { FileError, ifPresent } from "../../../process/src/files/file-error.ts";
import { NO_BYTES } from "../../../process/src/files/open-file.ts";
import { joinPath, splitPath } from "../../../process/src/paths.ts";
import { type AttributeChange, PIECE_BYTES, type Write } from "../../../process/src/protocol.ts";
import { concat } from "../../../process/src/text.ts";

export interface Present {
  mode: number;
  target?: string;
}

/** Hears of a write that failed, some time after it was asked for. */
export type Complain = (error: FileError) => void;

const MAX_WAITING = 1000;
const MAX_REMEMBERED = 50_000;

/** Without empty names and dots, so that each place has one spelling. */
export const placeOf = (directory: string, name: string): string =>
  `/${(name.startsWith("/") ? name : joinPath(directory, name))
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .join("/")}`;

/**
 * Writes the many files of an archive in few commits. It remembers what it has seen and written, so that asking
 * what is at a path costs no round trip. Paths are from `placeOf`.
 */
export class Unpacker {
  private readonly waiting: [Write, Complain][] = [];
  private waitingBytes = 0;
  private remembered = 0;
  private readonly known = new Map<string, Present | undefined>();
  /** Directories all of whose entries are in `known`. */
  private readonly listed = new Set<string>();

  constructor(private readonly call: Call) {}

  /** What has the name, a symlink included. */
  async look(path: string): Promise<Present | undefined> {
    if (path === "/") return { mode: S_IFDIR };
    if (this.known.has(path)) return this.known.get(path);
    const [directory, name] = splitPath(path);
    if (!this.listed.has(directory) || name === "..") {
      const parent = await this.look(directory);
      // Behind a symlink or `..` a place has a second spelling, so only the store can tell.
      if (name === ".." || (parent && (isSymlink(parent) || !this.known.has(directory)) && directory !== "/")) {
        await this.flush();
        return ifPresent(this.call.files.stat(path, false));
      }
      if (!parent || !isDirectory(parent)) return undefined;
      for (const { name, mode, target } of await this.call.files.list(directory)) {
        const below = joinPath(directory, name);
        if (!this.known.has(below)) this.known.set(below, { mode, target });
      }
      this.listed.add(directory);
    }
    return this.known.get(path);
  }

  /** Makes the directories above a path. Gives the one that is in the way, if something else has its name. */
  async makeParents(path: string, complain: Complain, made?: (path: string) => void): Promise<string | undefined> {
    const [directory] = splitPath(path);
    let present = await this.look(directory);
    if (!present) {
      const blocked = await this.makeParents(directory, complain, made);
      if (blocked !== undefined || directory.endsWith("/..")) return blocked;
      await this.add({ type: "directory", path: directory, mode: 0o777 & ~this.call.process.umask }, complain);
      made?.(directory);
      return undefined;
    }
    if (isSymlink(present)) {
      await this.flush();
      present = await ifPresent(this.call.files.stat(directory));
    }
    return present && isDirectory(present) ? undefined : directory;
  }

  async add(write: Write, complain: Complain): Promise<void> {
    const { path, type } = write;
    const before = await this.look(path);
    const [directory] = splitPath(path);
    this.waiting.push([write, complain]);
    if (type === "file") this.waitingBytes += write.bytes.length;
    // A hard link may be to a symlink.
    const source = type === "link" ? await this.look(write.from) : undefined;
    if (!this.listed.has(directory) || ++this.remembered > MAX_REMEMBERED) return this.forget();
    if (type === "file") this.known.set(path, { mode: S_IFREG });
    else if (type === "symlink") this.known.set(path, { mode: S_IFLNK, target: write.target });
    else if (type === "link") this.known.set(path, source ?? before);
    else if (type === "remove") {
      this.known.delete(path);
      this.listed.delete(path);
    } else if (type === "directory" && !(before && isDirectory(before))) {
      this.known.set(path, { mode: S_IFDIR });
      this.listed.add(path);
    }
    if (this.waiting.length >= MAX_WAITING || this.waitingBytes >= PIECE_BYTES) await this.flush();
  }

  /** If `content` throws, the file keeps what came before, as a real one would. */
  async addFile(
    path: string,
    content: AsyncIterator<Uint8Array>,
    attributes: AttributeChange,
    complain: Complain,
  ): Promise<void> {
    const pieces = [NO_BYTES];
    let more = true;
    try {
      for (let size = 0; size < PIECE_BYTES; ) {
        const next = await content.next();
        more = !next.done;
        if (next.done) break;
        pieces.push(next.value);
        size += next.value.length;
      }
    } finally {
      if (!this.call.process.signal.aborted) {
        await this.add({ type: "file", path, bytes: concat(pieces), ...attributes }, complain);
      }
    }
    if (!more) return;
    await this.flush();
    const file = await this.call.open(path, "append");
    try {
      for (let next = await content.next(); !next.done; next = await content.next()) {
        await file.write(next.value, this.call.process.signal);
      }
    } finally {
      await file.release();
    }
    await this.add({ type: "attributes", path, ...attributes }, complain);
  }

  /** Throws a `FileError` if there is no room. */
  async flush(): Promise<void> {
    const batch = this.waiting.splice(0);
    this.waitingBytes = 0;
    if (batch.length === 0) return;
    const results = await this.call.files.writeMany(batch.map(([write]) => write));
    for (const [i, result] of results.entries()) if (result instanceof FileError) batch[i]?.[1](result);
    if (results.some((result) => result instanceof FileError)) await this.forget();
  }

  private async forget(): Promise<void> {
    await this.flush();
    this.remembered = 0;
    this.known.clear();
    this.listed.clear();
  }
}
