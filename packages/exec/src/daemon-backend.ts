/** A backend whose commands run in bash on a daemon's mount. */
import * as z from "zod";
import { WorkspaceError } from "../../core/src/errors.ts";
import { callback, checkOptions } from "../../core/src/options.ts";
import type { Backend, BackendHost, Command, CommandExit, Feature, OutputSink } from "./backend.ts";
import type { DaemonChannel } from "./replicas/channel.ts";

export interface DaemonLaunch {
  /** For `wsd --backend`. */
  backend: string;
  /** For `DWS_TOKEN`. It opens this workspace's sync socket, as this backend, and nothing else. */
  token: string;
}

export interface DaemonBackendOptions {
  id: string;
  description?: string;
  /**
   * Makes sure that a daemon runs, and leaves one that does alone. Called when a command finds none attached,
   * and again until one is. It may resolve before the daemon is ready. Without it, commands wait for a daemon that
   * is started elsewhere. `signal` aborts when the wait is over, either way.
   */
  launch?(launch: DaemonLaunch, signal: AbortSignal): Promise<void>;
  /** Called when the workspace closes, if `launch` was. */
  stop?(): Promise<void>;
  /** How long a launched daemon has to attach. */
  startTimeoutMs?: number;
}

const OPTIONS = z.strictObject({
  id: z.string().min(1),
  description: z.string().nullish(),
  launch: callback.nullish(),
  stop: callback.nullish(),
  // setTimeout treats any longer delay as 1 ms.
  startTimeoutMs: z
    .number()
    .min(0)
    .max(2 ** 31 - 1)
    .nullish(),
} satisfies Record<keyof DaemonBackendOptions, z.ZodType>);

const DESCRIPTION =
  "A real machine with bash and its installed programs, such as git, npm and compilers. The first command may have to start it.";
const START_TIMEOUT_MS = 60_000;
const FIRST_RELAUNCH_MS = 2000;

export class DaemonBackend implements Backend {
  readonly id: string;
  readonly description: string;
  private connected?: DaemonChannel;
  private starting?: Promise<void>;
  private launched = false;

  constructor(private readonly options: DaemonBackendOptions) {
    checkOptions("DaemonBackend", OPTIONS, options);
    this.id = options.id;
    this.description = options.description ?? DESCRIPTION;
  }

  async connect(host: BackendHost): Promise<void> {
    const channel = host.replicas.channel(this.id);
    this.connected = channel;
    if (channel.session) return;
    this.starting ??= this.start(host, channel).finally(() => {
      this.starting = undefined;
    });
    await this.starting;
  }

  offers(feature: Feature): boolean {
    return this.channel.peer?.hello.features?.includes(feature) ?? false;
  }

  machine(): number | undefined {
    return this.channel.peer?.number;
  }

  run(command: Command, output: OutputSink): Promise<CommandExit> {
    return this.channel.run(command, output);
  }

  kill(exec: string, signal: string): Promise<void> {
    return this.channel.kill(exec, signal);
  }

  push(): Promise<void> {
    return this.channel.push();
  }

  pull(): Promise<void> {
    return this.channel.pull();
  }

  async close(): Promise<void> {
    if (!this.launched) return;
    this.launched = false;
    await this.options.stop?.();
  }

  protected get isStarting(): boolean {
    return this.starting !== undefined;
  }

  /** Runs before the callers of a failed start hear of it. */
  protected async startFailed(): Promise<void> {}

  private get channel(): DaemonChannel {
    if (!this.connected) throw new WorkspaceError("INTERNAL", `backend "${this.id}" was used before connect()`);
    return this.connected;
  }

  private async start({ replicas }: BackendHost, channel: DaemonChannel): Promise<void> {
    const { options } = this;
    if (!options.launch) {
      if (await channel.attached()) return;
      throw channel.unavailable();
    }
    if (await channel.attached(channel.redialLeft)) return;
    const timeoutMs = options.startTimeoutMs ?? START_TIMEOUT_MS;
    const done = new AbortController();
    const launch = async (): Promise<void> => {
      try {
        // Launch again until one attaches: `launch` may have found a daemon running that was about to exit.
        for (let waitMs = FIRST_RELAUNCH_MS; !done.signal.aborted && !channel.session; waitMs *= 2) {
          this.launched = true;
          await options.launch?.({ backend: this.id, token: replicas.syncToken(this.id) }, done.signal);
          if (!done.signal.aborted) await channel.attached(waitMs, done.signal);
        }
      } catch (cause) {
        throw this.failedStart(cause instanceof Error ? cause.message : String(cause), cause);
      }
    };
    const attach = async (): Promise<void> => {
      if (await channel.attached(timeoutMs, done.signal)) return;
      throw this.failedStart(`its daemon did not attach within ${timeoutMs / 1000} s`);
    };
    try {
      await Promise.race([launch(), attach()]).finally(() => done.abort());
    } catch (error) {
      await this.startFailed().catch((cause) => console.error(`durable-workspace: "${this.id}" did not stop`, cause));
      throw error;
    }
  }

  private failedStart(why: string, cause?: unknown): WorkspaceError {
    const detail = `backend "${this.id}" did not start, so nothing ran and it is safe to try again: ${why}`;
    return new WorkspaceError("BACKEND_UNAVAILABLE", detail, { cause });
  }
}
