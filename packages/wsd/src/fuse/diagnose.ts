/** What this machine lacks for the `kernel` driver. It loads no native module, so it works where they are missing. */
import { closeSync, constants, existsSync, openSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { release, version } from "node:os";
import { delimiter, join } from "node:path";

export interface FuseCheck {
  name: string;
  ok: boolean;
  detail: string;
  fix?: string;
}

const CAP_SYS_ADMIN = 1n << 21n;
/** It takes a mount, so a trial would not tell. Its `uname` has always given this date. */
const GVISOR = /gvisor|#1 SMP Sun Jan 10 15:06:54 PST 2016/;
const CONTAINER_FLAGS = "run the container with --device /dev/fuse --cap-add SYS_ADMIN";

export function findFusermount(): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/bin", "/bin"].filter(Boolean);
  return ["fusermount3", "fusermount"].flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

export function diagnoseFuse(): { ok: boolean; checks: FuseCheck[] } {
  const system = checkSystem();
  const checks = system.ok ? [system, checkDevice(), checkPermission(), checkKoffi()] : [system];
  return { ok: checks.every((check) => check.ok), checks };
}

function checkSystem(): FuseCheck {
  const name = "system";
  const detail = `${process.platform} on ${process.arch}`;
  if (GVISOR.test(`${release()} ${version()}`)) {
    const problem = "this is gVisor, whose FUSE cannot be told that a file has changed";
    return { name, ok: false, detail: problem, fix: "Run wsd on a real Linux kernel" };
  }
  if (process.platform === "linux" && ["x64", "arm64"].includes(process.arch)) return { name, ok: true, detail };
  return {
    name,
    ok: false,
    detail: `FUSE needs 64-bit Linux, and this is ${detail}`,
    fix: "Run wsd in a Linux container or VM",
  };
}

function checkDevice(): FuseCheck {
  const name = "/dev/fuse";
  try {
    closeSync(openSync(name, constants.O_RDWR));
    return { name, ok: true, detail: "can be opened" };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const fix =
      code === "EACCES" ? "Run `sudo chmod 666 /dev/fuse`" : `Run \`sudo modprobe fuse\`, or ${CONTAINER_FLAGS}`;
    return {
      name,
      ok: false,
      detail: code === "ENOENT" ? "/dev/fuse is missing" : `/dev/fuse cannot be opened (${code})`,
      fix,
    };
  }
}

function checkPermission(): FuseCheck {
  const name = "right to mount";
  if (process.geteuid?.() !== 0) {
    const helper = findFusermount();
    if (helper) return { name, ok: true, detail: `through ${helper}` };
    return { name, ok: false, detail: "fusermount3 is not installed", fix: "Install it: `sudo apt install fuse3`" };
  }
  const effective = /^CapEff:\s*([0-9a-f]+)/m.exec(readFileSync("/proc/self/status", "latin1"))?.[1] ?? "0";
  if (BigInt(`0x${effective}`) & CAP_SYS_ADMIN) return { name, ok: true, detail: "as root" };
  return { name, ok: false, detail: "root lacks CAP_SYS_ADMIN", fix: `To get it, ${CONTAINER_FLAGS}` };
}

function checkKoffi(): FuseCheck {
  const name = "koffi";
  try {
    createRequire(import.meta.url).resolve(name);
    return { name, ok: true, detail: "installed" };
  } catch {
    return { name, ok: false, detail: "the optional package koffi is not installed", fix: "Run `npm install koffi`" };
  }
}
