import { constants, readdirSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import type { InodeId } from "../../../dofs/src/index.ts";
import type { MountRecord } from "./mount-table.ts";

/** A shared mapping's line in `/proc/PID/maps`: its device, inode and path. */
const SHARED_MAPPING = /^\S+ ...s \S+ ([0-9a-f]+):([0-9a-f]+) (\d+) +(.*)$/gm;
/** The process ended, or is another user's; the file was deleted or moved. */
const OUT_OF_REACH = new Set(["ENOENT", "ESRCH", "EACCES", "EPERM", "ENOTDIR", "ELOOP"]);

const listProcesses = (): string[] => readdirSync("/proc").filter((name) => /^\d+$/.test(name));

function unlessOutOfReach(error: NodeJS.ErrnoException): undefined {
  if (!OUT_OF_REACH.has(error.code ?? "")) throw error;
  return undefined;
}

/** Finds files on the mount that live processes have mapped shared. Their dirty pages can sit in the kernel for minutes. */
export class Mappings {
  /** No command is among the processes that were there before the mount, and reading their maps is slow. */
  private readonly older = new Set(listProcesses());

  constructor(private readonly mount: MountRecord) {}

  async isMapped(inode: InodeId): Promise<boolean> {
    return (await this.find(listProcesses())).has(inode);
  }

  /** Closing a file makes the kernel write its dirty pages, and wait for them. */
  async flushCommands(): Promise<void> {
    const running = new Set(listProcesses());
    for (const pid of this.older) if (!running.has(pid)) this.older.delete(pid);
    for (const path of (await this.find([...running].filter((pid) => !this.older.has(pid)))).values()) {
      const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(unlessOutOfReach);
      await file?.close();
    }
  }

  private async find(pids: string[]): Promise<Map<InodeId, Buffer>> {
    const found = new Map<InodeId, Buffer>();
    for (const pid of pids) {
      const maps = (await readFile(`/proc/${pid}/maps`, "latin1").catch(unlessOutOfReach)) ?? "";
      for (const [, major = "", minor = "", inode, path = ""] of maps.matchAll(SHARED_MAPPING)) {
        if (Number.parseInt(major, 16) !== this.mount.major || Number.parseInt(minor, 16) !== this.mount.minor)
          continue;
        found.set(Number(inode), Buffer.from(path.replaceAll("\\012", "\n"), "latin1"));
      }
    }
    return found;
  }
}
