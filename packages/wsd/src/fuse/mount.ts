/** Mounting and unmounting: by system call as root, and through `fusermount3` otherwise. */
import { spawnSync } from "node:child_process";
import { closeSync, constants, existsSync, openSync, writeFileSync } from "node:fs";
import { S_IFDIR } from "../../../dofs/src/index.ts";
import { StartError } from "../start-error.ts";
import { findFusermount } from "./diagnose.ts";
import * as libc from "./libc.ts";
import { FILESYSTEM_TYPE, type MountRecord } from "./mount-table.ts";
import { MAX_IO_BYTES } from "./protocol.ts";

/** `fusermount3` sends the descriptor over the socket that this variable names. */
const SOCKET_VARIABLE = "_FUSE_COMMFD";
const CHILD_SOCKET_FD = 3;

const isRoot = (): boolean => process.geteuid?.() === 0;

/**
 * Returns the non-blocking `/dev/fuse` descriptor of a new mount. The mount is `nosuid` and `nodev`, since whoever
 * can write to the workspace must not gain privileges on this machine by it.
 */
export function mountFuse(path: string): number {
  const fd = isRoot() ? mountDirectly(path) : mountWithHelper(path);
  libc.fcntl(fd, libc.F_SETFL, libc.O_NONBLOCK);
  return fd;
}

/** Takes the mount away at once, even if it is in use. */
export function unmount(path: string): void {
  if (isRoot()) {
    if (libc.umount2(path, libc.MNT_DETACH) === 0) return;
    throw new StartError(`cannot unmount ${path}: ${libc.errnoName(libc.errno())}`);
  }
  runHelper(["-u", "-z", "--", path], `cannot unmount ${path}`);
}

/** The default of 128 KiB makes four round trips of each chunk. Only root can raise it, where /sys is writable. */
export function widenReadAhead({ major, minor }: MountRecord): string | undefined {
  const setting = `/sys/class/bdi/${major}:${minor}/read_ahead_kb`;
  if (!isRoot() || !existsSync(setting)) return undefined;
  try {
    writeFileSync(setting, String(MAX_IO_BYTES / 1024));
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

function mountDirectly(path: string): number {
  const fd = openSync("/dev/fuse", constants.O_RDWR);
  const owner = `user_id=${process.getuid?.()},group_id=${process.getgid?.()}`;
  const options = `fd=${fd},rootmode=${S_IFDIR.toString(8)},${owner},default_permissions,allow_other`;
  const flags = libc.MS_NOSUID | libc.MS_NODEV | libc.MS_NOATIME;
  if (libc.mount("wsd", path, FILESYSTEM_TYPE, flags, options) === 0) return fd;
  const reason = libc.errnoName(libc.errno());
  closeSync(fd);
  throw new StartError(`cannot mount ${path}: ${reason}. In a container, add --cap-add SYS_ADMIN`);
}

function mountWithHelper(path: string): number {
  const pair = new Int32Array(2);
  if (libc.socketpair(libc.AF_UNIX, libc.SOCK_STREAM | libc.O_CLOEXEC, 0, pair) < 0) {
    throw new StartError(`cannot mount ${path}: no socket for fusermount3 (${libc.errnoName(libc.errno())})`);
  }
  const [ours = -1, theirs = -1] = pair;
  try {
    const options = "fsname=wsd,subtype=wsd,default_permissions,nosuid,nodev,noatime";
    runHelper(["-o", options, "--", path], `cannot mount ${path}`, theirs);
    return receiveDescriptor(ours);
  } finally {
    closeSync(ours);
    closeSync(theirs);
  }
}

function runHelper(args: string[], failing: string, socket?: number): void {
  const { status, stderr, error } = spawnSync(findFusermount() ?? "fusermount3", args, {
    cwd: "/",
    env: { PATH: process.env.PATH, [SOCKET_VARIABLE]: String(CHILD_SOCKET_FD) },
    stdio: ["ignore", "ignore", "pipe", socket ?? "ignore"],
    encoding: "utf8",
  });
  if (status !== 0) throw new StartError(`${failing}: ${error?.message ?? stderr.trim().replaceAll("\n", "; ")}`);
}

function receiveDescriptor(socket: number): number {
  const { MsgHeader, IoVector, RightsMessage } = libc;
  // Buffers of their own, since the collector may move a small array's bytes.
  const allocate = (size: number): Buffer => Buffer.from(new ArrayBuffer(size));
  const [header, vector] = [allocate(MsgHeader.end), allocate(IoVector.end)];
  const [byte, control] = [allocate(1), allocate(RightsMessage.end)];
  vector.writeBigUInt64LE(libc.addressOf(byte), IoVector.base);
  vector.writeBigUInt64LE(BigInt(byte.length), IoVector.length);
  header.writeBigUInt64LE(libc.addressOf(vector), MsgHeader.iov);
  header.writeBigUInt64LE(1n, MsgHeader.iovCount);
  header.writeBigUInt64LE(libc.addressOf(control), MsgHeader.control);
  header.writeBigUInt64LE(BigInt(control.length), MsgHeader.controlLength);
  const received = libc.recvmsg(socket, header, libc.MSG_DONTWAIT | libc.MSG_CMSG_CLOEXEC);
  if (received !== byte.length || header.readBigUInt64LE(MsgHeader.controlLength) === 0n) {
    throw new StartError("fusermount3 mounted, but sent no descriptor");
  }
  return control.readInt32LE(RightsMessage.fd);
}
