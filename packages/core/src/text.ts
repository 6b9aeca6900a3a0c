/**
 * The one reading of a file as text: by its BOM, else as UTF-8, else as Windows-1252. The tools, `grep`, patches, merges
 * and the page all use it, so that none of them misses what another shows. It runs on any runtime.
 */
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { windows1252fromString, windows1252toString } from "@exodus/bytes/single-byte.js";
import { concat, decodeName, encodeName, fromByteString, toByteString, viewOf } from "../../dofs/src/bytes.ts";

export const FILE_ENCODINGS = ["utf-8", "utf-16le", "utf-16be", "windows-1252"] as const;
export type FileEncoding = (typeof FILE_ENCODINGS)[number];

export interface TextFormat {
  encoding: FileEncoding;
  bom: boolean;
  /** The last byte of a UTF-16 file whose length is odd. */
  oddByte?: number;
}

export const PLAIN: TextFormat = { encoding: "utf-8", bom: false };
/** A file's encoding is judged by this much of it. */
export const SAMPLE_BYTES = 8 * 1024 * 1024;
/** Whether it is text at all is judged by this much, about as git does. */
const HEAD_BYTES = 8192;
const UNITS_PER_CALL = 8192;
// biome-ignore lint/suspicious/noControlCharactersInRegex: all but tab, line ends, form feed and escape
const CONTROLS = /[\0-\x08\x0e-\x1a\x1c-\x1f]/g;

const decoders = {
  "utf-8": new TextDecoder("utf-8", { fatal: false, ignoreBOM: true }),
  "utf-16le": new TextDecoder("utf-16le", { fatal: false, ignoreBOM: true }),
  "utf-16be": new TextDecoder("utf-16be", { fatal: false, ignoreBOM: true }),
};
const count = (text: string, pattern: RegExp): number => text.length - text.replace(pattern, "").length;

export const unitBytes = (encoding: FileEncoding): number => (encoding.startsWith("utf-16") ? 2 : 1);
export const bomBytes = ({ encoding, bom }: TextFormat): number => (bom ? (encoding === "utf-8" ? 3 : 2) : 0);

/** For showing and searching whole characters. A damaged byte becomes U+FFFD, so this cannot be written back. */
export const showText = (bytes: Uint8Array, encoding: FileEncoding): string =>
  encoding === "windows-1252" ? windows1252toString(bytes) : decoders[encoding].decode(bytes);

/** `showText` for a file that comes in pieces. A call with no bytes ends it. */
export function textDecoder(encoding: FileEncoding): (bytes?: Uint8Array) => string {
  if (encoding === "windows-1252") return (bytes) => (bytes ? windows1252toString(bytes) : "");
  const decoder = new TextDecoder(encoding, { fatal: false, ignoreBOM: true });
  return (bytes) => (bytes ? decoder.decode(bytes, { stream: true }) : decoder.decode());
}

/** A few stray bytes do not make a UTF-8 file Windows-1252, which would garble all of its other letters. */
function isMostlyUtf8(bytes: Uint8Array, isCut: boolean): boolean {
  const text = isCut ? textDecoder("utf-8")(bytes) : showText(bytes, "utf-8");
  if (!text.includes("\ufffd")) return true;
  const stray = count(text, /\ufffd/g) - count(toByteString(bytes), /\xef\xbf\xbd/g) / 3;
  return stray <= count(text, /[\u0080-\ufffc]/g);
}

/** Zero bytes mean a binary file, unless they are the upper halves of UTF-16's ASCII characters. */
function unmarkedUtf16(head: Uint8Array): FileEncoding | undefined {
  const scores = (["utf-16le", "utf-16be"] as const).map((encoding) => {
    const text = showText(head, encoding);
    return { encoding, ascii: count(text, CONTROLS) > 0 ? 0 : count(text, /[\t\r\n -~]/g) / text.length };
  });
  return scores.sort((a, b) => b.ascii - a.ascii).find(({ ascii }) => ascii >= 0.2)?.encoding;
}

/** Undefined for a binary file. `isCut` says that the file goes on after these bytes. */
export function formatOf(bytes: Uint8Array, isCut = false): TextFormat | undefined {
  const marked = getBOMEncoding(bytes);
  // UTF-32's mark starts as UTF-16's does.
  if (marked === "utf-16le" && bytes[2] === 0 && bytes[3] === 0) return undefined;
  if (marked) return { encoding: marked, bom: true };
  const head = bytes.subarray(0, HEAD_BYTES);
  if (head.includes(0)) {
    const encoding = unmarkedUtf16(head);
    return encoding && { encoding, bom: false };
  }
  if (isMostlyUtf8(bytes.subarray(0, SAMPLE_BYTES), isCut || bytes.length > SAMPLE_BYTES)) return PLAIN;
  const isNoise = count(toByteString(head), CONTROLS) > Math.max(2, head.length / 20);
  return isNoise ? undefined : { encoding: "windows-1252", bom: false };
}

/** A file's pieces, less its BOM, each with the file's format. A text file gives at least one, and a binary file none. */
export async function* withFormat(
  source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<[Uint8Array, TextFormat]> {
  const held: Uint8Array[] = [];
  let size = 0;
  let format: TextFormat | undefined;
  const joined = (): Uint8Array => (held.length === 1 && held[0] ? held[0] : concat(held));
  function* release(known: TextFormat): Generator<[Uint8Array, TextFormat]> {
    let skip = bomBytes(known);
    for (const piece of held.length > 0 ? held.splice(0) : [new Uint8Array()]) {
      yield [piece.subarray(skip), known];
      skip = Math.max(0, skip - piece.length);
    }
  }
  for await (const piece of source) {
    if (format) {
      yield [piece, format];
      continue;
    }
    held.push(piece);
    const hadHead = size >= HEAD_BYTES;
    size += piece.length;
    // The head alone rules out most binary files, which spares reading on.
    if (!hadHead && size >= HEAD_BYTES) {
      const head = joined().subarray(0, HEAD_BYTES);
      if (head.includes(0) && !formatOf(head, true)) return;
    }
    if (size <= SAMPLE_BYTES) continue;
    format = formatOf(joined());
    if (!format) return;
    yield* release(format);
  }
  if (format) return;
  format = formatOf(joined());
  if (format) yield* release(format);
}

/**
 * A whole file's text, without its BOM and with its own line ends; undefined for a binary file. `writeText` gives the
 * same bytes back. For that, a damaged byte is kept as a lone surrogate, so pass the text through `wellFormed` to show it.
 */
export function readText(bytes: Uint8Array): { text: string; format: TextFormat } | undefined {
  const format = formatOf(bytes);
  if (!format) return undefined;
  const body = bytes.subarray(bomBytes(format));
  let text = showText(body, format.encoding);
  if (!text.includes("\ufffd")) return { text, format };
  if (format.encoding === "utf-8") return { text: decodeName(toByteString(body)), format };
  const view = viewOf(body);
  const units = new Uint16Array(body.length >> 1).map((_, i) => view.getUint16(2 * i, format.encoding === "utf-16le"));
  text = "";
  for (let at = 0; at < units.length; at += UNITS_PER_CALL) {
    text += Reflect.apply(String.fromCharCode, null, units.subarray(at, at + UNITS_PER_CALL));
  }
  return { text, format: body.length % 2 ? { ...format, oddByte: body.at(-1) } : format };
}

/** At most `length` code units of it, with "…" if there was more. The cut never halves a surrogate pair. */
export const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - Number((text.codePointAt(length - 1) ?? 0) > 0xffff))}…` : text;

export const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, "\ufffd");

const IN_WINDOWS_1252 = /* @__PURE__ */ windows1252toString(Uint8Array.from({ length: 256 }, (_, byte) => byte));

/** The first character that the encoding lacks. */
export function unencodable(text: string, encoding: FileEncoding): string | undefined {
  if (encoding !== "windows-1252") return undefined;
  for (const [character] of text.matchAll(/\P{ASCII}/gu)) if (!IN_WINDOWS_1252.includes(character)) return character;
  return undefined;
}

/** It throws a TypeError for text that `unencodable` objects to. */
export function writeText(text: string, { encoding, bom, oddByte }: TextFormat): Uint8Array {
  if (encoding === "windows-1252") return windows1252fromString(text);
  const whole = bom ? `\ufeff${text}` : text;
  if (encoding === "utf-8") {
    return /\p{Cs}/u.test(whole) ? fromByteString(encodeName(whole)) : new TextEncoder().encode(whole);
  }
  const bytes = new Uint8Array(2 * whole.length + (oddByte === undefined ? 0 : 1));
  const view = viewOf(bytes);
  for (let i = 0; i < whole.length; i++) view.setUint16(2 * i, whole.charCodeAt(i), encoding === "utf-16le");
  if (oddByte !== undefined) bytes[bytes.length - 1] = oddByte;
  return bytes;
}

/** LF, CRLF and a lone CR each end a line. */
export const withLf = (text: string): string => text.replace(/\r\n?/g, "\n");

/** Each line with its own ending, so that joining them gives the text back. */
export const linesOf = (text: string): string[] => text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
