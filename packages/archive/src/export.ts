/** Streams one revision of a tree as a tar archive. */

import { COST_MS } from "../../core/src/allowance.ts";
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError, withPath } from "../../core/src/errors.ts";
import {
  type ByteString,
  CHUNK_SIZE,
  type Content,
  concat,
  encodeName,
  fileType,
  type Inode,
  type InodeId,
  isDirectory,
  isFile,
  isSymlink,
  MOUNT_OWNER,
  type PastTree,
  PERMISSION_BITS,
  type Point,
  S_IFSOCK,
} from "../../dofs/src/index.ts";
import type { Carried } from "../../exec/src/part.ts";
import { gzipped } from "../../formats/src/gzip.ts";
import { paddingOf, type Region, type TarEntry } from "../../formats/src/tar/format.ts";
import { END_BYTES, headersOf } from "../../formats/src/tar/write.ts";
import { bytesOfPart, type Part, partsOf } from "../../vfs/src/bytes-out.ts";
import { breathe } from "../../vfs/src/committer.ts";
import type { Fence } from "../../vfs/src/fence.ts";
import { type Found, joinPath, lookup } from "../../vfs/src/paths.ts";
import { type Need, readAhead } from "../../vfs/src/read-ahead.ts";
import { fencedPast, pastVolume } from "../../vfs/src/view.ts";
import type { ReadVolume } from "../../vfs/src/volume.ts";
import { walk } from "../../vfs/src/walk.ts";
import { MARK, MOUNT_OWNER_NAME, stateComment } from "./own-format.ts";

const PIECE_BYTES = 256 * 1024;
const PIECES_BETWEEN_BREATHS = 16;
/** Not every reader knows sparse files, so a file with less in holes is written in full. */
const MIN_HOLE_BYTES = 8 * CHUNK_SIZE;
const CACHED_LINKS = 10_000;
const RENEW_PIN_MS = 60_000;

export interface ExportJob {
  path: string;
  at: Point;
  gzip: boolean;
  carried: Carried[];
  fence?: Fence;
}

const volumeOf = (tree: () => PastTree, fence: Fence | undefined): ReadVolume =>
  fence ? fencedPast(fence, tree) : pastVolume(tree);

function regionsOf({ size, inline, chunks }: Content): Region[] {
  const windows = [...(inline ? [0] : []), ...chunks.map(([window]) => window)];
  if (size - windows.length * CHUNK_SIZE < MIN_HOLE_BYTES) return [{ offset: 0, length: size }];
  const regions: Region[] = [];
  for (const window of windows) {
    const offset = window * CHUNK_SIZE;
    const length = Math.min(CHUNK_SIZE, size - offset);
    const last = regions.at(-1);
    if (last && last.offset + last.length === offset) last.length += length;
    else regions.push({ offset, length });
  }
  return regions;
}

function entryOf(path: ByteString, node: Inode): TarEntry {
  const { mode, uid, gid, rdev, mtime, xattrs, content } = node;
  return {
    path: isDirectory(node) ? `${path}/` : path,
    mode,
    uid: uid === MOUNT_OWNER ? 0 : uid,
    gid: gid === MOUNT_OWNER ? 0 : gid,
    user: uid === MOUNT_OWNER ? MOUNT_OWNER_NAME : "",
    group: gid === MOUNT_OWNER ? MOUNT_OWNER_NAME : "",
    rdev,
    mtime,
    xattrs,
    link: isSymlink(node) ? content.inline : "",
    size: isFile(node) ? content.size : 0,
    regions: isFile(node) ? regionsOf(content) : [],
  };
}

/** Finds the first of a file's names that the walk reaches. It can work that out again, so its memory is bounded. */
function firstNames(tree: () => PastTree, top: string): (node: Inode) => ByteString | undefined {
  const known = new Map<InodeId, ByteString | undefined>();
  const prefix = encodeName(joinPath(top, ""));
  return (node) => {
    if (known.has(node.id)) return known.get(node.id);
    if (known.size >= CACHED_LINKS) known.clear();
    const past = tree();
    const paths = past.namesOf(node).map(({ parent, name }) => encodeName(past.pathOf(parent, name)));
    const inWalkOrder = paths.filter((path) => path.startsWith(prefix)).map((path) => path.replaceAll("/", "\0"));
    known.set(node.id, inWalkOrder.sort()[0]?.slice(prefix.length).replaceAll("\0", "/"));
    return known.get(node.id);
  };
}

function* entriesOf(tree: () => PastTree, top: Found, { carried, fence }: ExportJob): Generator<[TarEntry, Inode]> {
  if (!isDirectory(top.node)) {
    if (fileType(top.node) !== S_IFSOCK) yield [{ ...entryOf(top.name, top.node), comment: MARK }, top.node];
    return;
  }
  const root = entryOf(".", top.node);
  yield [{ ...root, comment: MARK }, top.node];
  for (const state of carried) {
    for (const page of state.exportPages())
      yield [{ ...root, comment: stateComment({ name: state.name, page }) }, top.node];
  }
  const firstName = firstNames(tree, top.path);
  for (const { relative, node } of walk(volumeOf(tree, fence), top, { enter: () => true })) {
    const path = encodeName(relative);
    if (fileType(node) === S_IFSOCK) continue;
    const entry = entryOf(path, node);
    const link = !isDirectory(node) && node.nlink > 1 ? firstName(node) : undefined;
    if (link === undefined || link === path) yield [entry, node];
    else yield [{ ...entry, mode: node.mode & PERMISSION_BITS, link, size: 0, regions: [], xattrs: [] }, node];
  }
}

/** The archive's own bytes: headers and padding. */
interface Framing extends Need {
  data: Uint8Array;
}

function* layoutOf(entries: Iterable<[TarEntry, Inode]>): Generator<Framing | Part> {
  const framing = (data: Uint8Array): Framing => ({ data, bytes: data.length });
  let padding = 0;
  for (const [entry, { content }] of entries) {
    const head = concat([new Uint8Array(padding), ...headersOf(entry)]);
    yield framing(head);
    let written = head.length - padding;
    for (const { offset, length } of entry.regions) {
      yield* partsOf(content, { start: offset, stop: offset + length });
      written += length;
    }
    padding = paddingOf(written);
  }
  yield framing(new Uint8Array(padding + END_BYTES));
}

async function* tarOf({ chunks }: Core, entries: Iterable<[TarEntry, Inode]>): AsyncGenerator<Uint8Array> {
  let [pending, pendingBytes]: [Uint8Array[], number] = [[], 0];
  for await (const [next, chunk] of readAhead(chunks, layoutOf(entries), { eager: true })) {
    const piece = "data" in next ? next.data : bytesOfPart(next, chunk);
    pending.push(piece);
    pendingBytes += piece.length;
    if (pendingBytes < PIECE_BYTES) continue;
    yield concat(pending);
    [pending, pendingBytes] = [[], 0];
  }
  if (pendingBytes > 0) yield concat(pending);
}

/** For what goes into gzip. It pauses by itself, since much input may give little output. */
async function* paidFor({ allowance }: Core, pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let count = 0;
  for await (const piece of pieces) {
    allowance.spend(piece.length * COST_MS.deflatedByte);
    if (++count % PIECES_BETWEEN_BREATHS === 0) await breathe();
    yield piece;
  }
}

export function exportTar(core: Core, job: ExportJob): ReadableStream<Uint8Array> {
  const { path, at, gzip, carried, fence } = job;
  const { store, closed } = core;
  closed.throwIfAborted();
  let top: Found;
  try {
    const tree = store.history.at(at);
    top = lookup(
      volumeOf(() => tree, fence),
      path,
    );
    if (carried.length > 0 && !isDirectory(top.node)) {
      throw new WorkspaceError("EINVAL", "only a directory's archive can carry `state`");
    }
  } catch (error) {
    throw withPath(error, "export", path);
  }
  const pin = store.history.pin(at);
  const release = (): void => void (closed.aborted || store.history.unpin(pin));
  const tar = tarOf(
    core,
    entriesOf(() => store.history.pinned(pin), top, job),
  );
  const pieces = gzip ? gzipped(paidFor(core, tar)) : tar;
  let [count, renewed] = [0, store.now()];
  return new ReadableStream<Uint8Array>({
    async pull(controller) {
      try {
        if (++count % PIECES_BETWEEN_BREATHS === 0) await breathe();
        closed.throwIfAborted();
        // One large file can take longer than a pin lasts.
        if (store.now() - renewed > RENEW_PIN_MS) {
          store.history.pinned(pin);
          renewed = store.now();
        }
        const { done, value } = await pieces.next();
        if (!done) return controller.enqueue(value);
        release();
        controller.close();
      } catch (error) {
        release();
        throw error;
      }
    },
    async cancel() {
      await pieces.return(undefined);
      release();
    },
  });
}
