/** Starts the object's container for the first command, and stops it when it has been idle. */

import type { BackendHost } from "../../exec/src/backend.ts";
import { DaemonBackend, type DaemonLaunch } from "../../exec/src/daemon-backend.ts";
import type { DaemonChannel } from "../../exec/src/replicas/channel.ts";
import { GATEWAY_URL } from "./gateway.ts";
import { ContainerInstance } from "./instance.ts";
import { type ContainerBackendOptions, type Settings, settingsOf } from "./options.ts";

export type { ContainerBackendOptions };

const DESCRIPTION =
  "A Linux container with bash and its installed programs, such as git and npm. Only /workspace outlasts it. The first command has to start it.";
const POLL_MS = 100;
/** After this long with no daemon, we ask the platform whether a container that seems to run has really ended. */
const DOUBT_AFTER = { startMs: 30_000, dropMs: 5000 };
const STOP_PATIENCE_MS = 60_000;
const FAILED_START_PATIENCE_MS = 2000;
/** The idle alarm is set this much later than needed, so that most commands need not write a new time. */
const IDLE_SLACK = 1.1;
/** The platform's own timeout is only a backstop. It must outlast an alarm that comes late. */
const BACKSTOP_MS = 5 * 60_000;

export class ContainerBackend extends DaemonBackend {
  private readonly settings: Settings;
  private readonly instance: ContainerInstance;
  private host?: BackendHost;
  private stopping?: Promise<void>;
  private idleAt = 0;

  constructor(options: ContainerBackendOptions) {
    const settings = settingsOf(options);
    const { id, description = DESCRIPTION, startTimeoutMs } = settings;
    super({ id, description, startTimeoutMs, launch: (launch, signal) => this.launch(launch, signal) });
    this.settings = settings;
    this.instance = new ContainerInstance(settings.ctx, Math.ceil(settings.idleMs * IDLE_SLACK) + BACKSTOP_MS);
  }

  open(host: BackendHost): void {
    this.host = host;
    this.idleAt = 0;
    host.core.alarms.on(this.alarm, () => this.stopIfIdle());
    const channel = host.replicas.channel(this.id);
    channel.observer = {
      commandEnded: () => this.inBackground("set its idle alarm", this.used()),
      commandsStranded: () => this.inBackground("watch its container", this.noticeCrash(channel)),
    };
    if (this.instance.running) this.inBackground("take over its container", this.instance.adopt());
  }

  override async connect(host: BackendHost): Promise<void> {
    do {
      await this.stopping;
      await this.used();
    } while (this.stopping);
    if (!this.instance.running) host.replicas.channel(this.id).gone("its container stopped");
    await super.connect(host);
    await this.used();
  }

  async fetchPort(port: number, request: Request): Promise<Response> {
    if (this.instance.running) await this.used();
    return this.instance.fetch(port, request);
  }

  override async close(): Promise<void> {
    await this.stop(STOP_PATIENCE_MS);
    this.idleAt = 0;
    await this.host?.core.alarms.clear(this.alarm);
  }

  /** Stops a container whose daemon never connected. Left running, it would fail the next command too. */
  protected override async startFailed(): Promise<void> {
    await this.stop(FAILED_START_PATIENCE_MS);
  }

  private get alarm(): string {
    return `container-idle:${this.id}`;
  }

  private async launch({ backend, token }: DaemonLaunch, signal: AbortSignal): Promise<void> {
    const channel = this.host?.replicas.channel(this.id);
    if (!channel || (await this.dialsIn(channel, DOUBT_AFTER.dropMs, signal)) || signal.aborted) return;
    const { entrypoint, local, env, internet, start } = this.settings;
    const flags = ["--url", GATEWAY_URL, "--mount", "/workspace", "--cache", "/var/cache/wsd", "--backend", backend];
    await this.instance.start({
      ...start,
      entrypoint: [...entrypoint, ...flags, ...local.flatMap((glob) => ["--local", glob])],
      env: { ...env, DWS_TOKEN: token },
      enableInternet: internet,
    });
    if ((await this.dialsIn(channel, DOUBT_AFTER.startMs, signal)) || signal.aborted) return;
    throw new Error(`its container stopped before wsd dialled in (${await this.instance.ended()}); see its logs`);
  }

  /** Waits for the daemon, for as long as the container runs. */
  private async dialsIn(channel: DaemonChannel, doubtAfterMs: number, signal: AbortSignal): Promise<boolean> {
    const since = Date.now();
    while (this.instance.running && !signal.aborted) {
      if (await channel.attached(POLL_MS)) return true;
      if (Date.now() - since > doubtAfterMs) void this.instance.ended();
    }
    return false;
  }

  /** Fails the running commands as soon as the container is gone, since its daemon cannot reconnect. */
  private async noticeCrash(channel: DaemonChannel): Promise<void> {
    const since = Date.now();
    while (channel.busy && channel.graceLeft > 0) {
      if (!this.instance.running) return channel.gone("its container stopped");
      if (await channel.attached(POLL_MS)) return;
      if (Date.now() - since > DOUBT_AFTER.dropMs) void this.instance.ended();
    }
  }

  private async used(): Promise<void> {
    const { idleMs } = this.settings;
    if (this.idleAt >= Date.now() + idleMs || this.host?.core.closed.aborted) return;
    this.idleAt = Date.now() + idleMs * IDLE_SLACK;
    await this.host?.core.alarms.set(this.alarm, this.idleAt);
  }

  private async stopIfIdle(): Promise<void> {
    this.idleAt = 0;
    if (this.isStarting || this.host?.replicas.channel(this.id).busy) await this.used();
    else await this.stop(STOP_PATIENCE_MS);
  }

  private stop(patienceMs: number): Promise<void> {
    this.stopping ??= this.instance.stop(patienceMs).finally(() => {
      this.stopping = undefined;
    });
    return this.stopping;
  }

  private inBackground(what: string, work: Promise<void>): void {
    const closed = this.host?.core.closed;
    work.catch((error: unknown) => {
      if (!closed?.aborted) console.error(`durable-workspace: backend "${this.id}" could not ${what}`, error);
    });
  }
}
