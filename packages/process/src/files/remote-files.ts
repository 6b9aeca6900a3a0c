import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import { unpackEntries } from "../packed-entries.ts";
import { joinPath, splitPath } from "../paths.ts";
import {
  type Arguments,
  type Entry,
  type FileHost,
  type FileInfo,
  MAX_PREFETCHED_FILE_BYTES,
  type Operation,
  type Outcome,
  PIECE_BYTES,
} from "../protocol.ts";
import { FileError } from "./file-error.ts";

/** How long the cache is believed without a word from the host. */
const TRUST_MS = 25;
/** What each further miss fetches. They start small, so one `ls` or `cat` pays for no guesses. */
const LISTING_BUDGETS = [0, 512, 4096];
const FILE_BUDGETS = [1, 32, 512, 2048];
const MAX_GUESSED_DIRECTORIES = 512;
const MAX_CACHED_ENTRIES = 50_000;
const MAX_CACHED_BYTES = 2 * PIECE_BYTES;

/** What is known of one version of the files. It is keyed by path, so any change replaces the whole of it. */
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
  entries = 0;
  bytes = 0;
  listingMisses = 0;
  fileMisses = 0;

  constructor(readonly version: number) {}
}

/**
 * The host's files, behind one command's cache. Writes go straight through. Every reply carries the files'
 * version, so nothing is ever answered from a state older than one that the command has already seen.
 */
export class RemoteFiles {
  /** Hears of every refusal, also of those that a tool hides. */
  onError: (error: FileError) => void = () => {};
  private cache = new Cache(-1);
  private trustedUntil = 0;
  private fetching: Promise<unknown> | undefined;

  constructor(private readonly host: FileHost) {}

  /** Makes the next lookup check with the host. In workerd the clock stands still while code runs. */
  distrust(): void {
    this.trustedUntil = 0;
  }

  async change<Op extends Operation>(path: string, operation: Op, ...args: Arguments<Op>): Promise<Outcome<Op>> {
    try {
      return (await this.call(path, operation, ...args)).value;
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
    if (known && !(follow && isSymlink(known))) return known;
    if (listing && !known) throw new FileError("ENOENT", path);
    const { value, cache } = await this.call(path, "stat", path, follow);
    if (++cache.entries < MAX_CACHED_ENTRIES) cache.stats.set(key, value);
    return value;
  }

  async realpath(path: string): Promise<string> {
    return (await this.call(path, "realpath", path)).value;
  }

  /** `deep` says that all below will be wanted too. */
  async list(path: string, deep = false): Promise<Entry[]> {
    if (this.cache.listings.has(path)) await this.revalidate();
    while (this.fetching && !this.cache.listings.has(path)) await this.fetching;
    const known = this.cache.listings.get(path);
    return known ? [...known.values()] : this.alone(this.fetchListing(path, deep));
  }

  async read(path: string): Promise<Uint8Array> {
    // Where the directory is listed, this checks the cache and refuses a missing name without a round trip.
    if (this.cache.listings.has(splitPath(path)[0])) await this.stat(path, false);
    else if (this.cache.contents.has(path)) await this.revalidate();
    while (this.fetching && !this.cache.contents.has(path)) await this.fetching;
    return this.takeContent(path) ?? this.alone(this.fetchFile(path));
  }

  async write(path: string, bytes: Uint8Array, append: boolean): Promise<void> {
    let handle: number | undefined;
    let at = 0;
    // A view would carry its whole buffer across RPC, so each piece is a copy.
    const piece = (): Uint8Array => new Uint8Array(bytes.subarray(at, at + PIECE_BYTES));
    for (; at + PIECE_BYTES < bytes.length; at += PIECE_BYTES) {
      if (append) await this.change(path, "append", path, piece());
      else handle = await this.change(path, "stage", path, piece(), handle);
    }
    await (append ? this.change(path, "append", path, piece()) : this.change(path, "write", path, piece(), handle));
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

  private async fetchFile(path: string): Promise<Uint8Array> {
    const [directory, name] = splitPath(path);
    const entry = this.cache.listings.get(directory)?.get(name);
    const small = entry && isFile(entry) && entry.size <= MAX_PREFETCHED_FILE_BYTES;
    const budget = small && !this.cache.fetched.has(path) ? ramp(FILE_BUDGETS, this.cache.fileMisses++) : 1;
    if (budget > 1) {
      await this.prefetch(directory, name, budget);
      const fetched = this.takeContent(path);
      if (fetched) return fetched;
    }
    const { bytes: start, size, handle } = (await this.call(path, "read", path)).value;
    if (handle === undefined) return start;
    const bytes = new Uint8Array(size);
    bytes.set(start);
    for (let at = start.length; at < size; at += PIECE_BYTES) {
      bytes.set((await this.call(path, "readOn", handle, at)).value, at);
    }
    return bytes;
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

  private async revalidate(): Promise<void> {
    while (this.fetching && Date.now() >= this.trustedUntil) await this.fetching;
    if (Date.now() >= this.trustedUntil) await this.alone(this.call("/", "check"));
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
    const reply = await this.host.files(operation, args);
    const overtaken = this.cache !== asked && this.cache.version !== reply.version;
    if (this.cache.version !== reply.version) this.cache = new Cache(overtaken ? -1 : reply.version);
    this.trustedUntil = Date.now() + TRUST_MS;
    if ("value" in reply) return { value: reply.value, cache: overtaken ? new Cache(-1) : this.cache };
    const error = new FileError(reply.code, path, reply.detail);
    this.onError(error);
    throw error;
  }
}

const ramp = (steps: number[], misses: number): number => steps[Math.min(misses, steps.length - 1)] ?? 0;

function first(values: Set<string>, count: number): string[] {
  const taken: string[] = [];
  for (const value of values) if (taken.push(value) === count) break;
  return taken;
}
