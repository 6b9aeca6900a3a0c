/** Gives a zip archive's entries as tar's, so that one set of checks and limits serves both. */
import { WorkspaceError } from "../../core/src/errors.ts";
import {
  CHUNK_SIZE,
  type ChunkStore,
  type Content,
  concat,
  decodeName,
  FsError,
  isSymlink,
  MAX_PATH_BYTES,
  S_IFDIR,
  S_IFLNK,
  S_IFREG,
  toByteString,
  windowOf,
} from "../../dofs/src/index.ts";
import { ByteReader } from "../../formats/src/byte-reader.ts";
import { damaged, FormatError } from "../../formats/src/errors.ts";
import type { TarEntry } from "../../formats/src/tar/format.ts";
import { hasBackslashes, modeOf, type ZipEntry } from "../../formats/src/zip/entry.ts";
import { End, Host, Local, startsWith } from "../../formats/src/zip/format.ts";
import { ZipArchive, type ZipSource } from "../../formats/src/zip/read.ts";
import { readBytes } from "../../vfs/src/bytes-out.ts";

const UMASK = 0o022;

/** An entry, and a reader that stands at its bytes. */
export type Incoming = [TarEntry, ByteReader];
type Pace = (pieces: AsyncIterable<Uint8Array>) => AsyncGenerator<Uint8Array>;

/** An archive with no entries has only its last record. */
export const startsLikeZip = (start: Uint8Array): boolean =>
  startsWith(start, Local.signature) || startsWith(start, End.signature);

/** It keeps the last window, which usually holds the next entries too. */
function sourceOf(chunks: ChunkStore, content: Content): ZipSource {
  const { size } = content;
  let last: { window: number; bytes: Uint8Array } | undefined;
  return {
    size,
    async read(offset, length) {
      const parts: Uint8Array[] = [];
      for (let at = offset, end = Math.min(offset + length, size); at < end; at = (windowOf(at) + 1) * CHUNK_SIZE) {
        const [window, start] = [windowOf(at), windowOf(at) * CHUNK_SIZE];
        const span = { start, stop: Math.min(start + CHUNK_SIZE, size) };
        if (last?.window !== window) last = { window, bytes: await readBytes(chunks, content, span) };
        parts.push(last.bytes.subarray(at - start, end - start));
      }
      return concat(parts);
    },
  };
}

/** Fails on bytes past the size that the entry gives, so that the limits can be checked on that. */
async function* contentOf(archive: ZipArchive, entry: ZipEntry): AsyncGenerator<Uint8Array> {
  let left = entry.size;
  try {
    for await (const piece of archive.content(entry)) {
      left -= piece.length;
      if (left < 0) throw damaged("it is larger than the directory says");
      yield piece;
    }
    if (left > 0) throw damaged("it is smaller than the directory says");
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    throw damaged(`${decodeName(entry.path)}: ${error.why ?? "it is cut short"}`);
  }
}

async function tarEntryOf(entry: ZipEntry, reader: ByteReader): Promise<TarEntry> {
  const path = hasBackslashes(entry) ? entry.path.replaceAll("\\", "/") : entry.path;
  const isFolder = path.endsWith("/");
  // Some libraries claim Unix and give no mode, which must not lock everyone out of the file.
  const mode = modeOf(entry.unixMode === 0 ? { ...entry, host: Host.dos } : entry, isFolder, UMASK);
  const isLink = !isFolder && isSymlink({ mode }) && entry.size > 0;
  if (isLink && entry.size > MAX_PATH_BYTES)
    throw new FsError("ENAMETOOLONG", `the target of ${decodeName(path)} is too long`);
  const size = isFolder || isLink ? 0 : entry.size;
  return {
    path,
    mode: isLink ? S_IFLNK | 0o777 : (isFolder ? S_IFDIR : S_IFREG) | (mode & 0o777),
    link: isLink ? toByteString(await reader.exactly(entry.size)) : "",
    size,
    regions: size > 0 ? [{ offset: 0, length: size }] : [],
    mtime: [entry.mtime ?? entry.localTime, 0],
    ...{ uid: 0, gid: 0, user: "", group: "", rdev: 0, xattrs: [] },
  };
}

/** `content` is the whole archive. Its directory comes last, so it cannot be read as it arrives. */
export async function* zipEntries(chunks: ChunkStore, content: Content, pace: Pace): AsyncGenerator<Incoming> {
  const archive = await ZipArchive.open(sourceOf(chunks, content));
  if (!archive) throw new WorkspaceError("EINVAL", "the zip archive is cut short: it has no directory at its end");
  // This first pass also refuses entries that overlap, before any is inflated.
  for (const { path, obstacle } of archive.entries()) {
    if (obstacle) throw new WorkspaceError("ENOTSUP", `${decodeName(path)} in the zip archive ${obstacle}`);
  }
  for (const entry of archive.entries()) {
    const reader = new ByteReader(pace(contentOf(archive, entry)));
    yield [await tarEntryOf(entry, reader), reader];
    // The checksum is checked when the content ends. An entry that `strip` left out was not read.
    if (reader.position === entry.size) await reader.some();
  }
}
