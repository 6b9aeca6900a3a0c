import * as z from "zod";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { callback } from "../../../core/src/options.ts";
import type { Backend, BackendHost, Command, CommandExit, OutputSink } from "../../../exec/src/backend.ts";
import type { Ending, Job, ShellHost } from "../../../process/src/protocol.ts";
import { newScratchVolume } from "../../../vfs/src/namespace.ts";
import { Execution } from "./execution.ts";
import { Network, type NetworkOptions } from "./network.ts";

export interface BashBackendOptions {
  /** "worker" by default. */
  id?: string;
  /** Without it there is no network, and no `curl`. */
  network?: NetworkOptions;
}

const NETWORK = z.strictObject({
  allow: z.array(z.string(), 'must be a list of URLs, or ["*"]'),
  fetch: callback.optional(),
} satisfies Record<keyof NetworkOptions, z.ZodType>);

export const BASH_OPTIONS = z.strictObject({
  id: z.string().min(1).optional(),
  // As in `network: online && { allow }`.
  network: z.preprocess((given) => given || undefined, NETWORK.optional()).optional(),
} satisfies Record<keyof BashBackendOptions, z.ZodType>);

/** Runs `runJob` wherever the shell lives. */
export type Launcher = (job: Job, host: ShellHost) => Promise<Ending>;

const MAX_RUNNING = 32;
const TIMEOUT_EXIT_CODE = 124;
/** Linux's signals, from 1. */
const SIGNALS =
  "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"
    .split(" ")
    .map((name) => `SIG${name}`);
/** These end no process, and the shell has neither traps nor job control. */
const IGNORED_SIGNALS = /^SIG(CHLD|CONT|STOP|TSTP|TTIN|TTOU|URG|WINCH)$/;

/** A backend that runs just-bash on the store itself, in any runtime. */
export class BashBackend implements Backend {
  readonly id: string;
  readonly description: string;
  private readonly network: Network | undefined;
  private readonly executions = new Map<string, Execution>();
  private readonly waiting: (() => void)[] = [];
  private running = 0;
  private scratch = newScratchVolume();
  private host: BackendHost | undefined;

  constructor(
    { id = "worker", network }: BashBackendOptions,
    private readonly launch: Launcher,
  ) {
    this.id = id;
    this.network = network ? new Network(network) : undefined;
    this.description =
      "A bash interpreter that starts at once, with text tools such as grep, rg, sed, awk, jq, find, diff and tar. " +
      `It runs no real programs (no git, npm, node or python) and has ${network ? "curl, for allowed URLs" : "no network"}.`;
  }

  async connect(host: BackendHost): Promise<void> {
    this.host = host;
  }

  async run(command: Command, output: OutputSink): Promise<CommandExit> {
    const { host } = this;
    if (!host) throw new WorkspaceError("BACKEND_UNAVAILABLE", `backend "${this.id}" is not connected`);
    const execution = new Execution(host.core, this.scratch, this.network, command, output);
    this.executions.set(command.id, execution);
    void this.runInTurn(execution, command, host);
    const outcome = await execution.ended;
    this.executions.delete(command.id);
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }

  async kill(exec: string, signal: string): Promise<void> {
    if (!SIGNALS.includes(signal)) throw new WorkspaceError("EINVAL", `unknown signal ${JSON.stringify(signal)}`);
    if (!IGNORED_SIGNALS.test(signal)) this.executions.get(exec)?.end({ exitCode: 129 + SIGNALS.indexOf(signal) });
  }

  /** The shell reads the store and commits each write, so neither direction is ever behind. */
  async push(): Promise<void> {}

  async pull(): Promise<void> {}

  async close(): Promise<void> {
    for (const execution of this.executions.values()) {
      execution.end(new WorkspaceError("CLOSED", "the workspace was closed while the command ran"));
    }
    this.host = undefined;
    this.scratch = newScratchVolume();
  }

  private async runInTurn(execution: Execution, command: Command, host: BackendHost): Promise<void> {
    if (this.running < MAX_RUNNING) this.running++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    const expire = (): void => execution.end({ exitCode: TIMEOUT_EXIT_CODE, timedOut: true });
    const timer = command.timeoutMs === undefined ? undefined : setTimeout(expire, command.timeoutMs);
    try {
      if (execution.isOver) return;
      const exited = this.launch(this.jobFor(command, host), execution).then(async ({ exitCode, output }) => {
        if (output.length > 0) await execution.output(output);
        execution.end({ exitCode });
      });
      // A killed shell winds down by itself, and what it throws meanwhile loses this race.
      await Promise.race([exited, execution.ended]);
    } catch (cause) {
      const reason = cause instanceof Error ? cause.message : String(cause);
      const detail = `the shell of backend "${this.id}" failed (${reason}); what the command wrote until then is kept`;
      execution.end(new WorkspaceError("BACKEND_LOST", detail, { cause }));
    } finally {
      if (timer !== undefined) clearTimeout(timer);
      const next = this.waiting.shift();
      if (next) next();
      else this.running--;
    }
  }

  private jobFor({ command, cwd, env, stdin }: Command, host: BackendHost): Job {
    const others = host.backendIds().filter((id) => id !== this.id);
    const advice =
      others.length > 0
        ? `Use backend ${others.map((id) => `"${id}"`).join(" or ")} for real programs.`
        : "Real programs need a backend with a mount, such as a container, and this workspace has none.";
    return {
      command,
      cwd,
      env,
      hasInput: stdin !== undefined,
      network: this.network !== undefined,
      advice: `Backend "${this.id}" has only built-in text tools${this.network ? "" : ", and no network"}. ${advice}`,
    };
  }
}
