/** The system calls that Node lacks, or wraps too slowly for the request loop. Linux on a 64-bit processor. */
import { constants } from "node:os";
import koffi from "koffi";

const libc = koffi.load(null);

type Bytes = Uint8Array | Int32Array | BigInt64Array;
type Call<Parameters extends unknown[]> = ((...parameters: Parameters) => number) & {
  async(...parameters: [...Parameters, (error: Error | null, result: number) => void]): void;
};

const declare = <Parameters extends unknown[]>(prototype: string): Call<Parameters> =>
  libc.func(prototype) as unknown as Call<Parameters>;

export const read = declare<[number, Bytes, number]>("int read(int, void *, size_t)");
export const write = declare<[number, Bytes, number]>("int write(int, void *, size_t)");
export const poll = declare<[Bytes, number, number]>("int poll(void *, unsigned long, int)");
export const eventfd = declare<[number, number]>("int eventfd(unsigned int, int)");
export const getsid = declare<[number]>("int getsid(int)");
export const fcntl = declare<[number, number, number]>("int fcntl(int, int, int)");
export const mount = declare<[string, string, string, number, string]>(
  "int mount(const char *, const char *, const char *, unsigned long, const char *)",
);
export const umount2 = declare<[string, number]>("int umount2(const char *, int)");
export const socketpair = declare<[number, number, number, Bytes]>("int socketpair(int, int, int, void *)");
export const recvmsg = declare<[number, Bytes, number]>("int recvmsg(int, void *, int)");
export const mknodat = declare<[number, Bytes, number, number]>("int mknodat(int, void *, unsigned int, uint64_t)");
export const utimensat = declare<[number, Bytes, Bytes, number]>("int utimensat(int, void *, void *, int)");

export const errno = (): number => koffi.errno();
export const addressOf = (bytes: Uint8Array): bigint => koffi.address(bytes);

export function errnoName(code: number): string {
  return Object.entries(constants.errno).find(([, value]) => value === code)?.[0] ?? `error ${code}`;
}

export const O_NONBLOCK = 0o4000;
export const O_CLOEXEC = 0o2000000;
export const O_PATH = 0o10000000;
export const F_SETFL = 4;
export const POLLIN = 1;
export const MS_NOSUID = 2;
export const MS_NODEV = 4;
export const MS_NOATIME = 1024;
export const MNT_DETACH = 2;
export const AF_UNIX = 1;
export const SOCK_STREAM = 1;
export const MSG_DONTWAIT = 0x40;
export const MSG_CMSG_CLOEXEC = 0x40000000;
export const AT_SYMLINK_NOFOLLOW = 0x100;
export const UTIME_OMIT = (1 << 30) - 2;

export const MsgHeader = { iov: 16, iovCount: 24, control: 32, controlLength: 40, end: 56 } as const;
export const IoVector = { base: 0, length: 8, end: 16 } as const;
/** A control message that carries one descriptor. */
export const RightsMessage = { fd: 16, end: 24 } as const;

/** Whether `poll` reported on the nth of an array of (fd, events) pairs. The result is the pair's top half. */
export const hasEvents = (fds: Int32Array, nth: number): boolean => (fds[2 * nth + 1] ?? 0) >>> 16 !== 0;
