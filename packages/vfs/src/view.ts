/** Reading a tree, and describing what is in it. */
import { type Access, OWNER } from "../../core/src/access.ts";
import {
  decodeName,
  fileType,
  type Inode,
  isSymlink,
  MOUNT_OWNER,
  type PastTree,
  S_IFBLK,
  S_IFCHR,
  S_IFDIR,
  S_IFIFO,
  S_IFLNK,
  S_IFSOCK,
  type Store,
  timeToMs,
} from "../../dofs/src/index.ts";
import { type Fence, type FencedVolume, fenceOf } from "./fence.ts";
import { joinPath } from "./paths.ts";
import type { Point } from "./point.ts";
import { pointFor, resolvable } from "./point.ts";
import type { Dirent, DirentData, FileType, StatData, Stats, TypeTests } from "./types.ts";
import type { ReadVolume } from "./volume.ts";

/** `tree` is asked at each read, so a reader that awaits can get a new one, or renew its pin. */
export function pastVolume(tree: () => PastTree): ReadVolume {
  return {
    inode: (id) => tree().inode(id),
    child: (dir, name) => tree().child(dir, name),
    list(dir, after, limit) {
      let page = tree().list(dir.id, after, limit);
      // A caller goes on from the last entry, so a page that is not the last must have one.
      while (page.entries.length === 0 && page.next !== undefined) page = tree().list(dir.id, page.next, limit);
      return { entries: page.entries, done: page.next === undefined };
    },
  };
}

export const fencedPast = (fence: Fence, tree: () => PastTree): FencedVolume =>
  fence.past(pastVolume(tree), (node) => tree().namesOf(node));

/** The tree now, or at a point, as the caller may see it. One from the past is good until the next `await`. */
export function viewAt(store: Store, at: Point | undefined, access: Access = OWNER): ReadVolume {
  const fence = fenceOf(access);
  if (at === undefined) return fence?.live(store) ?? store;
  const tree = store.history.at(resolvable(store, pointFor(access, at)));
  return fence ? fencedPast(fence, () => tree) : pastVolume(() => tree);
}

const TYPES: Record<number, FileType> = {
  [S_IFDIR]: "directory",
  [S_IFLNK]: "symlink",
  [S_IFIFO]: "fifo",
  [S_IFSOCK]: "socket",
  [S_IFBLK]: "block-device",
  [S_IFCHR]: "character-device",
};

export const FILE_TYPES: FileType[] = ["file", ...Object.values(TYPES)];
export const typeOf = (node: Inode): FileType => TYPES[fileType(node)] ?? "file";

const is = (type: FileType): PropertyDescriptor => ({
  value(this: { type: FileType }) {
    return this.type === type;
  },
});

/** Not enumerable, because Workers RPC would turn them into calls, and a promise of false is truthy. */
const TYPE_TESTS: Record<keyof TypeTests, PropertyDescriptor> = {
  isFile: is("file"),
  isDirectory: is("directory"),
  isSymbolicLink: is("symlink"),
  isFIFO: is("fifo"),
  isSocket: is("socket"),
  isBlockDevice: is("block-device"),
  isCharacterDevice: is("character-device"),
};

const withTypeTests = <T>(data: T): T & TypeTests => Object.defineProperties(data, TYPE_TESTS) as T & TypeTests;
const ownerOf = (id: number): number => (id === MOUNT_OWNER ? 0 : id);

export function statsOf(store: Store, node: Inode): Stats {
  const [atimeMs, mtimeMs, ctimeMs] = [timeToMs(node.atime), timeToMs(node.mtime), timeToMs(node.ctime)];
  return withTypeTests<StatData>({
    type: typeOf(node),
    size: node.content.size,
    mode: node.mode,
    ino: node.id,
    nlink: node.nlink,
    uid: ownerOf(node.uid),
    gid: ownerOf(node.gid),
    rdev: node.rdev,
    atimeMs,
    mtimeMs,
    ctimeMs,
    atime: new Date(Math.round(atimeMs)),
    mtime: new Date(Math.round(mtimeMs)),
    ctime: new Date(Math.round(ctimeMs)),
    etag: store.tagOf(node),
    rev: node.rev,
  });
}

export function direntOf(parentPath: string, name: string, node: Inode): Dirent {
  const data: DirentData = {
    name,
    parentPath,
    path: joinPath(parentPath, name),
    type: typeOf(node),
    size: node.content.size,
    mode: node.mode,
    mtimeMs: timeToMs(node.mtime),
  };
  if (isSymlink(node)) data.target = decodeName(node.content.inline);
  return withTypeTests(data);
}
