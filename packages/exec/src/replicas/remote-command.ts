import { isErrorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { type ExecReport, WireError } from "../../../rpc/src/index.ts";
import type { CommandExit, Output, OutputSink } from "../command.ts";

/** A command on a daemon, as the authority follows it: each report is taken once, whatever is resent. */
export class RemoteCommand {
  readonly exit: Promise<CommandExit>;
  over = false;
  /** The replica that it was sent to. No other may be asked to run it. */
  replica?: number;
  /** Whether that replica has acknowledged the start. */
  accepted = false;
  starting: Promise<void> = Promise.resolve();
  /** What stops each watch on its end: one for the timeout, one for a kill. */
  readonly watches = new Map<"timeout" | "kill", () => void>();
  private storing = 0;
  private reportedAt = 0;
  private stored: Promise<void> = Promise.resolve();
  private settle?: { resolve(exit: CommandExit): void; reject(error: unknown): void };

  constructor(
    readonly id: string,
    private readonly sink: OutputSink,
    private seq: number,
    readonly timeoutMs?: number,
  ) {
    this.exit = new Promise((resolve, reject) => {
      this.settle = { resolve, reject };
    });
  }

  /** While a slow reader holds its output back, the delay is not the daemon's. */
  get lastProgress(): number {
    return this.storing > 0 ? Date.now() : this.reportedAt;
  }

  async take(reports: ExecReport[]): Promise<void> {
    const fresh = reports.filter(({ seq }) => seq > this.seq);
    if (fresh.some(({ seq, name }, i) => seq !== this.seq + 1 + i || (name === "exit" && i < fresh.length - 1))) {
      throw new WireError("EPROTO", `the reports of ${this.id} do not follow on from ${this.seq}`);
    }
    this.seq += fresh.length;
    const output = fresh.filter((report): report is ExecReport & Output => report.name !== "exit");
    this.stored = this.stored.then(() => (output.length > 0 && !this.over ? this.sink(output) : undefined));
    this.storing++;
    await this.stored.finally(() => this.storing--);
    if (fresh.length > 0) this.reportedAt = Date.now();
    const last = fresh.at(-1);
    if (last?.name !== "exit") return;
    if (last.failure) {
      const { code, message } = last.failure;
      const detail = `command ${this.id} failed, with exit code ${last.value}: ${message}`;
      return this.fail(new WorkspaceError(isErrorCode(code) ? code : "EIO", detail));
    }
    this.over = true;
    this.settle?.resolve({ exitCode: last.value, timedOut: last.timedOut, session: last.session });
  }

  fail(error: unknown): void {
    this.over = true;
    this.settle?.reject(error);
  }
}
