/** The encodings of `iconv`, by the C library's names and rules. */
import { Refusal } from "../../../../process/src/errors.ts";

/** What `read` gives in place of a code point. */
export const ILLEGAL = -1;
export const INCOMPLETE = -2;

/** One use of an encoding, which may have a byte order to remember. */
export interface Charset {
  /** The code point at `at`, if there is one, and how many bytes to go on by. */
  read(bytes: Uint8Array, at: number): [point: number | undefined, length: number];
  /** Adds a code point's bytes, or says that the encoding lacks it. */
  write(point: number, bytes: number[]): boolean;
}

const isSurrogate = (point: number): boolean => point >= 0xd800 && point <= 0xdfff;

const UTF_8: Charset = {
  read(bytes, at) {
    const lead = bytes[at] ?? 0;
    if (lead < 0x80) return [lead, 1];
    const length = Math.clz32(~lead << 24);
    const isLead = lead >= 0xc2 && lead <= 0xfd;
    let [point, size] = [lead & (0xff >> length), 1];
    for (; size < (isLead ? length : 5) && ((bytes[at + size] ?? 0) & 0xc0) === 0x80; size++) {
      point = (point << 6) | ((bytes[at + size] ?? 0) & 0x3f);
    }
    if (!isLead || size < length) return [isLead && at + size === bytes.length ? INCOMPLETE : ILLEGAL, size];
    if ((length > 2 && point >> (5 * length - 4) === 0) || isSurrogate(point)) return [ILLEGAL, size];
    if (point > 0x10ffff) throw new Refusal("this shell converts no code point past U+10FFFF");
    return [point, size];
  },
  write(point, bytes) {
    const more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes.push(more ? ((0xff << (7 - more)) & 0xff) | (point >> (6 * more)) : point);
    for (let i = more - 1; i >= 0; i--) bytes.push(0x80 | ((point >> (6 * i)) & 0x3f));
    return true;
  },
};

/** UTF-16 or UTF-32. With no order named, a mark at the start tells it. */
function wideCharset(size: number, order: string | undefined): Charset {
  let isBig = order === "BE";
  let needsMark = !order;
  const shiftOf = (i: number): number => 8 * (isBig ? size - 1 - i : i);
  const unitAt = (bytes: Uint8Array, at: number): number => {
    let unit = 0;
    for (let i = 0; i < size; i++) unit |= (bytes[at + i] ?? 0) << shiftOf(i);
    return unit >>> 0;
  };
  const put = (unit: number, bytes: number[]): void => {
    for (let i = 0; i < size; i++) bytes.push((unit >> shiftOf(i)) & 0xff);
  };
  return {
    read(bytes, at) {
      if (at + size > bytes.length) return [INCOMPLETE, size];
      if (at === 0 && !order) {
        isBig ||= unitAt(bytes, 0) === 0xfffe * 256 ** (size - 2);
        if (unitAt(bytes, 0) === 0xfeff) return [undefined, size];
      }
      const unit = unitAt(bytes, at);
      if (!isSurrogate(unit)) return [unit > 0x10ffff ? ILLEGAL : unit, size];
      if (size === 4 || unit >= 0xdc00) return [ILLEGAL, size];
      if (at + 4 > bytes.length) return [INCOMPLETE, size];
      const low = unitAt(bytes, at + 2) - 0xdc00;
      return low >= 0 && low < 0x400 ? [0x10000 + ((unit - 0xd800) << 10) + low, 4] : [ILLEGAL, size];
    },
    write(point, bytes) {
      if (needsMark) put(0xfeff, bytes);
      needsMark = false;
      const isPair = size === 2 && point > 0xffff;
      put(isPair ? 0xd7c0 + (point >> 10) : point, bytes);
      if (isPair) put(0xdc00 + (point & 0x3ff), bytes);
      return true;
    },
  };
}

/** `upper` has the characters from byte 128 on, with U+FFFD for a byte that has none. */
function byteCharset(upper: string): Charset {
  const points = Array.from({ length: 256 }, (_, byte) => (byte < 128 ? byte : upper.charCodeAt(byte - 128) || 0xfffd));
  const byPoint = new Map(points.map((point, byte) => [point, byte]));
  byPoint.delete(0xfffd);
  return {
    read(bytes, at) {
      const point = points[bytes[at] ?? 0];
      return [point === 0xfffd ? ILLEGAL : point, 1];
    },
    write(point, bytes) {
      const byte = byPoint.get(point);
      return byte !== undefined && bytes.push(byte) > 0;
    },
  };
}

const UPPER_BYTES = Uint8Array.from({ length: 128 }, (_, i) => 128 + i);
const LATIN_1 = String.fromCharCode(...UPPER_BYTES);
/** Some versions of Node decode Windows-1252 as Latin-1. */
const WINDOWS_1252 = `€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ${LATIN_1.slice(32)}`;

function decodedUpper(label: string): string | undefined {
  try {
    const upper = new TextDecoder(label).decode(UPPER_BYTES);
    // The web gives control characters to the bytes that Windows leaves unused.
    return label.startsWith("windows") ? upper.replace(/[\x80-\x9f]/g, "\ufffd") : upper;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

function upperOf(name: string): string | undefined {
  if (/^((US-)?ASCII|ANSI_X3\.4-1968)$/.test(name)) return "";
  const windows = /^(?:CP|WINDOWS-)(125[0127])$/.exec(name)?.[1];
  if (windows) return windows === "1252" ? WINDOWS_1252 : decodedUpper(`windows-${windows}`);
  const part =
    /^(?:ISO-?8859-|ISO_8859-(?!13)|ISO8859)([12457]|1[35])$/.exec(name)?.[1] ??
    { LATIN1: "1", L1: "1", LATIN2: "2", LATIN9: "15", "LATIN-9": "15" }[name];
  if (part) return part === "1" ? LATIN_1 : decodedUpper(`iso-8859-${part}`);
  return /^KOI8-?R$/.test(name) ? decodedUpper("koi8-r") : undefined;
}

export function charsetOf(typed: string): Charset {
  const name = typed.toUpperCase();
  if (/^UTF-?8$/.test(name)) return UTF_8;
  const [, bits, order] = /^UTF-?(16|32)(LE|BE)?$/.exec(name) ?? [];
  if (bits) return wideCharset(Number(bits) / 8, order);
  const upper = upperOf(name);
  if (upper === undefined) throw new Refusal(`this shell does not have the encoding ${typed}`);
  return byteCharset(upper);
}

const LOOKALIKES = new Map(
  `‘' ’' ‚, “" ”" „,, –- —-- ‐- −- …... •o «<< »>> ©(C) ®(R) ™(TM) €EUR £GBP ×x ßss æae ÆAE œoe ŒOE øo ØO łl ŁL đd ĐD →-> ←<- °? þth ÞTH ðd ÐD ¡! ¿? §? ·. ±+/- ÷/ ¢c ¥JPY ¹1 ²2 ³3 ªa ºo µu ıi ≤<= ≥>= ≠!= ✓? ─- │| ↔<-> ⇒=>`
    .split(" ")
    .map((entry) => [entry.charAt(0), entry.slice(1)]),
)
  .set("\xa0", " ")
  .set("\u200b", "")
  .set("\ufeff", "");

/** What `//TRANSLIT` puts for a character in the C.UTF-8 locale. The C library's table is far longer than this. */
export function transliterate(point: number): string {
  const character = String.fromCodePoint(point);
  const letter = point < 0x180 ? /^[A-Za-z]/.exec(character.normalize("NFD"))?.[0] : undefined;
  const text = LOOKALIKES.get(character) ?? letter ?? (/\p{Unified_Ideograph}/u.test(character) ? "?" : undefined);
  if (text === undefined)
    throw new Refusal(`this shell cannot transliterate U+${point.toString(16).toUpperCase().padStart(4, "0")}`);
  return text;
}
