/** Passes the workspace's requests to servers on this machine's loopback. */
import { type ClientRequest, request as httpRequest, type IncomingMessage } from "node:http";
import WebSocket from "ws";
import { endToEnd, pairsOf } from "../../rpc/src/outbound.ts";
import * as wire from "../../rpc/src/ports.ts";
import { LOOPBACK } from "./loopback.ts";

/** The workspace cannot always tell that its caller has left an answer unread. */
const UNREAD_MS = 60_000;

const sizeOf = (message: wire.PortMessage): number => (message.kind === "data" ? message.data.length : 0);

class PortLink {
  private readonly queue: wire.PortMessage[] = [];
  private failure?: Error;
  private wake = (): void => {};
  private source?: { pause(): void; resume(): void };
  private readonly outgoing: ClientRequest | WebSocket;
  private unread?: ReturnType<typeof setTimeout>;

  constructor(
    request: wire.PortRequest,
    private readonly forget: () => void,
  ) {
    this.outgoing = request.follows === "socket" ? this.dial(request) : this.send(request);
  }

  async read(): Promise<wire.PortMessage[]> {
    clearTimeout(this.unread);
    this.source?.resume();
    while (this.queue.length === 0 && !this.failure) await new Promise<void>((resolve) => (this.wake = resolve));
    // A small answer then goes whole, in one round trip.
    await new Promise(setImmediate);
    const batch: wire.PortMessage[] = [];
    for (let bytes = 0; bytes < wire.PORT_BATCH_BYTES && batch.length < wire.PORT_BATCH_MESSAGES; ) {
      const next = this.queue.shift();
      if (!next) break;
      batch.push(next);
      bytes += sizeOf(next);
    }
    if (batch.length === 0 || batch.at(-1)?.kind === "end") this.close();
    else this.unread = setTimeout(() => this.close(), UNREAD_MS);
    if (batch.length === 0) throw this.failure;
    return batch;
  }

  /** Resolves once it has left, or cannot. A failure shows in the answer. */
  write(message: wire.PortMessage): Promise<unknown> {
    const { outgoing } = this;
    return new Promise((done) => {
      if (outgoing instanceof WebSocket) {
        if (message.kind === "data") return outgoing.send(message.data, { binary: !message.isText }, done);
        if (message.kind === "end") outgoing.close(wire.sendableCode(message.code), message.reason);
      } else if (message.kind === "data" && !outgoing.destroyed) {
        outgoing.once("close", done).write(message.data, () => done(outgoing.off("close", done)));
        return;
      } else outgoing.end();
      done(undefined);
    });
  }

  close(): void {
    clearTimeout(this.unread);
    this.forget();
    this.fail(new Error("the request was closed"));
    if (this.outgoing instanceof WebSocket) this.outgoing.terminate();
    else this.outgoing.destroy();
  }

  private send({ port, method, path, headers, follows }: wire.PortRequest): ClientRequest {
    const hasLength = headers.some(([name]) => name === "content-length");
    const framing = follows === "body" && !hasLength ? ["transfer-encoding", "chunked"] : [];
    const options = { ...LOOPBACK, port, method, path, headers: [...headers.flat(), ...framing], agent: false };
    const request = httpRequest(options, (reply) => this.answered(reply)).on("error", (error) => this.fail(error));
    return follows === "nothing" ? request.end() : request;
  }

  private dial({ port, path, headers }: wire.PortRequest): WebSocket {
    const protocols = headers.find(([name]) => name === "sec-websocket-protocol")?.[1].split(/\s*,\s*/) ?? [];
    const socket = new WebSocket(`ws://localhost:${port}${path}`, protocols, {
      ...LOOPBACK,
      headers: Object.fromEntries(headers.filter(([name]) => !name.startsWith("sec-websocket-"))),
      perMessageDeflate: false,
      maxPayload: wire.MAX_SOCKET_MESSAGE_BYTES,
    });
    return socket
      .on("unexpected-response", (_, reply) => this.answered(reply))
      .on("open", () => {
        this.source = socket;
        const chosen: [string, string][] = socket.protocol ? [["sec-websocket-protocol", socket.protocol]] : [];
        this.add({ kind: "head", status: 101, statusText: "", headers: chosen });
      })
      .on("message", (data: Buffer, isBinary) => this.add({ kind: "data", data, isText: !isBinary }))
      .on("close", (code, reason) => this.add({ kind: "end", code, reason: reason.toString() }))
      .on("error", (error) => this.fail(error));
  }

  private answered(reply: IncomingMessage): void {
    const { statusCode: status = 502, statusMessage: statusText = "", rawHeaders } = reply;
    this.source = reply;
    this.add({ kind: "head", status, statusText, headers: endToEnd(pairsOf(rawHeaders)) });
    reply
      .on("data", (data: Buffer) => this.add({ kind: "data", data, isText: false }))
      .on("end", () => this.add(wire.PORT_END))
      .on("error", (error) => this.fail(error));
  }

  private add(message: wire.PortMessage): void {
    if (this.failure || this.queue.at(-1)?.kind === "end") return;
    this.queue.push(message);
    const bytes = this.queue.reduce((sum, one) => sum + sizeOf(one), 0);
    if (bytes >= wire.PORT_BATCH_BYTES || this.queue.length >= wire.PORT_BATCH_MESSAGES) this.source?.pause();
    this.wake();
  }

  private fail(error: NodeJS.ErrnoException): void {
    // The error for two refused addresses has no message.
    this.failure ??= new Error(error.message || error.code);
    this.wake();
  }
}

export class Ports {
  private readonly links = new Map<string, PortLink>();

  async open(id: string, request: wire.PortRequest): Promise<wire.PortMessage[]> {
    if (this.links.size >= wire.MAX_PORT_LINKS) throw new Error(`${wire.MAX_PORT_LINKS} requests are open already`);
    this.links.set(id, new PortLink(request, () => this.links.delete(id)));
    return this.read(id);
  }

  async read(id: string): Promise<wire.PortMessage[]> {
    const link = this.links.get(id);
    if (!link) throw new Error("the answer was dropped, since nobody read it for a minute");
    return link.read();
  }

  async write(id: string, message: wire.PortMessage): Promise<void> {
    await this.links.get(id)?.write(message);
  }

  async close(id: string): Promise<void> {
    this.links.get(id)?.close();
  }

  /** A link does not outlast the socket to the workspace. */
  closeAll(): void {
    for (const link of this.links.values()) link.close();
  }
}
