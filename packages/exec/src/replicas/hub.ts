/** Every daemon's socket, and who holds which backend id. It keeps no timer and writes no row while idle. */

import { type Access, OWNER } from "../../../core/src/access.ts";
import type { Core, SocketHost } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { Revision } from "../../../dofs/src/index.ts";
import { CloseCode, CloseReason, type Hello, WireError } from "../../../rpc/src/index.ts";
import { Attribution } from "./attribution.ts";
import { SharedBudget } from "./budget.ts";
import { DaemonChannel } from "./channel.ts";
import { GrantJobs } from "./grant-jobs.ts";
import { BackendLives } from "./lives.ts";
import { type MountBehind, Mounts } from "./mounts.ts";
import { registerReplica } from "./registrations.ts";
import { closeSocket, ReplicaSession, type SessionPeer } from "./session.ts";
import { backendOfSyncToken, issueSyncToken } from "./sync-token.ts";

export interface ReplicaStatus extends MountBehind {
  /** When its socket connected, in milliseconds since 1970. */
  since: number;
  /** The last revision that it was sent, or null before its first sync. */
  cursor: Revision | null;
  /** How far the log has moved past `cursor`. */
  lag: number;
}

/** Tells our sockets from those of the user's own code. */
const SOCKET_TAG = "durable-workspace:replica";
const MAX_SOCKETS = 64;
/** A daemon, its predecessor and their dead sockets fit, and one container cannot crowd out the others. */
const MAX_SOCKETS_PER_SYNC_TOKEN = 8;
const NORMAL_CLOSURE = 1000;
const GOING_AWAY = 1001;
const POLICY_VIOLATION = 1008;

/** The meta key for the number of the newest replica that took a backend id. */
const holderKey = (backend: string): string => `backend:${backend}`;

function makeRoom(sessions: ReplicaSession[], limit: number, whose: string): void {
  if (sessions.length < limit) return;
  const silent = sessions.find((session) => !session.peer);
  if (!silent) throw new WorkspaceError("EBUSY", `${whose} takes at most ${limit} daemons at once`);
  silent.hangUp("no hello");
}

/** What a socket carries through hibernation. One that an older release accepted has no `mount`. */
const attachmentOf = (socket: WebSocket): { backend?: string; mount?: MountBehind } =>
  socket.deserializeAttachment() ?? {};

export class ReplicaHub {
  readonly attribution: Attribution;
  readonly mounts: Mounts;
  readonly lives: BackendLives;
  readonly jobs: GrantJobs;
  private readonly sessions = new Map<WebSocket, ReplicaSession>();
  private readonly channels = new Map<string, DaemonChannel>();
  private readonly budget: SharedBudget;
  private readonly unsubscribe: () => void;

  constructor(
    private readonly core: Core,
    private readonly ctx: SocketHost | undefined = core.options.ctx,
  ) {
    this.budget = new SharedBudget(() => [...this.sessions.values()], core.chunks.memory);
    this.attribution = new Attribution(core.store);
    this.mounts = new Mounts(core.store);
    this.jobs = new GrantJobs(core, (backend) => this.channels.get(backend)?.session);
    // A socket outlasts hibernation, and its session does not.
    const sockets = ctx?.getWebSockets(SOCKET_TAG) ?? [];
    this.lives = new BackendLives(
      core,
      sockets.map((socket) => attachmentOf(socket).backend),
    );
    for (const socket of sockets) {
      const { backend, mount } = attachmentOf(socket);
      if (mount) this.mounts.arrive(mount);
      if (backend !== undefined) this.channel(backend).askedToRedial();
      closeSocket(socket, CloseCode.restart, "the workspace woke up");
    }
    this.unsubscribe = core.store.events.subscribe(() => this.poke());
  }

  /** Answers `GET /sync`. The caller has checked the request's token. */
  accept(request: Request, access: Access = OWNER): Response {
    if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") {
      throw new WorkspaceError("UPGRADE_REQUIRED", "this route is the WebSocket that wsd dials");
    }
    const token = request.headers.get("authorization")?.trim().split(/\s+/).at(-1) ?? "";
    const onlyBackend = backendOfSyncToken(this.core.store, token);
    if (onlyBackend !== undefined) {
      const siblings = [...this.sessions.values()].filter(({ owner }) => owner.tokenBackend === onlyBackend);
      makeRoom(siblings, MAX_SOCKETS_PER_SYNC_TOKEN, "a sync token");
    }
    makeRoom([...this.sessions.values()], MAX_SOCKETS, "a workspace");
    const upgrade = this.core.runtime.upgrade?.();
    if (!upgrade) throw new WorkspaceError("ENOTSUP", "daemons cannot attach to a workspace on this runtime");
    const { socket, response } = upgrade;
    const session = new ReplicaSession(this.core, socket, {
      budget: this.budget,
      attribution: this.attribution,
      mounts: this.mounts,
      tokenBackend: onlyBackend,
      marks: access.mark({}),
      admit: (greeting, hello) => this.admit(greeting, hello, onlyBackend),
      attached: (backend) => this.jobs.attached(backend),
      ended: (ended) => {
        release();
        this.sessions.delete(ended.socket);
        this.budget.recount();
        if (ended.peer) this.mounts.leave(ended.peer.number, ended);
        const { channel } = ended.peer ?? {};
        if (channel?.session === ended) this.lives.away(channel.backend);
        channel?.detach(ended);
      },
    });
    // Waking closes every daemon's socket, so this need not be held again after hibernation.
    const release = this.core.terms.hold(access.terms, () => session.close(POLICY_VIOLATION, "its grant has ended"));
    this.sessions.set(socket, session);
    if (this.ctx) this.ctx.acceptWebSocket(socket, [SOCKET_TAG]);
    else this.listen(socket, session);
    return response;
  }

  syncToken(backend: string): string {
    return issueSyncToken(this.core.store, backend);
  }

  isSyncToken(token: string): boolean {
    return backendOfSyncToken(this.core.store, token) !== undefined;
  }

  /** Like the next two, returns false for a socket of the user's own. */
  webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): boolean {
    const session = this.sessions.get(socket);
    if (!session) return this.closeStray(socket);
    session.deliver(message);
    return true;
  }

  /** A daemon that stops in good order has sent all that it had, and says so with a normal closure. */
  webSocketClose(socket: WebSocket, code?: number, reason?: string): boolean {
    const session = this.sessions.get(socket);
    if (!session && !this.closeStray(socket)) return false;
    const replica = session ? session.peer?.number : attachmentOf(socket).mount?.replica;
    const backend = session ? session.peer?.hello.backend : attachmentOf(socket).backend;
    if (code === NORMAL_CLOSURE && backend !== undefined) this.lives.stopped(backend, replica);
    // A proxy may close normally too, and a command must never be taken for one that did not start.
    const { channel } = session?.peer ?? {};
    if (reason === CloseReason.stopping && channel?.session === session) channel?.stopped();
    session?.close(NORMAL_CLOSURE, "the daemon hung up");
    if (code === NORMAL_CLOSURE && replica !== undefined) this.mounts.forget(replica);
    return true;
  }

  webSocketError(socket: WebSocket): boolean {
    return this.webSocketClose(socket);
  }

  channel(backend: string): DaemonChannel {
    const channel = this.channels.get(backend) ?? new DaemonChannel(backend, this.core.store);
    this.channels.set(backend, channel);
    return channel;
  }

  /** Whether a daemon ever attached with this backend id. */
  knows(backend: string): boolean {
    return this.core.store.meta.get(holderKey(backend)) !== undefined;
  }

  /** The backend ids whose daemon is attached, or was a moment ago. */
  backends(): string[] {
    return [...this.channels.values()]
      .filter((channel) => channel.session || (channel.lastSeen !== undefined && channel.graceLeft > 0))
      .map((channel) => channel.backend);
  }

  status(): ReplicaStatus[] {
    const head = this.core.store.rev;
    return [...this.sessions.values()].flatMap(({ peer, cursor }) => {
      if (!peer) return [];
      const { backend, driver, host } = peer.hello;
      const lag = Math.max(0, head - (cursor ?? head));
      return [{ replica: peer.number, backend, driver, host, since: peer.since, cursor: cursor ?? null, lag }];
    });
  }

  /** Daemons dial again, unless they are dismissed. */
  close({ dismiss = false }: { dismiss?: boolean } = {}): void {
    this.unsubscribe();
    const reason = dismiss ? CloseReason.destroyed : "the workspace was closed";
    for (const channel of this.channels.values()) channel.close(new WorkspaceError("CLOSED", reason));
    for (const session of this.sessions.values()) session.close(dismiss ? CloseCode.dismissed : GOING_AWAY, reason);
    this.lives.close();
  }

  private listen(socket: WebSocket, session: ReplicaSession): void {
    Object.assign(socket, { binaryType: "arraybuffer" });
    socket.accept();
    socket.addEventListener("message", ({ data }) => session.deliver(data));
    socket.addEventListener("close", ({ code, reason }) => this.webSocketClose(socket, code, reason));
    socket.addEventListener("error", () => this.webSocketError(socket));
  }

  private closeStray(socket: WebSocket): boolean {
    let ours: boolean;
    try {
      ours = this.ctx?.getTags(socket).includes(SOCKET_TAG) ?? false;
    } catch {
      // Only a socket that went through `acceptWebSocket` has tags to ask for, and all of ours did.
      return false;
    }
    if (ours) closeSocket(socket, CloseCode.restart, "the session is over");
    return ours;
  }

  private admit(session: ReplicaSession, hello: Hello, onlyBackend: string | undefined): SessionPeer {
    const { store } = this.core;
    const { backend } = hello;
    if (onlyBackend !== undefined && backend !== undefined && backend !== onlyBackend) {
      throw new WireError("EACCES", `the token is for backend "${onlyBackend}", not "${backend}"`);
    }
    const number = registerReplica(store, hello.replica, onlyBackend);
    if (backend !== undefined) {
      const holder = store.meta.get<number>(holderKey(backend)) ?? 0;
      if (holder > number) {
        // The timer lets the refusal go out first.
        setTimeout(() => session.close(CloseCode.dismissed, "a newer daemon has this backend id"), 0);
        throw new WireError("EREPLACED", `a newer daemon has taken backend "${backend}"`);
      }
      if (holder < number) {
        store.meta.set(holderKey(backend), number);
        this.attribution.remember(number, backend);
      }
      this.lives.attached(backend, number);
    }
    for (const other of this.sessions.values()) {
      if (other.peer?.number === number) other.close(GOING_AWAY, "the daemon dialled again");
      else if (backend !== undefined && other.peer?.hello.backend === backend) {
        other.close(CloseCode.dismissed, "a newer daemon took this backend id");
      }
    }
    if (backend !== undefined) this.lives.back(backend);
    const mount = { replica: number, backend, driver: hello.driver, host: hello.host };
    this.mounts.arrive(mount, session);
    if (this.ctx) session.socket.serializeAttachment({ backend, mount });
    return { number, hello, since: store.now(), channel: backend === undefined ? undefined : this.channel(backend) };
  }

  private poke(): void {
    if (this.sessions.size === 0) return;
    const head = this.core.store.rev;
    for (const session of this.sessions.values()) session.pokeIfBehind(head);
  }
}
