/** The facade: it wires the parts together and has no logic of its own. It runs on any runtime. */

import { openArchive } from "../../archive/src/part.ts";
import type { ArchiveApi } from "../../archive/src/types.ts";
import { type Access, OWNER } from "../../core/src/access.ts";
import { Core, type Runtime } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkOptions, checkSurplus } from "../../core/src/options.ts";
import { checkOrigin, checkView, type Marks, type ViewOptions } from "../../core/src/origin.ts";
import { type ExtensionRoute, type RouteCall, strictRoute } from "../../core/src/route.ts";
import { withSocketToken } from "../../core/src/socket-token.ts";
import type { InSpan } from "../../core/src/spans.ts";
import { type AlarmClock, CountingSql, eraseWorkspace } from "../../core/src/storage.ts";
import { type Origin, Turns } from "../../dofs/src/index.ts";
import { type LogApi, openEvents } from "../../events/src/part.ts";
import type { EventsApi, ObjectsApi, ValuesApi } from "../../events/src/types.ts";
import { NetworkPolicy } from "../../exec/src/network/policy.ts";
import type { Carried, Part, PartHost } from "../../exec/src/part.ts";
import { ReplicaHub } from "../../exec/src/replicas/hub.ts";
import { Shell } from "../../exec/src/shell/shell.ts";
import type { ShellApi } from "../../exec/src/shell/types.ts";
import { type GrantsPart, openGrants } from "../../grants/src/part.ts";
import type { GrantsApi } from "../../grants/src/types.ts";
import { openHistory } from "../../history/src/part.ts";
import type { HistoryApi } from "../../history/src/types.ts";
import { openLive } from "../../live/src/part.ts";
import type { LiveApi, ProjectionsApi, WatchersApi } from "../../live/src/types.ts";
import type { Projected } from "../../live/src/values.ts";
import { openMemory } from "../../memory/src/part.ts";
import type { MemoryApi } from "../../memory/src/types.ts";
import { openPorts } from "../../ports/src/part.ts";
import type { PortsApi } from "../../ports/src/types.ts";
import { REDIAL_HEADER } from "../../rpc/src/protocol.ts";
import { Fs } from "../../vfs/src/fs.ts";
import type { WorkspaceFs } from "../../vfs/src/types.ts";
import type { WorkspaceApi, WorkspaceStub } from "./api.ts";
import { checked } from "./calls/checked.ts";
import { gitApi } from "./git/api.ts";
import type { GitApi } from "./git/types.ts";
import { callRoutes } from "./http/call-routes.ts";
import { deploymentRoutes } from "./http/deployment-routes.ts";
import { execRoutes } from "./http/exec-routes.ts";
import { fileRoutes } from "./http/file-routes.ts";
import { refuse, serve } from "./http/router.ts";
import { terminalRoute } from "./http/terminal-route.ts";
import { workspaceRoutes } from "./http/workspace-routes.ts";
import { openInspector } from "./inspector/part.ts";
import { meterOf, type WorkspaceMeter } from "./meter.ts";
import { statusOf, type WorkspaceStatus } from "./status.ts";
import { stubOf } from "./stub.ts";
import { type DestroyOptions, gone, hasTombstone, setTombstone } from "./tombstone.ts";
import { WORKSPACE_OPTIONS, type WorkspaceOptions } from "./workspace-options.ts";

export type { WorkspaceOptions };

declare module "../../exec/src/part.ts" {
  interface WholeWorkspace extends WorkspaceView {}
}

/** All that lives from the opening of a workspace to its `destroy()`. */
interface Parts {
  core: Core;
  hub: ReplicaHub;
  shell: Shell;
  features: Features;
  routes: ExtensionRoute[];
}

type Features = {
  history: Part<HistoryApi>;
  archive: Part<ArchiveApi>;
  events: Part<LogApi>;
  memory: Part<MemoryApi>;
  live: Part<LiveApi>;
  ports: Part<PortsApi>;
  grants: GrantsPart;
  inspector: Part;
};

/** A workspace opens at once, because a socket's message or the alarm may be what woke the object. */
class Lifetime {
  /** Also after `destroy()`, so that the close of a dismissed socket creates no new workspace. */
  latest: Parts | undefined;
  /** The next call opens a new workspace after "destroyed", and none after "gone". */
  state: "open" | "destroyed" | "gone";
  private readonly sql: CountingSql;
  private readonly destructions = new Turns();

  constructor(
    readonly options: WorkspaceOptions,
    readonly runtime: Runtime,
  ) {
    checkOptions("Workspace", WORKSPACE_OPTIONS, options);
    this.sql = new CountingSql(options?.storage);
    this.state = hasTombstone(this.sql) ? "gone" : "open";
    if (this.state === "open") this.latest = this.open();
  }

  get parts(): Parts {
    if (this.state === "gone") throw gone();
    if (this.state === "destroyed" || !this.latest) this.latest = this.open();
    this.state = "open";
    return this.latest;
  }

  async close(dismiss: boolean): Promise<void> {
    if (!this.latest) return;
    const { core, hub, shell } = this.latest;
    try {
      if (core.closed.aborted) return;
      // A daemon that is dialling again would miss its dismissal.
      if (dismiss && hub.mounts.any) await hub.mounts.gather();
      await shell.close();
      if (!dismiss && !core.closed.aborted) core.meter.settle();
    } finally {
      hub.close({ dismiss });
      core.close(new WorkspaceError("CLOSED", `the workspace was ${dismiss ? "destroyed" : "closed"}`));
    }
  }

  destroy({ permanent = false }: DestroyOptions = {}): Promise<void> {
    return this.destructions.take(async () => {
      const { latest } = this;
      if (this.state === "open" && latest) {
        await this.close(true);
        await latest.core.allowance.erasing(async () => {
          for (const part of Object.values(latest.features)) await part.destroy?.();
        });
        await latest.core.alarms.release();
      } else if (this.state === "gone" || !permanent) return;
      await eraseWorkspace(this.options.storage, this.sql, permanent ? () => setTombstone(this.sql) : undefined);
      this.state = permanent ? "gone" : "destroyed";
    });
  }

  private open(): Parts {
    const core = new Core(this.options, this.runtime, this.sql);
    const hub = new ReplicaHub(core);
    const { backends, network } = this.options;
    const shell = new Shell(core, hub, backends ?? [], network ? new NetworkPolicy(network, core.secrets) : undefined);
    const view = (origin: Origin = {}, access = OWNER): WorkspaceView => new WorkspaceView(this, origin, access);
    const carried = (): Carried[] => Object.values(features).flatMap((part) => part.carried ?? []);
    const host: PartHost<WorkspaceOptions> = { core, hub, shell, options: this.options, view, carried };
    const grants = openGrants(host);
    const features: Features = {
      history: openHistory(host),
      archive: openArchive(host),
      events: openEvents(host),
      memory: openMemory(host),
      live: openLive(host),
      ports: openPorts(host),
      grants,
      inspector: openInspector(host, grants),
    };
    const own = [
      ...fileRoutes(core),
      ...execRoutes(shell),
      terminalRoute(core, view),
      ...callRoutes(view, core.log),
      ...deploymentRoutes(core),
      ...workspaceRoutes(core, hub, shell, (options) => this.destroy(options)),
      ...Object.values(features).flatMap((part) => part.routes ?? []),
    ];
    const marked = (marks?: Marks, call?: RouteCall): WorkspaceView =>
      view(checkOrigin(marks, "an extension's workspace()"), call?.access);
    const routes = [
      ...own.map(strictRoute),
      ...(this.options.extensions ?? []).flatMap((extension) => extension(marked)),
    ];
    return { core, hub, shell, features, routes };
  }
}

/** Each use of `workspace.fs` makes one, so its methods are wrapped once, on the prototype. */
class PublicFs extends Fs {}
Object.assign(
  PublicFs.prototype,
  checked("fs", Fs.prototype, ({ access, core }) => ({ access, inSpan: core.inSpan })),
);

/** The workspace's API, with each commit and command marked alike, and each call held to one caller's rights. */
export class WorkspaceView implements WorkspaceApi {
  private readonly origin: Origin;

  constructor(
    protected readonly lifetime: Lifetime,
    origin: Origin,
    private readonly access: Access = OWNER,
  ) {
    this.origin = access.mark(origin);
  }

  static {
    Object.assign(
      WorkspaceView.prototype,
      checked("", WorkspaceView.prototype, (view) => view.#caller()),
    );
  }

  #checked<Api extends object>(part: string, api: Api): Api {
    return checked(part, api, () => this.#caller());
  }

  #caller(): { access: Access; inSpan?: InSpan } {
    return { access: this.access, inSpan: this.lifetime.latest?.core.inSpan };
  }

  get fs(): WorkspaceFs {
    return new PublicFs(this.lifetime.parts.core, this.origin, this.access);
  }

  get shell(): ShellApi {
    return this.#checked("shell", this.lifetime.parts.shell.as(this.origin, this.access));
  }

  get git(): GitApi {
    return this.#checked("git", gitApi(this.shell));
  }

  get history(): HistoryApi {
    return this.#checked("history", this.lifetime.parts.features.history.api(this.origin, this.access));
  }

  get archive(): ArchiveApi {
    return this.#checked("archive", this.lifetime.parts.features.archive.api(this.origin, this.access));
  }

  get events(): EventsApi {
    return this.#checked("events", this.lifetime.parts.features.events.api(this.origin, this.access).events);
  }

  get objects(): ObjectsApi {
    return this.#checked("objects", this.lifetime.parts.features.events.api(this.origin, this.access).objects);
  }

  get values(): ValuesApi {
    return this.#checked("values", this.lifetime.parts.features.events.api(this.origin, this.access).values);
  }

  get memory(): MemoryApi {
    return this.#checked("memory", this.lifetime.parts.features.memory.api(this.origin, this.access));
  }

  get projections(): ProjectionsApi {
    return this.#checked("projections", this.lifetime.parts.features.live.api(this.origin, this.access).projections);
  }

  get watchers(): WatchersApi {
    return this.#checked("watchers", this.lifetime.parts.features.live.api(this.origin, this.access).watchers);
  }

  get ports(): PortsApi {
    return this.#checked("ports", this.lifetime.parts.features.ports.api(this.origin, this.access));
  }

  get grants(): GrantsApi {
    return this.#checked("grants", this.lifetime.parts.features.grants.api(this.origin, this.access));
  }

  as(options: ViewOptions, ...surplus: []): WorkspaceView {
    checkSurplus("as", ...surplus);
    const { marks, token } = checkView(options);
    const access = token === undefined ? this.access : this.lifetime.parts.features.grants.accessOf(token);
    if (!access) throw new WorkspaceError("UNAUTHORIZED", "the grant's token is unknown, expired or revoked");
    return new WorkspaceView(this.lifetime, { ...this.origin, ...marks }, access);
  }

  async setTitle(title: string): Promise<Projected<string | null>> {
    return this.lifetime.parts.features.live.api(this.origin, this.access).setTitle(title);
  }

  async ready(backend?: string): Promise<void> {
    await this.lifetime.parts.shell.ready(backend, this.access);
  }

  async push(backend?: string): Promise<void> {
    await this.lifetime.parts.shell.push(backend, this.access);
  }

  async pull(backend?: string): Promise<void> {
    await this.lifetime.parts.shell.pull(backend, this.access);
  }

  async status(): Promise<WorkspaceStatus> {
    const { core, hub } = this.lifetime.parts;
    return statusOf(core, hub);
  }

  async meter(): Promise<WorkspaceMeter> {
    const { core, hub, shell } = this.lifetime.parts;
    return meterOf(core, hub, shell);
  }

  async close(): Promise<void> {
    return this.lifetime.close(false);
  }

  async destroy(options?: DestroyOptions): Promise<void> {
    return this.lifetime.destroy(options);
  }

  /** The same API, to be returned over Workers RPC. */
  stub(...surplus: []): WorkspaceStub {
    checkSurplus("stub", ...surplus);
    const stub = stubOf(this, (...given) => this.as(...given).stub());
    return this.lifetime.runtime.expose?.(stub) ?? stub;
  }
}

export class BaseWorkspace extends WorkspaceView {
  constructor(options: WorkspaceOptions, runtime: Runtime) {
    super(new Lifetime(options, runtime), {});
  }

  /** `getAlarm`, `setAlarm` and `deleteAlarm` for the object's own code, which leave the workspace's times alone. */
  get userAlarm(): AlarmClock {
    const { lifetime } = this;
    return lifetime.state === "gone" ? lifetime.options.storage : lifetime.parts.core.alarms.user;
  }

  fetch(request: Request): Promise<Response> {
    const { state, options } = this.lifetime;
    if (state === "gone" || (state === "destroyed" && request.headers.has(REDIAL_HEADER)))
      return refuse(request, gone(), options.cors);
    const { core, routes, features } = this.lifetime.parts;
    core.allowance.renew();
    const { token, cors } = options;
    return serve(withSocketToken(request), {
      token,
      cors,
      routes,
      grants: features.grants,
      log: core.log,
      inSpan: core.inSpan,
    });
  }

  /** Runs the workspace's timed work, and `own` if the alarm is the user's. */
  async alarm(info?: { scheduledTime?: number }, own?: () => void | Promise<void>): Promise<void> {
    if (this.lifetime.state !== "open") return own?.();
    const { core } = this.lifetime.parts;
    core.allowance.renew();
    return core.alarms.fire(info?.scheduledTime, own);
  }

  /** Like the two that follow, it gives false for a socket that is not the workspace's. */
  async webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): Promise<boolean> {
    this.lifetime.latest?.core.allowance.renew();
    return this.toSocketOwner(this.lifetime.latest?.hub.webSocketMessage(socket, message), (part) =>
      part.socketMessage?.(socket, message),
    );
  }

  async webSocketClose(socket: WebSocket, code?: number, reason?: string, _wasClean?: boolean): Promise<boolean> {
    return this.toSocketOwner(this.lifetime.latest?.hub.webSocketClose(socket, code, reason), (part) =>
      part.socketClosed?.(socket),
    );
  }

  async webSocketError(socket: WebSocket, _error?: unknown): Promise<boolean> {
    return this.toSocketOwner(this.lifetime.latest?.hub.webSocketError(socket), (part) => part.socketClosed?.(socket));
  }

  private toSocketOwner(isDaemon: boolean | undefined, offer: (part: Part<unknown>) => boolean | undefined): boolean {
    const parts: Part<unknown>[] = Object.values(this.lifetime.latest?.features ?? {});
    if (!isDaemon) return parts.some(offer);
    for (const part of parts) part.replicasMoved?.();
    return true;
  }
}
