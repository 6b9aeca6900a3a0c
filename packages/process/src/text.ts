/**
 * Text that loses no bytes. Words, paths and variables are strings, yet may hold any bytes. So a byte
 * that is not UTF-8 travels as a lone surrogate, U+DC80 to U+DCFF, as it does in the store's names.
 */
import { Buffer, isUtf8 } from "node:buffer";

const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /[\udc80-\udcff]/u;
const UNITS_PER_CALL = 8192;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });

export const toLatin1 = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
export const fromLatin1 = (latin1: string): Uint8Array => Buffer.from(latin1, "latin1");

export const byteLength = (text: string): number => Buffer.byteLength(text);

export const compare = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

export function decodeText(bytes: Uint8Array): string {
  if (isUtf8(bytes)) return decoder.decode(bytes);
  let text = "";
  let units: number[] = [];
  for (let at = 0; at < bytes.length; ) {
    const lead = bytes[at] ?? 0;
    const length = sequenceLength(bytes, at);
    if (length <= 1) units.push(length === 1 ? lead : ESCAPE_BASE + lead);
    else {
      let point = lead & (0xff >> (length + 1));
      for (let i = 1; i < length; i++) point = (point << 6) | ((bytes[at + i] ?? 0) & 0x3f);
      units.push(point);
    }
    at += length || 1;
    if (units.length === UNITS_PER_CALL) {
      text += String.fromCodePoint(...units);
      units = [];
    }
  }
  return text + String.fromCodePoint(...units);
}

export function encodeText(text: string): Uint8Array {
  if (!ESCAPED_BYTE.test(text)) return encoder.encode(text);
  const bytes = new Uint8Array(Buffer.byteLength(text));
  let size = 0;
  for (let at = 0; at < text.length; at++) {
    const point = text.codePointAt(at) ?? 0;
    if (point < 0x80 || (point >= ESCAPE_BASE + 0x80 && point <= ESCAPE_BASE + 0xff)) {
      bytes[size++] = point & 0xff;
      continue;
    }
    const more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes[size++] = (0xff << (7 - more)) | (point >> (6 * more));
    for (let i = more - 1; i >= 0; i--) bytes[size++] = 0x80 | ((point >> (6 * i)) & 0x3f);
    if (more === 3) at++;
  }
  return bytes.subarray(0, size);
}

/** The length of the well-formed UTF-8 sequence at `at`, or 0. */
function sequenceLength(bytes: Uint8Array, at: number): number {
  const lead = bytes[at] ?? 0;
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // These bounds rule out overlong forms, surrogates and what lies past U+10FFFF.
  const second = bytes[at + 1] ?? 0;
  if (second < (lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80)) return 0;
  if (second > (lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf)) return 0;
  for (let i = 2; i < length; i++) if (((bytes[at + i] ?? 0) & 0xc0) !== 0x80) return 0;
  return length;
}

export const concat = (pieces: Uint8Array[]): Uint8Array =>
  pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces);
