/** `Buffer` and the text codecs. The host does the conversions, which are slow in QuickJS. */
import { Buffer } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { ask, coded, define, refuse, wrongType } from "./host.ts";

const { from, isEncoding, byteLength } = Buffer;
const known = (encoding: unknown): boolean => isEncoding(encoding as string) || encoding === "base64url";

function checked(encoding: unknown): unknown {
  if (encoding && !known(encoding)) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return encoding || "utf8";
}

Object.assign(Buffer, {
  isEncoding: known,
  from(value: unknown, ...rest: unknown[]): Buffer {
    if (typeof value === "string")
      return from(ask<ArrayBuffer>("encode", [value, checked(typeof rest[0] === "string" && rest[0])]));
    if (typeof value === "object" && value !== null) return Reflect.apply(from, Buffer, [value, ...rest]);
    throw wrongType(
      "first",
      "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object",
      value,
    );
  },
  byteLength: (value: string | Uint8Array, encoding?: BufferEncoding): number =>
    typeof value === "string" ? Buffer.from(value, encoding).length : byteLength(value),
});
Buffer.prototype.toString = function (this: Buffer, encoding?: string, start = 0, end = this.length): string {
  return ask(
    "decode",
    [checked(encoding)],
    Uint8Array.prototype.subarray.call(this, Math.max(0, start), Math.max(0, end)),
  );
};
// The library tells a Buffer by this property, which would be listed among its keys.
define(Buffer.prototype, { _isBuffer: true });

export function bytesOf(data: unknown, encoding?: string | null, name = "data"): Buffer {
  if (typeof data === "string") return Buffer.from(data, (encoding ?? undefined) as BufferEncoding);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  throw wrongType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

export const isUtf8 = (bytes: Uint8Array): boolean => Buffer.from(bytesOf(bytes).toString()).equals(bytes);

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array {
    return new Uint8Array(Buffer.from(String(text)).buffer);
  }

  encodeInto(): never {
    return refuse("TextEncoder.encodeInto");
  }
}

export class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  readonly #decoder = new StringDecoder();
  #begun = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) refuse(`a TextDecoder for ${label}`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(data: ArrayBuffer | Uint8Array = new Uint8Array(), { stream = false } = {}): string {
    const bytes = data instanceof ArrayBuffer ? Buffer.from(data) : bytesOf(data);
    if (this.fatal && stream) refuse("a fatal TextDecoder that streams");
    if (this.fatal && !isUtf8(bytes)) {
      throw coded(TypeError, "ERR_ENCODING_INVALID_ENCODED_DATA", "The encoded data was not valid for encoding utf-8");
    }
    const text = stream ? this.#decoder.write(bytes) : this.#decoder.end(bytes);
    const hasMark = !this.#begun && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#begun = stream && (this.#begun || text !== "");
    return hasMark ? text.slice(1) : text;
  }
}

const invalid = (message: string): Error =>
  Object.assign(new Error(message), { name: "InvalidCharacterError", code: 5 });

export function btoa(text: unknown): string {
  if (/[\u0100-\uffff]/.test(String(text))) throw invalid("Invalid character");
  return Buffer.from(String(text), "latin1").toString("base64");
}

export function atob(text: unknown): string {
  const packed = String(text).replace(/[\t\n\f\r ]/g, "");
  const digits = packed.length % 4 === 0 ? packed.replace(/==?$/, "") : packed;
  if (/[^A-Za-z0-9+/]/.test(digits)) throw invalid("Invalid character");
  if (digits.length % 4 === 1) throw invalid("The string to be decoded is not correctly encoded.");
  return Buffer.from(digits, "base64").toString("latin1");
}
