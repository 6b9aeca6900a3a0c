import { constants, readdirSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import type { InodeId } from "../../../dofs/src/index.ts";
import { markOf } from "../exec/mark.ts";
import * as proc from "../exec/proc.ts";
import type { Mapper } from "./messages.ts";
import type { MountRecord } from "./mount-table.ts";

/** A shared mapping's line in `/proc/PID/maps`: whether it is writable, and its device, inode and path. */
const SHARED_MAPPING = /^\S+ .(.).s \S+ ([0-9a-f]+):([0-9a-f]+) (\d+) +(.*)$/gm;
/** The process ended, or is another user's; the file was deleted or moved. */
const OUT_OF_REACH = new Set(["ENOENT", "ESRCH", "EACCES", "EPERM", "ENOTDIR", "ELOOP"]);
const DESCRIPTOR = /^flags:\s*([0-7]+)\nmnt_id:\s*(\d+)\nino:\s*(\d+)/m;
const WAITS_UNINTERRUPTIBLY = /^State:\s*D/m;
/** A thread loses this line as it exits, before its mappings are flushed. The kernel's own threads never have it. */
const HAS_MEMORY = /^VmSize:/m;
const MEMORY_SIZES = /^Vm(?:Size|Data):\s*(\d+)/gm;
/** munmap, mremap, mmap, execve and execveat, which can each take a mapping away. */
const UNMAPPING_CALLS = process.arch === "x64" ? [11, 25, 9, 59, 322] : [215, 216, 222, 221, 281];
/** A process that unmaps may hold the lock that reading its files in `/proc` needs, until the mount has replied. */
const LOCKED_AFTER_MS = 2000;

function unlessOutOfReach(error: NodeJS.ErrnoException): undefined {
  if (!OUT_OF_REACH.has(error.code ?? "")) throw error;
  return undefined;
}

const readInPool = async (pid: number, file: string): Promise<string> =>
  (await readFile(`/proc/${pid}/${file}`, "latin1").catch(unlessOutOfReach)) ?? "";

/** Finds files on the mount that live processes have mapped shared. Their dirty pages can sit in the kernel for minutes. */
export class Mappings {
  /** No command is among the processes that were there before the mount, and reading their maps is slow. */
  private readonly older = new Set(proc.listProcesses());
  /** Processes of no command's with no mapping on the mount, and how much they had mapped outside their heaps. */
  private readonly bystanders = new Map<number, number>();
  private lastFlush: Promise<unknown> = Promise.resolve();

  constructor(private readonly mount: MountRecord) {}

  async isMapped(inode: InodeId): Promise<boolean> {
    return (await this.find(proc.listProcesses())).has(inode);
  }

  /** One at a time: each holds a thread of Node's pool while it waits, and `mappers` needs one to end that wait. */
  flushCommands(): Promise<void> {
    const flushed = this.lastFlush.then(() => this.flush());
    this.lastFlush = Promise.allSettled([flushed]);
    return flushed;
  }

  /** Closing a file makes the kernel write its dirty pages, and wait for them. */
  private async flush(): Promise<void> {
    const running = new Set(proc.listProcesses());
    for (const pid of this.older) if (!running.has(pid)) this.older.delete(pid);
    for (const path of (await this.find([...running].filter((pid) => !this.older.has(pid)))).values()) {
      const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(unlessOutOfReach);
      await file?.close();
    }
  }

  /**
   * Every process that a page now on its way from a mapping may come from. Reading every process's maps and threads
   * is slow, so unless it is `thorough` it passes over the bystanders that have mapped nothing since.
   */
  async mappers(thorough: boolean): Promise<Mapper[]> {
    if (thorough) this.bystanders.clear();
    const found: Mapper[] = [];
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), LOCKED_AFTER_MS);
    });
    const inspect = async (pid: number): Promise<void> => {
      const mapper = await Promise.race([this.inspect(pid), late]);
      timer?.refresh();
      if (!mapper) found.push({ pid, inodes: this.openForMapping(pid), unmapping: true });
      else if (mapper.unmapping || mapper.inodes.length > 0) found.push(mapper);
    };
    const others = new Set(proc.listProcesses().filter((pid) => pid !== process.pid));
    for (const pid of this.bystanders.keys()) if (!others.has(pid)) this.bystanders.delete(pid);
    await Promise.all([...others].map(inspect)).finally(() => clearTimeout(timer));
    return found;
  }

  private async inspect(pid: number): Promise<Mapper> {
    const status = proc.threadStatus(pid);
    const [all = 0, heap = 0] = [...status.matchAll(MEMORY_SIZES)].map(([, size]) => Number(size));
    const unchanged = this.bystanders.get(pid) === all - heap && !WAITS_UNINTERRUPTIBLY.test(status);
    if (unchanged || proc.isKernelThread(status)) return { pid, inodes: [], unmapping: false };
    this.bystanders.delete(pid);
    // In this order: a mapping that goes between the two looks is then seen by the second.
    const maps = [...this.within(await readInPool(pid, "maps"))];
    const inodes = maps.filter(({ writable }) => writable).map(({ inode }) => inode);
    for (const thread of proc.listThreads(pid)) {
      if (await isUnmapping(thread)) return { pid, inodes: [...inodes, ...this.openForMapping(pid)], unmapping: true };
    }
    if (maps.length === 0 && Number.isNaN(markOf(pid))) this.bystanders.set(pid, all - heap);
    return { pid, inodes, unmapping: false };
  }

  /** The files on the mount that it has open for reading and writing, as a writable mapping requires. */
  private openForMapping(pid: number): InodeId[] {
    return (proc.unlessOutOfReach(() => readdirSync(`/proc/${pid}/fdinfo`)) ?? []).flatMap((fd) => {
      const [, flags = "0", mount, inode] = DESCRIPTOR.exec(proc.readProc(pid, `fdinfo/${fd}`)) ?? [];
      return Number(mount) === this.mount.id && Number.parseInt(flags, 8) & constants.O_RDWR ? [Number(inode)] : [];
    });
  }

  private async find(pids: number[]): Promise<Map<InodeId, Buffer>> {
    const found = new Map<InodeId, Buffer>();
    for (const pid of pids) {
      for (const { inode, path } of this.within(await readInPool(pid, "maps"))) {
        found.set(inode, Buffer.from(path.replaceAll("\\012", "\n"), "latin1"));
      }
    }
    return found;
  }

  private *within(maps: string): Generator<{ inode: InodeId; path: string; writable: boolean }> {
    for (const [, write, major = "", minor = "", inode, path = ""] of maps.matchAll(SHARED_MAPPING)) {
      if (Number.parseInt(major, 16) !== this.mount.major || Number.parseInt(minor, 16) !== this.mount.minor) continue;
      yield { inode: Number(inode), path, writable: write === "w" };
    }
  }
}

async function isUnmapping(thread: number): Promise<boolean> {
  const status = proc.threadStatus(thread);
  if (!WAITS_UNINTERRUPTIBLY.test(status)) return false;
  return !HAS_MEMORY.test(status) || UNMAPPING_CALLS.includes(Number.parseInt(await readInPool(thread, "syscall"), 10));
}
