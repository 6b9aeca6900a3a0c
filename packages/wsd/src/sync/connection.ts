import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import {
  type AuthorityApi,
  CloseCode,
  CloseReason,
  type DaemonApi,
  FrameTransport,
  type Hello,
  MAX_MESSAGE_BYTES,
  openDaemonSession,
  REDIAL_HEADER,
  type Welcome,
} from "../../../rpc/src/index.ts";
import type { Log } from "../log.ts";
import { StartError } from "../start-error.ts";
import { RoundTrip } from "./round-trip.ts";
import { overVersion1 } from "./version-1.ts";

const HANDSHAKE_MS = 15_000;
/** The platform answers pings without waking the object, so they cost nothing. */
const PING_MS = 15_000;
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 2000;
const FINAL_REFUSALS = ["EFOREIGN", "EPROTO", "EACCES"];

/** The workspace has said no, and would say it again. */
class Refusal extends StartError {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

const GONE = 410;
/** A proxy gives these when it is busy. */
const TRY_LATER = [408, 429];
const ADVICE: Record<number, string> = {
  401: "the token is wrong",
  403: "the token may not mount; a grant needs the right admin, and no paths",
  [GONE]: CloseReason.destroyed,
};

export interface ConnectionHost {
  url: string;
  token: string;
  log: Log;
  daemon: DaemonApi;
  hello(): Hello;
  onlineChanged(online: boolean): void;
  /** A newer daemon has this one's backend id. */
  dismissed(): void;
  /** It dials no more, since that would make a new workspace. */
  destroyed(): void;
  /** The authority will never take this daemon again. */
  refused(error: Error): void;
}

interface Session {
  authority: AuthorityApi;
  socket: WebSocket;
  closed: Promise<{ code: number; reason: string }>;
}

/** The socket to the authority. A dropped socket, an evicted object and a deploy are one case: dial again. */
export class Connection {
  /** Calls made and bytes moved, for the log. */
  readonly counts = { calls: 0, bytesSent: 0, bytesReceived: 0 };
  readonly roundTrip = new RoundTrip(() => this.counts.bytesSent + this.counts.bytesReceived);
  /** The version of the wire that the last session agreed on. */
  protocol = 0;
  private session: Session | undefined;
  private waiting: (() => void)[] = [];
  private stopped = false;

  constructor(private readonly host: ConnectionHost) {}

  /** A new container's network may not be up yet, so it tries for `patienceMs`. A wrong token fails at once. */
  async open(patienceMs = 0): Promise<Welcome> {
    const deadline = performance.now() + patienceMs;
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(2 * delay, LAST_RETRY_MS / 2)) {
      try {
        const [session, welcome] = await this.dial();
        void this.keepOpen(session);
        return welcome;
      } catch (error) {
        const { code = "", message } = error as NodeJS.ErrnoException;
        const isFinal = error instanceof Refusal || [...FINAL_REFUSALS, "EREPLACED", "EBUSY"].includes(code);
        if (isFinal || this.stopped || performance.now() + delay > deadline) throw error;
        this.host.log.debug(`${message}; dialling again`);
        await sleep(delay);
      }
    }
  }

  /** Makes a call, again on each new socket until it is answered. It rejects only if the authority refuses it. */
  async call<T>(make: (authority: AuthorityApi) => Promise<T>): Promise<T> {
    for (;;) {
      const { session } = this;
      try {
        if (session?.socket.readyState === WebSocket.OPEN) return await this.callOnce(make);
      } catch (error) {
        if (session?.socket.readyState === WebSocket.OPEN) throw error;
      }
      if (this.session === session || !this.session) await new Promise<void>((resolve) => this.waiting.push(resolve));
    }
  }

  /** Like `call`, but it also tries again after a refusal that `isFinal` does not accept. */
  async insist<T>(
    what: string,
    make: (authority: AuthorityApi) => Promise<T>,
    isFinal?: (code: unknown) => boolean,
  ): Promise<T> {
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(2 * delay, LAST_RETRY_MS)) {
      try {
        return await this.call(make);
      } catch (error) {
        if (isFinal?.((error as NodeJS.ErrnoException).code)) throw error;
        this.host.log.warn(`${what} failed, and will be tried again: ${(error as Error).message}`);
        await sleep(delay);
      }
    }
  }

  /** Rejects if the socket is down. */
  async callOnce<T>(make: (authority: AuthorityApi) => Promise<T>): Promise<T> {
    const { session } = this;
    if (!session) throw new Error("the workspace is not connected");
    this.counts.calls++;
    return this.roundTrip.time(() => make(session.authority));
  }

  async close(): Promise<void> {
    this.stopped = true;
    const { session } = this;
    session?.socket.close(1000, CloseReason.stopping);
    await Promise.race([session?.closed, sleep(LAST_RETRY_MS / 4)]);
  }

  private async keepOpen(first: Session): Promise<void> {
    const { host } = this;
    for (let session: Session | undefined = first; session; session = await this.redial()) {
      this.session = session;
      host.onlineChanged(true);
      for (const resume of this.waiting.splice(0)) resume();
      const { code, reason } = await session.closed;
      this.session = undefined;
      if (this.stopped) return;
      if (code === CloseCode.dismissed && reason === CloseReason.destroyed) return host.destroyed();
      if (code === CloseCode.dismissed) host.dismissed();
      else if (code !== CloseCode.restart)
        host.log.warn(`lost the workspace (${reason || `close code ${code}`}); dialling again`);
      if (code === CloseCode.badFrame) await sleep(LAST_RETRY_MS);
    }
  }

  private async redial(): Promise<Session | undefined> {
    const { host } = this;
    let lastProblem = "";
    for (let delay = FIRST_RETRY_MS; !this.stopped; delay = Math.min(2 * delay, LAST_RETRY_MS)) {
      try {
        const [session] = await this.dial({ [REDIAL_HEADER]: "1" });
        if (lastProblem) host.log.info("connected again");
        return session;
      } catch (error) {
        const { code = "", message } = error as NodeJS.ErrnoException;
        if (error instanceof Refusal && error.status === GONE) {
          host.destroyed();
          return undefined;
        }
        if (FINAL_REFUSALS.includes(code)) {
          host.refused(error as Error);
          return undefined;
        }
        if (code === "EREPLACED") host.dismissed();
        if (message !== lastProblem) host.log.warn(message);
        lastProblem = message;
        // Only now, so that the moment in which a woken object asks for a new socket does not count as an outage.
        host.onlineChanged(false);
        await sleep(delay * (0.5 + Math.random() / 2));
      }
    }
    return undefined;
  }

  private async dial(headers: Record<string, string> = {}): Promise<[Session, Welcome]> {
    const socket = new WebSocket(this.host.url, {
      headers: { ...headers, authorization: `Bearer ${this.host.token}` },
      perMessageDeflate: false,
      maxPayload: MAX_MESSAGE_BYTES,
      handshakeTimeout: HANDSHAKE_MS,
    });
    const transport = new FrameTransport({
      send: (frame) => {
        this.counts.bytesSent += frame.length;
        socket.send(frame);
      },
      close: (code, reason) => socket.close(code, reason),
    });
    socket.on("message", (frame: Buffer) => {
      this.counts.bytesReceived += frame.length;
      transport.deliver(frame);
    });
    const closed = new Promise<Awaited<Session["closed"]>>((resolve) => {
      socket.once("close", (code, reason) => resolve({ code, reason: reason.toString() }));
    });
    // Nothing waits for a call once the daemon stops, and capnweb takes a tenth of a second to end a session.
    void closed.then(({ code }) => this.stopped || transport.fail(new Error(`the socket closed with code ${code}`)));
    try {
      await this.opened(socket);
      watchForSilence(socket);
      const authority = openDaemonSession(transport, this.host.daemon);
      const welcome = await this.roundTrip.time(() => authority.hello(this.host.hello()));
      this.protocol = welcome.protocol;
      return [{ authority: welcome.protocol === 1 ? overVersion1(authority) : authority, socket, closed }, welcome];
    } catch (error) {
      socket.terminate();
      throw error;
    }
  }

  private opened(socket: WebSocket): Promise<void> {
    const where = this.host.url.replace(/^ws/, "http").replace(/\/sync(\?.*)?$/, "");
    return new Promise((resolve, reject) => {
      socket.once("open", resolve);
      socket.on("error", (error: NodeJS.ErrnoException) => {
        reject(new StartError(`cannot reach ${where} (${error.code ?? error.message}); is the server running?`));
      });
      socket.once("unexpected-response", (_, { statusCode: status = 500 }: IncomingMessage) => {
        if (status >= 500 || TRY_LATER.includes(status)) return reject(new StartError(`${where} answered ${status}`));
        const advice = ADVICE[status] ?? "the address should look like http://HOST:PORT/c/NAME";
        reject(new Refusal(`${where} answered ${status}: ${advice}`, status));
      });
    });
  }
}

/** A connection can die without a word. Any traffic counts as life, since a pong may queue behind a long transfer. */
function watchForSilence(socket: WebSocket): void {
  let silentRounds = 0;
  let buffered = 0;
  const heard = (): void => {
    silentRounds = 0;
  };
  const timer = setInterval(() => {
    if (socket.bufferedAmount < buffered) heard();
    if (silentRounds++ > 1) socket.terminate();
    else if (silentRounds > 1) socket.ping();
    buffered = socket.bufferedAmount;
  }, PING_MS);
  socket.on("message", heard).on("pong", heard);
  socket.once("close", () => clearInterval(timer));
}
