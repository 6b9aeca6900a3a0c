/** Starts the object's container for the first command, and stops it when it has been idle. */

import { pause } from "../../core/src/pacing.ts";
import type { BackendHost, Feature } from "../../exec/src/backend.ts";
import { CLOSING, DaemonBackend, type DaemonLaunch } from "../../exec/src/daemon-backend.ts";
import type { DaemonChannel } from "../../exec/src/replicas/channel.ts";
import { trusting } from "../../rpc/src/outbound.ts";
import { GATEWAY_URL } from "./gateway.ts";
import { ContainerInstance } from "./instance.ts";
import { type ContainerBackendOptions, type Settings, settingsOf } from "./options.ts";

export type { ContainerBackendOptions };

const DESCRIPTION =
  "A Linux container with bash and its installed programs, such as git and npm. Only /workspace outlasts it. The first command has to start it.";
const SILENT = "its container runs, and wsd has not dialled in; see the container's logs";
/** The platform signs the HTTPS that it intercepts with this. */
const PLATFORM_CA = "/etc/cloudflare/certs/cloudflare-containers-ca.crt";
const POLL_MS = 100;
/** After this long with no daemon, we ask the platform whether a container that seems to run has really ended. */
const DOUBT_AFTER = { startMs: 10_000, dropMs: 5000 };
const RETRY_MS = { first: 200, last: 5000 };
/** An exit code that is the program's own. Any other end is the platform's doing, and is worth another try. */
const PROGRAM_FAILED = /exit code:? (?!(?:0|137|143)\b)\d+/;
/** A rollout allows 15 minutes from SIGTERM. The last one is for sending what is pending. */
const DRAIN_SECONDS = 14 * 60;
const STOP_PATIENCE_MS = 60_000;
const FAILED_START_PATIENCE_MS = 2000;
/** The idle alarm is set this much later than needed, so that most commands need not write a new time. */
const IDLE_SLACK = 1.1;
/** The platform's own timeout is only a backstop. It must outlast an alarm that comes late. */
const BACKSTOP_MS = 5 * 60_000;

export class ContainerBackend extends DaemonBackend {
  private readonly settings: Settings;
  private readonly instance: ContainerInstance;
  private stopping?: Promise<void>;
  private idleAt = 0;

  constructor(options: ContainerBackendOptions) {
    const settings = settingsOf(options);
    const { id, description = DESCRIPTION, startTimeoutMs } = settings;
    super({ id, description, startTimeoutMs, launch: (launch, signal) => this.launch(launch, signal) });
    this.settings = settings;
    this.instance = new ContainerInstance(settings.ctx, Math.ceil(settings.idleMs * IDLE_SLACK) + BACKSTOP_MS);
  }

  override open(host: BackendHost): void {
    super.open(host);
    this.instance.outboundToken = host.network && (() => host.replicas.syncToken(this.id));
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
    if (!this.instance.running) this.gone(host.replicas.channel(this.id));
    await super.connect(host);
    await this.used();
  }

  override async fetchPort(port: number, request: Request): Promise<Response> {
    if (this.instance.running) await this.used();
    return this.instance.fetch(port, request);
  }

  override offers(feature: Feature): boolean {
    return feature === "network" || super.offers(feature);
  }

  /** The platform intercepts the container's requests. */
  protected override get needsProxy(): boolean {
    return false;
  }

  override async close(): Promise<void> {
    await this.stop(CLOSING, STOP_PATIENCE_MS);
    this.idleAt = 0;
    await this.host?.core.alarms.clear(this.alarm);
  }

  /** Stops a container whose daemon never connected. Left running, it would fail the next command too. */
  protected override async startFailed(): Promise<void> {
    await this.stop("it did not start in time", FAILED_START_PATIENCE_MS);
  }

  private get alarm(): string {
    return `container-idle:${this.id}`;
  }

  /** The platform may have no container to give for a while: at a cold start, after a stop, and after a deploy. */
  private async launch(launch: DaemonLaunch, signal: AbortSignal): Promise<void> {
    const channel = this.host?.replicas.channel(this.id);
    if (!channel || (await this.dialsIn(channel, DOUBT_AFTER.dropMs, signal))) return;
    this.gone(channel);
    for (let attempt = 0; !signal.aborted; attempt++) {
      this.instance.checkWiring();
      try {
        if (this.instance.running) await this.instance.adopt();
        else await this.instance.start(this.startOptions(launch));
      } catch (error) {
        if (error instanceof TypeError) throw error;
        this.obstacle = `the platform said: ${error instanceof Error ? error.message : String(error)}`;
        if (this.instance.running) void this.instance.ended();
        await pause(Math.min(RETRY_MS.last, RETRY_MS.first * 2 ** attempt));
        continue;
      }
      // Only a monitor that is there in time learns the cause.
      if (attempt > 0) void this.instance.ended();
      this.obstacle ??= SILENT;
      if ((await this.dialsIn(channel, DOUBT_AFTER.startMs, signal)) || signal.aborted) return;
      const end = await this.instance.ended();
      this.obstacle = `its container stopped before wsd dialled in: ${end}`;
      if (PROGRAM_FAILED.test(end)) throw new Error(`${this.obstacle}; see the container's logs`);
      await pause(Math.min(RETRY_MS.last, RETRY_MS.first * 2 ** attempt));
    }
  }

  /** What is new goes in variables, since during a rollout the image may be an older one that refuses a new flag. */
  private startOptions({ backend, token }: DaemonLaunch): ContainerStartupOptions {
    const { entrypoint, local, env, internet, start, startTimeoutMs } = this.settings;
    const flags = ["--url", GATEWAY_URL, "--mount", "/workspace", "--cache", "/var/cache/wsd", "--backend", backend];
    const daemon = {
      WSD_NAME: this.host?.core.name ?? "",
      WSD_DRAIN: String(DRAIN_SECONDS),
      WSD_DIAL_TIMEOUT: String(startTimeoutMs / 1000),
    };
    const hasPolicy = this.host?.network !== undefined;
    return {
      ...start,
      entrypoint: [...entrypoint, ...flags, ...local.flatMap((glob) => ["--local", glob])],
      env: { ...daemon, ...(hasPolicy && trusting(PLATFORM_CA)), ...env, DWS_TOKEN: token },
      enableInternet: internet && !hasPolicy,
    };
  }

  private gone(channel: DaemonChannel): void {
    const { lastEnd } = this.instance;
    const why = lastEnd === undefined ? "its container stopped" : `its container stopped (${lastEnd})`;
    this.host?.replicas.lives.end(this.id, "lost", why);
    channel.gone(why);
  }

  /** Waits for the daemon, for as long as the container runs. */
  private async dialsIn(channel: DaemonChannel, doubtAfterMs: number, signal: AbortSignal): Promise<boolean> {
    const since = Date.now();
    while (this.instance.running && !signal.aborted) {
      if (await channel.attached(POLL_MS)) return true;
      // A start that the platform will refuse looks the same at first.
      if (Date.now() - since > RETRY_MS.last) this.obstacle = SILENT;
      if (Date.now() - since > doubtAfterMs) void this.instance.ended();
    }
    return false;
  }

  /** Fails the running commands as soon as the container is gone, since its daemon cannot reconnect. */
  private async noticeCrash(channel: DaemonChannel): Promise<void> {
    const since = Date.now();
    while (channel.busy && channel.graceLeft > 0) {
      if (!this.instance.running) return this.gone(channel);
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
    else await this.stop(`it was idle for ${this.settings.idleMs / 1000} s`, STOP_PATIENCE_MS);
  }

  private stop(cause: string, patienceMs: number): Promise<void> {
    this.willStop(cause);
    const stop = async (): Promise<void> => {
      if (!this.instance.running) return this.host?.replicas.lives.end(this.id, "lost", "its container stopped");
      await this.instance.stop(patienceMs);
      this.host?.replicas.lives.end(this.id, "stop", cause);
    };
    this.stopping ??= stop().finally(() => {
      this.stopping = undefined;
    });
    return this.stopping;
  }

  private inBackground(what: string, work: Promise<void>): void {
    const log = this.host?.core.log;
    work.catch((error: unknown) => log?.(`backend "${this.id}" could not ${what}`, error));
  }
}
