/** Listings and small files in bulk, so that a walk of a tree takes a few round trips. */
import {
  decodeName,
  encodeName,
  FsError,
  type Inode,
  isDirectory,
  isFile,
  isSymlink,
  type ListedEntry,
  timeToMs,
} from "../../../dofs/src/index.ts";
import { packEntries } from "../../../process/src/packed-entries.ts";
import { joinPath, splitPath } from "../../../process/src/paths.ts";
import {
  type FileBatch,
  type FileInfo,
  type FileRun,
  type Listing,
  MAX_PREFETCHED_FILE_BYTES,
  PIECE_BYTES,
} from "../../../process/src/protocol.ts";
import type { Namespace } from "../../../vfs/src/namespace.ts";
import { existing, lookup } from "../../../vfs/src/paths.ts";
import type { Placement, Volume } from "../../../vfs/src/volume.ts";
import { isShellsOwn, locateStored } from "./system-paths.ts";

const PAGE_ENTRIES = 2048;
/** As on a mount, and on most disks. */
const DIRECTORY_BYTES = 4096;

export function infoOf(namespace: Namespace, inode: Inode): FileInfo {
  const info: FileInfo = {
    mode: inode.mode,
    size: isDirectory(inode) ? DIRECTORY_BYTES : inode.content.size,
    nlink: inode.nlink,
    dev: namespace.volumeOf(inode).device,
    ino: Math.abs(inode.id),
    atimeMs: timeToMs(inode.atime),
    mtimeMs: timeToMs(inode.mtime),
    ctimeMs: timeToMs(inode.ctime),
    atimeNs: inode.atime[1],
    mtimeNs: inode.mtime[1],
    ctimeNs: inode.ctime[1],
  };
  if (isSymlink(inode)) info.target = decodeName(inode.content.inline);
  return info;
}

export function listMany(
  namespace: Namespace,
  path: string,
  after: string,
  others: string[],
  budget: number,
): Listing[] {
  const first = existing(locateStored(namespace, path)).node;
  if (!isDirectory(first)) throw new FsError("ENOTDIR");
  const listings: Listing[] = [];
  const queue: [string, Inode | undefined][] = [
    [path, first],
    ...others.map((other): [string, undefined] => [other, undefined]),
  ];
  const directoryAt = directoryFinder(namespace);
  let left = budget;
  for (const [at, known] of queue) {
    const asked = listings.length === 0;
    if (!asked && left <= 0) break;
    const dir = known ?? directoryAt(at);
    if (!dir || isShellsOwn(namespace, dir)) continue;
    const page = namespace.volumeOf(dir).glance(dir, asked ? encodeName(after) : "", PAGE_ENTRIES, 0);
    left -= page.entries.length + 1;
    if (!asked && !page.done) continue;
    const entries = page.entries.map((listed) => {
      const node = namespace.enter(dir, listed);
      if (isDirectory(node)) queue.push([joinPath(at, decodeName(listed.name)), node]);
      return infoOf(namespace, node);
    });
    const names = decodeName(page.entries.map(({ name }) => name).join("/"));
    listings.push({ path: at, entries: packEntries(names, entries), done: page.done });
  }
  return listings;
}

export async function readMany(namespace: Namespace, runs: FileRun[], maxFiles: number): Promise<FileBatch> {
  const batch = { paths: [] as string[], sizes: [] as number[], finished: 0 };
  const chosen: Inode[] = [];
  const directoryAt = directoryFinder(namespace);
  let total = 0;
  let seen = 0;
  // All are chosen before the first await, so that they come from one revision.
  choosing: for (const { directory, from } of runs) {
    const dir = directoryAt(directory);
    for (const { name, inode } of dir ? entriesFrom(namespace.volumeOf(dir), dir, encodeName(from), maxFiles) : []) {
      if (seen++ >= maxFiles) break choosing;
      if (!dir || !isFile(inode) || inode.content.size > MAX_PREFETCHED_FILE_BYTES) continue;
      if (total + inode.content.size > PIECE_BYTES) break choosing;
      total += inode.content.size;
      chosen.push(inode);
      batch.paths.push(joinPath(directory, decodeName(name)));
      batch.sizes.push(inode.content.size);
    }
    batch.finished++;
  }
  const bytes = new Uint8Array(total);
  const placements = new Map<Volume, Placement[]>();
  let at = 0;
  for (const inode of chosen) {
    const volume = namespace.volumeOf(inode);
    if (!placements.has(volume)) placements.set(volume, []);
    placements.get(volume)?.push({ content: inode.content, at });
    at += inode.content.size;
  }
  for (const [volume, files] of placements) await volume.readInto(bytes, files);
  return { ...batch, bytes };
}

function* entriesFrom(volume: Volume, dir: Inode, from: string, pageSize: number): Generator<ListedEntry> {
  const inode = from ? volume.child(dir, from) : undefined;
  if (inode) yield { name: from, inode };
  for (let after = from, done = false; !done; ) {
    const page = volume.glance(dir, after, Math.min(pageSize, PAGE_ENTRIES), MAX_PREFETCHED_FILE_BYTES);
    yield* page.entries;
    after = page.entries.at(-1)?.name ?? after;
    done = page.done;
  }
}

/** Looks each parent up once, so it is good for one tick only. */
function directoryFinder(namespace: Namespace): (path: string) => Inode | undefined {
  const parents = new Map<string, Inode | undefined>();
  return (path) => {
    const [above, last] = splitPath(path);
    if (!parents.has(above)) parents.set(above, guessedDirectory(namespace, above));
    const parent = parents.get(above);
    const inode = parent && namespace.tree.child(parent, encodeName(last));
    return inode && isDirectory(inode) ? inode : guessedDirectory(namespace, path);
  };
}

/** A guess that went stale is no error: the shell hears of it if it ever asks for that path. */
function guessedDirectory(namespace: Namespace, path: string): Inode | undefined {
  try {
    const node = lookup(namespace.tree, path).node;
    return isDirectory(node) ? node : undefined;
  } catch (error) {
    if (error instanceof FsError) return undefined;
    throw error;
  }
}
