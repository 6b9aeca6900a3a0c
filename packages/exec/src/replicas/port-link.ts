/** One request to a port of a daemon's machine, over the daemon's socket. */
import type { Runtime } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { DaemonApi } from "../../../rpc/src/index.ts";
import { endToEnd, hasNoBody, type ResponseHead } from "../../../rpc/src/outbound.ts";
import { PORT_BATCH_BYTES, PORT_END, type PortMessage, sendableCode } from "../../../rpc/src/ports.ts";
import { bytesOf } from "../shell/typist.ts";

/** A WebSocket cannot be told to wait, so one whose server falls this far behind is closed. */
const MAX_UNSENT_BYTES = 8 * 1024 * 1024;
const INTERNAL_ERROR = 1011;

class PortLink {
  private readonly id = crypto.randomUUID();
  private batch: PortMessage[] = [];
  private isOver = false;

  constructor(
    private readonly daemon: DaemonApi,
    private readonly runtime: Runtime,
  ) {}

  async fetch(port: number, request: Request): Promise<Response> {
    const { method, body, signal } = request;
    const { host, pathname, search } = new URL(request.url);
    const isSocket = request.headers.get("upgrade")?.toLowerCase() === "websocket";
    // The runtime packs the answer for the caller, and would pack a packed one again.
    const headers = endToEnd(request.headers).filter(([name]) => name !== "accept-encoding");
    headers.push(["host", host]);
    const follows = isSocket ? "socket" : body ? "body" : "nothing";
    signal.throwIfAborted();
    const opened = this.daemon.openPort(this.id, { port, method, path: pathname + search, headers, follows });
    signal.addEventListener("abort", () => this.close());
    if (body) this.upload(body).catch(() => this.close());
    try {
      this.batch = await opened;
      const head = await this.next();
      if (head.kind !== "head") throw new Error("the daemon sent no head");
      return head.status === 101 ? this.upgraded(head) : this.answer(method, head);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  private async upload(body: ReadableStream<Uint8Array>): Promise<void> {
    for await (const piece of body) {
      for (let at = 0; at < piece.length && !this.isOver; at += PORT_BATCH_BYTES) {
        const data = piece.subarray(at, at + PORT_BATCH_BYTES);
        await this.daemon.writePort(this.id, { kind: "data", data, isText: false });
      }
      if (this.isOver) return;
    }
    await this.daemon.writePort(this.id, PORT_END);
  }

  private answer(method: string, { status, statusText, headers }: ResponseHead): Response {
    const init = { status, statusText, headers: new Headers(headers) };
    if (hasNoBody(method, status)) {
      this.close();
      return new Response(null, init);
    }
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      const message = await this.next().catch((cause: Error) => {
        throw new WorkspaceError("PORT_UNREACHABLE", `the answer broke off: ${cause.message}`, { cause });
      });
      if (message.kind === "data") controller.enqueue(message.data);
      else controller.close();
    };
    let body = new ReadableStream<Uint8Array>({ pull, cancel: () => this.close() }, { highWaterMark: 0 });
    const length = init.headers.get("content-length");
    if (length !== null) body = this.runtime.withLength?.(body, Number(length)) ?? body;
    return new Response(body, init.headers.has("content-encoding") ? { ...init, encodeBody: "manual" } : init);
  }

  private upgraded({ headers }: ResponseHead): Response {
    if (!this.runtime.upgrade) throw new Error("a workspace on this runtime has no WebSockets");
    const { socket, response } = this.runtime.upgrade();
    for (const [name, value] of headers) response.headers.set(name, value);
    const end = (code: number, reason?: string): void => {
      this.close();
      if (socket.readyState !== WebSocket.CLOSED) socket.close(sendableCode(code), reason);
    };
    let unsent = 0;
    const send = async (message: PortMessage, bytes = 0): Promise<void> => {
      unsent += bytes;
      if (unsent > MAX_UNSENT_BYTES) throw new Error("the server is too far behind");
      await this.daemon.writePort(this.id, message);
      unsent -= bytes;
    };
    const receive = async (): Promise<void> => {
      for (let message = await this.next(); message.kind !== "head"; message = await this.next()) {
        if (message.kind === "end") return end(message.code, message.reason);
        socket.send(message.isText ? new TextDecoder().decode(message.data) : message.data);
      }
    };
    const broken = (): void => end(INTERNAL_ERROR);
    Object.assign(socket, { binaryType: "arraybuffer" }).accept();
    socket.addEventListener("message", ({ data: given }) => {
      const isText = typeof given === "string";
      const data = isText ? bytesOf(given) : new Uint8Array(given);
      send({ kind: "data", data, isText }, data.length).catch(broken);
    });
    socket.addEventListener("close", ({ code, reason }) => void send({ kind: "end", code, reason }).catch(broken));
    socket.addEventListener("error", broken);
    receive().catch(broken);
    return response;
  }

  private async next(): Promise<PortMessage> {
    if (this.batch.length === 0) this.batch = await this.daemon.readPort(this.id);
    const message = this.batch.shift();
    if (!message) throw new Error("the daemon sent nothing");
    this.isOver ||= message.kind === "end";
    return message;
  }

  private close(): void {
    // If the socket has dropped, the daemon has closed it already.
    if (!this.isOver) void Promise.allSettled([this.daemon.closePort(this.id)]);
    this.isOver = true;
  }
}

export const fetchThrough = (daemon: DaemonApi, runtime: Runtime, port: number, request: Request): Promise<Response> =>
  new PortLink(daemon, runtime).fetch(port, request);
