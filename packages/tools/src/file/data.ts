/** Formats that are known by their first bytes or their structure. Each gives undefined for what is not its own. */
import { parseGzipHeader } from "../../../formats/src/gzip.ts";
import { Header } from "../../../formats/src/tar/format.ts";
import { startsLikeTar } from "../../../formats/src/tar/read.ts";
import { toLatin1 } from "../../../process/src/text.ts";
import { strftime, UTC } from "../../../process/src/time/index.ts";
import { elf } from "./elf.ts";
import { TEXT_BYTES } from "./encoding.ts";
import { type Kind, UNSURE } from "./languages.ts";
import { bySignature } from "./signatures.ts";

export interface Sample {
  /** The start of the file, as bytes and with a character for each. */
  bytes: Uint8Array;
  text: string;
  /** The last four bytes, where they are known. */
  tail: Uint8Array | undefined;
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const PNG_COLORS: Record<number, string> = {
  0: " grayscale",
  2: "/color RGB",
  3: " colormap",
  4: " gray+alpha",
  6: "/color RGBA",
};

function png({ bytes, text }: Sample): Kind | undefined {
  if (!text.startsWith("\x89PNG\r\n\x1a\n\0\0\0\rIHDR") || bytes.length < 29) return undefined;
  const view = viewOf(bytes);
  const [depth, color, , , interlaced] = bytes.subarray(24);
  const layout = `${depth}-bit${PNG_COLORS[color ?? 0]}, ${interlaced ? "" : "non-"}interlaced`;
  return { words: `PNG image data, ${view.getUint32(16)} x ${view.getUint32(20)}, ${layout}`, type: "image/png" };
}

function gif({ bytes, text }: Sample): Kind | undefined {
  if (!/^GIF8[79]a/.test(text) || bytes.length < 10) return undefined;
  const [width, height] = [6, 8].map((at) => viewOf(bytes).getUint16(at, true));
  return { words: `GIF image data, version ${text.slice(3, 6)}, ${width} x ${height}`, type: "image/gif" };
}

function gzip({ bytes, text, tail }: Sample): Kind | undefined {
  const header = text.startsWith("\x1f\x8b\x08") ? parseGzipHeader(bytes) : undefined;
  if (!header) return undefined;
  const { name, mtime, effort, system, flags } = header;
  const parts = [
    "gzip compressed data",
    name !== undefined && `was "${name}"`,
    mtime > 0 && `last modified: ${strftime("%a %b %e %T %Y", { seconds: mtime, nanoseconds: 0 }, UTC)}`,
    { 2: "max compression", 4: "max speed" }[effort],
    system === 3 && "from Unix",
    tail && `original size modulo 2^32 ${viewOf(tail).getUint32(0, true)}`,
  ];
  const sure =
    tail && [3, 255].includes(system) && flags === (name === undefined ? 0 : 8) && !/[^ -~]/.test(name ?? "");
  return { words: sure ? parts.filter(Boolean).join(", ") : undefined, type: "application/gzip" };
}

/** Documents, Java archives and apps are zip archives too, and are known by their first member. */
function zip({ bytes, text }: Sample): Kind | undefined {
  if (!text.startsWith("PK\x03\x04") || bytes.length < 40) return undefined;
  if (/mimetype|\[Content_Types\]|_rels\/|docProps|META-INF|AndroidManifest|classes\.dex|doc\.kml/.test(text))
    return undefined;
  const version = viewOf(bytes).getUint16(4, true);
  const method = { 0: "store", 8: "deflate" }[viewOf(bytes).getUint16(8, true)];
  if (!method || ![10, 20, 45].includes(version)) return undefined;
  const words = `Zip archive data, at least v${(version / 10).toFixed(1)} to extract, compression method=${method}`;
  return { words, type: "application/zip" };
}

function tar({ bytes }: Sample): Kind | undefined {
  if (!startsLikeTar(bytes)) return undefined;
  const [at, length] = Header.magic;
  const magic = toLatin1(bytes.subarray(at, at + length));
  const words =
    magic === "ustar  \0" ? "POSIX tar archive (GNU)" : magic.startsWith("ustar") ? "POSIX tar archive" : "tar archive";
  return { words, type: "application/x-tar" };
}

function pdf({ text }: Sample): Kind | undefined {
  const version = /^%PDF-(\d\.\d)/.exec(text)?.[1];
  if (!version) return undefined;
  const pages = /\/Count\s*(\d*)/.exec(text)?.[1];
  const packed = text.slice(0, 530).includes("/Filter/FlateDecode/") ? " (zip deflate encoded)" : "";
  const words = `PDF document, version ${version}${pages ? `, ${pages} pages` : ""}${packed}`;
  return { words: pages === "" ? undefined : words, type: "application/pdf" };
}

const jpeg = ({ text }: Sample): Kind | undefined =>
  /^\xff\xd8\xff[\xdb\xe0\xe1]/.test(text) ? { words: undefined, type: "image/jpeg" } : undefined;

/** Parsing takes up to twenty times the memory of the text. */
const MAX_PARSED_BYTES = 2 * 1024 * 1024;
const TOKEN = /[ \t\r\n]*("(?:[^"\\\0]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"|[-\d][\d.eE+-]*|true|false|null|[[\]{}:,])/y;

/** Where the object or array that starts at `from` ends, by its brackets. 0 if it does not. */
function endOfValue(text: string, from: number): number {
  TOKEN.lastIndex = from;
  for (let depth = 0, token = TOKEN.exec(text); token; token = TOKEN.exec(text)) {
    depth += "[{".includes(token[1] ?? "") ? 1 : "]}".includes(token[1] ?? "") ? -1 : 0;
    if (depth <= 0) return TOKEN.lastIndex;
  }
  return 0;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch (error) {
    if (error instanceof SyntaxError) return false;
    throw error;
  }
}

/** Real file forgives some mistakes, such as a comma before a bracket, so what is nearly JSON gets no answer. */
function json({ text }: Sample): Kind | undefined {
  if (!/^[ \t\r\n]*[[{]/.test(text)) return undefined;
  if (text.length > MAX_PARSED_BYTES) return UNSURE;
  if (isJson(text)) return { words: "JSON text data", type: "application/json" };
  const start = text.slice(0, TEXT_BYTES);
  const first = endOfValue(start, 0);
  const second = first && endOfValue(start, first);
  const [a, b] = [start.slice(0, first).trim(), start.slice(first, second).trim()];
  if (second && a[0] === b[0] && isJson(a) && isJson(b))
    return { words: "New Line Delimited JSON text data", type: "application/x-ndjson" };
  const nearly = first > 0 ? a[0] === b[0] || start.slice(first).trim() === "" : text.length > TEXT_BYTES;
  return nearly ? UNSURE : undefined;
}

/** Three or more lines with as many commas each, outside quotes. Only the first ten count. */
export function csv({ text }: Sample): Kind | undefined {
  const lines = text
    .replace(/"[^"]*(?:"|$)/g, "")
    .split("\n", 11)
    .slice(0, -1);
  const commas = new Set(lines.map((line) => line.length - line.replaceAll(",", "").length));
  return lines.length > 2 && commas.size === 1 && !commas.has(0) ? { words: "CSV text", type: "text/csv" } : undefined;
}

export const FORMATS = [tar, json, png, gif, gzip, zip, pdf, jpeg, bySignature, ({ bytes }: Sample) => elf(bytes)];
