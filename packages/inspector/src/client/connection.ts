/** Keeps one pull waiting at the workspace: on a WebSocket where one opens, and otherwise as a long poll. */
import type { Frame, Pull } from "../../../live/src/values.ts";
import { ClientError, type Http } from "./http.ts";

const PROTOCOL = "dws.live.1";
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 3_000;
/** Longer than the object holds a poll. */
const POLL_TIMEOUT_MS = 40_000;
/** A dead link looks like a quiet one, so after this long the client asks for an answer at once. */
const QUIET_MS = 60_000;
const ANSWER_MS = 15_000;
/** After a socket fails to open, polls are used for this long. */
const SOCKET_RETRY_MS = 60_000;

export interface SocketLike {
  send(message: string): void;
  close(): void;
  addEventListener(type: "open" | "close" | "error", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
}

export type SocketClass = new (url: string, protocols: string[]) => SocketLike;

export interface Peer {
  pull(): Pull;
  take(frame: Frame): void;
  lost(error: Error, final: boolean): void;
}

const toHex = (text: string): string =>
  Array.from(new TextEncoder().encode(text), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Connection {
  private closed = false;
  private socketAfter = 0;
  /** Both act on whatever is being waited for. */
  private interrupt = (): void => {};
  private repeat = (): void => {};

  constructor(
    private readonly http: Http,
    private readonly peer: Peer,
    private readonly Socket: SocketClass | undefined,
    private readonly token: string | undefined,
  ) {
    // Projections that are named right after the client is made still get into the first pull.
    queueMicrotask(() => void this.run());
  }

  /** Replaces the pull that is waiting. */
  refresh(): void {
    this.repeat();
  }

  close(): void {
    this.closed = true;
    this.interrupt();
  }

  private async run(): Promise<void> {
    for (let failures = 0, live = false; !this.closed; ) {
      try {
        // Each connection starts over HTTP, since a socket that is refused does not say why.
        if (live && this.Socket && Date.now() >= this.socketAfter) {
          await this.listen(this.Socket);
          live = false;
        } else {
          await this.poll(!live);
          live = true;
          failures = 0;
        }
      } catch (cause) {
        if (this.closed) return;
        const final = cause instanceof ClientError && [400, 401, 403].includes(cause.status);
        this.peer.lost(cause instanceof Error ? cause : new Error(String(cause)), final);
        if (final) return;
        live = false;
        this.socketAfter = 0;
        await this.pause(Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures++) * (0.5 + Math.random() / 2));
      }
    }
  }

  private pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.closed ? 0 : ms);
      this.repeat = () => {};
      this.interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  private async poll(atOnce: boolean): Promise<void> {
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(new Error("the workspace did not answer")), POLL_TIMEOUT_MS);
    let replaced = false;
    this.interrupt = () => controller.abort();
    this.repeat = () => {
      replaced = !atOnce;
      if (replaced) controller.abort();
    };
    try {
      const pull = { ...this.peer.pull(), ...(atOnce && { tick: undefined }) };
      const frame = await this.http.call<Frame>("POST", "/live", pull, controller.signal);
      if (!this.closed) this.peer.take(frame);
    } catch (error) {
      if (!replaced) throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Resolves if the socket never opens, and rejects when one that was open is lost. */
  private listen(Socket: SocketClass): Promise<void> {
    return new Promise((resolve, reject) => {
      // A browser can set no other header on a socket, and a URL is logged.
      const protocols = this.token === undefined ? [PROTOCOL] : [PROTOCOL, `dws.bearer.${toHex(this.token)}`];
      const socket = new Socket(`${this.http.url.replace(/^http/, "ws")}/live`, protocols);
      let state: "opening" | "open" | "ended" = "opening";
      let ack: string | undefined;
      const end = (): void => {
        if (state === "ended") return;
        if (state === "open") reject(new Error("the connection to the workspace was lost"));
        else this.socketAfter = Date.now() + SOCKET_RETRY_MS;
        state = "ended";
        clearTimeout(timer);
        socket.close();
        resolve();
      };
      let timer = setTimeout(end, ANSWER_MS);
      const ask = (atOnce = false): void => {
        if (state !== "open") return;
        socket.send(JSON.stringify({ ...this.peer.pull(), ack, ...(atOnce && { tick: undefined }) }));
        clearTimeout(timer);
        timer = atOnce ? setTimeout(end, ANSWER_MS) : setTimeout(() => ask(true), QUIET_MS);
      };
      this.interrupt = end;
      this.repeat = ask;
      socket.addEventListener("error", end);
      socket.addEventListener("close", end);
      socket.addEventListener("open", () => {
        if (state === "opening") state = "open";
        ask();
      });
      socket.addEventListener("message", ({ data }) => {
        if (state !== "open") return;
        const frame = JSON.parse(String(data)) as Frame;
        ack = frame.ack;
        this.peer.take(frame);
        ask();
      });
    });
  }
}
