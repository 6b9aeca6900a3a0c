/**
 * Reads a zip archive by its central directory. That is at the end, and is the only place that has modes, and sizes
 * for an archive that was written as a stream. So the source must give any part of the archive on request.
 */
import { WorkspaceError } from "../../../core/src/errors.ts";
import { decodeName, toByteString } from "../../../dofs/src/bytes.ts";
import type { ByteString } from "../../../dofs/src/model.ts";
import { ByteReader } from "../byte-reader.ts";
import { cutShort, damaged } from "../errors.ts";
import { Inflater } from "../inflater.ts";
import { crc32 } from "./crc32.ts";
import { parseEntry, type ZipEntry } from "./entry.ts";
import { Central, End, End64, Local, Locator64, Method, numberIn, startsWith } from "./format.ts";

export interface ZipSource {
  size: number;
  /** Short only at the end. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

const MAX_COMMENT_BYTES = 0xffff;
/** The directory is held whole, and so are its entries by most callers. This is room for about 100,000. */
const MAX_DIRECTORY_BYTES = 12 * 1024 * 1024;
const PIECE_BYTES = 128 * 1024;

export class ZipArchive {
  private readonly inflater = new Inflater("deflate");

  /** `prefix` is how many bytes stand before the archive that its offsets do not count, such as a script's. */
  private constructor(
    private readonly source: ZipSource,
    private readonly directory: Uint8Array,
    readonly prefix: number,
    readonly comment: ByteString,
  ) {}

  /** Undefined if it does not end as a zip archive does. */
  static async open(source: ZipSource): Promise<ZipArchive | undefined> {
    const tailAt = Math.max(0, source.size - End64.size - Locator64.size - End.size - MAX_COMMENT_BYTES);
    const tail = await source.read(tailAt, source.size - tailAt);
    const endAt = toByteString(tail).lastIndexOf(End.signature, tail.length - End.size);
    if (endAt < 0 || tail.length < End.size) return undefined;
    const commentAt = endAt + End.size;
    const comment = tail.subarray(commentAt, commentAt + numberIn(tail.subarray(endAt), End.commentLength));
    const end64At = endAt - Locator64.size - End64.size;
    const wide = end64At >= 0 && startsWith(tail.subarray(endAt - Locator64.size), Locator64.signature);
    const [layout, at] = wide ? [End64, end64At] : [End, endAt];
    const record = tail.subarray(at);
    if (!startsWith(record, layout.signature)) throw damaged("its zip64 record is missing");
    if (numberIn(record, layout.disk) !== 0)
      throw new WorkspaceError("ENOTSUP", "the archive is split into several files");
    const size = numberIn(record, layout.directorySize);
    const start = tailAt + at - size;
    const prefix = start - numberIn(record, layout.directoryOffset);
    if (prefix < 0) throw damaged("bytes are missing before its directory");
    if (size > MAX_DIRECTORY_BYTES) {
      throw new WorkspaceError("E2BIG", `a zip archive's directory is at most ${MAX_DIRECTORY_BYTES} bytes`);
    }
    return new ZipArchive(source, await source.read(start, size), prefix, toByteString(comment));
  }

  /** After the last, it throws if any two share their data: that is how a small archive unpacks to terabytes. */
  *entries(): Generator<ZipEntry> {
    const spans: [start: number, end: number][] = [];
    for (let rest = this.directory; rest.length > 0; ) {
      if (!startsWith(rest, Central.signature)) throw damaged("its directory is malformed");
      const [entry, length] = parseEntry(rest);
      if (length > rest.length) throw cutShort();
      spans.push([entry.offset, entry.offset + Local.size + entry.storedSize]);
      yield entry;
      rest = rest.subarray(length);
    }
    spans.sort(([a], [b]) => a - b);
    if (spans.some(([start], i) => start < (spans[i - 1]?.[1] ?? 0))) throw damaged("its entries overlap");
  }

  /** Each piece lasts until the next is asked for. The checksum is checked after the last. Read one entry at a time. */
  async *content(entry: ZipEntry): AsyncGenerator<Uint8Array> {
    const name = decodeName(entry.path);
    if (entry.obstacle) throw new WorkspaceError("ENOTSUP", `${name} ${entry.obstacle}`);
    const at = this.prefix + entry.offset;
    const header = await this.source.read(at, Local.size);
    if (!startsWith(header, Local.signature)) throw damaged(`${name} has no header`);
    const start = at + Local.size + numberIn(header, Local.nameLength) + numberIn(header, Local.extraLength);
    const stored = this.range(start, start + entry.storedSize);
    let crc = 0;
    for await (const piece of entry.method === Method.stored ? stored : this.inflater.read(new ByteReader(stored))) {
      crc = crc32(piece, crc);
      yield piece;
    }
    const hex = (value: number): string => value.toString(16).padStart(8, "0");
    if (crc !== entry.crc) throw damaged(`bad CRC ${hex(crc)}  (should be ${hex(entry.crc)})`);
  }

  private async *range(start: number, end: number): AsyncGenerator<Uint8Array> {
    if (end > this.source.size) throw cutShort();
    for (let at = start; at < end; at += PIECE_BYTES) yield this.source.read(at, Math.min(PIECE_BYTES, end - at));
  }
}
