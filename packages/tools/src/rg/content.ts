/** Reads a file as ripgrep sees it: unpacked, without a byte order mark, and in UTF-8. */
import { Buffer } from "node:buffer";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { Capture, tooLarge } from "../../../process/src/files/capture.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { FixedInput, type OpenFile } from "../../../process/src/files/open-file.ts";
import { concat, encodeText, toLatin1 } from "../../../process/src/text.ts";
import type { Found } from "./walk.ts";

const MAX_UTF16_BYTES = 8_000_000;

async function unpacked(call: Call, { name, operand }: Found): Promise<OpenFile> {
  if (/\.(?:bz2|tbz2|xz|txz|lz4|lzma|br|zstd?|Z)$/.test(name))
    throw new Refusal(`${name}: this shell unpacks only gzip`);
  if (!/\.t?gz$/.test(name)) return call.open(operand);
  const output = new Capture();
  const descriptors = new Map<number, OpenFile>([
    [1, output],
    [2, new Capture()],
  ]);
  if ((await call.spawn(["/bin/gzip", "-dc", operand], { descriptors })) === 0) return new FixedInput(output.bytes);
  throw new FileError("EINVAL", name, "gzip failed");
}

/** Pieces of whole lines. With `atOnce`, or if a NUL comes early, there is a single piece. */
export async function* contentOf(
  call: Call,
  found: Found,
  { atOnce, skipsBinary }: { atOnce: boolean; skipsBinary: boolean },
): AsyncGenerator<Uint8Array> {
  const file = await (call.args.has("z") ? unpacked(call, found) : call.open(found.operand));
  try {
    const first = await call.read(file);
    const mark = toLatin1(first.subarray(0, 3));
    if (/^(?:\xff\xfe|\xfe\xff)/.test(mark)) {
      const bytes = Buffer.from(concat([first, await call.readAll(file)]).subarray(2));
      if (bytes.length > MAX_UTF16_BYTES) throw tooLarge(found.name);
      const units = bytes.subarray(0, bytes.length & ~1);
      const text = (mark[0] === "\xfe" ? units.swap16() : units).toString("utf16le");
      yield encodeText(text.replace(/\p{Cs}/gu, "\ufffd") + (bytes.length % 2 ? "\ufffd" : ""));
      return;
    }
    file.unread(first.subarray(mark === "\xef\xbb\xbf" ? 3 : 0));
    const isBinary = !call.args.has("a") && Buffer.prototype.includes.call(first, 0);
    if (isBinary && skipsBinary) yield first;
    else if (atOnce || isBinary) yield await call.readAll(file);
    else yield* call.wholeLines(file);
  } finally {
    await file.release();
  }
}
