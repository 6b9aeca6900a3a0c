/** `process`, with its three streams and the ways in which it ends. */
import { Buffer } from "node:buffer";
import { EventEmitter } from "node:events";
import { Readable, Writable } from "node:stream";
import { NODE_VERSION, type Start } from "../protocol.ts";
import { bytesOf } from "./bytes.ts";
import { onFile, statOf } from "./file-system.ts";
import { ask, type Callback, define, refuse, wrongType } from "./host.ts";
import { inspect } from "./inspect.ts";
import { complete, standIn } from "./lacking.ts";
import { input } from "./loop.ts";
import { nextTick } from "./next-tick.ts";
import { place } from "./path.ts";

const EXEC_PATH = "/usr/bin/node";
const USER_ID = 1000;

let began = 0;
let exiting = false;
let warnings = true;
let exitCode: number | string | undefined;

function output(fd: number): Writable {
  const done = (callback: unknown): void => void (typeof callback === "function" && nextTick(callback as Callback));
  const stream = Object.assign(
    new Writable({ write: (bytes, _encoding, callback) => callback(void ask("write", [fd], bytes)) }),
    {
      fd,
      // The usual way through a stream is slow, and buffers nothing here.
      write(data: unknown, encoding?: unknown, callback?: unknown): boolean {
        const named = typeof encoding === "string" ? encoding : undefined;
        if (typeof data === "string" && !named) ask("write", [fd, data]);
        else ask("write", [fd], bytesOf(data, named, "chunk"));
        done(callback ?? encoding);
        return true;
      },
    },
  );
  return stream;
}

const stdin: Readable = Object.assign(
  new Readable({
    read() {
      input.listener = (bytes) => {
        input.listener = undefined;
        stdin.push(bytes.byteLength > 0 ? Buffer.from(bytes) : null);
      };
    },
    destroy(error, callback) {
      input.listener = undefined;
      callback(error);
    },
  }),
  { fd: 0, unref: standIn("process.stdin.unref") },
);
// Node does not wait for input that a script has stopped reading.
let pausedListener: typeof input.listener;
stdin.on("pause", () => {
  pausedListener = input.listener;
  input.listener = undefined;
});
stdin.on("resume", () => {
  input.listener ??= pausedListener;
  pausedListener = undefined;
});

export const sinceStart = (): number => Date.now() - began;
export const startTime = (): number => began;

function hrtime([seconds = 0, nanoseconds = 0]: number[] = []): number[] {
  const elapsed = sinceStart() * 1e6 - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}

export const process = Object.assign(new EventEmitter(), {
  title: "node",
  version: `v${NODE_VERSION}`,
  versions: complete("process.versions", { node: NODE_VERSION }),
  release: { name: "node", lts: "Iron" },
  platform: "linux",
  arch: "x64",
  pid: 2,
  ppid: 1,
  execPath: EXEC_PATH,
  argv0: "node",
  argv: [] as string[],
  execArgv: [] as string[],
  env: new Proxy<Record<string, string>>(
    {},
    {
      set(variables, name, value) {
        if (name === "TZ" && began && value !== "UTC") refuse("time zones but UTC");
        return Reflect.set(variables, name, String(value));
      },
    },
  ),
  stdin,
  stdout: output(1),
  stderr: output(2),
  exitCode,
  nextTick,
  cwd: (): string => place.cwd,
  chdir(directory: string): void {
    place.cwd = onFile("chdir", directory, (path) => {
      statOf(`${path}/`);
      return ask("realpath", [path]);
    });
  },
  umask(mask?: number | string): number {
    const { umask } = place;
    if (mask !== undefined) place.umask = typeof mask === "string" ? Number.parseInt(mask, 8) : mask;
    return umask;
  },
  exit(...code: [number?]): never {
    if (code.length > 0) process.exitCode = code[0];
    if (!exiting) {
      exiting = true;
      process.emit("exit", Number(exitCode ?? 0));
    }
    return ask("exit", [Number(exitCode ?? 0)]);
  },
  emitWarning(warning: string | Error, type: unknown = "Warning"): void {
    const error =
      typeof warning === "string"
        ? Object.assign(new Error(warning), { name: typeof type === "string" ? type : "Warning" })
        : warning;
    nextTick(() => {
      if (warnings) process.stderr.write(`(node:${process.pid}) ${error}\n`);
      process.emit("warning", error);
    });
  },
  uptime: (): number => sinceStart() / 1000,
  hrtime: Object.assign(hrtime, { bigint: (): bigint => BigInt(sinceStart()) * 1_000_000n }),
  getuid: () => USER_ID,
  geteuid: () => USER_ID,
  getgid: () => USER_ID,
  getegid: () => USER_ID,
});
Object.defineProperty(process, "exitCode", {
  get: () => exitCode,
  set(code) {
    if (
      code !== undefined &&
      code !== null &&
      (code === "" || typeof code === "boolean" || !Number.isInteger(Number(code)))
    ) {
      throw wrongType("code", "of type number", code);
    }
    exitCode = code ?? undefined;
  },
});
define(process, { [Symbol.toStringTag]: "process" });

export function startProcess(start: Start): void {
  Object.assign(place, { cwd: start.cwd, umask: start.umask });
  Object.assign(process.env, start.env);
  process.execArgv = start.execArgv;
  process.argv = [EXEC_PATH, ...start.args];
  warnings = start.warnings;
  began = Date.now();
}

/** What nobody caught. */
export function uncaught(error: unknown, origin = "uncaughtException"): void {
  let failure = error;
  let code = 1;
  try {
    process.emit("uncaughtExceptionMonitor", error, origin);
    if (process.emit("uncaughtException", error, origin)) return;
    exitCode = code;
    if (!exiting) {
      exiting = true;
      process.emit("exit", code);
    }
    code = Number(exitCode);
  } catch (second) {
    [failure, code] = [second, 7];
  }
  ask("write", [
    2,
    `${failure instanceof Error ? "" : "Uncaught "}${inspect(failure)}\n\nNode.js ${process.version}\n`,
  ]);
  ask("exit", [code]);
}
