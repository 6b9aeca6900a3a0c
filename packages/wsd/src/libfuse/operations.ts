/** libfuse's operations, by path. Each answers at once or throws, and is run again after a `Wait`. */
import { isUtf8 } from "node:buffer";
import { constants } from "node:fs";
import {
  type Content,
  FsError,
  isDirectory,
  MAX_NAME_BYTES,
  newAttributes,
  PERMISSION_BITS,
  S_IFDIR,
  S_IFLNK,
  S_ISGID,
  symlinkContent,
  timeFromMs,
  timeToMs,
} from "../../../dofs/src/index.ts";
import type { Node } from "../replica/node.ts";
import type { Owner } from "../replica/owner.ts";
import type { Replica } from "../replica/replica.ts";
import { bytesOf, checkText, type Files, HIDDEN_NAME, textOf } from "./files.ts";

const BLOCK_BYTES = 4096;
const SECTOR_BYTES = 512;
const PREFERRED_IO_BYTES = 128 * 1024;
const STATFS_FRESH_MS = 1000;
const UNCHANGED_OWNER = 0xffffffff;

/** An operation that returns a function goes on with that function, which is then the part that is run again. */
export type Operations = Record<string, (...args: never[]) => unknown>;

export function operationsOn(replica: Replica, files: Files, owner: Owner): Operations {
  const create = (path: string, mode: number, rdev = 0, content?: Content): Node => {
    const [dir, name] = files.place(path);
    const attributes = { ...newAttributes(mode, replica.time()), rdev };
    if (dir.mode & S_ISGID) {
      attributes.gid = dir.gid;
      if (isDirectory(attributes)) attributes.mode |= S_ISGID;
    }
    return replica.create(dir, name, attributes, content);
  };

  const remove = (path: string, wantsDirectory: boolean): void => {
    const [dir, name] = files.place(path);
    if (files.hidden.delete(name)) return;
    const node = files.node(path);
    if (isDirectory(node) !== wantsDirectory) throw new FsError(wantsDirectory ? "ENOTDIR" : "EISDIR");
    replica.unlink(dir, name);
  };

  const sync = (node: Node): (() => void) => {
    const batch = replica.startSync();
    return () => replica.checkDurable(batch, node);
  };

  return {
    getattr(file: string | number) {
      const node = files.node(file);
      const [atime, mtime, ctime] = [node.atime, node.mtime, node.ctime].map((time) =>
        Math.max(0, Math.floor(timeToMs(time))),
      );
      return {
        mode: node.mode,
        uid: owner.shownUid(node.uid),
        gid: owner.shownGid(node.gid),
        size: isDirectory(node) ? BLOCK_BYTES : node.size,
        nlink: node.nlink,
        ino: files.numberOf(node),
        rdev: node.rdev,
        blksize: PREFERRED_IO_BYTES,
        blocks: Math.ceil(replica.data.allocatedBytes(node) / SECTOR_BYTES),
        atime,
        mtime,
        ctime,
      };
    },
    readdir(path: string) {
      const entries = [...replica.list(files.node(path)).byName.values()];
      const shown = entries.filter(({ name, node }) => node && isUtf8(Buffer.from(name, "latin1")));
      return [".", "..", ...shown.map(({ name }) => textOf(name))];
    },
    readlink: (path: string) => textOf(files.node(path).content.inline),
    statfs() {
      const { totalBytes, freeBytes } = replica.space(STATFS_FRESH_MS);
      const [blocks, free] = [totalBytes, freeBytes].map((bytes) => Math.floor(bytes / BLOCK_BYTES));
      const sizes = { bsize: BLOCK_BYTES, frsize: BLOCK_BYTES, namemax: MAX_NAME_BYTES };
      return { ...sizes, blocks, bfree: free, bavail: free, files: blocks, ffree: free, favail: free };
    },

    open: (path: string, flags: number) => files.open(files.node(path), flags),
    // fuse-native does not pass the flags on, so the file may be open for mapping.
    create: (path: string, mode: number) => files.open(create(path, mode), constants.O_RDWR),
    release: (_: string, descriptor: number) => files.release(descriptor),
    read: (_: string, descriptor: number, target: Buffer, length: number, offset: number) =>
      replica.data.read(files.node(descriptor), offset, target.subarray(0, length)),
    write(_: string, descriptor: number, bytes: Buffer, length: number, offset: number) {
      const { node, appends } = files.opened(descriptor);
      // The kernel picks an append's offset by the size that it last saw, which a remote change may have outdated.
      replica.write(node, appends ? node.size : offset, bytes.subarray(0, length));
      return length;
    },
    truncate: (path: string, size: number) => replica.truncate(files.node(path), size),
    ftruncate: (_: string, descriptor: number, size: number) => replica.truncate(files.node(descriptor), size),
    fsync: (_: string, _dataOnly: number, descriptor: number) => sync(files.node(descriptor)),
    fsyncdir: (path: string) => sync(files.node(path)),

    mknod: (path: string, mode: number, rdev: number) => void create(path, mode, rdev),
    mkdir: (path: string, mode: number) => void create(path, S_IFDIR | (mode & PERMISSION_BITS)),
    symlink(target: string, path: string) {
      checkText(target);
      create(path, S_IFLNK | 0o777, 0, symlinkContent(bytesOf(target)));
    },
    link: (from: string, to: string) => replica.link(...files.place(to), files.node(from)),
    unlink: (path: string) => remove(path, false),
    rmdir: (path: string) => remove(path, true),
    rename(from: string, to: string) {
      const [toDir, toName] = files.place(to);
      const node = files.node(from);
      if (node.handle === 0 || !HIDDEN_NAME.test(toName)) replica.rename(...files.place(from), toDir, toName);
      else {
        replica.unlink(...files.place(from));
        files.hidden.set(toName, node);
      }
    },

    chmod: (path: string, mode: number) => replica.setAttributes(files.node(path), { mode }),
    chown: (path: string, uid: number, gid: number) =>
      replica.setAttributes(files.node(path), {
        uid: uid === UNCHANGED_OWNER ? undefined : owner.storedUid(uid),
        gid: gid === UNCHANGED_OWNER ? undefined : owner.storedGid(gid),
      }),
    utimens: (path: string, atime: number, mtime: number) =>
      replica.setAttributes(files.node(path), { atime: timeFromMs(atime), mtime: timeFromMs(mtime) }),
  };
}
