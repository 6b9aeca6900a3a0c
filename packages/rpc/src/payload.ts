/**
 * A call's arguments, or its result, as parts: JSON first, then the byte arrays that it refers to. capnweb sees
 * only the parts, so it never walks a large value, and no value can carry a stub.
 */
import { malformed, parseJson, WireError } from "./frame.ts";
import { MAX_MESSAGE_BYTES } from "./protocol.ts";

export type Parts = Uint8Array[];

/** Leaves room for the frame's header. */
const MAX_PAYLOAD_BYTES = MAX_MESSAGE_BYTES - 128 * 1024;
const MAX_BYTES_DEPTH = 4;
/** Parsing turns "{}," into some 60 bytes of heap, so the count of values is bounded as well as the text. */
const MAX_JSON_TOKENS = 750_000;
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, OPEN_OBJECT] = Array.from('"\\,[{', (char) => char.charCodeAt(0));

const encoder = new TextEncoder();

export const sizeOf = (parts: Parts): number => parts.reduce((sum, part) => sum + part.length, 0);

/** Only a value that `hasBytes` is searched for byte arrays. Each becomes `{ "$part": index }`. */
export function pack(value: unknown, hasBytes: boolean): Parts {
  const parts: Parts = [];
  const detach = (item: unknown): unknown => {
    if (item instanceof Uint8Array) return { $part: parts.push(item) };
    if (Array.isArray(item)) return item.map(detach);
    if (typeof item !== "object" || item === null) return item;
    const fields: Record<string, unknown> = { ...item };
    for (const key in fields) if (typeof fields[key] === "object") fields[key] = detach(fields[key]);
    return fields;
  };
  const json = encoder.encode(JSON.stringify((hasBytes ? detach(value) : value) ?? null));
  parts.unshift(json);
  if (sizeOf(parts) > MAX_PAYLOAD_BYTES) {
    throw new WireError("E2BIG", `a message of ${sizeOf(parts)} bytes is over the limit of ${MAX_PAYLOAD_BYTES}`);
  }
  return parts;
}

export function unpack(parts: Parts, hasBytes: boolean): unknown {
  const [json] = parts;
  if (!json) throw malformed("no payload");
  if (json.length > MAX_JSON_TOKENS && countTokens(json) > MAX_JSON_TOKENS) throw malformed("too many values");
  let next = 1;
  const attach = (item: unknown, depth: number): unknown => {
    if (typeof item !== "object" || item === null || depth > MAX_BYTES_DEPTH) return item;
    // Each part is used once, or a small frame could stand for a large value.
    if ("$part" in item) return item.$part === next ? parts[next++] : undefined;
    // A list of hashes or sizes holds no bytes, and is long.
    if (Array.isArray(item) && !item.some((each) => typeof each === "object")) return item;
    const fields = item as Record<string, unknown>;
    for (const key of Object.keys(fields)) fields[key] = attach(fields[key], depth + 1);
    return item;
  };
  const value = parseJson(json);
  return hasBytes ? attach(value, 0) : value;
}

function countTokens(json: Uint8Array): number {
  let tokens = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) tokens++;
    else if (byte === QUOTE) for (at++; at < json.length && json[at] !== QUOTE; at++) if (json[at] === BACKSLASH) at++;
  }
  return tokens;
}
