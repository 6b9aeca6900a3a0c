/**
 * What `/proc` says about a process. Nothing here takes a lock that the process may hold while it waits for the mount,
 * as `stat`, `maps` and `environ` do, so a driver may ask while it owes that process a reply.
 */
import { readdirSync, readFileSync } from "node:fs";

/** The process has ended, or is another user's. */
const OUT_OF_REACH = new Set(["ENOENT", "ESRCH", "EACCES", "EPERM"]);
const PARENT_LINE = /^PPid:\s*(\d+)/m;
/**
 * Older kernels have no `Kthread` line, but only the kernel's threads can ignore SIGKILL. Session 0 is no sign:
 * a process also has it when its session's leader is outside the container.
 */
const KERNEL_THREAD = /^Kthread:\s*1|^SigIgn:\s*f+$/m;
const SESSION_LINE = /^NSsid:\s*(\d+)/m;

export function unlessOutOfReach<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (OUT_OF_REACH.has((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** Empty if it is out of reach. A thread's id works as well as a process's. */
export const readProc = (pid: number, file: string): string =>
  unlessOutOfReach(() => readFileSync(`/proc/${pid}/${file}`, "latin1")) ?? "";

const numbersIn = (folder: string): number[] =>
  (unlessOutOfReach(() => readdirSync(folder)) ?? []).map(Number).filter(Number.isInteger);

export const listProcesses = (): number[] => numbersIn("/proc");
export const listThreads = (pid: number): number[] => numbersIn(`/proc/${pid}/task`);

export const threadStatus = (thread: number): string => readProc(thread, "status");

export const isKernelThread = (status: string): boolean => KERNEL_THREAD.test(status);

export const parentOf = (pid: number): number => Number(PARENT_LINE.exec(threadStatus(pid))?.[1] ?? 0);

/** As `getsid(2)`: -1 once the process is gone. */
export const sessionOf = (pid: number): number => Number(SESSION_LINE.exec(threadStatus(pid))?.[1] ?? -1);
