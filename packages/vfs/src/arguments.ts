/** Checks and conversions for what callers pass to `fs`. */

import { WorkspaceError } from "../../core/src/errors.ts";
import { FsError, fromByteString, fromHex, type Time, timeFromMs, toByteString, toHex } from "../../dofs/src/index.ts";
import type { FileData, TextEncoding, TimeLike } from "./types.ts";

const MAX_TIME_MS = 8.64e15;
const encoder = new TextEncoder();
/** Like `node:fs`, it keeps a byte order mark. */
const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });

interface TextCodec {
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
}

const utf8: TextCodec = { encode: (text) => encoder.encode(text), decode: (bytes) => decoder.decode(bytes) };

const TEXT_CODECS: Record<TextEncoding, TextCodec> = {
  utf8,
  "utf-8": utf8,
  latin1: { encode: fromByteString, decode: toByteString },
  base64: {
    encode(text) {
      try {
        return fromByteString(atob(text));
      } catch {
        throw new FsError("EINVAL", "the data is not base64");
      }
    },
    decode: (bytes) => btoa(toByteString(bytes)),
  },
  hex: {
    encode(text) {
      if (text.length % 2 || /[^0-9a-f]/i.test(text)) throw new FsError("EINVAL", "the data is not hex");
      return fromHex(text);
    },
    decode(bytes) {
      let text = "";
      for (let at = 0; at < bytes.length; at += 65_536) text += toHex(bytes.subarray(at, at + 65_536));
      return text;
    },
  },
};

export const ENCODINGS = Object.keys(TEXT_CODECS);

export function textCodec(encoding?: TextEncoding | null): TextCodec {
  const name = encoding ?? "utf8";
  if (Object.hasOwn(TEXT_CODECS, name)) return TEXT_CODECS[name];
  throw new FsError("EINVAL", `unknown encoding "${name}"; use utf8, latin1, base64 or hex`);
}

export const isFileData = (data: unknown): data is FileData =>
  typeof data === "string" || data instanceof ArrayBuffer || ArrayBuffer.isView(data);

export function toBytes(data: unknown, encoding?: TextEncoding | null): Uint8Array {
  if (typeof data === "string") return textCodec(encoding).encode(data);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  throw new FsError("EINVAL", "the data must be a string, bytes or a stream of them");
}

export function toMode(mode: number | string): number {
  const value = typeof mode === "string" && /^[0-7]+$/.test(mode) ? Number.parseInt(mode, 8) : mode;
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= 0o177777) return value & 0o7777;
  throw new FsError("EINVAL", `${String(mode)} is not a file mode, such as 0o644`);
}

export function toTime(time: TimeLike): Time {
  const ms = time instanceof Date ? time.getTime() : typeof time === "number" ? time * 1000 : Number.NaN;
  if (!(Math.abs(ms) <= MAX_TIME_MS)) throw new FsError("EINVAL", "a time must be a Date or seconds since 1970");
  return timeFromMs(ms);
}

export function toCount(name: string, value: number, min = 0, max = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  throw new FsError("EINVAL", `${name} must be a whole number ${range}, not ${String(value)}`);
}

export const appends = (flag: string | undefined): boolean => flag?.includes("a") ?? false;

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new WorkspaceError("ABORT_ERR", "the operation was aborted", { cause: signal.reason });
}
