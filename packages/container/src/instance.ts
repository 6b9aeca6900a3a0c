/** Every call on `ctx.container` is made here. */
import { GATEWAY_HOST, type GatewayProps } from "./gateway.ts";

export type ContainerHost = Pick<DurableObjectState, "id" | "container">;
type GatewayExport = { WorkspaceGateway?(options: { props: GatewayProps }): Fetcher };

const SIGTERM = 15;
const TOO_LATE = /^monitor\(\) cannot be called/;

export class ContainerInstance {
  /** How the container ended, if `ended` was asked in time. */
  lastEnd?: string;
  /** With it, all HTTP and HTTPS goes through the gateway, which shows the object this token. */
  outboundToken?: () => string;
  private exit?: Promise<string>;

  constructor(
    private readonly ctx: ContainerHost,
    /** How long the platform keeps the container while the object is not in memory. */
    private readonly inactivityMs: number,
  ) {}

  /** True from the moment it is started, even before it is ready. */
  get running(): boolean {
    return this.ctx.container?.running ?? false;
  }

  async start(options: ContainerStartupOptions): Promise<void> {
    await this.openGateway();
    this.exit = this.lastEnd = undefined;
    this.container.start(options);
    await this.container.setInactivityTimeout(this.inactivityMs);
  }

  /** Takes over a running container. Its settings are applied again, since they lapse when the object restarts. */
  async adopt(): Promise<void> {
    await Promise.all([this.openGateway(), this.container.setInactivityTimeout(this.inactivityMs)]);
  }

  /**
   * Resolves with how the container ended. A pending `monitor()` keeps the object in memory and cannot be
   * cancelled, so this is for a container in doubt: on older runtimes nothing else brings `running` up to date.
   */
  ended(): Promise<string> {
    const monitor = async (): Promise<void> => this.container.monitor();
    const said = (error: unknown): string => (error instanceof Error ? error.message : String(error));
    this.exit ??= monitor()
      .then(() => "it exited with code 0", said)
      .then((end) => {
        this.lastEnd = TOO_LATE.test(end) ? undefined : end;
        return this.lastEnd ?? "the platform did not say why";
      });
    return this.exit;
  }

  /** Sends SIGTERM, on which the daemon sends what is pending, and uses force after `patienceMs`. */
  async stop(patienceMs: number): Promise<void> {
    if (!this.running) return;
    const ended = this.ended();
    this.container.signal(SIGTERM);
    const endsWithin = (waitMs: number): Promise<boolean> =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, waitMs, false);
        void ended.then(() => {
          clearTimeout(timer);
          resolve(true);
        });
      });
    if (await endsWithin(patienceMs)) return;
    await this.container.destroy();
    await endsWithin(patienceMs);
  }

  async fetch(port: number, request: Request): Promise<Response> {
    if (!this.running) throw new Error("the container is not running");
    return this.container.getTcpPort(port).fetch(request);
  }

  private get container(): Container {
    if (this.ctx.container) return this.ctx.container;
    throw new Error('this object has no container; name its class under "containers" in your wrangler file');
  }

  /** Throws if the Worker lacks something, which no second try would mend. */
  checkWiring(): { container: Container; gateway: Required<GatewayExport> } {
    const { container } = this;
    const { exports } = this.ctx as { exports?: GatewayExport };
    if (!exports) throw new Error("ctx.exports is missing; set a compatibility date of 2025-11-17 or later");
    if (!exports.WorkspaceGateway) {
      const line = 'export { WorkspaceGateway } from "durable-workspace/backends/container"';
      throw new Error(`the container has no way to dial in; add \`${line}\` to the Worker's main module`);
    }
    return { container, gateway: exports as Required<GatewayExport> };
  }

  private async openGateway(): Promise<void> {
    const { container, gateway } = this.checkWiring();
    const props = { id: this.ctx.id.toString() };
    await container.interceptOutboundHttp(GATEWAY_HOST, gateway.WorkspaceGateway({ props }));
    if (!this.outboundToken) return;
    const relay = gateway.WorkspaceGateway({ props: { ...props, token: this.outboundToken() } });
    await container.interceptAllOutboundHttp(relay);
    await container.interceptOutboundHttps("*", relay);
  }
}
