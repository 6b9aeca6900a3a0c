/**
 * The HTTP proxy of the daemon's commands. It ends their TLS, and hands each request to the workspace, which checks it,
 * adds credentials and sends it. So neither the policy nor a secret is ever on this machine.
 */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import http, { type ClientRequest, type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import { type AddressInfo, connect, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { TLSSocket } from "node:tls";
import * as wire from "../../../rpc/src/outbound.ts";
import { LOOPBACK } from "../loopback.ts";
import { Authority } from "./certificates.ts";
import { isOwnServer, portOf } from "./own-ports.ts";

const TLS_HANDSHAKE = 0x16;
const MAX_HEAD_BYTES = 256 * 1024;
/** An idle connection is dropped here before workerd drops it, at five seconds, under a new request. */
const IDLE_MS = 2000;
const CHALLENGE = 'Basic realm="wsd"';

export interface ProxyHost {
  /** Of the sync socket. */
  url: string;
  token: string;
  cache: string;
}

/** A failure on either side closes both, which is all that there is to do about it. */
const ignore = (): void => {};

function writeHead(response: ServerResponse, { status, statusText, headers }: wire.ResponseHead): ServerResponse {
  return response.writeHead(status, statusText || undefined, headers.flat());
}

function refuse(response: ServerResponse, status: number, reply: string): void {
  const refusal = wire.refusalOf(status, reply);
  if (response.headersSent) response.destroy();
  else writeHead(response, refusal.head).end(refusal.text);
}

const failure = (message: string): string => JSON.stringify({ message });

class OutboundProxy {
  /** Other users of the machine can reach a loopback port. */
  readonly login = `wsd:${randomBytes(16).toString("hex")}`;
  readonly authority = new Authority();
  readonly server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    this.answer(request, response).catch((error: Error) => refuse(response, 502, failure(error.message)));
  });
  private readonly outbound: URL;
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;
  /** Where the requests inside each CONNECT go. */
  private readonly tunnels = new WeakMap<Socket, string>();

  constructor(private readonly host: ProxyHost) {
    this.outbound = new URL(host.url.replace(/^ws/, "http"));
    this.outbound.pathname = this.outbound.pathname.replace(/\/sync$/, wire.OUTBOUND_PATH);
    this.transport = this.outbound.protocol === "https:" ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, timeout: IDLE_MS });
    this.server.on("connect", (request: IncomingMessage, socket: Socket, early: Buffer) => {
      this.tunnel(request, socket.on("error", ignore), early).catch(() => socket.destroy());
    });
  }

  private isOurs({ headers }: IncomingMessage): boolean {
    return headers["proxy-authorization"]?.split(" ")[1] === btoa(this.login);
  }

  private async tunnel(request: IncomingMessage, socket: Socket, early: Buffer): Promise<void> {
    if (!this.isOurs(request)) {
      socket.end(
        `HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: ${CHALLENGE}\r\nConnection: close\r\n\r\n`,
      );
      return;
    }
    const target = new URL(`https://${request.url}`);
    const isOwn = await isOwnServer(target, this.host.cache);
    socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    if (early.length > 0) socket.unshift(early);
    if (isOwn) return void pipeline(socket, connect({ ...LOOPBACK, port: portOf(target) }), socket, ignore);

    await once(socket, "readable");
    const first: Buffer | null = socket.read();
    if (!first) return void socket.destroy();
    socket.unshift(first);
    const isTls = first[0] === TLS_HANDSHAKE;
    const secureContext = isTls && this.authority.contextFor(target.hostname.replace(/^\[|\]$/g, ""));
    const inner = secureContext ? new TLSSocket(socket, { isServer: true, secureContext }) : socket;
    this.tunnels.set(inner, `${isTls ? "https" : "http"}://${request.url}`);
    this.server.emit("connection", inner);
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const origin = this.tunnels.get(request.socket);
    if (origin === undefined && !this.isOurs(request)) {
      return void response.writeHead(407, { "proxy-authenticate": CHALLENGE }).end();
    }
    if (request.headers.upgrade?.toLowerCase() === "websocket") {
      return refuse(response, 403, failure("Network access denied: the network policy carries no WebSockets"));
    }
    const url = new URL((origin ?? "") + request.url);
    const head = { method: request.method ?? "GET", url: url.href, headers: wire.pairsOf(request.rawHeaders) };
    const isOwn = url.protocol === "http:" && (await isOwnServer(url, this.host.cache));
    const onward = isOwn ? this.toOwnServer(url, head) : this.toWorkspace(head);
    response.on("close", () => response.writableFinished || onward.destroy());
    request.pipe(onward.on("error", ignore));

    const [reply] = (await once(onward, "response")) as [IncomingMessage];
    const { statusCode: status = 502, statusMessage: statusText = "", rawHeaders } = reply;
    const answer = isOwn
      ? { status, statusText, headers: wire.endToEnd(wire.pairsOf(rawHeaders)) }
      : (wire.decodeHead(reply.headers[wire.HEAD_HEADER] as string) as wire.ResponseHead | undefined);
    if (!answer) return refuse(response, status, await text(reply));
    pipeline(reply, writeHead(response, answer), ignore);
  }

  private toOwnServer(url: URL, { method, headers }: wire.RequestHead): ClientRequest {
    const passed = [...wire.endToEnd(headers).flat(), "host", url.host];
    const path = url.pathname + url.search;
    return http.request({ ...LOOPBACK, port: portOf(url), method, path, headers: passed, agent: false });
  }

  private toWorkspace(head: wire.RequestHead): ClientRequest {
    const headers = { authorization: `Bearer ${this.host.token}`, [wire.HEAD_HEADER]: wire.encodeHead(head) };
    const { agent, outbound } = this;
    return this.transport.request(outbound.href, { method: "POST", headers, agent, maxHeaderSize: MAX_HEAD_BYTES });
  }
}

/** Gives the variables that send a command's requests through it. */
export async function startProxy(host: ProxyHost): Promise<Record<string, string>> {
  const { server, authority, login } = new OutboundProxy(host);
  const certificate = join(host.cache, "proxy-ca.pem");
  await writeFile(certificate, authority.certificate);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://${login}@127.0.0.1:${(server.address() as AddressInfo).port}`;
  const routes = { http_proxy: url, https_proxy: url, no_proxy: "" };
  return {
    ...routes,
    ...Object.fromEntries(Object.entries(routes).map(([name, value]) => [name.toUpperCase(), value])),
    ...wire.trusting(certificate),
    GIT_HTTP_PROXY_AUTHMETHOD: "basic",
    NODE_USE_ENV_PROXY: "1",
  };
}
