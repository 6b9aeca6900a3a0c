/** A backend whose commands run in bash on a daemon's mount. */
import * as z from "zod";
import { errorCode, WorkspaceError } from "../../core/src/errors.ts";
import { callback, checkOptions } from "../../core/src/options.ts";
import { pause } from "../../core/src/pacing.ts";
import type { Backend, BackendHost, Command, CommandExit, Feature, OutputSink, TerminalSize } from "./backend.ts";
import type { DaemonChannel } from "./replicas/channel.ts";
import { fetchThrough } from "./replicas/port-link.ts";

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
const STOP_POLL_MS = 50;
export const CLOSING = "the workspace was closed";

class FailedStart extends WorkspaceError {
  constructor(
    backend: string,
    readonly why: string,
    cause?: unknown,
  ) {
    const detail = `backend "${backend}" did not start, so nothing ran and it is safe to try again: ${why}`;
    super("BACKEND_UNAVAILABLE", detail, { cause });
  }
}

export class DaemonBackend implements Backend {
  readonly id: string;
  readonly description: string;
  protected host?: BackendHost;
  /** What has kept the launch that is under way from succeeding so far. */
  protected obstacle?: string;
  /** The commands that wait for a stopping daemon's successor. */
  private readonly turnedAway = new Set<string>();
  private starting?: Promise<void>;
  private launched = false;

  constructor(private readonly options: DaemonBackendOptions) {
    checkOptions("DaemonBackend", OPTIONS, options);
    this.id = options.id;
    this.description = options.description ?? DESCRIPTION;
  }

  open(host: BackendHost): void {
    this.host = host;
    if (this.options.launch) host.replicas.lives.owned.add(this.id);
  }

  async connect(host: BackendHost): Promise<void> {
    this.host = host;
    const { channel } = this;
    if (channel.session) return;
    this.starting ??= host.core
      .inSpan("backend start", () => this.start(host, channel), { backend: this.id })
      .finally(() => {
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

  /** A daemon that is stopping turns a command away before any of it has run, so the next daemon can have it. */
  async run(command: Command, output: OutputSink): Promise<CommandExit> {
    const { host, channel } = this;
    const { session } = channel;
    if (command.grant) host?.replicas.jobs.expect(this.id, command.grant);
    try {
      return await channel.run(command, output, this.needsProxy);
    } catch (error) {
      // Input can be read only once, and a session belongs to its machine.
      const canMove = this.options.launch && !command.stdin && !command.pty && !command.session;
      if (errorCode(error) !== "BACKEND_UNAVAILABLE" || !host || !canMove) throw error;
      const { lives } = host.replicas;
      if (lives.stopping.get(this.id) === CLOSING) throw error;
      this.turnedAway.add(command.id);
      try {
        const deadline = Date.now() + (this.options.startTimeoutMs ?? START_TIMEOUT_MS);
        while (session && channel.session === session && Date.now() < deadline) await pause(STOP_POLL_MS);
        if (lives.stopping.get(this.id) === CLOSING) throw error;
        await this.connect(host);
        if (!this.turnedAway.has(command.id)) throw error;
      } finally {
        this.turnedAway.delete(command.id);
      }
      if (this.needsProxy && !this.offers("network")) throw error;
      return channel.run(command, output, this.needsProxy);
    }
  }

  kill(exec: string, signal: string): Promise<void> {
    this.turnedAway.delete(exec);
    return this.channel.kill(exec, signal);
  }

  type(exec: string, data: Uint8Array, writer: string, offset: number): Promise<void> {
    return this.channel.type(exec, data, writer, offset);
  }

  resize(exec: string, size: TerminalSize): Promise<void> {
    return this.channel.resize(exec, size);
  }

  /** It launches nothing, and waits only for a daemon that is dialling again. */
  async fetchPort(port: number, request: Request): Promise<Response> {
    const { channel, host } = this;
    const session = await channel.attached(channel.redialLeft);
    if (!session || !host) throw new Error(`backend "${this.id}" has no daemon attached`);
    if (!this.offers("ports")) throw new Error(`the wsd of backend "${this.id}" is too old to open ports`);
    return fetchThrough(session.daemon, host.core.runtime, port, request);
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
    if (this.options.stop) this.willStop(CLOSING);
    await this.options.stop?.();
  }

  /** Call it before signalling the daemon. It ends the commands, which a daemon that gets SIGTERM would wait for. */
  protected willStop(cause: string): void {
    if (!this.host) return;
    this.host.replicas.lives.stopping.set(this.id, cause);
    // A kill fails only when the daemon is gone already.
    for (const exec of this.channel.running) void Promise.allSettled([this.channel.kill(exec, "SIGTERM")]);
  }

  /** Whether the network policy rests on the daemon's proxy. */
  protected get needsProxy(): boolean {
    return this.host?.network !== undefined;
  }

  protected get isStarting(): boolean {
    return this.starting !== undefined;
  }

  /** Runs before the callers of a failed start hear of it. */
  protected async startFailed(): Promise<void> {}

  private get channel(): DaemonChannel {
    if (!this.host) throw new WorkspaceError("INTERNAL", `backend "${this.id}" was used before connect()`);
    return this.host.replicas.channel(this.id);
  }

  private async start({ core, replicas }: BackendHost, channel: DaemonChannel): Promise<void> {
    const { options } = this;
    if (!options.launch) {
      if (await channel.attached()) return;
      throw channel.unavailable();
    }
    if (await channel.attached(channel.redialLeft)) return;
    const timeoutMs = options.startTimeoutMs ?? START_TIMEOUT_MS;
    const done = new AbortController();
    this.obstacle = undefined;
    replicas.lives.launching.set(this.id, core.store.now());
    const launch = async (): Promise<void> => {
      try {
        // Launch again until one attaches: `launch` may have found a daemon running that was about to exit.
        for (let waitMs = FIRST_RELAUNCH_MS; !done.signal.aborted && !channel.session; waitMs *= 2) {
          this.launched = true;
          await options.launch?.({ backend: this.id, token: replicas.syncToken(this.id) }, done.signal);
          if (!done.signal.aborted) await channel.attached(waitMs, done.signal);
        }
      } catch (cause) {
        throw new FailedStart(this.id, cause instanceof Error ? cause.message : String(cause), cause);
      }
    };
    const attach = async (): Promise<void> => {
      if (await channel.attached(timeoutMs, done.signal)) return;
      const lately = this.obstacle === undefined ? "" : ` (${this.obstacle})`;
      throw new FailedStart(this.id, `its daemon did not attach within ${timeoutMs / 1000} s${lately}`);
    };
    try {
      await Promise.race([launch(), attach()]).finally(() => done.abort());
    } catch (error) {
      if (error instanceof FailedStart) replicas.lives.tell({ backend: this.id, phase: "failed", cause: error.why });
      await this.startFailed().catch((cause) => core.log(`backend "${this.id}" did not stop`, cause));
      throw error;
    } finally {
      replicas.lives.launching.delete(this.id);
    }
  }
}
