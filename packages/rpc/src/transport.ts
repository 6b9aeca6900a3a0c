/**
 * Carries a capnweb session on any socket, and lets through only plain calls on the main object and their
 * answers. capnweb's stubs, pipelines, maps and streams would each let a peer make this side hold memory.
 */
import type { RpcTransportWithCustomEncoding } from "capnweb";
import { decodeFrame, encodeFrame, malformed } from "./frame.ts";
import { CloseCode } from "./protocol.ts";
import { CallWindow, costOf } from "./window.ts";

export interface FrameSocket {
  send(frame: Uint8Array): void;
  close(code: number, reason: string): void;
}

const MAX_CLOSE_REASON = 120;

export class FrameTransport implements RpcTransportWithCustomEncoding {
  readonly encodingLevel = "jsonCompatibleWithBytes";
  /** The bytes of the peer's calls, and of their answers, until it releases them. */
  heldBytes = 0;
  private readonly inbox: unknown[] = [];
  private reader?: { resolve(message: unknown): void; reject(error: Error): void };
  private failure?: Error;
  /** A call waits here for its `pull`, which follows at once, so that the two share a frame. */
  private unsent: unknown[] = [];
  /** The peer's calls whose results it has not released, by capnweb's export id. */
  private readonly served = new Map<unknown, { cost: number; bytes: number; answered: boolean }>();
  private lastServed = 0;
  private readonly window = new CallWindow();

  constructor(private readonly socket: FrameSocket) {}

  /** Takes a frame from the socket, and keeps views of it. A bad one closes the socket. */
  deliver(frame: Uint8Array): void {
    if (this.failure) return;
    try {
      for (const message of decodeFrame(frame)) {
        this.admit(message);
        if (this.reader) this.reader.resolve(message);
        else this.inbox.push(message);
        this.reader = undefined;
      }
    } catch (error) {
      this.abort(error);
    }
  }

  /** The socket is gone: every open call, and every later one, rejects with `error`. */
  fail(error: Error): void {
    this.failure ??= error;
    this.inbox.length = 0;
    this.reader?.reject(this.failure);
    this.reader = undefined;
  }

  send(message: unknown): void {
    const [kind, id] = message as unknown[];
    // The close frame tells the reason for an abort.
    if (this.failure || kind === "abort") return;
    const call = kind === "resolve" || kind === "reject" ? this.served.get(id) : undefined;
    if (call) call.answered = true;
    // Calls made in one tick all come before their pulls, and together they could pass the limit of a frame.
    if (kind !== "pull") this.flush();
    this.unsent.push(message);
    if (kind !== "push") this.flush(call);
  }

  private flush(answering?: { bytes: number }): void {
    if (this.unsent.length === 0 || this.failure) return;
    const frame = encodeFrame(this.unsent);
    this.unsent = [];
    if (answering) {
      answering.bytes += frame.length;
      this.heldBytes += frame.length;
    }
    try {
      this.socket.send(frame);
    } catch (cause) {
      this.fail(Object.assign(new Error("the socket is closed", { cause }), { code: "ECONNRESET" }));
    }
  }

  receive(): Promise<unknown> {
    if (this.failure) return Promise.reject(this.failure);
    if (this.inbox.length > 0) return Promise.resolve(this.inbox.shift());
    return new Promise((resolve, reject) => {
      this.reader = { resolve, reject };
    });
  }

  abort(reason: unknown): void {
    if (this.failure) return;
    const error = reason instanceof Error ? reason : new Error(String(reason));
    this.fail(error);
    this.socket.close(CloseCode.badFrame, error.message.replace(/[^ -~]/g, "?").slice(0, MAX_CLOSE_REASON));
  }

  private admit(message: unknown): void {
    const [kind, subject, value] = listOf(message);
    if (kind === "push") {
      const [form, target, path, parts] = listOf(subject);
      const [method, ...deeper] = listOf(path);
      if (form !== "pipeline" || target !== 0 || typeof method !== "string" || deeper.length > 0) {
        throw malformed("not a call on the main object");
      }
      const bytes = partBytes(parts);
      const cost = costOf(method, bytes);
      if (!this.window.tryEnter(cost)) throw malformed("too many calls are open");
      this.served.set(++this.lastServed, { cost, bytes, answered: false });
      this.heldBytes += bytes;
    } else if (kind === "pull") {
      if (!this.served.has(subject)) throw malformed("a pull of no open call");
    } else if (kind === "release") {
      const call = this.served.get(subject);
      if (!call?.answered || value !== 1) throw malformed("a release of no answered call");
      this.served.delete(subject);
      this.window.leave(call.cost);
      this.heldBytes -= call.bytes;
    } else if (kind === "resolve" && subject !== 0 && listOf(value).length === 1) {
      partBytes(listOf(value)[0]);
    } else if (kind !== "reject" || subject === 0 || !isPlainError(value)) {
      throw malformed("not a message of this protocol");
    }
  }
}

function listOf(value: unknown): unknown[] {
  if (!Array.isArray(value)) throw malformed("expected a list");
  return value;
}

function partBytes(parts: unknown): number {
  let total = 0;
  for (const part of listOf(parts)) {
    const [tag, bytes, ...rest] = listOf(part);
    if (tag !== "bytes" || !(bytes instanceof Uint8Array) || rest.length > 0) throw malformed("expected bytes");
    total += bytes.length;
  }
  return total;
}

function isPlainError(value: unknown): boolean {
  const [tag, name, message, , fields] = listOf(value);
  return tag === "error" && [name, message, ...Object.values(fields ?? {})].every((text) => typeof text === "string");
}
