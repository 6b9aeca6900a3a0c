/** Conversions between byte arrays, byte strings, hex and text. */
import type { ByteString } from "./model.ts";

const HEX_DIGITS = Array.from("0123456789abcdef", (digit) => digit.charCodeAt(0));
const NON_ASCII = /[\u0080-\uffff]/;
const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;
/** A well-formed multi-byte UTF-8 sequence (first group), or any other high byte. */
const HIGH_BYTES =
  /((?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf])|[\x80-\xff]/g;
const ARGUMENTS_PER_CALL = 8192;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });

export function toByteString(bytes: Uint8Array): ByteString {
  let result = "";
  for (let at = 0; at < bytes.length; at += ARGUMENTS_PER_CALL) {
    result += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + ARGUMENTS_PER_CALL));
  }
  return result;
}

export function fromByteString(string: ByteString): Uint8Array {
  const bytes = new Uint8Array(string.length);
  for (let i = 0; i < string.length; i++) bytes[i] = string.charCodeAt(i);
  return bytes;
}

export function toHex(bytes: Uint8Array): string {
  const digits = new Uint8Array(2 * bytes.length);
  for (let i = 0; i < bytes.length; i++) {
    const byte = bytes[i] ?? 0;
    digits[2 * i] = HEX_DIGITS[byte >> 4] ?? 0;
    digits[2 * i + 1] = HEX_DIGITS[byte & 0xf] ?? 0;
  }
  return toByteString(digits);
}

export function fromHex(hex: string): Uint8Array {
  const digit = (code: number): number => (code & 0xf) + 9 * (code >> 6);
  const bytes = new Uint8Array(hex.length / 2);
  for (let i = 0; i < bytes.length; i++) {
    bytes[i] = (digit(hex.charCodeAt(2 * i)) << 4) | digit(hex.charCodeAt(2 * i + 1));
  }
  return bytes;
}

/** Reads a name as UTF-8. A byte that is not UTF-8 becomes a lone surrogate, which `encodeName` turns back. */
export function decodeName(name: ByteString): string {
  return name.replace(HIGH_BYTES, (match, sequence?: string) =>
    sequence ? decoder.decode(fromByteString(sequence)) : String.fromCharCode(ESCAPE_BASE + match.charCodeAt(0)),
  );
}

export function encodeName(text: string): ByteString {
  if (!NON_ASCII.test(text)) return text;
  return text
    .split(ESCAPED_BYTE)
    .map((part, i) =>
      i % 2 ? String.fromCharCode(part.charCodeAt(0) - ESCAPE_BASE) : toByteString(encoder.encode(part)),
    )
    .join("");
}

export function concat(parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
