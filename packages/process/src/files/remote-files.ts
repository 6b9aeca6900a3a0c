import { MAX_NAME_BYTES } from "../../../dofs/src/limits.ts";
import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import { unpackEntries } from "../packed-entries.ts";
import { joinPath, splitPath } from "../paths.ts";
import {
  type Alteration,
  type Arguments,
  type Entry,
  type FileHost,
  type FileInfo,
  MAX_PREFETCHED_FILE_BYTES,
  type Opened,
  type OpenRequest,
  type Operation,
  type Outcome,
  PIECE_BYTES,
} from "../protocol.ts";
import { byteLength } from "../text.ts";
import { FileError } from "./file-error.ts";
import { inodeKey } from "./file-info.ts";

/** How long the cache is believed without a word from the host. */
const TRUST_MS = 25;
/** What each further miss fetches. They start small, so one `ls` or `cat` pays for no guesses. */
const LISTING_BUDGETS = [0, 512, 4096];
const FILE_BUDGETS = [1, 32, 512, 2048];
const MAX_GUESSED_DIRECTORIES = 512;
const MAX_UNREAD_GUESSES = 16;
const LONE_READS = 8;
const MAX_CACHED_ENTRIES = 50_000;
const MAX_CACHED_BYTES = 2 * PIECE_BYTES;

/** The path leads into /bin or /dev, where the host knows no names. */
export class LeadsToSystem extends FileError {
  constructor(
    path: string,
    readonly leadsTo: string,
  ) {
    super("ENOENT", path);
  }
}

/** What is known of one version of the files. It is keyed by path, so nearly any change replaces the whole of it. */
class Cache {
  readonly listings = new Map<string, Map<string, Entry>>();
  readonly stats = new Map<string, FileInfo>();
  /** Files fetched ahead. Each is dropped when read. */
  readonly contents = new Map<string, Uint8Array>();
  /** Files that were fetched ahead once. Reading one again does not fetch its siblings again. */
  readonly fetched = new Set<string>();
  /** Directories that were seen and not listed, and that were listed and not read. */
  readonly unlisted = new Set<string>();
  readonly unread = new Set<string>();
  /** Files that the command wrote through a descriptor since, by `inodeKey`. Such a write changes no path. */
  readonly rewritten = new Map<string, FileInfo>();
  entries = 0;
  bytes = 0;
  listingMisses = 0;
  fileMisses = 0;
  loneReads = 0;

  constructor(readonly version: number) {}

  /** A command that leaves a guess unread is picking single files. It gets a few of those before any more guesses. */
  isWorthGuessing(): boolean {
    return this.contents.size <= MAX_UNREAD_GUESSES || this.loneReads++ >= LONE_READS;
  }

  current<Info extends FileInfo>(info: Info): Info {
    const newer = this.rewritten.size > 0 && this.rewritten.get(inodeKey(info));
    return newer ? { ...info, ...newer } : info;
  }
}

/**
 * The host's files, behind one command's cache. Writes go straight through. Every reply carries the files'
 * version, so nothing is ever answered from a state older than one that the command has already seen.
 */
export class RemoteFiles {
  /** Hears of every refusal, also of those that a tool hides. */
  onError: (error: FileError) => void = () => {};
  /** Awaited before anything that may change a file. */
  beforeChange: () => Promise<void> | undefined = () => undefined;
  /** Handles whose content has changed since it was read. Their readers take them out. */
  readonly changed = new Set<number>();
  private readonly closed: number[] = [];
  private cache = new Cache(-1);
  private trustedUntil = 0;
  private fetching: Promise<unknown> | undefined;

  constructor(private readonly host: FileHost) {}

  /** Makes the next lookup check with the host. In workerd the clock stands still while code runs. */
  distrust(): void {
    this.trustedUntil = 0;
  }

  /** NaN, which equals nothing, while it is not known. */
  get version(): number {
    return this.cache.version < 0 ? Number.NaN : this.cache.version;
  }

  get isTrusted(): boolean {
    return Date.now() < this.trustedUntil;
  }

  async revalidate(): Promise<void> {
    while (this.fetching && !this.isTrusted) await this.fetching;
    if (!this.isTrusted) await this.alone(this.call("/", "check"));
  }

  /** For an operation that changes nothing. */
  async ask<Op extends Operation>(path: string, operation: Op, ...args: Arguments<Op>): Promise<Outcome<Op>> {
    return (await this.call(path, operation, ...args)).value;
  }

  async open(path: string, request: OpenRequest, handle?: number): Promise<Opened> {
    const opened = await this.ask(path, "open", handle ?? path, request);
    if (opened.created) this.cache = new Cache(-1);
    return opened;
  }

  close(handle: number): void {
    this.changed.delete(handle);
    this.closed.push(handle);
  }

  /** Resolves to the room that is left. The cache outlives it, unless something else has changed too. */
  async alter(path: string, handle: number, alterations: Alteration[]): Promise<number> {
    await this.beforeChange();
    const { info, room, before, after } = await this.ask(path, "alter", handle, alterations);
    // It is a new object either way, so that a reply that is still on its way counts as overtaken.
    const kept = this.cache.version === before;
    this.cache = kept ? Object.assign(new Cache(after), this.cache, { version: after }) : new Cache(-1);
    if (kept) this.cache.rewritten.set(inodeKey(info), info);
    return room;
  }

  async change<Op extends Operation>(path: string, operation: Op, ...args: Arguments<Op>): Promise<Outcome<Op>> {
    await this.beforeChange();
    try {
      return await this.ask(path, operation, ...args);
    } finally {
      this.cache = new Cache(-1);
    }
  }

  async stat(path: string, follow: boolean): Promise<FileInfo> {
    const [directory, name] = splitPath(path);
    const key = `${follow}${path}`;
    if (this.cache.listings.has(directory) || this.cache.stats.has(key)) await this.revalidate();
    const listing = !/^\.{0,2}$/.test(name) ? this.cache.listings.get(directory) : undefined;
    const known = this.cache.stats.get(key) ?? listing?.get(name);
    if (known && !(follow && isSymlink(known))) return this.cache.current(known);
    if (listing && !known && byteLength(name) <= MAX_NAME_BYTES) throw new FileError("ENOENT", path);
    const { value, cache } = await this.call(path, "stat", path, follow);
    if (++cache.entries < MAX_CACHED_ENTRIES) cache.stats.set(key, value);
    return value;
  }

  async realpath(path: string): Promise<string> {
    return this.ask(path, "realpath", path);
  }

  /** `deep` says that all below will be wanted too. */
  async list(path: string, deep = false): Promise<Entry[]> {
    if (this.cache.listings.has(path)) await this.revalidate();
    while (this.fetching && !this.cache.listings.has(path)) await this.fetching;
    const known = this.cache.listings.get(path);
    if (!known) return this.alone(this.fetchListing(path, deep));
    return Array.from(known.values(), (entry) => this.cache.current(entry));
  }

  /** A small file of a listed directory, which comes together with its neighbours. Undefined for any other. */
  async readAhead(path: string): Promise<{ bytes: Uint8Array; info: FileInfo } | undefined> {
    const [directory, name] = splitPath(path);
    if (!this.cache.listings.has(directory)) return undefined;
    // This checks the cache, and refuses a missing name without a round trip.
    await this.stat(path, false);
    while (this.fetching && !this.cache.contents.has(path)) await this.fetching;
    const entry = this.cache.listings.get(directory)?.get(name);
    if (!entry || !isFile(entry) || entry.size > MAX_PREFETCHED_FILE_BYTES) return undefined;
    if (!this.cache.fetched.has(path) && this.cache.isWorthGuessing()) {
      const budget = ramp(FILE_BUDGETS, this.cache.fileMisses++);
      if (budget > 1) await this.alone(this.prefetch(directory, name, budget));
    }
    const bytes = this.takeContent(path);
    const isCurrent = this.cache.listings.get(directory)?.get(name) === entry && this.cache.current(entry) === entry;
    return bytes && isCurrent ? { bytes, info: entry } : undefined;
  }

  async read(path: string): Promise<Uint8Array> {
    const fetched = await this.readAhead(path);
    if (fetched) return fetched.bytes;
    const { bytes: start, size, handle } = await this.ask(path, "read", path);
    if (handle === undefined) return start;
    const bytes = new Uint8Array(size);
    bytes.set(start);
    for (let at = start.length; at < size; at += PIECE_BYTES) bytes.set(await this.ask(path, "readOn", handle, at), at);
    return bytes;
  }

  async write(path: string, bytes: Uint8Array, append: boolean, mode?: number): Promise<void> {
    if (!append) {
      const { staged, rest } = await this.stage(path, bytes);
      return this.change(path, "write", path, new Uint8Array(rest), staged, mode);
    }
    for (let at = 0; at === 0 || at < bytes.length; at += PIECE_BYTES) {
      await this.change(path, "append", path, pieceOf(bytes, at));
    }
  }

  /** Sends all but the last piece of a large file ahead. */
  async stage(path: string, bytes: Uint8Array): Promise<{ staged: number | undefined; rest: Uint8Array }> {
    let staged: number | undefined;
    let at = 0;
    for (; at + PIECE_BYTES < bytes.length; at += PIECE_BYTES) {
      staged = await this.ask(path, "stage", path, pieceOf(bytes, at), staged);
    }
    return { staged, rest: bytes.subarray(at) };
  }

  private async fetchListing(path: string, deep: boolean): Promise<Entry[]> {
    if (this.cache.entries > MAX_CACHED_ENTRIES) this.cache = new Cache(this.cache.version);
    const guess = ramp(LISTING_BUDGETS, this.cache.listingMisses++);
    const budget = deep ? Math.max(...LISTING_BUDGETS) : guess;
    this.cache.unlisted.delete(path);
    const others = guess > 0 ? first(this.cache.unlisted, MAX_GUESSED_DIRECTORIES) : [];
    const { value, cache } = await this.call(path, "list", path, "", others, budget);
    const listings = value.map((listing) => ({ ...listing, entries: unpackEntries(listing.entries) }));
    // A directory too large to guess at is not offered twice.
    if (listings.length === 1) for (const other of others) cache.unlisted.delete(other);
    const entries = listings[0]?.entries ?? [];
    for (let done = listings[0]?.done ?? true; !done; ) {
      const [page] = (await this.call(path, "list", path, entries.at(-1)?.name ?? "", [], 0)).value;
      if (page) entries.push(...unpackEntries(page.entries));
      done = page?.done ?? true;
    }
    for (const { path: directory, entries: listed } of listings) {
      const byName = new Map<string, Entry>();
      cache.listings.set(directory, byName);
      cache.entries += listed.length + 1;
      cache.unlisted.delete(directory);
      if (listed.some(isFile)) cache.unread.add(directory);
      for (const entry of listed) {
        byName.set(entry.name, entry);
        const below = isDirectory(entry) && joinPath(directory, entry.name);
        if (below && !cache.listings.has(below)) cache.unlisted.add(below);
      }
    }
    return entries;
  }

  /** Fetches the file, those after it, and those of other listed directories. */
  private async prefetch(directory: string, from: string, budget: number): Promise<void> {
    this.cache.unread.delete(directory);
    const others = first(this.cache.unread, MAX_GUESSED_DIRECTORIES);
    const runs = [{ directory, from }, ...others.map((other) => ({ directory: other, from: "" }))];
    const { value: batch, cache } = await this.call(directory, "readMany", runs, budget);
    for (const run of runs.slice(0, batch.finished)) cache.unread.delete(run.directory);
    let at = 0;
    for (const [i, path] of batch.paths.entries()) {
      const bytes = batch.bytes.slice(at, at + (batch.sizes[i] ?? 0));
      at += bytes.length;
      this.takeContent(path, cache);
      cache.contents.set(path, bytes);
      cache.fetched.add(path);
      cache.bytes += bytes.length;
    }
    for (const oldest of cache.contents.keys()) {
      if (cache.bytes <= MAX_CACHED_BYTES) break;
      this.takeContent(oldest, cache);
      cache.fetched.delete(oldest);
    }
  }

  private takeContent(path: string, cache = this.cache): Uint8Array | undefined {
    const bytes = cache.contents.get(path);
    cache.contents.delete(path);
    cache.bytes -= bytes?.length ?? 0;
    return bytes;
  }

  /** Tools ask for many paths at once. The rest wait for one fetch, which will likely bring theirs too. */
  private alone<T>(fetch: Promise<T>): Promise<T> {
    const clear = (): void => {
      this.fetching = undefined;
    };
    this.fetching = fetch.then(clear, clear);
    return fetch;
  }

  /** Also returns the cache that the reply belongs in. If that is out of date already, it is a spare one. */
  private async call<Op extends Operation>(
    path: string,
    operation: Op,
    ...args: Arguments<Op>
  ): Promise<{ value: Outcome<Op>; cache: Cache }> {
    const asked = this.cache;
    const reply = await this.host.files(operation, args, this.closed.splice(0));
    for (const handle of reply.changed ?? []) this.changed.add(handle);
    const overtaken = this.cache !== asked && this.cache.version !== reply.version;
    if (this.cache.version !== reply.version) this.cache = new Cache(overtaken ? -1 : reply.version);
    this.trustedUntil = Date.now() + TRUST_MS;
    if ("value" in reply) return { value: reply.value, cache: overtaken ? new Cache(-1) : this.cache };
    if (reply.leadsTo) throw new LeadsToSystem(path, reply.leadsTo);
    const error = new FileError(reply.code, path, reply.detail);
    this.onError(error);
    throw error;
  }
}

/** A copy, because a view would carry its whole buffer across RPC. */
const pieceOf = (bytes: Uint8Array, at: number): Uint8Array => new Uint8Array(bytes.subarray(at, at + PIECE_BYTES));

const ramp = (steps: number[], misses: number): number => steps[Math.min(misses, steps.length - 1)] ?? 0;

function first(values: Set<string>, count: number): string[] {
  const taken: string[] = [];
  for (const value of values) if (taken.push(value) === count) break;
  return taken;
}
