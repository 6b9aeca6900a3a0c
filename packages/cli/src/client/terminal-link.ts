/** The client of `GET /terminal`. After a cut link it dials again, and no input or output is lost or repeated. */
import { randomUUID } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { CliError } from "../errors.ts";
import type { Client } from "./client.ts";

const PING_MS = 5000;
const PAUSE_MS = { first: 50, last: 2000 };
const GIVE_UP_AFTER_MS = 10 * 60_000;
/** A backend may have to start first. */
const HANDSHAKE_MS = { first: 180_000, later: 10_000 };
const INPUT_WINDOW_BYTES = 256 * 1024;
const SEQ_BYTES = 4;

export interface TerminalEnds {
  input: Readable;
  output: Writable;
  size(): { cols: number; rows: number };
  /** Hears that the link was lost. */
  onCut(): void;
}

type Message =
  | { type: "open" }
  | { type: "typed"; offset: number }
  | { type: "exit"; exitCode: number }
  | { type: "error"; code: string; message: string };

function errorIn(body: string): { code?: string; message?: string } {
  try {
    return Object(JSON.parse(body).error);
  } catch {
    return {};
  }
}

export class TerminalLink {
  private readonly writer = randomUUID();
  private socket?: WebSocket;
  private wasOpen = false;
  private isLeft = false;
  /** The last output that was shown. */
  private seq = 0;
  /** The input that the terminal has not confirmed, and where it starts. */
  private untaken = Buffer.alloc(0);
  private offset = 0;

  constructor(
    private readonly client: Client,
    private readonly query: { id: string } & Record<string, string | number | undefined>,
    private readonly ends: TerminalEnds,
  ) {}

  /** Gives the exit code, or undefined after `leave`. */
  async run(): Promise<number | undefined> {
    let [pauseMs, lostAt] = [PAUSE_MS.first, Date.now()];
    while (!this.isLeft) {
      const outcome = await this.attend();
      if (typeof outcome === "number") return outcome;
      if (this.isLeft) break;
      if (outcome === "cut") {
        [pauseMs, lostAt] = [PAUSE_MS.first, Date.now()];
        this.ends.onCut();
      } else if (!this.wasOpen || Date.now() - lostAt > GIVE_UP_AFTER_MS) {
        throw new CliError("UNREACHABLE", `cannot reach ${this.client.serverUrl} (${outcome.message})`);
      }
      await sleep(pauseMs);
      pauseMs = Math.min(2 * pauseMs, PAUSE_MS.last);
    }
    return undefined;
  }

  type(data: Buffer): void {
    this.untaken = Buffer.concat([this.untaken, data]);
    if (this.untaken.length > INPUT_WINDOW_BYTES) this.ends.input.pause();
    this.send(data);
  }

  resize(): void {
    this.send(JSON.stringify({ type: "resize", ...this.ends.size() }));
  }

  /** The terminal runs on. */
  leave(): void {
    this.isLeft = true;
    this.socket?.terminate();
  }

  private send(data: Buffer | string): void {
    if (this.socket?.readyState === WebSocket.OPEN && data.length > 0) this.socket.send(data);
  }

  /** One socket's life. It gives an Error if the socket never opened, and throws the workspace's refusal. */
  private attend(): Promise<number | "cut" | Error> {
    const { client, writer, offset, wasOpen } = this;
    const asked = wasOpen ? { id: this.query.id, after: this.seq } : { ...this.query, ...this.ends.size() };
    const given = Object.entries({ ...asked, writer, offset }).filter(([, value]) => value !== undefined);
    const search = given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
    const socket = new WebSocket(`${client.url.replace(/^http/, "ws")}/terminal?${search}`, {
      headers: { authorization: `Bearer ${client.token}` },
      handshakeTimeout: wasOpen ? HANDSHAKE_MS.later : HANDSHAKE_MS.first,
    });
    this.socket = socket;
    let isAlive = true;
    const pings = setInterval(() => {
      if (socket.readyState !== WebSocket.OPEN) return;
      if (isAlive) socket.ping();
      else socket.terminate();
      isAlive = false;
    }, PING_MS);

    return new Promise<number | "cut" | Error>((resolve, reject) => {
      let lost: "cut" | Error = new Error("the socket closed");
      socket.on("pong", () => (isAlive = true));
      socket.on("error", (error) => (lost = lost === "cut" ? lost : error)).on("close", () => resolve(lost));
      socket.on("unexpected-response", async (_, reply) => {
        const { statusCode: status = 500 } = reply;
        const { code = "EPROTO", message = `it answered ${status}` } = errorIn(await text(reply).catch(() => ""));
        if (wasOpen && status >= 500) resolve(new Error(message));
        else reject(new CliError(code, message));
      });
      socket.on("open", () => {
        [this.wasOpen, lost] = [true, "cut"];
        this.send(this.untaken);
        if (wasOpen) this.resize();
      });
      socket.on("message", (data: Buffer, isBinary) => {
        isAlive = true;
        if (isBinary) return this.show(data);
        const message: Message = JSON.parse(data.toString());
        if (message.type === "typed") this.taken(message.offset);
        if (message.type === "exit") resolve(message.exitCode);
        if (message.type === "error") reject(new CliError(message.code, message.message));
      });
    }).finally(() => {
      clearInterval(pings);
      socket.removeAllListeners("message").terminate();
    });
  }

  private show(message: Buffer): void {
    const seq = message.readUInt32BE(0);
    this.seq = seq;
    this.ends.output.write(message.subarray(SEQ_BYTES), () => this.send(JSON.stringify({ type: "ack", seq })));
  }

  private taken(offset: number): void {
    this.untaken = this.untaken.subarray(offset - this.offset);
    this.offset = offset;
    if (this.untaken.length <= INPUT_WINDOW_BYTES) this.ends.input.resume();
  }
}
