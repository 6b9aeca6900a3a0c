/** Tells a server that a command started from the machine's other servers, which the network policy covers. */
import { readdir, readFile, readlink } from "node:fs/promises";
import { markOf } from "../exec/mark.ts";
import { readMarks } from "../exec/mark-file.ts";
import { listProcesses } from "../exec/proc.ts";

const LOOPBACK = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])$/;
const LISTENING = "0A";
/** Positions in a line of /proc/net/tcp. */
const TCP = { local: 1, state: 3, inode: 9 } as const;

async function listenersOn(port: number): Promise<string[]> {
  // A machine may have no IPv6, and only Linux has these files.
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "latin1").catch(() => "")),
  );
  const suffix = `:${port.toString(16).toUpperCase().padStart(4, "0")}`;
  return tables
    .flatMap((table) => table.split("\n").map((line) => line.trim().split(/\s+/)))
    .filter((fields) => fields[TCP.state] === LISTENING && fields[TCP.local]?.endsWith(suffix))
    .map((fields) => `socket:[${fields[TCP.inode]}]`);
}

/** A process may end, or close a file, while it is looked at. */
async function filesOf(pid: number): Promise<string[]> {
  const names = await readdir(`/proc/${pid}/fd`).catch(() => []);
  return Promise.all(names.map((name) => readlink(`/proc/${pid}/fd/${name}`).catch(() => "")));
}

export const portOf = (url: URL): number => Number(url.port || (url.protocol === "https:" ? 443 : 80));

export async function isOwnServer(url: URL, cache: string): Promise<boolean> {
  const listeners = LOOPBACK.test(url.hostname) ? await listenersOn(portOf(url)) : [];
  if (listeners.length === 0) return false;
  const marks = new Set(readMarks(cache).map(({ mark }) => mark));
  const own = listProcesses().filter((pid) => marks.has(markOf(pid)));
  const open = new Set((await Promise.all(own.map(filesOf))).flat());
  return listeners.every((socket) => open.has(socket));
}
