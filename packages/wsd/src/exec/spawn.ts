/** Starts a command's shell without touching the mount: the child changes directory itself. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { posix } from "node:path";
import type { Readable, Writable } from "node:stream";
import type { ExecRequest } from "../../../rpc/src/protocol.ts";
import { takeMark } from "./mark.ts";
import { openPipe } from "./pipe.ts";

export interface ShellProcess {
  stdin?: Writable;
  stdout: Readable;
  stderr: Readable;
  /** The exit code, or 128 + n after signal n. */
  exited: Promise<number>;
  /** Lets the daemon exit although a background job holds the pipes. */
  release(): void;
}

const WORKSPACE_PATH = "/workspace";
const USUAL_DIRECTORIES = ["/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin"];
/** Run with the directory, its name for the user, and the argument vector. */
const LAUNCHER = `cd -- "$1" 2>/dev/null || {
  if [ -d "$1" ]; then why="permission denied"; elif [ -e "$1" ]; then why="not a directory"; else why="no such directory"; fi
  printf 'cannot run in %s: %s\\n' "$2" "$why" >&2; exit 1
}
unset OLDPWD; shift 2; exec -- "$@"`;
/** Linux takes 128 KiB in one argument, so a longer script goes in pieces. A character is at most four bytes. */
const SCRIPT_PIECE = /.{1,30000}/gsu;
const JOIN_PIECES = 'printf -v BASH_EXECUTION_STRING %s "$@"; set --; eval "$BASH_EXECUTION_STRING"';

let bashPath: string | undefined;

function findBash(mount: string): string {
  const onPath = (process.env.PATH ?? "").split(":").filter((dir) => dir.startsWith("/") && !dir.startsWith(mount));
  bashPath ??= [...USUAL_DIRECTORIES, ...onPath].map((dir) => `${dir}/bash`).find((path) => existsSync(path));
  if (!bashPath) throw Object.assign(new Error("bash is not installed where wsd runs"), { code: "ENOENT" });
  return bashPath;
}

function argumentVector(bash: string, command: string | string[]): string[] {
  if (typeof command !== "string") return command;
  const pieces = command.match(SCRIPT_PIECE) ?? [];
  const script = pieces.length > 1 ? [JOIN_PIECES, "bash", ...pieces] : [command, "bash"];
  // Without --norc, bash takes a socket on its input for a remote login and reads ~/.bashrc.
  return [bash, "--norc", "-c", "--", ...script];
}

function mapDirectory(mount: string, cwd: string): string {
  const path = posix.resolve(WORKSPACE_PATH, cwd);
  return `${path}/`.startsWith(`${WORKSPACE_PATH}/`) ? posix.join(mount, path.slice(WORKSPACE_PATH.length)) : path;
}

/** Calls `onSpawn` in the same turn as the spawn, so that no request or kill meets a process that nobody knows. */
export async function spawnShell(
  request: ExecRequest,
  host: { mount: string; env: NodeJS.ProcessEnv },
  mark: number,
  onSpawn: (pid: number) => void,
): Promise<ShellProcess> {
  const bash = findBash(host.mount);
  const launch = [`${takeMark(mark)}\n${LAUNCHER}`, "bash", mapDirectory(host.mount, request.cwd), request.cwd];
  const [input, output, errors] = [request.stdin ? openPipe() : undefined, openPipe(), openPipe()];
  const theirs = [input?.read, output?.write, errors?.write];
  const stdin = input && new Socket({ fd: input.write, readable: false });
  const [stdout, stderr] = [output, errors].map((pipe) => pipe && new Socket({ fd: pipe.read, writable: false }));
  let child: ChildProcess;
  try {
    // -p keeps the launcher from reading BASH_ENV and CDPATH, which are for the command.
    child = spawn(bash, ["--norc", "-p", "-c", ...launch, ...argumentVector(bash, request.command)], {
      cwd: "/",
      detached: true,
      env: { ...host.env, ...request.env },
      stdio: theirs.map((fd, i) => fd ?? (i === 0 && !request.stdin ? "ignore" : "pipe")),
    });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
  } catch (error) {
    for (const socket of [stdin, stdout, stderr]) socket?.destroy();
    throw error;
  } finally {
    for (const fd of theirs) if (fd !== undefined) closeSync(fd);
  }
  const exited = new Promise<number>((resolve) => {
    child.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
  });
  onSpawn(child.pid);
  const outputs = { stdout: stdout ?? (child.stdout as Socket), stderr: stderr ?? (child.stderr as Socket) };
  return {
    stdin: stdin ?? child.stdin ?? undefined,
    ...outputs,
    exited,
    release() {
      outputs.stdout.unref();
      outputs.stderr.unref();
    },
  };
}
