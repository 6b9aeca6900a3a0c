import { constants, write } from "node:fs";
import { lstat, mkdir, open, rmdir, unlink } from "node:fs/promises";
import { promisify } from "node:util";
import { type Name, S_IFREG } from "../../../dofs/src/index.ts";
import type { Log } from "../log.ts";
import * as libc from "./libc.ts";
import { Message } from "./message.ts";
import type { Announcement, Notices } from "./messages.ts";
import { EXPIRE_ONLY, InvalEntryOut, InvalInodeOut, NotifyCode, OutHeader } from "./protocol.ts";

/** One may block behind a parked request. The rest of Node's four pool threads stay free for other work. */
const LANES = 2;
const ATTRIBUTES_ONLY = -1;
/** Setting only the mtime raises IN_MODIFY; setting both times would raise IN_ATTRIB. */
const MTIME_ONLY = BigInt64Array.of(0n, BigInt(libc.UTIME_OMIT), 0n, 0n);

const writeAsync = promisify(write);
const mknodat = promisify(libc.mknodat.async);
const utimensat = promisify(libc.utimensat.async);

/**
 * Tells the kernel of remote changes, from pool threads. Invalidations raise no inotify event, so it also acts each
 * change out through the mount, and the driver answers those calls without changing anything.
 */
export class Notifier {
  private last: Promise<void> = Promise.resolve();

  constructor(
    private readonly fuseFd: number,
    private readonly mount: string,
    /** The mount's `st_dev`. */
    private readonly device: bigint,
    private readonly log: Log,
  ) {}

  /** Resolves when these notices, and all before them, have taken effect. */
  add(notices: Notices): Promise<void> {
    this.last = this.last.then(() => this.deliver(notices));
    return this.last;
  }

  settled(): Promise<void> {
    return this.last;
  }

  /** Not in turn with the notices, which may be waiting for the very write that this is for. */
  dropPages(handle: number, offset: number, length: number): Promise<void> {
    return this.notify(invalidateInode(handle, offset, length));
  }

  private async deliver({ removals, entries, inodes, arrivals }: Notices): Promise<void> {
    await inLanes(removals, (announcement) => this.announce(announcement));
    await inLanes(entries, (entry) => this.notify(invalidateEntry(...entry)));
    await inLanes(inodes, ([handle, withPages]) =>
      this.notify(invalidateInode(handle, withPages ? 0 : ATTRIBUTES_ONLY)),
    );
    await inLanes(arrivals, (announcement) => this.announce(announcement));
  }

  private async notify(message: Buffer): Promise<void> {
    try {
      await writeAsync(this.fuseFd, message);
    } catch (error) {
      const { code, message: reason } = error as NodeJS.ErrnoException;
      // The kernel had dropped it already, or the mount is going.
      if (code !== "ENOENT" && code !== "ENODEV" && code !== "ENOTDIR") this.log.warn(`cannot invalidate: ${reason}`);
    }
  }

  private async announce({ action, dir, name }: Announcement): Promise<void> {
    try {
      const handle = await open(joinBytes(this.mount, dir), libc.O_PATH | constants.O_DIRECTORY);
      try {
        // Our driver ignores these calls, and the kernel only raises the inotify event. But a stale path may lead
        // through a symlink out of the mount, where an unlink would delete a real file. So check the device.
        if ((await handle.stat({ bigint: true })).dev === this.device) await act(action, handle.fd, name);
      } finally {
        await handle.close();
      }
    } catch (error) {
      this.log.debug(`watchers may miss the ${action} of ${dir}/${name}: ${(error as Error).message}`);
    }
  }
}

const joinBytes = (folder: string, name: Name): Buffer =>
  Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, "latin1")]);

async function act(action: Announcement["action"], dirFd: number, name: Name): Promise<void> {
  const path = joinBytes(`/proc/self/fd/${dirFd}`, name);
  const cName = Buffer.from(`${name}\0`, "latin1");
  if (action === "unlink") await unlink(path);
  else if (action === "rmdir") await rmdir(path);
  else if (action === "mkdir") await mkdir(path);
  else if (action === "stat") await lstat(path);
  else {
    if (action === "mknod") await mknodat(dirFd, cName, S_IFREG, 0);
    // Something else may be mounted on this very name.
    const [file, dir] = await Promise.all([lstat(path), lstat(`/proc/self/fd/${dirFd}/.`)]);
    if (file.dev === dir.dev) await utimensat(dirFd, cName, MTIME_ONLY, libc.AT_SYMLINK_NOFOLLOW);
  }
}

async function inLanes<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const remaining = items.values();
  const lane = async (): Promise<void> => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(Array.from({ length: LANES }, lane));
}

function notification(code: number, length: number): Message {
  const message = new Message(Buffer.alloc(length));
  message.set32(OutHeader.len, length);
  message.set32(OutHeader.error, code);
  return message;
}

function invalidateEntry(parent: number, name: Name, expireOnly: boolean): Buffer {
  const message = notification(NotifyCode.invalEntry, InvalEntryOut.end + name.length + 1);
  message.set64(InvalEntryOut.parent, parent);
  message.set32(InvalEntryOut.nameLength, name.length);
  message.set32(InvalEntryOut.flags, expireOnly ? EXPIRE_ONLY : 0);
  message.setName(InvalEntryOut.end, name);
  return message.bytes;
}

/** A length of 0 reaches to the end of the file. */
function invalidateInode(handle: number, offset: number, length = 0): Buffer {
  const message = notification(NotifyCode.invalInode, InvalInodeOut.end);
  message.set64(InvalInodeOut.nodeid, handle);
  message.set64(InvalInodeOut.offset, offset);
  message.set64(InvalInodeOut.length, length);
  return message.bytes;
}
