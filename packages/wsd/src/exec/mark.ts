/**
 * Each command's processes carry a number of their own as the soft value of RLIMIT_LOCKS, a limit that Linux has
 * ignored since 2.4.25. Setting it takes no privilege, anyone may read it, and it passes through fork, exec, setsid
 * and `env -i`.
 */
import { randomInt } from "node:crypto";
import { readProc } from "./proc.ts";

const MARK_LINE = /^Max file locks\s+(\d+)/m;

/** Random, since several daemons may run on one machine. Large, in case something does take it for a limit. */
export const newMark = (): number => randomInt(2 ** 47, 2 ** 48 - 1);

/** A line of bash. It fails on other systems and under a lower hard limit, where only session and parents tell. */
export const takeMark = (mark: number): string => `ulimit -S -x ${mark} 2>/dev/null`;

/** NaN for a process that has none, or is gone. */
export const markOf = (pid: number): number => Number(MARK_LINE.exec(readProc(pid, "limits"))?.[1]);
