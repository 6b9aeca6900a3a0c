import * as z from "zod";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type {
  Backend,
  BackendHost,
  Command,
  CommandExit,
  Feature,
  OutputSink,
  Script,
  Verdict,
} from "../../../exec/src/backend.ts";
import { NETWORK, type NetworkOptions, NetworkPolicy } from "../../../exec/src/network/policy.ts";
import type { Job, RemoteShell } from "../../../process/src/protocol.ts";
import { SIGNALS } from "../../../process/src/signals.ts";
import { Execution } from "./execution.ts";
import { Network } from "./network.ts";
import { Scratch } from "./scratch.ts";

export interface BashBackendOptions {
  /** "worker" by default. */
  id?: string;
  /** In place of the workspace's own. With neither there is no network, and no `curl`. */
  network?: NetworkOptions;
}

export const BASH_OPTIONS = z.strictObject({
  id: z.string().min(1).optional(),
  network: NETWORK,
} satisfies Record<keyof BashBackendOptions, z.ZodType>);

const MAX_RUNNING = 32;
const TIMEOUT_EXIT_CODE = 124;
/** These end no process. */
const IGNORED_SIGNALS = /^SIG(CHLD|CONT|STOP|TSTP|TTIN|TTOU|URG|WINCH)$/;

/** The cause goes into the platform's log, and any other message may quote the command's data. */
function lossOf(error: unknown): string {
  const [limit] = /exceeded (?:the )?(?:memory|CPU time) limit|Too many subrequests/i.exec(String(error)) ?? [];
  return `its shell failed (${limit ?? "the command's error says why"})`;
}

/** A backend that runs the built-in shell on the store itself, in any runtime. */
export class BashBackend implements Backend {
  readonly id: string;
  readonly confines = true;
  private readonly ownPolicy: NetworkOptions | undefined;
  private network: Network | undefined;
  private readonly executions = new Map<string, Execution>();
  private readonly waiting: (() => void)[] = [];
  private running = 0;
  private scratch: Scratch | undefined;
  private host: BackendHost | undefined;

  constructor(
    { id = "worker", network }: BashBackendOptions,
    private readonly shellOf: (host: BackendHost) => RemoteShell,
  ) {
    this.id = id;
    this.ownPolicy = network;
    this.network = network ? new Network(new NetworkPolicy(network)) : undefined;
  }

  get description(): string {
    return (
      "A bash interpreter that starts at once, with text tools such as grep, rg, sed, awk, jq, find, diff, patch and tar, " +
      "the common git commands, and a small node. " +
      `It runs no real programs (no npm, python or compiler) and has ${this.network ? "curl, for allowed URLs" : "no network"}.`
    );
  }

  open({ core, network }: BackendHost): void {
    const policy = this.ownPolicy ? new NetworkPolicy(this.ownPolicy, core.secrets) : network;
    this.network = policy && new Network(policy);
  }

  async connect(host: BackendHost): Promise<void> {
    this.host = host;
  }

  offers(feature: Feature): boolean {
    return feature === "sessions" || feature === "network";
  }

  async judge(script: Script, host: BackendHost): Promise<Verdict> {
    const { confinedTo } = script;
    const scratch = this.scratchOf(host).of(confinedTo);
    const reading = new Execution(host.core, scratch, this.network, { origin: {}, confinedTo }, async () => {});
    try {
      return await this.shellOf(host).judge(this.jobFor(script, host), reading);
    } catch (cause) {
      throw new WorkspaceError("BACKEND_UNAVAILABLE", `${this.failure(cause)}, so nothing ran`, { cause });
    } finally {
      reading.end({ exitCode: 0 });
    }
  }

  async run(command: Command, output: OutputSink): Promise<CommandExit> {
    const { host } = this;
    if (!host) throw new WorkspaceError("BACKEND_UNAVAILABLE", `backend "${this.id}" is not connected`);
    const scratch = this.scratchOf(host).of(command.confinedTo);
    const execution = new Execution(host.core, scratch, this.network, command, output);
    this.executions.set(command.id, execution);
    void this.runInTurn(execution, command, host);
    const outcome = await host.core.allowance.stayAwake(execution.ended);
    this.executions.delete(command.id);
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }

  async kill(exec: string, signal: string): Promise<void> {
    const number = SIGNALS.findIndex((name) => `SIG${name}` === signal) + 1;
    if (number === 0) throw new WorkspaceError("EINVAL", `unknown signal ${JSON.stringify(signal)}`);
    if (!IGNORED_SIGNALS.test(signal)) this.executions.get(exec)?.kill(number);
  }

  /** The shell reads the store and commits each write, so neither direction is ever behind. */
  async push(): Promise<void> {}

  async pull(): Promise<void> {}

  async close(): Promise<void> {
    for (const execution of this.executions.values()) {
      execution.end(new WorkspaceError("CLOSED", "the workspace was closed while the command ran"));
    }
    this.host = undefined;
    this.scratch = undefined;
  }

  private scratchOf({ core }: BackendHost): Scratch {
    this.scratch ??= new Scratch(core.chunks.memory);
    return this.scratch;
  }

  private async runInTurn(execution: Execution, command: Command, host: BackendHost): Promise<void> {
    if (this.running < MAX_RUNNING) this.running++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    const expire = (): void => execution.end({ exitCode: TIMEOUT_EXIT_CODE, timedOut: true });
    const timer = command.timeoutMs === undefined ? undefined : setTimeout(expire, command.timeoutMs);
    try {
      if (execution.isOver) return;
      const exited = this.shellOf(host)
        .run(this.jobFor(command, host), execution)
        .then(async ({ output, ...exit }) => {
          if (output.length > 0) await execution.output(output);
          execution.end(exit);
        });
      // A killed shell winds down by itself, and what it throws meanwhile loses this race.
      await Promise.race([exited, execution.ended]);
    } catch (cause) {
      if (!execution.isOver) host.replicas.lives.tell({ backend: this.id, phase: "lost", cause: lossOf(cause) });
      const detail = `${this.failure(cause)}; what the command wrote until then is kept`;
      execution.end(new WorkspaceError("BACKEND_LOST", detail, { cause }));
    } finally {
      if (timer !== undefined) clearTimeout(timer);
      const next = this.waiting.shift();
      if (next) next();
      else this.running--;
    }
  }

  private failure(cause: unknown): string {
    return `the shell of backend "${this.id}" failed (${cause instanceof Error ? cause.message : String(cause)})`;
  }

  private jobFor(
    { command, cwd, env, stdin, session, confinedTo }: Script & Pick<Command, "stdin" | "session">,
    host: BackendHost,
  ): Job {
    const others = host.backendIds().filter((id) => id !== this.id);
    const lack = confinedTo ? "this grant can use none" : "this workspace has none";
    const advice =
      others.length > 0 && !confinedTo
        ? `Use backend ${others.map((id) => `"${id}"`).join(" or ")} for real programs.`
        : `Real programs need a backend with a mount, such as a container, and ${lack}.`;
    return {
      command,
      cwd,
      env,
      session,
      hasInput: stdin !== undefined,
      network: this.network !== undefined,
      advice: `Backend "${this.id}" has only built-in tools${this.network ? "" : ", and no network"}. ${advice}`,
    };
  }
}
