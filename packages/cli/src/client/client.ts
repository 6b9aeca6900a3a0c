/** HTTP to one workspace. On node:http, because fetch gives up on a reply that takes five minutes. */
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { CliError, codeOf, messageOf, unless, usageError } from "../errors.ts";
import { warnIfBehind } from "./behind.ts";

const CONNECT_MS = 10_000;
/** An idle connection is dropped here before workerd drops it, at five seconds, under a new request. */
const IDLE_MS = 2_000;

export interface Call {
  query?: Record<string, string | string[] | number | boolean | undefined>;
  headers?: Record<string, string>;
  json?: unknown;
  body?: Readable | Uint8Array;
  /** Error statuses whose reply is wanted as it is. */
  takes?: number[];
}

/** A name as one part of a route. */
export function segment(name: string): string {
  // However they are escaped, a URL takes these for a step to another route.
  if (name === "" || name === "." || name === "..") throw usageError(`"${name}" cannot be used as a name`);
  return encodeURIComponent(name);
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

export class Client {
  readonly #transport;
  readonly #agent;

  constructor(
    readonly serverUrl: string,
    readonly workspace: string,
    readonly token: string,
  ) {
    this.#transport = serverUrl.startsWith("https:") ? https : http;
    this.#agent = new this.#transport.Agent({ keepAlive: true, timeout: IDLE_MS });
  }

  get url(): string {
    return `${this.serverUrl}/c/${encodeURIComponent(this.workspace)}`;
  }

  /** The reply to a route of the workspace, unread. An error status is thrown. */
  send(method: string, route: string, call?: Call): Promise<IncomingMessage> {
    return this.#send(method, this.url + route, call);
  }

  async json<T>(method: string, route: string, call?: Call): Promise<T> {
    return this.#read(await this.send(method, route, call));
  }

  /** Fails if the address or the token is wrong. A grant that may not see the status has still been recognised. */
  async check(): Promise<void> {
    await this.json("GET", "/status").catch(unless("FORBIDDEN"));
  }

  /** A route of the server, outside any workspace. */
  async serverJson<T>(route: string): Promise<T> {
    return this.#read(await this.#send("GET", this.serverUrl + route));
  }

  /** A reply's bytes. One that is cut short fails, and says so. */
  async *bytes(response: IncomingMessage): AsyncGenerator<Buffer> {
    try {
      yield* response;
    } catch (error) {
      throw this.#lost(error);
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  async #read<T>(response: IncomingMessage): Promise<T> {
    const value = parseJson(await text(this.bytes(response)));
    if (value === undefined)
      throw new CliError("EPROTO", `${this.serverUrl} did not answer as a workspace server does`);
    warnIfBehind(Object(value));
    return value as T;
  }

  #lost(error: unknown): CliError {
    return new CliError("CONNECTION_LOST", `lost the connection to ${this.serverUrl} (${messageOf(error)})`);
  }

  #unreachable(error: unknown): CliError {
    const why = codeOf(error) ?? messageOf(error);
    return new CliError("UNREACHABLE", `cannot reach ${this.serverUrl} (${why}); is the server running?`);
  }

  async #refusal(response: IncomingMessage): Promise<CliError> {
    const body = parseJson(await text(this.bytes(response))) as { error?: { code?: string; message?: string } } | null;
    if (response.statusCode === 401) {
      return new CliError("UNAUTHORIZED", `${this.serverUrl} refused the token (401); check DWS_TOKEN or --token-file`);
    }
    const { code = "EPROTO", message } = body?.error ?? {};
    return new CliError(code, message ?? `${this.serverUrl} answered ${response.statusCode} ${response.statusMessage}`);
  }

  async #send(method: string, url: string, call: Call = {}): Promise<IncomingMessage> {
    const { query = {}, headers, json, body, takes = [] } = call;
    const given = Object.entries(query).flatMap(([name, values]) =>
      [values ?? []].flat().map((value) => [name, value]),
    );
    const search = given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
    const request = this.#transport.request(search ? `${url}?${search}` : url, {
      method,
      agent: this.#agent,
      headers: {
        authorization: `Bearer ${this.token}`,
        ...(json === undefined ? {} : { "content-type": "application/json" }),
        ...headers,
      },
    });
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      let connected = false;
      request.once("socket", (socket) => {
        connected = !socket.connecting;
        if (connected) return;
        const deadline = setTimeout(() => request.destroy(new Error("timed out")), CONNECT_MS).unref();
        socket.once("connect", () => {
          connected = true;
          clearTimeout(deadline);
        });
      });
      request.once("response", resolve);
      request.on("error", (error) => reject(connected ? this.#lost(error) : this.#unreachable(error)));
      if (body === undefined || body instanceof Uint8Array) {
        request.end(json === undefined ? body : JSON.stringify(json));
        return;
      }
      body.pipe(request);
      // The request is cut off, not ended, so that the server keeps no part of the body.
      body.on("error", (error) => {
        reject(error);
        request.destroy();
      });
    });
    const status = response.statusCode ?? 500;
    if (status >= 300 && !takes.includes(status)) throw await this.#refusal(response);
    return response;
  }
}
