/**
 * The clients that wait for a frame, on a socket or in a long poll. Each gets one frame for each pull, and a pull
 * must repeat the last frame's `ack`. So a client that stops reading is owed nothing, and costs nothing.
 */

import type { Access } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { protocolsOf } from "../../core/src/socket-token.ts";
import type { Term } from "../../core/src/terms.ts";
import { closeSocket } from "../../exec/src/replicas/session.ts";
import { type Frames, PULL } from "./frames.ts";
import type { Frame, Pull } from "./values.ts";

const PROTOCOL = "dws.live.1";
const SOCKET_TAG = "durable-workspace:live";
const MAX_SOCKETS = 128;
const MAX_POLLS = 256;
const MAX_PULL_CHARACTERS = 4096;
const POLL_MS = 25_000;
/** Frames are sent after this delay, so that close commits share one and no commit waits for it to be built. */
const GATHER_MS = 25;
const CloseCode = { normal: 1000, goingAway: 1001, policy: 1008, failure: 1011 };

/** Kept in the socket's attachment too, so that it outlasts hibernation. */
interface Seat {
  ack?: string;
  pull?: Pull;
  /** Of the grant or the sign-in that opened it. */
  terms?: readonly Term[];
}

function parsePull(message: string | ArrayBuffer): Pull | undefined {
  if (typeof message !== "string" || message.length > MAX_PULL_CHARACTERS) return undefined;
  try {
    return PULL.safeParse(JSON.parse(message)).data;
  } catch {
    return undefined;
  }
}

export class Channel {
  private readonly seats = new Map<WebSocket, Seat>();
  /** The sockets that were ever ours, so that a late message on one never reaches the user's handler. */
  private readonly ours = new WeakSet<WebSocket>();
  private readonly releases = new WeakMap<WebSocket, () => void>();
  private readonly polls = new Set<() => void>();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private flushing = false;
  private stale = false;

  constructor(
    private readonly core: Core,
    private readonly frames: Frames,
  ) {
    for (const socket of core.options.ctx?.getWebSockets(SOCKET_TAG) ?? []) {
      this.admit(socket, socket.deserializeAttachment() ?? {});
    }
    core.closed.addEventListener("abort", () => {
      for (const socket of this.seats.keys()) this.dismiss(socket, CloseCode.goingAway, "the workspace was closed");
      for (const wake of this.polls) wake();
    });
  }

  /** Something may have changed. With nobody waiting, this does nothing. */
  poke(): void {
    this.stale = true;
    if (this.timer !== undefined || this.flushing) return;
    if (this.polls.size === 0 && ![...this.seats.values()].some(({ pull }) => pull)) return;
    this.timer = setTimeout(() => void this.flush(), GATHER_MS);
  }

  async poll(pull: Pull, access: Access): Promise<Frame> {
    if (this.polls.size >= MAX_POLLS) throw new WorkspaceError("EBUSY", `${MAX_POLLS} clients are waiting already`);
    let resume = (): void => {};
    let late = false;
    const wake = (): void => resume();
    const timer = setTimeout(() => {
      late = true;
      wake();
    }, POLL_MS);
    this.polls.add(wake);
    try {
      for (;;) {
        this.core.closed.throwIfAborted();
        const woken = new Promise<void>((resolve) => {
          resume = resolve;
        });
        const frame = await this.frames.answer(late ? { ...pull, tick: undefined } : pull);
        access.check();
        if (frame) return frame;
        await access.during(woken);
      }
    } finally {
      clearTimeout(timer);
      this.polls.delete(wake);
    }
  }

  accept(request: Request, { terms }: Access): Response {
    const { runtime, options, closed } = this.core;
    closed.throwIfAborted();
    if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") {
      throw new WorkspaceError("UPGRADE_REQUIRED", "this route is a WebSocket; POST to it for a long poll");
    }
    if (this.seats.size >= MAX_SOCKETS) {
      const [stalled] = [...this.seats].find(([, seat]) => !seat.pull) ?? [];
      if (!stalled) throw new WorkspaceError("EBUSY", `a workspace takes at most ${MAX_SOCKETS} live sockets`);
      this.dismiss(stalled, CloseCode.goingAway, "too many sockets");
    }
    const upgrade = runtime.upgrade?.();
    if (!upgrade) throw new WorkspaceError("ENOTSUP", "this runtime has no sockets; POST for a long poll");
    const { socket, response } = upgrade;
    this.admit(socket, { terms });
    if (options.ctx) options.ctx.acceptWebSocket(socket, [SOCKET_TAG]);
    else {
      socket.accept();
      socket.addEventListener("message", ({ data }) => this.message(socket, data));
      socket.addEventListener("close", () => this.closed(socket));
      socket.addEventListener("error", () => this.closed(socket));
    }
    // A socket that has sent nothing yet must still be closed in time after hibernation.
    if (terms.length > 0) this.seat(socket, {});
    if (protocolsOf(request).includes(PROTOCOL)) response.headers.set("sec-websocket-protocol", PROTOCOL);
    return response;
  }

  message(socket: WebSocket, message: string | ArrayBuffer): boolean {
    const seat = this.seats.get(socket);
    if (!seat) return this.owns(socket);
    const pull = parsePull(message);
    if (!pull) this.dismiss(socket, CloseCode.policy, "the message is not a pull");
    // Drop a pull that was sent before the last frame arrived. The client pulls again when it reads that frame.
    else if (pull.ack === seat.ack) {
      this.seat(socket, { ack: seat.ack, pull });
      this.poke();
    }
    return true;
  }

  closed(socket: WebSocket): boolean {
    if (!this.owns(socket)) return false;
    this.dismiss(socket, CloseCode.normal, "the client hung up");
    return true;
  }

  /** If a socket's close woke the object, `getWebSockets` no longer lists it, but its tag still identifies it. */
  private owns(socket: WebSocket): boolean {
    try {
      return this.ours.has(socket) || (this.core.options.ctx?.getTags(socket).includes(SOCKET_TAG) ?? false);
    } catch {
      // Only a socket that went through `acceptWebSocket` has tags to ask for.
      return false;
    }
  }

  private admit(socket: WebSocket, seat: Seat): void {
    this.ours.add(socket);
    this.seats.set(socket, seat);
    const onEnd = (): void => this.dismiss(socket, CloseCode.policy, "the grant or sign-in has ended");
    this.releases.set(socket, this.core.terms.hold(seat.terms, onEnd));
  }

  private seat(socket: WebSocket, state: Seat): void {
    const seat = { ...state, terms: this.seats.get(socket)?.terms };
    this.seats.set(socket, seat);
    if (this.core.options.ctx) socket.serializeAttachment(seat);
  }

  private dismiss(socket: WebSocket, code: number, reason: string): void {
    this.releases.get(socket)?.();
    this.seats.delete(socket);
    closeSocket(socket, code, reason);
  }

  private async flush(): Promise<void> {
    this.timer = undefined;
    this.stale = false;
    this.flushing = true;
    for (const wake of this.polls) wake();
    // Clients that are equally far along share one frame.
    const answers = new Map<string, Promise<Frame | undefined>>();
    for (const [socket, seat] of [...this.seats]) {
      if (!seat.pull || this.core.closed.aborted) continue;
      const key = JSON.stringify({ ...seat.pull, ack: undefined });
      if (!answers.has(key)) answers.clear();
      answers.set(key, answers.get(key) ?? this.frames.answer(seat.pull));
      try {
        const frame = await answers.get(key);
        if (!frame || !this.seats.has(socket) || this.core.terms.isOver(seat.terms ?? [])) continue;
        const ack = crypto.randomUUID();
        this.seat(socket, { ack });
        socket.send(JSON.stringify({ ...frame, ack }));
      } catch (error) {
        this.core.log("a live frame failed", error);
        this.dismiss(socket, CloseCode.failure, "a frame failed");
      }
    }
    this.flushing = false;
    if (this.stale) this.poke();
  }
}
