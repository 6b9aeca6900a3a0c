/**
 * How a file's text is stored. An edit works on "units", a string with one character for each byte (or each pair of
 * bytes in UTF-16), so that what it does not touch is never decoded and comes back exactly.
 */

export type Encoding = "utf-8" | "utf-16le" | "utf-16be" | "latin1";

export interface TextFormat {
  encoding: Encoding;
  /** The length of the byte order mark. */
  bom: number;
}

const BOMS: [Encoding | undefined, number[]][] = [
  ["utf-8", [0xef, 0xbb, 0xbf]],
  [undefined, [0xff, 0xfe, 0, 0]],
  ["utf-16le", [0xff, 0xfe]],
  ["utf-16be", [0xfe, 0xff]],
];
/** Bytes 0x80 to 0x9f as Windows-1252 has them, which is what a "Latin-1" file means by them. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
const SNIFFED_BYTES = 8192;
const UNITS_PER_CALL = 8192;

const isWide = (encoding: Encoding): boolean => encoding.startsWith("utf-16");
/** Not tab, line ends, form feed or escape. */
const isControl = (unit: number): boolean => unit < 32 && unit !== 27 && (unit < 9 || unit > 13);
const count = (text: string, pattern: RegExp): number => text.length - text.replace(pattern, "").length;

/** UTF-16 with no BOM shows in the zero bytes of its ASCII characters, which all fall on one side. */
function wideEncoding(head: Uint8Array): Encoding | undefined {
  const scores = (["utf-16le", "utf-16be"] as const).map((encoding) => {
    const units = toUnits(head, encoding);
    const clean = ![...units].some((unit) => isControl(unit.charCodeAt(0)));
    return { encoding, ascii: clean ? count(units, /[\t\r\n -~]/g) / units.length : 0 };
  });
  return scores.sort((a, b) => b.ascii - a.ascii).find(({ ascii }) => ascii >= 0.2)?.encoding;
}

/** Undefined for a binary file. A few stray bytes do not make a UTF-8 file Latin-1. */
export function detectFormat(bytes: Uint8Array): TextFormat | undefined {
  const [marked, bom] = BOMS.find(([, mark]) => mark.every((byte, i) => bytes[i] === byte)) ?? [];
  if (bom) return marked && { encoding: marked, bom: bom.length };
  const head = bytes.subarray(0, SNIFFED_BYTES);
  if (head.includes(0)) {
    const encoding = wideEncoding(head);
    return encoding && { encoding, bom: 0 };
  }
  if (head.filter(isControl).length > Math.max(2, head.length / 20)) return undefined;
  const text = new TextDecoder().decode(bytes);
  if (!text.includes("\ufffd")) return { encoding: "utf-8", bom: 0 };
  const units = toUnits(bytes, "latin1");
  const invalid = count(text, /\ufffd/g) - count(units, /\xef\xbf\xbd/g) / 3;
  return { encoding: invalid > count(text, /[\u0080-\ufffc]/g) ? "latin1" : "utf-8", bom: 0 };
}

/** In UTF-16, an odd last byte is left out. */
export function toUnits(bytes: Uint8Array, encoding: Encoding): string {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const units = isWide(encoding)
    ? new Uint16Array(bytes.length >> 1).map((_, i) => view.getUint16(2 * i, encoding === "utf-16le"))
    : bytes;
  const pieces: string[] = [];
  for (let i = 0; i < units.length; i += UNITS_PER_CALL) {
    pieces.push(Reflect.apply(String.fromCharCode, undefined, units.subarray(i, i + UNITS_PER_CALL)));
  }
  return pieces.join("");
}

export const unitBytes = (encoding: Encoding): number => (isWide(encoding) ? 2 : 1);

export function fromUnits(units: string, encoding: Encoding): Uint8Array {
  const bytes = new Uint8Array(units.length * unitBytes(encoding));
  const view = new DataView(bytes.buffer);
  const wide = isWide(encoding);
  for (let i = 0; i < units.length; i++) {
    if (wide) view.setUint16(2 * i, units.charCodeAt(i), encoding === "utf-16le");
    else bytes[i] = units.charCodeAt(i);
  }
  return bytes;
}

const fromWindows1252 = (units: string): string =>
  units.replace(/[\x80-\x9f]/g, (unit) => WINDOWS_1252.charAt(unit.charCodeAt(0) - 0x80));

/** The first character that the encoding lacks. */
export function unencodable(text: string, encoding: Encoding): string | undefined {
  if (encoding !== "latin1") return undefined;
  return text.match(/[\x80-\x9f\u0100-\u{10ffff}]/gu)?.find((character) => !WINDOWS_1252.includes(character));
}

/** The text must be encodable. */
export function textToUnits(text: string, encoding: Encoding): string {
  if (isWide(encoding)) return text;
  if (encoding === "utf-8") return toUnits(new TextEncoder().encode(text), encoding);
  return text.replace(/[\u0100-\uffff]/g, (character) => String.fromCharCode(0x80 + WINDOWS_1252.indexOf(character)));
}

/** Decodes a file piece by piece, after its BOM. A call with no bytes ends it. */
export function textDecoder(encoding: Encoding): (bytes?: Uint8Array) => string {
  if (encoding === "latin1") return (bytes) => (bytes ? fromWindows1252(toUnits(bytes, encoding)) : "");
  const decoder = new TextDecoder(encoding, { fatal: false, ignoreBOM: true });
  return (bytes) => (bytes ? decoder.decode(bytes, { stream: true }) : decoder.decode());
}

export function joinBytes(pieces: Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    joined.set(piece, at);
    at += piece.length;
  }
  return joined;
}
