/** One command: catch up, spawn, pass input and output, wait for the barrier, report the exit. */
import { constants } from "node:os";
import { PassThrough, type Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { ExecFailure, ExecReport, ExecRequest } from "../../../rpc/src/protocol.ts";
import type { SessionEnd } from "../../../rpc/src/session-state.ts";
import { Keyboard } from "./keyboard.ts";
import { newMark } from "./mark.ts";
import { ProcessTree } from "./process-tree.ts";
import { ReportQueue } from "./report-queue.ts";
import { type ShellProcess, spawnShell } from "./spawn.ts";

export interface CommandHost {
  /** Where `/workspace` is mounted. */
  mount: string;
  /** What each command's environment starts from. */
  env: NodeJS.ProcessEnv;
  /** Starts the proxy if need be, and gives the variables that lead to it. */
  proxy(): Promise<Record<string, string>>;
  /** Resolves once the mount shows `request.rev`, and knows the mark that the command's processes will carry. */
  before(request: ExecRequest, mark: number): Promise<void>;
  /** `pid` also names the command's session and process group. */
  started(exec: string, pid: number, mark: number, grant?: string): void;
  /** The write barrier, for a command that was `started`. The exit is reported only after it. */
  after(exec: string): Promise<ExecFailure | undefined>;
  /** Rejects if the socket is down. */
  report(exec: string, reports: ExecReport[]): Promise<void>;
}

const TIMEOUT_EXIT_CODE = 124;
/** A person waits for each echo. */
const TERMINAL_DELAY_MS = 8;
const STDIN_BUFFER_BYTES = 256 * 1024;
/** More than the pipes can hold, so whatever comes after it is from a background job. */
const MAX_DRAIN_BYTES = 2 * 1024 * 1024;
/** These mean "end it", so SIGKILL follows. Any other signal is only passed on. */
const ENDING_SIGNALS = new Set(["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGKILL"]);

export class CommandRun {
  readonly reports: ReportQueue;
  readonly keyboard?: Keyboard;
  private readonly input = new PassThrough({ highWaterMark: STDIN_BUFFER_BYTES });
  private inputOffset = 0;
  private inputRoom = Promise.resolve();
  private tree?: ProcessTree;
  private ending?: Promise<void>;
  private over = false;
  private timedOut = false;
  private failure?: ExecFailure;
  private session?: SessionEnd;

  constructor(
    private readonly host: CommandHost,
    private readonly request: ExecRequest,
  ) {
    this.reports = new ReportQueue((reports) => host.report(request.id, reports), request.pty && TERMINAL_DELAY_MS);
    this.keyboard = request.pty && new Keyboard(request.pty);
  }

  /** Never rejects: a failure goes into the exit report. */
  async execute(): Promise<void> {
    if (this.over) return;
    const { timeoutMs, id } = this.request;
    const timer = timeoutMs === undefined ? undefined : setTimeout(() => this.timeOut(), timeoutMs);
    let exitCode = 1;
    try {
      const mark = newMark();
      await this.host.before(this.request, mark);
      const env = this.request.proxy ? { ...this.host.env, ...(await this.host.proxy()) } : this.host.env;
      if (this.over) return;
      const shell = await spawnShell(this.request, { mount: this.host.mount, env }, mark, (pid) => {
        this.tree = new ProcessTree(pid, mark);
        this.host.started(id, pid, mark, this.request.grant);
      });
      this.keyboard?.attach(shell.pty);
      exitCode = await this.attend(shell, () => clearTimeout(timer));
      const unsaved = await this.host.after(id);
      this.failure ??= unsaved;
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      this.failure ??= { code: typeof code === "string" ? code : "EIO", message: `could not run it: ${message}` };
    } finally {
      clearTimeout(timer);
    }
    this.report(exitCode);
  }

  async writeStdin(offset: number, data: Uint8Array | null): Promise<void> {
    if (!this.request.stdin || this.input.writableEnded || this.input.destroyed) return;
    if (offset > this.inputOffset) {
      // To end the input here would pass a part of it off as the whole.
      this.failure = { code: "BACKEND_LOST", message: "part of its input was lost when the workspace restarted" };
      return this.kill("SIGKILL");
    }
    if (data === null) return void this.input.end();
    const fresh = data.subarray(this.inputOffset - offset);
    this.inputOffset += fresh.length;
    if (fresh.length > 0 && !this.input.write(fresh)) {
      this.inputRoom = new Promise((resolve) => {
        const done = (): void => {
          this.input.off("drain", done).off("close", done);
          resolve();
        };
        this.input.on("drain", done).on("close", done);
      });
    }
    await this.inputRoom;
  }

  async kill(signal: string): Promise<void> {
    if (!Object.hasOwn(constants.signals, signal)) {
      throw Object.assign(new Error(`unknown signal ${signal}`), { code: "EINVAL" });
    }
    // An interactive shell ignores SIGTERM.
    const name = (this.keyboard && signal === "SIGTERM" ? "SIGHUP" : signal) as NodeJS.Signals;
    if (this.over) return;
    if (!ENDING_SIGNALS.has(name)) return void (await this.tree?.signal(name));
    if (!this.tree) return this.report(128 + constants.signals[name]);
    const { tree } = this;
    const signalled = tree.signal(name);
    this.ending ??= signalled.then(() => tree.ensureEnded());
    await signalled;
  }

  /** After a `kill`, resolves once none of the command's processes is left. */
  async processesEnded(): Promise<void> {
    await this.ending;
  }

  private timeOut(): void {
    this.timedOut = true;
    void this.kill("SIGTERM");
  }

  private async attend(shell: ShellProcess, onExit: () => void): Promise<number> {
    let received = 0;
    let exited = false;
    const forward = (name: "stdout" | "stderr", pipe: Readable): void => {
      pipe.on("error", (error) => {
        this.failure ??= { code: "EIO", message: `could not read its ${name}: ${error.message}` };
      });
      pipe.on("data", (bytes: Buffer) => {
        // A background job's output is read and dropped, because a closed pipe would kill the job.
        if (this.over) return;
        received += bytes.length;
        if (this.reports.write(name, bytes) || exited) return;
        pipe.pause();
        this.reports.onRoom(() => pipe.resume());
      });
    };
    forward("stdout", shell.stdout);
    if (shell.stderr) forward("stderr", shell.stderr);
    // A report that breaks off counts as none.
    shell.report?.on("data", (bytes: Buffer) => (received += bytes.length)).on("error", () => {});
    // A command need not read its input.
    if (shell.stdin) this.input.pipe(shell.stdin).on("error", () => this.input.destroy());

    const exitCode = await shell.exited;
    onExit();
    await this.ending;
    exited = true;
    shell.stdin?.destroy();
    shell.pty?.drain();
    const pipes = [shell.stdout, shell.stderr, shell.report].flatMap((pipe) => pipe?.resume() ?? []);
    const limit = received + MAX_DRAIN_BYTES;
    // All that the shell wrote is in the pipes by now, so one whole poll of the event loop with no data ends it.
    for (let seen = -1; seen !== received && received < limit && pipes.some((pipe) => !pipe.readableEnded); ) {
      seen = received;
      await nextTurn();
      await nextTurn();
    }
    this.over = true;
    this.session = shell.sessionEnd();
    shell.release();
    return exitCode;
  }

  private report(exitCode: number): void {
    this.over = true;
    this.input.destroy();
    this.keyboard?.attach(undefined);
    const { timedOut, failure, session } = this;
    this.reports.end({
      value: timedOut ? TIMEOUT_EXIT_CODE : exitCode,
      ...(timedOut && { timedOut }),
      ...(session && { session }),
      ...(failure && { failure: { code: failure.code, message: failure.message.slice(0, 2048) } }),
    });
  }
}
