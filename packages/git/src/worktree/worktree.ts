/** The files on disk, beside the index. It lists each directory once, so call `forget` after changing any. */
import { Buffer } from "node:buffer";
import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import type { Entry } from "../../../process/src/protocol.ts";
import { asBuffer, childOf, fromText, nameOf, parentOf } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Repository } from "../repository.ts";
import {
  canonicalMode,
  EMPTY_BLOB,
  FILE,
  GITLINK,
  hashObject,
  isRegular,
  SYMLINK,
  type Version,
} from "../store/formats.ts";
import { encodeIndex, type Index, type IndexEntry, indexEntry, looksUnchanged } from "../store/index-file.ts";
import { checkObjectSize } from "../store/pack-file.ts";
import { Transaction } from "../store/transaction.ts";
import { findLeftovers } from "./leftovers.ts";
import { conversionFor, toBlob } from "./line-endings.ts";
import type { Pathspec } from "./pathspec.ts";
import { Attributes, Ignores } from "./rules.ts";

const MAX_LONE_LOOKUPS = 4;

export type FileState = "same" | "changed" | "missing";

export class Worktree {
  readonly ignores: Ignores;
  readonly attributes: Attributes;
  /** Set it when most of the tree will be looked at. */
  wantsAll = false;
  /** How many files had to be read, only to find them unchanged. */
  refreshed = 0;
  private readonly listings = new Map<string, Map<string, Entry>>();
  private readonly trustsModes: boolean;
  private loneLookups = 0;
  private foundLeftovers: Map<string, Version> | undefined;

  constructor(
    readonly repo: Repository,
    readonly index: Index,
  ) {
    this.trustsModes = repo.config.flag("core.filemode", true);
    this.ignores = new Ignores(repo, (path) => this.text(path));
    this.attributes = new Attributes(repo, async (path) => {
      return (await this.text(path)) ?? (await this.staged(path))?.toString("latin1");
    });
  }

  static async open(repo: Repository): Promise<Worktree> {
    if (repo.layout.root === undefined) throw fatal("this operation must be run in a work tree");
    return new Worktree(repo, await repo.readIndex());
  }

  /** For a command that changes files before it saves the index, and so must learn of a lock first. */
  static async openToChange(repo: Repository): Promise<Worktree> {
    const worktree = await Worktree.open(repo);
    await new Transaction(repo.disk, repo.layout.gitDir).lock("index", worktree.index.checksum).check();
    return worktree;
  }

  absolute(path: string): string {
    return path ? `${this.repo.root}/${path}` : this.repo.root;
  }

  async leftovers(): Promise<Map<string, Version>> {
    this.foundLeftovers ??= await findLeftovers(this);
    return this.foundLeftovers;
  }

  forget(): void {
    this.listings.clear();
  }

  /** Empty unless it is a directory that is reached through no symlink. */
  async list(directory: string): Promise<Map<string, Entry>> {
    let listing = this.listings.get(directory);
    if (!listing) {
      const info = directory ? await this.stat(directory) : undefined;
      const exists = !directory || (info && isDirectory(info));
      const entries = exists ? await this.repo.disk.list(this.absolute(directory), this.wantsAll) : [];
      listing = new Map(entries.map((entry) => [entry.name, entry]));
      this.listings.set(directory, listing);
      if (this.repo.disk.due(200 + 100 * entries.length)) await this.repo.disk.rest();
    }
    return listing;
  }

  async stat(path: string): Promise<Entry | undefined> {
    const directory = parentOf(path);
    return (this.listings.get(directory) ?? (await this.list(directory))).get(nameOf(path));
  }

  async isDirectory(path: string): Promise<boolean> {
    const info = await this.stat(path);
    return !path || (info !== undefined && isDirectory(info));
  }

  /** The mode that the file would have in the index. */
  modeOf(path: string, info: Entry): number {
    if (this.trustsModes || !isFile(info)) return canonicalMode(info.mode);
    const known = this.index.entries.get(path)?.mode ?? FILE;
    return isRegular(known) ? known : FILE;
  }

  async bytes(path: string, info: Entry): Promise<Buffer> {
    if (isSymlink(info)) return Buffer.from(fromText(info.target ?? ""), "latin1");
    checkObjectSize(info.size, `${path}, a file`);
    const bytes = info.size === 0 ? new Uint8Array() : await this.repo.disk.read(this.absolute(path));
    if (!bytes) throw fatal(`unable to read '${path}': another process has removed it`);
    if (this.repo.disk.due(500 + (bytes.length >> 2))) await this.repo.disk.rest();
    return asBuffer(bytes);
  }

  /** What the file's blob would hold. */
  async content(path: string, info: Entry): Promise<Buffer> {
    const how = isFile(info) && conversionFor(path, await this.attributes.of(path), this.repo.config);
    const data = await this.bytes(path, info);
    return how ? toBlob(data, how, () => this.staged(path), this.repo.disk) : data;
  }

  /** Undefined if no file is there. With `keep`, its blob is stored. */
  async versionOf(path: string, keep = false): Promise<Version | undefined> {
    const info = await this.stat(path);
    if (!info || !(isFile(info) || isSymlink(info))) return undefined;
    const blob = { type: "blob", data: await this.content(path, info) } as const;
    return { mode: this.modeOf(path, info), oid: keep ? await this.repo.objects.add(blob) : hashObject(blob) };
  }

  /** Puts the file in the index as it is on disk, or takes it out if it is gone. */
  async stage(path: string, dryRun = false): Promise<void> {
    const version = await this.versionOf(path, !dryRun);
    if (version) this.index.put(indexEntry(path, version, await this.stat(path)));
    else this.index.remove(path);
  }

  /** With `quick`, a file that would have to be read counts as changed. */
  async stateOf(entry: IndexEntry, quick = false): Promise<FileState> {
    const { path } = entry;
    if (entry.assumeUnchanged || entry.verified) return "same";
    const info = await this.stat(path);
    if (!info) return "missing";
    if (isDirectory(info)) {
      if (entry.mode !== GITLINK) return "missing";
      if ((await this.list(path)).has(".git")) throw unsupported(`submodules that are checked out, such as ${path}`);
      return "same";
    }
    if (entry.intentToAdd || this.modeOf(path, info) !== entry.mode) return "changed";
    // A size of 0 is how git marks an entry whose times cannot be trusted.
    const unknownSize = entry.size === 0 && entry.oid !== EMPTY_BLOB;
    if (!unknownSize && entry.size !== info.size >>> 0) return "changed";
    // A file that was written as late as the index may have changed again within the same tick of the clock.
    const trusted = !unknownSize && looksUnchanged(entry, info) && info.mtimeMs < this.index.writtenMs;
    if (!trusted) {
      if (quick || hashObject({ type: "blob", data: await this.content(path, info) }) !== entry.oid) return "changed";
      Object.assign(entry, indexEntry(path, entry, info));
      this.index.changed = true;
      this.refreshed++;
    }
    entry.verified = true;
    return "same";
  }

  /** The entries, conflicts aside, whose files are not as the index has them. */
  async modified(pathspec: Pathspec, quick = false): Promise<[IndexEntry, FileState][]> {
    this.wantsAll ||= pathspec.isEverything;
    const found: [IndexEntry, FileState][] = [];
    for (const entry of this.index.entries.values()) {
      const state = pathspec.matches(entry.path) ? await this.stateOf(entry, quick) : "same";
      if (state !== "same") found.push([entry, state]);
      if (this.repo.disk.due(100 + pathspec.cost)) await this.repo.disk.rest();
    }
    return found.sort(([a], [b]) => (a.path < b.path ? -1 : 1));
  }

  /** Makes the repository's next `save` write the index. */
  async keepIndex(): Promise<void> {
    const { index, repo } = this;
    if (!index.changed) return;
    // A newer index would make an old entry's times look trustworthy. Real git may compare whole seconds only.
    const doubtfulFrom = Math.floor(index.writtenMs / 1000);
    for (const entry of index.entries.values()) {
      if (entry.size === 0 || entry.mtime < doubtfulFrom || entry.verified) continue;
      if ((await this.stateOf(entry, true)) !== "same") entry.size = 0;
    }
    repo.changes.lock("index", index.checksum).write("index", await encodeIndex(index, repo.disk));
  }

  async save(): Promise<void> {
    await this.keepIndex();
    await this.repo.save();
  }

  /** Every file, symlink and nested `.git` below a directory. */
  async *below(directory: string): AsyncGenerator<string> {
    for (const [name, entry] of await this.list(directory)) {
      if (isDirectory(entry) && name !== ".git") yield* this.below(childOf(directory, name));
      else yield childOf(directory, name);
    }
  }

  private async text(path: string): Promise<string | undefined> {
    if (this.repo.layout.root === undefined) return undefined;
    // A command that needs the rules of a few directories should not pay for listing them.
    const alone = !this.wantsAll && !this.listings.has(parentOf(path)) && this.loneLookups++ < MAX_LONE_LOOKUPS;
    const info = await (alone ? this.repo.disk.stat(this.absolute(path), false) : this.stat(path));
    return info && isFile(info) ? this.repo.disk.readText(this.absolute(path)) : undefined;
  }

  private async staged(path: string): Promise<Buffer | undefined> {
    const entry = this.index.entries.get(path) ?? this.index.conflicts.get(path)?.find(({ stage }) => stage === 2);
    return entry && !entry.intentToAdd && entry.mode !== SYMLINK ? this.repo.objects.blob(entry.oid) : undefined;
  }
}
