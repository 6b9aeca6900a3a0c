/** Reads a whole archive into the staging tables and the chunk store. The tree is not touched. */

import type { Core } from "../../core/src/core.ts";
import { WorkspaceError, withPath } from "../../core/src/errors.ts";
import {
  type Attributes,
  CHUNK_SIZE,
  type Content,
  decodeName,
  EMPTY_CONTENT,
  FsError,
  fileType,
  type Hash,
  isFile,
  isSymlink,
  MAX_FILE_BYTES,
  MOUNT_OWNER,
  type Pin,
  symlinkContent,
  timeFromMs,
} from "../../dofs/src/index.ts";
import type { Carried } from "../../exec/src/part.ts";
import { ByteReader } from "../../formats/src/byte-reader.ts";
import { cutShort, damaged } from "../../formats/src/errors.ts";
import { decompressed, MAGIC_BYTES } from "../../formats/src/gzip.ts";
import type { Region, TarEntry } from "../../formats/src/tar/format.ts";
import { readTar } from "../../formats/src/tar/read.ts";
import { build, writing } from "../../vfs/src/bytes-in.ts";
import { ChunkWriter } from "../../vfs/src/chunk-writer.ts";
import { breathe } from "../../vfs/src/committer.ts";
import type { Fence } from "../../vfs/src/fence.ts";
import { MARK, MOUNT_OWNER_NAME, type StatePage, stateIn } from "./own-format.ts";
import { Placement } from "./placement.ts";
import type { ImportSummary, StagingTables } from "./staging-tables.ts";
import type { ImportOptions, ImportResult } from "./types.ts";
import { type Incoming, startsLikeZip, zipEntries } from "./zip.ts";

/** About what one transaction stages. */
const BATCH_BYTES = 512 * 1024;
const ROW_BYTES = 1024;
const BYTES_BETWEEN_BREATHS = 8 * 1024 * 1024;
const MAX_STATE_BYTES = 1536 * 1024;
const MAX_OWNER = 2 ** 32 - 2;
const MAX_SHOWN_PATH = 512;
const ROLL_BACK = new Error("the page is good");

/** Fails as taking in the page would, and keeps nothing of it. */
function tryOut({ sql }: Core, carried: Carried, page: unknown): void {
  try {
    sql.transaction(() => {
      carried.importPage(page);
      throw ROLL_BACK;
    });
  } catch (error) {
    if (error !== ROLL_BACK) throw damaged(`the ${carried.name} that it carries is not valid (${String(error)})`);
  }
}

/** Runs of regions with less than a window between them. Filling those gaps with zeros stores each window once. */
function runsOf(regions: Region[]): Region[][] {
  const runs: Region[][] = [];
  let end = -Infinity;
  for (const region of regions) {
    if (region.offset - end >= CHUNK_SIZE) runs.push([]);
    runs.at(-1)?.push(region);
    end = region.offset + region.length;
  }
  return runs;
}

export class Stager {
  private readonly placement: Placement;
  /** Holds the chunks of the batch, until they are handed to `keep`. */
  private readonly pin: Pin;
  /** A file's content is whole only once this is flushed, which `flush` does before it stages the batch. */
  private readonly writer: ChunkWriter;
  private readonly totals: Pick<ImportResult, "entries" | "bytes" | "unended"> = { entries: 0, bytes: 0 };
  private batch: { entry: TarEntry; place(): void }[] = [];
  private batchBytes = 0;
  private sinceBreath = 0;
  private statePages = 0;
  /** Whether a workspace made the archive, which its first entry says. */
  private isExport: boolean | undefined;

  constructor(
    private readonly core: Core,
    private readonly tables: StagingTables,
    private readonly options: ImportOptions,
    private readonly carried: Carried[],
    /** Keeps a chunk from collection until the import is over. */
    private readonly keep: (hash: Hash) => void,
    fence: Fence | undefined,
  ) {
    const { path = "/workspace", strip = 0 } = options;
    try {
      this.placement = new Placement(core.store, tables, path, strip, fence);
    } catch (error) {
      throw withPath(error, "import", path);
    }
    this.pin = core.chunks.pin();
    this.writer = new ChunkWriter(core.chunks, { pin: this.pin });
  }

  async stage(source: AsyncIterator<Uint8Array>): Promise<Omit<ImportSummary, "origin">> {
    const input = new ByteReader(source);
    const isZip = startsLikeZip(await input.peek(MAGIC_BYTES));
    const entries = isZip ? this.zipEntries(input.rest()) : this.tarEntries(input.rest());
    await this.writer.storing(() => this.stageEntries(entries)).finally(this.pin.release);
    try {
      this.placement.addTarget();
    } catch (error) {
      throw withPath(error, "import", this.placement.path);
    }
    return { ...this.totals, path: this.placement.path };
  }

  private async *tarEntries(source: AsyncIterator<Uint8Array>): AsyncGenerator<Incoming> {
    const reader = new ByteReader(this.paced(decompressed(source)));
    const onUnended = (): void => {
      // An export always has its end marker.
      if (this.isExport) throw cutShort();
      this.totals.unended = true;
    };
    for await (const entry of readTar(reader, { onUnended })) yield [entry, reader];
  }

  /** The archive waits in the chunk store while it is unpacked, since it may not fit in memory. */
  private async *zipEntries(source: AsyncIterable<Uint8Array>): AsyncGenerator<Incoming> {
    const { chunks, store, closed } = this.core;
    if (this.options.owners) throw new WorkspaceError("EINVAL", "`owners` is for tar; a zip archive's are not read");
    const pin = chunks.pin();
    try {
      const content = await writing(chunks, { pin }, (writer) => build(writer, EMPTY_CONTENT, 0, this.paced(source)));
      yield* zipEntries(chunks, content, (pieces) => this.paced(pieces));
    } finally {
      pin.release();
      if (!closed.aborted) store.garbage.raise();
    }
  }

  private async stageEntries(entries: AsyncIterable<Incoming>): Promise<void> {
    for await (const [entry, reader] of entries) {
      await this.add(entry, reader).catch((error) => {
        throw naming(entry, error);
      });
      if (this.batchBytes < BATCH_BYTES) continue;
      await this.flush();
      await breathe();
    }
    await this.flush();
  }

  /** A source that is all in memory, or that inflates a thousandfold, would otherwise keep other requests out. */
  private async *paced(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const whole of pieces) {
      for (let at = 0; at < whole.length; at += BYTES_BETWEEN_BREATHS) {
        const piece = whole.subarray(at, at + BYTES_BETWEEN_BREATHS);
        this.sinceBreath += piece.length;
        if (this.sinceBreath > BYTES_BETWEEN_BREATHS) {
          this.sinceBreath = 0;
          await breathe();
        }
        this.core.closed.throwIfAborted();
        yield piece;
      }
    }
  }

  private async add(entry: TarEntry, reader: ByteReader): Promise<void> {
    const { placement } = this;
    this.isExport ??= entry.comment?.startsWith(MARK) ?? false;
    const state = stateIn(entry.comment ?? "");
    if (state) return this.addState(state, entry.comment?.length ?? 0);
    const names = placement.namesOf(entry.path);
    if (!names) return;
    if (entry.path !== "./") this.totals.entries++;
    // A deep path may stage each directory above it.
    this.batchBytes += ROW_BYTES + entry.link.length + entry.path.length * Math.ceil(names.length / 8);
    if (fileType(entry) === 0) {
      this.batch.push({ entry, place: () => placement.addHardLink(names, entry.link) });
      return;
    }
    let content = isSymlink(entry) ? symlinkContent(entry.link) : EMPTY_CONTENT;
    if (isFile(entry)) content = await this.storeContent(entry, reader);
    const attributes = this.attributesOf(entry);
    this.batch.push({ entry, place: () => placement.add(names, { attributes, content }) });
    this.batchBytes += 128 * (content.chunks.length + entry.regions.length) + (entry.comment?.length ?? 0);
    for (const [name, value] of entry.xattrs) this.batchBytes += name.length + value.length;
  }

  private addState(state: StatePage, bytes: number): void {
    if (this.options.state === false) return;
    const carried = this.carried.find(({ name }) => name === state.name);
    if (!carried) {
      const detail = `the archive carries ${JSON.stringify(state.name)}, which this release does not know`;
      throw new WorkspaceError("ENOTSUP", `${detail}; upgrade, or import it without its state`);
    }
    if (bytes > MAX_STATE_BYTES) throw damaged(`a page of its ${carried.name} is too large`);
    tryOut(this.core, carried, state.page);
    this.tables.putState(this.statePages++, state);
    this.batchBytes += bytes;
  }

  private async storeContent({ size, regions }: TarEntry, reader: ByteReader): Promise<Content> {
    if (size > MAX_FILE_BYTES) throw new FsError("EFBIG");
    async function* piecesOf(run: Region[], end: number): AsyncGenerator<Uint8Array> {
      for (const { offset, length } of run) {
        if (offset > end) yield new Uint8Array(offset - end);
        yield* reader.pieces(length);
        end = offset + length;
      }
    }
    let content = EMPTY_CONTENT;
    for (const run of runsOf(regions)) {
      const start = run[0]?.offset ?? 0;
      content = await build(this.writer, content, start, piecesOf(run, start));
    }
    this.totals.bytes += size;
    return { ...content, size };
  }

  private attributesOf({ mode, uid, gid, user, group, rdev, mtime, atime = mtime, xattrs }: TarEntry): Attributes {
    const owner = (id: number, name: string): number =>
      (this.options.owners ?? this.isExport) && name !== MOUNT_OWNER_NAME && id <= MAX_OWNER ? id : MOUNT_OWNER;
    const ctime = timeFromMs(this.core.store.now());
    return { mode, uid: owner(uid, user), gid: owner(gid, group), rdev, atime, mtime, ctime, xattrs };
  }

  private async flush(): Promise<void> {
    const { store, chunks, closed } = this.core;
    await this.writer.flush();
    for (const hash of this.pin.hashes) this.keep(hash);
    this.pin.hashes.clear();
    await chunks.makeRoom();
    closed.throwIfAborted();
    if (store.freeBytes === 0) throw new WorkspaceError("ENOSPC", "no space left in the workspace for this archive");
    store.sql.transaction(() => {
      for (const { entry, place } of this.batch) {
        try {
          place();
        } catch (error) {
          throw naming(entry, error);
        }
      }
    });
    [this.batch, this.batchBytes] = [[], 0];
  }
}

const naming = ({ path }: TarEntry, error: unknown): unknown =>
  withPath(error, "import", decodeName(path.slice(0, MAX_SHOWN_PATH)));
