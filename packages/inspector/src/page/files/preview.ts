/** Reads as much of a file as the viewer shows, and works out what it is. */
import { formatOf } from "../../../../core/src/text.ts";
import { encodePath } from "../path-encoding.ts";
import { bodyOf, call, get } from "../routes.ts";
import type { Stat } from "./stat.ts";

const TEXT_BYTES = 512 * 1024;
const PICTURE_BYTES = 8 * 1024 * 1024;
const HEX_BYTES = 1024;
const PICTURE = /\.(png|jpe?g|gif|webp|avif|bmp|ico|svg)$/i;

export interface Preview {
  stat: Stat;
  /** The start of the file. */
  bytes?: Uint8Array;
  /** A data: URL. An <img> runs no script, whatever an SVG holds. */
  picture?: string;
}

export interface Reading {
  /** An encoding, or "hex". */
  as: string;
  text: string;
  /** How many of the file's bytes the text covers. */
  shown: number;
  /** Some bytes are not valid in this encoding. */
  isDamaged?: boolean;
}

/** With no choice, the encoding is the one that the agent's tools take. */
export function read(bytes: Uint8Array, isCut: boolean, choice?: string): Reading {
  const as = choice ?? formatOf(bytes, isCut)?.encoding ?? "hex";
  if (as === "hex") return { as, text: hexDump(bytes.subarray(0, HEX_BYTES)), shown: HEX_BYTES };
  // As a stream, a decoder holds back the half of a character at the cut.
  const decode = (fatal: boolean): string => new TextDecoder(as, { fatal }).decode(bytes, { stream: isCut });
  try {
    return { as, text: decode(true), shown: bytes.length };
  } catch {
    return { as, text: decode(false), shown: bytes.length, isDamaged: true };
  }
}

function hexDump(bytes: Uint8Array): string {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
  const lines: string[] = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, ".");
    const numbers = row.map((byte) => hex(byte, 2)).join(" ");
    lines.push(`${hex(at, 8)}  ${numbers.padEnd(47)}  ${letters}`);
  }
  return lines.join("\n");
}

function dataUrl(bytes: ArrayBuffer, extension: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([bytes], { type: `image/${extension === "svg" ? "svg+xml" : extension}` }));
  });
}

export async function loadPreview(path: string, previous?: Preview): Promise<Preview> {
  const stat = await get<Stat>(`/stat${encodePath(path)}`, { follow: "false" });
  if (stat.type !== "file" || stat.size === 0) return { stat };
  if (previous?.stat.type === "file" && previous.stat.etag === stat.etag) return { ...previous, stat };

  const extension = stat.size <= PICTURE_BYTES ? PICTURE.exec(path)?.[1]?.toLowerCase() : undefined;
  const headers = { Range: `bytes=0-${(extension ? PICTURE_BYTES : TEXT_BYTES) - 1}` };
  const buffer = await bodyOf((await call(`/file${encodePath(path)}`, { headers })).arrayBuffer());
  const picture = extension && (await dataUrl(buffer, extension));
  if (picture && extension !== "svg") return { stat, picture };
  return { stat, picture, bytes: new Uint8Array(buffer).subarray(0, TEXT_BYTES) };
}
