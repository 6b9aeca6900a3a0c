/** Starts a command's shell without touching the mount: the child changes directory itself. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { posix } from "node:path";
import type { Readable, Writable } from "node:stream";
import type { ExecRequest } from "../../../rpc/src/protocol.ts";
import { environmentOf, MAX_SESSION_BYTES, type SessionEnd, sessionEnd } from "../../../rpc/src/session-state.ts";
import { takeMark } from "./mark.ts";
import { openPipe } from "./pipe.ts";
import { Pty } from "./pty.ts";
import { REPORT_NO_DIRECTORY, reporting, SessionReport } from "./session-report.ts";

export interface ShellProcess {
  stdin?: Writable;
  stdout: Readable;
  stderr?: Readable;
  pty?: Pty;
  /** Carries a session's report. Read it dry like the output, and then ask `sessionEnd`. */
  report?: Readable;
  sessionEnd(): SessionEnd | undefined;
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
  printf 'cannot run in %s: %s\\n' "$2" "$why" >&2; ${REPORT_NO_DIRECTORY}; exit 1
}
unset OLDPWD; shift 2; exec -- "$@"`;
/** Linux takes 128 KiB in one argument, so a longer script goes in pieces. A character is at most four bytes. */
const SCRIPT_PIECE = /.{1,30000}/gsu;
const JOIN_PIECES = 'printf -v BASH_EXECUTION_STRING %s "$@"; set --; eval "$BASH_EXECUTION_STRING"';

/** Those of the daemon describe its own terminal, if it has one. */
const TERMINAL_ENV = { TERM: "xterm-256color", COLUMNS: undefined, LINES: undefined };

let bashPath: string | undefined;

function findBash(mount: string): string {
  const onPath = (process.env.PATH ?? "").split(":").filter((dir) => dir.startsWith("/") && !dir.startsWith(mount));
  bashPath ??= [...USUAL_DIRECTORIES, ...onPath].map((dir) => `${dir}/bash`).find((path) => existsSync(path));
  if (!bashPath) throw Object.assign(new Error("bash is not installed where wsd runs"), { code: "ENOENT" });
  return bashPath;
}

function argumentVector(bash: string, { command, session }: ExecRequest): string[] {
  if (typeof command !== "string") return command;
  const pieces = command.match(SCRIPT_PIECE) ?? [];
  const joined = [session ? reporting(JOIN_PIECES) : JOIN_PIECES, "bash", ...pieces];
  const script = pieces.length > 1 || session ? joined : [command, "bash"];
  // Without --norc, bash takes a socket on its input for a remote login and reads ~/.bashrc.
  return [bash, "--norc", "-c", "--", ...script];
}

function mapDirectory(mount: string, cwd: string): string {
  const path = posix.resolve(WORKSPACE_PATH, cwd);
  return `${path}/`.startsWith(`${WORKSPACE_PATH}/`) ? posix.join(mount, path.slice(WORKSPACE_PATH.length)) : path;
}

function unmapDirectory(mount: string, path: string): string {
  return `${path}/`.startsWith(`${mount}/`) ? WORKSPACE_PATH + path.slice(mount.length) : path;
}

function endOf(request: ExecRequest, mount: string, env: Map<string, string>, report: SessionReport) {
  if (!request.session) return undefined;
  // A program that runs with no shell changes nothing of the session.
  const ended = typeof request.command === "string" ? report.read() : { cwd: request.cwd, exported: env };
  if (!ended) return undefined;
  const end = sessionEnd(unmapDirectory(mount, ended.cwd), env, ended.cwd ? ended.exported : env, request.env);
  return JSON.stringify(end).length > MAX_SESSION_BYTES ? undefined : end;
}

/** Calls `onSpawn` in the same turn as the spawn, so that no request or kill meets a process that nobody knows. */
export async function spawnShell(
  request: ExecRequest,
  host: { mount: string; env: NodeJS.ProcessEnv },
  mark: number,
  onSpawn: (pid: number) => void,
): Promise<ShellProcess> {
  const bash = findBash(host.mount);
  const pty = request.pty && new Pty(request.pty);
  const launcher = [takeMark(mark), ...(pty ? [`exec <>${pty.path} >&0 2>&0`] : []), LAUNCHER].join("\n");
  const launch = [launcher, "bash", mapDirectory(host.mount, request.cwd), request.cwd];
  const [input, output, errors] = pty ? [] : [request.stdin ? openPipe() : undefined, openPipe(), openPipe()];
  const theirs = [input?.read, output?.write, errors?.write];
  const stdin = input && new Socket({ fd: input.write, readable: false });
  const [stdout, stderr] = [output, errors].map((pipe) => pipe && new Socket({ fd: pipe.read, writable: false }));
  const base = pty ? { LANG: "C.UTF-8", ...host.env, ...TERMINAL_ENV } : host.env;
  const env = environmentOf(base, request.session, request.env);
  const stdio = theirs.map((fd, i) => fd ?? (pty || (i === 0 && !request.stdin) ? "ignore" : "pipe"));
  if (request.session && typeof request.command === "string") stdio.push("pipe");
  let child: ChildProcess;
  try {
    // -p keeps the launcher from reading BASH_ENV and CDPATH, which are for the command.
    child = spawn(bash, ["--norc", "-p", "-c", ...launch, ...argumentVector(bash, request)], {
      cwd: "/",
      detached: true,
      env: Object.fromEntries(env),
      stdio,
    });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
  } catch (error) {
    for (const socket of [stdin, stdout, stderr]) socket?.destroy();
    pty?.close();
    throw error;
  } finally {
    for (const fd of theirs) if (fd !== undefined) closeSync(fd);
  }
  const exited = new Promise<number>((resolve) => {
    child.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
  });
  onSpawn(child.pid);
  const outputs = {
    stdout: pty?.output ?? stdout ?? (child.stdout as Socket),
    stderr: stderr ?? (child.stderr as Socket | null) ?? undefined,
  };
  const report = new SessionReport();
  const reportPipe = (child.stdio[3] as Socket | undefined)?.on("data", (piece: Buffer) => report.add(piece));
  return {
    report: reportPipe,
    sessionEnd: () => endOf(request, host.mount, env, report),
    stdin: stdin ?? child.stdin ?? undefined,
    ...outputs,
    pty,
    exited,
    release() {
      outputs.stdout.unref();
      outputs.stderr?.unref();
      pty?.close();
      reportPipe?.destroy();
    },
  };
}
