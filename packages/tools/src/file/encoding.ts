/** Tells text from other data, and describes its encoding and its lines. */
import { isUtf8 } from "node:buffer";
import { decodeText, toLatin1 } from "../../../process/src/text.ts";
import { unfinishedBytes } from "../text/characters.ts";

export interface Text {
  words: string;
  charset: string;
  content: string;
}

/** Real file judges by this much of the start. */
export const TEXT_BYTES = 65_536;
const LONG_LINE = 300;

/** All control characters but the bell, the escape and those that move the cursor. */
const isBinary = (point: number): boolean => (point < 32 && (point < 7 || point > 13) && point !== 27) || point === 127;

/** Undefined for what is not text. */
export function textOf(whole: Uint8Array): Text | undefined {
  const bytes = whole.subarray(0, TEXT_BYTES);
  const latin1 = toLatin1(bytes);
  if (/^(\xff\xfe|\xfe\xff)/.test(latin1)) {
    const little = bytes[0] === 0xff;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const units = Array.from({ length: (bytes.length >> 1) - 1 }, (_, i) => view.getUint16(2 * i + 2, little));
    const content = units.map((unit) => String.fromCharCode(unit)).join("");
    if (!units.some(isBinary) && !/[\p{Cs}\ufffe\uffff]/u.test(content)) {
      return {
        words: `Unicode text, UTF-16, ${little ? "little" : "big"}-endian`,
        charset: little ? "utf-16le" : "utf-16be",
        content,
      };
    }
  }
  if (bytes.some(isBinary)) return undefined;
  if (!/[\x80-\x84\x86-\xff]/.test(latin1)) return { words: "ASCII", charset: "us-ascii", content: latin1 };
  const finished = bytes.subarray(0, bytes.length - unfinishedBytes(bytes));
  if (isUtf8(finished) && finished.some((byte) => byte >= 0x80)) {
    const content = decodeText(finished);
    const marked = content.length > 1 && content.startsWith("\ufeff");
    return {
      words: `Unicode text, UTF-8${marked ? " (with BOM)" : ""}`,
      charset: "utf-8",
      content: content.slice(Number(marked)),
    };
  }
  if (/[\x80-\x84\x86-\x9f]/.test(latin1))
    return { words: "Non-ISO extended-ASCII", charset: "unknown-8bit", content: latin1 };
  return { words: "ISO-8859", charset: "iso-8859-1", content: latin1 };
}

/** Such as ", with CRLF line terminators". Empty for short lines that end in newlines. */
export function remarksOn(content: string): string {
  let longest = 0;
  for (const line of content.split(/[\r\n\x85]/)) {
    if (line.length > LONG_LINE) longest = Math.max(longest, [...line].length);
  }
  const ends = Object.entries({ CRLF: /\r\n/, CR: /\r[^\n]/, LF: /(?<!\r)\n/, NEL: /\x85/ })
    .filter(([, pattern]) => pattern.test(content))
    .map(([name]) => name)
    .join(", ");
  const remarks = [
    longest > LONG_LINE && `very long lines (${longest})`,
    ends !== "LF" && `${ends || "no"} line terminators`,
    content.includes("\x1b") && "escape sequences",
    content.includes("\b") && "overstriking",
  ];
  return remarks.map((remark) => (remark ? `, with ${remark}` : "")).join("");
}
