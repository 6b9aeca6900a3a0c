/**
 * One WebSocket message: a big-endian 32-bit length, that many bytes of JSON, then raw bytes. The JSON is a list
 * of capnweb messages in which each `["bytes", data]` has become `["bytes", length]`.
 */
import { MAX_MESSAGE_BYTES } from "./protocol.ts";

const LENGTH_BYTES = 4;
const MAX_HEADER_BYTES = 64 * 1024;
const MAX_HEADER_DEPTH = 8;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export class WireError extends Error {
  override readonly name = "WireError";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const malformed = (what: string): WireError => new WireError("EPROTO", `malformed message: ${what}`);

export function encodeFrame(messages: unknown[]): Uint8Array {
  const parts: Uint8Array[] = [];
  const detach = (value: unknown): unknown => {
    if (!(value instanceof Uint8Array)) return Array.isArray(value) ? value.map(detach) : value;
    parts.push(value);
    return value.length;
  };
  const header = encoder.encode(JSON.stringify(detach(messages)));
  const frame = new Uint8Array(parts.reduce((sum, part) => sum + part.length, LENGTH_BYTES + header.length));
  new DataView(frame.buffer).setUint32(0, header.length);
  let at = LENGTH_BYTES;
  for (const part of [header, ...parts]) {
    frame.set(part, at);
    at += part.length;
  }
  return frame;
}

/** The bytes in the result are views of `frame`. Throws nothing but a `WireError`. */
export function decodeFrame(frame: Uint8Array): unknown[] {
  if (frame.length > MAX_MESSAGE_BYTES) throw malformed(`a frame is at most ${MAX_MESSAGE_BYTES} bytes`);
  if (frame.length < LENGTH_BYTES) throw malformed("the frame has no header");
  const headerBytes = new DataView(frame.buffer, frame.byteOffset).getUint32(0);
  if (headerBytes > MAX_HEADER_BYTES) throw malformed("the header is too long");
  let at = LENGTH_BYTES;
  const take = (length: unknown): Uint8Array => {
    if (typeof length !== "number" || !Number.isInteger(length) || length < 0 || at + length > frame.length) {
      throw malformed("a length does not fit the frame");
    }
    at += length;
    return new Uint8Array(frame.buffer, frame.byteOffset + at - length, length);
  };
  const attach = (value: unknown, depth: number): void => {
    if (!Array.isArray(value)) return;
    if (depth > MAX_HEADER_DEPTH) throw malformed("the header is nested too deeply");
    if (value[0] === "bytes") value[1] = take(value[1]);
    else for (const item of value) attach(item, depth + 1);
  };
  const messages = parseJson(take(headerBytes));
  if (!Array.isArray(messages)) throw malformed("the header is not a list");
  attach(messages, 0);
  if (at !== frame.length) throw malformed("the frame has bytes left over");
  return messages;
}

export function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(decoder.decode(bytes));
  } catch {
    // The parser's own message would quote the input, which may hold a command's secrets.
    throw malformed("not JSON in UTF-8");
  }
}
