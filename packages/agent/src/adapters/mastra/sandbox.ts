/** Mastra's `WorkspaceSandbox`. Its base class runs commands in the foreground and the background through these two. */
import {
  MastraSandbox,
  ProcessHandle,
  type ProviderStatus,
  SandboxProcessManager,
  type SpawnProcessOptions,
} from "@mastra/core/workspace";
import type { ExecHandle } from "../../../../workspace/src/index.ts";
import { finish } from "../../exec/run.ts";
import { ABOUT, inputPipe, type Turn } from "../turn.ts";

class Process extends ProcessHandle {
  readonly pid: string;
  exitCode: number | undefined;
  private killed = false;
  private readonly ended: ReturnType<Process["follow"]>;

  constructor(
    private readonly run: ExecHandle<string>,
    private readonly input: ReturnType<typeof inputPipe> | undefined,
    options: SpawnProcessOptions,
  ) {
    super(options);
    this.pid = run.id;
    this.ended = this.follow();
    // A command that was lost is over too. `wait` gives the cause.
    this.ended.catch(() => {
      this.exitCode = 1;
    });
  }

  override wait() {
    return this.ended;
  }

  async kill(): Promise<boolean> {
    if (this.exitCode !== undefined) return false;
    this.killed = true;
    await this.run.kill();
    return true;
  }

  async sendStdin(data: string): Promise<void> {
    if (!this.input || this.exitCode !== undefined) throw new Error(`the process ${this.pid} takes no input`);
    this.input.write(data);
  }

  override async closeStdin(): Promise<void> {
    this.input?.close();
  }

  private async follow() {
    const started = Date.now();
    for await (const event of this.run) {
      if (event.name === "exit") continue;
      const text = (event.skipped ? `\n[${event.skipped} bytes were not stored]\n` : "") + event.value;
      if (event.name === "stdout") this.emitStdout(text);
      else this.emitStderr(text);
    }
    const { exitCode, timedOut } = await finish(this.run);
    this.exitCode = exitCode;
    const { stdout, stderr, killed } = this;
    return {
      success: exitCode === 0,
      exitCode,
      stdout,
      stderr,
      timedOut,
      killed,
      executionTimeMs: Date.now() - started,
    };
  }
}

class Processes extends SandboxProcessManager {
  constructor(private readonly turn: Turn) {
    super();
  }

  override async spawn(command: string, options: SpawnProcessOptions = {}): Promise<ProcessHandle> {
    const { cwd, timeout: timeoutMs, abortSignal: signal, stdinMode } = options;
    const env = Object.fromEntries(
      Object.entries(options.env ?? {}).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
    );
    const input = stdinMode === "ignore" ? undefined : inputPipe();
    const run = await this.turn.spawn(command, { cwd, env, timeoutMs, signal, stdin: input?.stdin, encoding: "utf8" });
    const handle = new Process(run, input, options);
    this._tracked.set(handle.pid, handle);
    return handle;
  }

  override async list() {
    return [...this._tracked.values()].map(({ pid, command, exitCode }) => ({
      pid,
      command,
      exitCode,
      running: exitCode === undefined,
    }));
  }

  async stop(): Promise<void> {
    await Promise.all([...this._tracked.values()].map(async (handle) => (await handle.kill()) && handle.wait()));
  }
}

class Sandbox extends MastraSandbox {
  readonly id = "durable-workspace";
  readonly name = "Durable Workspace";
  readonly provider = "durable-workspace";
  status: ProviderStatus = "pending";

  constructor(private readonly running: Processes) {
    super({ name: "DurableWorkspaceSandbox", processes: running });
  }

  override getInstructions(): string {
    return ABOUT;
  }

  /** A backend starts with its first command. */
  override async start(): Promise<void> {}

  /** Both end its processes, and leave the files. */
  override stop(): Promise<void> {
    return this.running.stop();
  }

  override destroy(): Promise<void> {
    return this.running.stop();
  }
}

export const sandboxOf = (turn: Turn): MastraSandbox => new Sandbox(new Processes(turn));
