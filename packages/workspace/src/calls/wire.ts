/**
 * The messages of a connection. Each is a line of JSON, followed by as many raw bytes as its `$bytes` says. A value that
 * JSON lacks is written `{ $: kind, v }`, and the bytes of all its arrays follow the line in order.
 */
import { type ErrorCode, type ErrorDetails, WorkspaceError } from "../../../core/src/errors.ts";
import { isPlain } from "./traits.ts";

export const WIRE_TYPE = "application/x-workspace-calls";
// Constants in the client are literals: a bundler keeps a product, even in a page that never connects.
/** 32 MiB, as in Workers RPC. Larger data travels as a stream. */
export const MAX_MESSAGE_BYTES = 33_554_432;
export const KEEP_ALIVE_MS = 15_000;
/** The 512 levels that stored JSON may have, and room for what a call wraps around it. */
const MAX_DEPTH = 528;
const NEWLINE = 10;

/** What the workspace sends in answer to one call. The last is `result`, `end` or `error`. */
export type Answer =
  | { kind: "alive" }
  /** Where to send the call's input stream. */
  | { kind: "input"; id: string }
  | { kind: "callback"; index: number; args: unknown[] }
  | { kind: "result"; value?: unknown }
  /** The result is a sequence. Its items follow, and then `end`. */
  | { kind: "start"; value: Record<string, unknown> }
  | { kind: "item"; value: unknown }
  | { kind: "end" }
  | ({ kind: "error"; code: ErrorCode; message: string } & ErrorDetails);

export type Callback = (...args: unknown[]) => unknown;

const tooDeep = (): Error => new WorkspaceError("EINVAL", "a value is nested more than 512 deep, or is circular");
const mapValues = (object: object, change: (value: unknown, key: string) => unknown): object =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

export function asBytes(value: unknown): Uint8Array | undefined {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : undefined;
}

function join(parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** The functions in `message` are added to `callbacks`, and are refused if there is no such list. */
export function encode(message: object, callbacks?: Callback[]): Uint8Array<ArrayBuffer> {
  const tail: Uint8Array[] = [];
  function pack(value: unknown, key: string, depth: number): unknown {
    if (value === undefined) return { $: "undefined" };
    if (typeof value === "number") return Number.isFinite(value) ? value : { $: "number", v: String(value) };
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (depth > MAX_DEPTH) throw tooDeep();
    if (Array.isArray(value)) return Array.from(value, (item) => pack(item, key, depth + 1));
    if (value instanceof Date) return { $: "date", v: String(value.getTime()) };
    if (value instanceof RegExp) return { $: "regexp", v: `${value.flags}/${value.source}` };
    if (typeof value === "function" && callbacks) return { $: "callback", v: callbacks.push(value as Callback) - 1 };
    const bytes = asBytes(value);
    if (bytes) {
      tail.push(bytes);
      return { $: "bytes", v: bytes.length };
    }
    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON === "function") return pack(toJSON.call(value), key, depth + 1);
    if (!isPlain(value)) {
      const kind = Object.prototype.toString.call(value).slice(8, -1).toLowerCase();
      throw new WorkspaceError("EINVAL", `${key}: this ${kind} cannot be sent over a connection`);
    }
    const fields = mapValues(value, (field, name) => pack(field, name, depth + 1));
    return "$" in fields ? { $: "object", v: fields } : fields;
  }
  const fields = pack(message, "", 0) as object;
  const $bytes = tail.reduce((sum, part) => sum + part.length, 0);
  return join([new TextEncoder().encode(`${JSON.stringify({ ...fields, $bytes })}\n`), ...tail]);
}

function decode(fields: object, tail: Uint8Array, callbackAt?: (index: number) => Callback): object {
  let at = 0;
  function unpack(value: unknown, depth: number): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (depth > MAX_DEPTH + 1) throw tooDeep();
    const inner = (part: unknown): unknown => unpack(part, depth + 1);
    if (Array.isArray(value)) return value.map(inner);
    if (!("$" in value)) return mapValues(value, inner);
    const { $: kind, v } = value as { $: unknown; v?: unknown };
    if (kind === "undefined") return undefined;
    if (kind === "number") return Number(v);
    if (kind === "date") return new Date(Number(v));
    if (kind === "object" && isPlain(v)) return mapValues(v, inner);
    if (kind === "callback" && callbackAt) return callbackAt(Number(v));
    if (kind === "regexp" && typeof v === "string") return new RegExp(v.slice(v.indexOf("/") + 1), v.split("/")[0]);
    if (kind !== "bytes" || typeof v !== "number" || !(v >= 0 && at + v <= tail.length)) {
      throw new SyntaxError("a value is of no known kind");
    }
    at += v;
    return v === tail.length ? tail : tail.slice(at - v, at);
  }
  return mapValues(fields, (value) => unpack(value, 1));
}

/** Takes messages from a body, and reads no more of it than the next one needs. */
export class MessageReader {
  private rest: Uint8Array = new Uint8Array();

  constructor(
    private readonly read: () => Promise<Uint8Array | undefined>,
    private readonly maxBytes = Number.POSITIVE_INFINITY,
  ) {}

  /** Throws a SyntaxError if the body ends early, or is not a message. */
  async next(callbackAt?: (index: number) => Callback): Promise<object> {
    const line = await this.take((piece) => piece.indexOf(NEWLINE) + 1 || undefined, this.maxBytes);
    const { $bytes = 0, ...fields } = { ...JSON.parse(new TextDecoder().decode(line)) };
    const end = (piece: Uint8Array, taken: number) => (taken + piece.length >= $bytes ? $bytes - taken : undefined);
    const tail = $bytes > 0 ? await this.take(end, this.maxBytes - line.length) : new Uint8Array();
    if (tail.length !== $bytes) throw new SyntaxError("the bytes of a message are missing");
    return decode(fields, tail, callbackAt);
  }

  private async take(
    endIn: (piece: Uint8Array, taken: number) => number | undefined,
    maxBytes: number,
  ): Promise<Uint8Array> {
    const parts: Uint8Array[] = [];
    let taken = 0;
    for (let piece: Uint8Array | undefined = this.rest; piece; piece = await this.read()) {
      const end = endIn(piece, taken);
      parts.push(piece.subarray(0, end));
      this.rest = piece.subarray(end ?? piece.length);
      taken += end ?? piece.length;
      if (taken > maxBytes) throw new WorkspaceError("E2BIG", `a call is at most ${this.maxBytes} bytes`);
      if (end !== undefined) break;
    }
    return join(parts);
  }
}
