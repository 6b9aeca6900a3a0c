import {
  bomBytes,
  FILE_ENCODINGS,
  type FileEncoding,
  SAMPLE_BYTES,
  showText,
  unitBytes,
  withFormat,
  withLf,
} from "../../core/src/text.ts";
import { CHUNK_SIZE, type ChunkStore, type Content, isFile, isSymlink } from "../../dofs/src/index.ts";
import { textCodec, toCount } from "./arguments.ts";
import { bytesOfPart, type Part, partsOf, readPieces } from "./bytes-out.ts";
import { type Found, joinPath } from "./paths.ts";
import { compilePattern, type Pattern } from "./patterns.ts";
import { type Need, readAhead } from "./read-ahead.ts";
import { encodeCursor, Search, WORK_PER_CALL } from "./search.ts";
import type { GrepMatch, GrepOptions, GrepResult, GrepTally } from "./types.ts";
import type { ReadVolume } from "./volume.ts";
import type { Visit } from "./walk.ts";

const [LF, CR] = [10, 13];
/** A longer line is searched in parts. */
const MAX_LINE_BYTES = 4 * 1024 * 1024;
const MAX_SHOWN_LENGTH = 1000;
const MAX_CONTEXT = 50;
const VISIT_BYTES = 512;
const CHUNK_REF_BYTES = 128;
const utf8 = textCodec("utf8");

/** A block's offset and first line, how many of its lines are done, the file's matches so far, and its encoding. */
type Place = [offset: number, line: number, done: number, found: number, encoding: number];

/** A run of whole lines. */
interface Block {
  offset: number;
  bytes: Uint8Array;
  encoding: FileEncoding;
}

/** A copy, because a slice of a string keeps the whole block alive. */
const shown = (text: string, from = 0): string => utf8.decode(utf8.encode(text.slice(from, from + MAX_SHOWN_LENGTH)));

function concat(a: Uint8Array, b: Uint8Array): Uint8Array {
  if (a.length === 0) return b;
  const both = new Uint8Array(a.length + b.length);
  both.set(a);
  both.set(b, a.length);
  return both;
}

/** The end of the last whole line within `maxBytes`, or of a part of a longer one. 0 if more must come first. */
function blockEnd(bytes: Uint8Array, maxBytes: number, encoding: FileEncoding): number {
  const step = unitBytes(encoding);
  const low = encoding === "utf-16be" ? 1 : 0;
  const is = (unit: number, at: number): boolean => bytes[at + low] === unit && (step === 1 || !bytes[at + 1 - low]);
  const most = Math.floor(Math.min(bytes.length, maxBytes) / step) * step;
  for (let end = most; end > 0; end -= step) {
    if (is(LF, end - step) || (is(CR, end - step) && end + step <= bytes.length && !is(LF, end))) return end;
  }
  return bytes.length >= maxBytes ? most : 0;
}

/** A text file gives at least one, and a binary file none. `from` is where an earlier call stopped. */
async function* blocks(
  pieces: AsyncIterable<Uint8Array> | Uint8Array[],
  maxBytes: number,
  from?: Omit<Block, "bytes">,
): AsyncGenerator<Block> {
  let place = from;
  let rest: Uint8Array = new Uint8Array(0);
  for await (const item of from ? pieces : withFormat(pieces)) {
    const [piece, format] = Array.isArray(item) ? item : [item];
    place ??= format && { offset: bomBytes(format), encoding: format.encoding };
    rest = concat(rest, piece);
    while (place) {
      const end = blockEnd(rest, maxBytes, place.encoding);
      if (end === 0) break;
      yield { ...place, bytes: rest.subarray(0, end) };
      place.offset += end;
      rest = rest.subarray(end);
    }
  }
  if (place) yield { ...place, bytes: rest };
}

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

class Grep {
  readonly matches: GrepMatch[] = [];
  readonly tally: GrepTally = { searched: 0, binary: 0, symlinks: 0 };
  readonly search: Search;
  private readonly context: number;
  private readonly maxPerFile: number;

  constructor(
    private readonly chunks: ChunkStore,
    private readonly pattern: Pattern,
    options: GrepOptions,
  ) {
    this.search = new Search(options);
    this.context = toCount("context", options.context ?? 0, 0, MAX_CONTEXT);
    this.maxPerFile = toCount("maxPerFile", options.maxPerFile ?? Number.MAX_SAFE_INTEGER, 1);
  }

  /** Returns where to go on, if it stopped before the end. `whole` is the file's bytes, if they were read ahead. */
  async scan(path: string, content: Content, place: number[], whole?: Uint8Array): Promise<Place | undefined> {
    const { pattern, search, context } = this;
    let [start = 0, line = 1, done = 0, found = 0, encodingIndex = 0] = place;
    const from = place.length > 0 ? { offset: start, encoding: FILE_ENCODINGS[encodingIndex] ?? "utf-8" } : undefined;
    const pieces = whole ? [whole.subarray(start)] : readPieces(this.chunks, content, { start, stop: content.size });
    const before: string[] = [];
    let open: string[][] = [];
    let stop: Place | undefined;
    const over = (): boolean => stop !== undefined || found >= this.maxPerFile;

    // A large file's encoding is judged before its first line is searched.
    if (!from && !whole) search.work -= Math.min(content.size, SAMPLE_BYTES);
    let isText = from !== undefined;
    const maxBytes = Math.min(MAX_LINE_BYTES, Math.floor(WORK_PER_CALL / 4 / pattern.cost));
    for await (const { offset, bytes, encoding } of blocks(pieces, maxBytes, from)) {
      if (!isText) this.tally.searched++;
      isText = true;
      if (bytes.length === 0) break;
      encodingIndex = FILE_ENCODINGS.indexOf(encoding);
      const text = withLf(showText(bytes, encoding));
      search.work -= bytes.length * pattern.cost;
      const mayMatch = !over() && (!pattern.testsBlocks || pattern.test(text));
      const lines = mayMatch || context > 0 ? text.replace(/\n$/, "").split("\n") : [];
      for (const [i, current] of lines.entries()) {
        if (open.length > 0) {
          const copy = shown(current);
          search.take(0, copy.length * open.length);
          open = open.filter((after) => after.push(copy) < context);
        }
        if (mayMatch && i >= done && !over() && pattern.test(current)) {
          if (search.isFull) stop = [offset, line, i, found, encodingIndex];
          else {
            const { after } = this.record(path, line + i, current, before);
            if (after) open.push(after);
            found++;
          }
        }
        if (over() && open.length === 0) return stop;
        if (context > 0 && before.push(current) > context) before.shift();
      }
      const end = offset + bytes.length;
      if (end >= content.size) break;
      const passed = countLines(text);
      line += passed;
      done = Math.max(0, done - passed);
      if (search.work <= 0 && !over()) stop = [end, line, done, found, encodingIndex];
      if (over() && open.length === 0) break;
    }
    if (!isText) this.tally.binary++;
    return stop;
  }

  private record(path: string, line: number, text: string, before: string[]): GrepMatch {
    const long = text.length > MAX_SHOWN_LENGTH;
    const from = long ? Math.max(0, this.pattern.indexIn(text) - MAX_SHOWN_LENGTH / 4) : 0;
    const match: GrepMatch = { path, line, text: shown(text, from) };
    if (long) match.truncated = true;
    if (this.context > 0) Object.assign(match, { before: before.map((other) => shown(other)), after: [] });
    this.search.take(1, path.length + match.text.length + (match.before?.join("").length ?? 0));
    this.matches.push(match);
    return match;
  }
}

interface Step extends Need {
  visit: Visit;
  isWanted: boolean;
  /** All of a small file. A larger one is read when its turn comes, and only as far as it is searched. */
  part?: Part;
}

/** It runs ahead of the search, and so keeps to the call's budget by itself. */
function* stepsOf(search: Search, visits: Iterable<Visit>): Generator<Step> {
  let work = WORK_PER_CALL;
  for (const visit of visits) {
    const { size, chunks } = visit.node.content;
    const isWanted = work > 0 && isFile(visit.node) && search.wants(visit);
    const part =
      isWanted && size <= CHUNK_SIZE ? partsOf(visit.node.content, { start: 0, stop: size }).next().value : undefined;
    const bytes = VISIT_BYTES + visit.relative.length + CHUNK_REF_BYTES * chunks.length + (part?.bytes ?? 0);
    yield { visit, isWanted, part, hash: part?.hash, bytes };
    if (work <= 0) return;
    work -= search.workOf(visit);
  }
}

export async function grep(
  view: ReadVolume,
  chunks: ChunkStore,
  pattern: string | RegExp,
  start: Found,
  options: GrepOptions,
): Promise<GrepResult> {
  const run = new Grep(chunks, compilePattern(pattern, options), options);
  const { matches, search, tally } = run;
  const result = { matches, ...(options.tally && { tally }) };
  const steps = readAhead(chunks, stepsOf(search, search.visits(view, start)));
  for await (const [{ visit, isWanted, part }, chunk] of steps) {
    if (search.work <= 0) return { ...result, cursor: encodeCursor(visit.relative) };
    search.work -= search.workOf(visit);
    if (isSymlink(visit.node) && search.wants(visit)) tally.symlinks++;
    if (!isWanted) continue;
    const place = search.resume?.after === visit.relative ? search.resume.place : [];
    const whole = part && bytesOfPart(part, chunk);
    const stop = await run.scan(joinPath(visit.parentPath, visit.name), visit.node.content, place, whole);
    if (stop) return { ...result, cursor: encodeCursor(visit.relative, stop) };
  }
  return result;
}
