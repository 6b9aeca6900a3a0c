/** The daemon's commands: a queue, and each one's way from `start` to an acknowledged exit. */
import { type ExecRequest, MAX_COMMANDS } from "../../../rpc/src/protocol.ts";
import { type CommandHost, CommandRun } from "./command-run.ts";
import type { Keyboard } from "./keyboard.ts";

const MAX_RUNNING = 64;
/** How long `stop` waits for barriers and acknowledgements that may never come. */
const STOP_WAIT_MS = 8000;

export class Commands {
  private readonly runs = new Map<string, CommandRun>();
  private readonly queue: CommandRun[] = [];
  private running = 0;
  private stopping = false;
  private onIdle: (() => void) | undefined;

  constructor(private readonly host: CommandHost) {}

  async start(request: ExecRequest): Promise<void> {
    if (this.runs.has(request.id)) return;
    if (this.stopping) throw Object.assign(new Error("the daemon is stopping"), { code: "BACKEND_UNAVAILABLE" });
    if (this.runs.size >= 2 * MAX_COMMANDS) {
      throw Object.assign(new Error("the daemon holds too many commands; wait for some to end"), {
        code: "TOO_MANY_EXECS",
      });
    }
    const run = new CommandRun(this.host, request);
    this.runs.set(request.id, run);
    void run.reports.delivered.then(() => this.runs.delete(request.id));
    this.queue.push(run);
    this.advance();
  }

  async writeStdin(exec: string, offset: number, data: Uint8Array | null): Promise<void> {
    await this.runs.get(exec)?.writeStdin(offset, data);
  }

  async kill(exec: string, signal: string): Promise<void> {
    await this.runs.get(exec)?.kill(signal);
  }

  keyboardOf(exec: string): Keyboard | undefined {
    return this.runs.get(exec)?.keyboard;
  }

  /** The commands whose exit the authority has not acknowledged. */
  ids(): string[] {
    return [...this.runs.keys()];
  }

  /** Call after each successful `hello`. */
  resend(): void {
    for (const run of this.runs.values()) run.reports.resend();
  }

  /** Whether no command runs or waits. Their exits may be still on their way. */
  get idle(): boolean {
    return this.running === 0;
  }

  /** Resolves at the first moment when it is idle, before another command can start. */
  whenIdle(): Promise<void> {
    return new Promise((resolve) => {
      this.onIdle = resolve;
      this.advance();
    });
  }

  /** Ends every command, and reports the exits if the socket allows that within `waitMs`. */
  async stop(waitMs = STOP_WAIT_MS): Promise<void> {
    this.stopping = true;
    const runs = [...this.runs.values()];
    await Promise.all(runs.map((run) => run.kill("SIGTERM")));
    await Promise.all(runs.map((run) => run.processesEnded()));
    let timer: ReturnType<typeof setTimeout> | undefined;
    const deadline = new Promise((resolve) => {
      timer = setTimeout(resolve, waitMs);
    });
    await Promise.race([Promise.all(runs.map((run) => run.reports.offered)), deadline]);
    clearTimeout(timer);
    for (const run of runs) run.reports.abandon();
  }

  private advance(): void {
    while (this.running < MAX_RUNNING) {
      const run = this.queue.shift();
      if (!run) break;
      this.running++;
      void run.execute().then(() => {
        this.running--;
        this.advance();
      });
    }
    if (this.idle) this.onIdle?.();
  }
}
