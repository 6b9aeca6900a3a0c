/** The conversions between a file and its blob. Only those of line endings are done, and the rest are refused. */
import { Buffer } from "node:buffer";
import type { Pacer } from "../../../process/src/diff/index.ts";
import { unsupported } from "../errors.ts";
import type { Config } from "../store/config.ts";
import type { AttributeValues } from "./rules.ts";

const [CR, LF, END_OF_FILE, DELETE] = [13, 10, 26, 127];
const PRINTABLE_CONTROLS = [8, 9, 12, 27];
const STEP = 262_144;

export interface Conversion {
  /** Whether the content decides if the file is text. */
  guess: boolean;
  /** Whether text has CRLF in the working tree. */
  crlf: boolean;
}

/** Undefined where the bytes stay as they are. */
export function conversionFor(path: string, attributes: AttributeValues, config: Config): Conversion | undefined {
  const other = ["filter", "ident", "working-tree-encoding"].find((name) => attributes.get(name));
  if (other) throw unsupported(`the attribute "${other}" (as Git LFS uses), which ${path} has`);
  const autocrlf = config.get("core.autocrlf") === "input" ? "input" : config.flag("core.autocrlf");
  const text = attributes.get("text") ?? attributes.get("crlf");
  const eol = attributes.get("eol") ?? (text === "input" ? "lf" : undefined);
  if (text === false || (!text && !eol && !autocrlf)) return undefined;
  const crlf = eol ? eol === "crlf" : autocrlf ? autocrlf === true : config.get("core.eol") === "crlf";
  return { guess: text === "auto" || (!text && !eol), crlf };
}

async function survey(data: Buffer, pacer: Pacer): Promise<{ binary: boolean; crlf: number; loneLf: number }> {
  let [crlf, loneLf, loneCr, odd] = [0, 0, 0, data.at(-1) === END_OF_FILE ? -1 : 0];
  let printable = 0;
  for (let at = 0; at < data.length; at++) {
    const byte = data[at] ?? 0;
    if (byte === CR && data[at + 1] !== LF) loneCr++;
    else if (byte === LF && data[at - 1] === CR) crlf++;
    else if (byte === LF) loneLf++;
    else if (byte >= 32 ? byte !== DELETE : PRINTABLE_CONTROLS.includes(byte)) printable++;
    else if (byte !== CR) odd++;
    if (at % STEP === 0 && pacer.due(Math.min(STEP, data.length))) await pacer.rest();
  }
  return { binary: loneCr > 0 || data.includes(0) || printable >> 7 < odd, crlf, loneLf };
}

async function withEndings(data: Buffer, crlf: boolean, size: number, pacer: Pacer): Promise<Buffer> {
  const result = Buffer.allocUnsafe(size);
  for (let [at, filled] = [0, 0]; at < data.length; at++) {
    const byte = data[at] ?? 0;
    if (byte === LF && crlf) result[filled++] = CR;
    if (byte !== CR || data[at + 1] !== LF) result[filled++] = byte;
    if (at % STEP === 0 && pacer.due(Math.min(STEP, data.length))) await pacer.rest();
  }
  return result;
}

/** `staged` gives what the index has for the path: a guess leaves alone a file that was committed with CRLF. */
export async function toBlob(data: Buffer, how: Conversion, staged: () => Promise<Buffer | undefined>, pacer: Pacer) {
  if (!data.includes("\r\n")) return data;
  const { binary, crlf } = await survey(data, pacer);
  if (how.guess) {
    const before = binary ? undefined : await staged();
    if (binary || (before?.includes("\r\n") && !(await survey(before, pacer)).binary)) return data;
  }
  return withEndings(data, false, data.length - crlf, pacer);
}

export async function toFile(data: Buffer, how: Conversion, pacer: Pacer): Promise<Buffer> {
  if (!how.crlf) return data;
  const { binary, crlf, loneLf } = await survey(data, pacer);
  return how.guess && (binary || crlf > 0) ? data : withEndings(data, true, data.length + loneLf, pacer);
}
