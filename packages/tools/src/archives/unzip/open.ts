/** Opens a zip archive, and refuses one that `unzip` could not finish as Info-ZIP's does. */
import { WorkspaceError } from "../../../../core/src/errors.ts";
import { decodeName } from "../../../../dofs/src/bytes.ts";
import { isFile } from "../../../../dofs/src/model.ts";
import type { ZipEntry } from "../../../../formats/src/zip/entry.ts";
import { ZipArchive, type ZipSource } from "../../../../formats/src/zip/read.ts";
import type { Call } from "../../../../process/src/call.ts";
import type { Pacer } from "../../../../process/src/diff/index.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { ifPresent } from "../../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { absolutePath } from "../../../../process/src/paths.ts";
import { PIECE_BYTES } from "../../../../process/src/protocol.ts";
import { concat } from "../../../../process/src/text.ts";
import { type Foresight, UNKNOWN } from "../../../../process/src/tool.ts";

const WINDOW = 1024 * 1024;

/** Members are small and mostly in order, so it reads ahead. */
export function sourceOf(call: Call, file: OpenFile, size: number): ZipSource {
  let [start, held]: [number, Uint8Array] = [0, new Uint8Array()];
  return {
    size,
    async read(offset, length) {
      if (offset < start || Math.min(size, offset + length) > start + held.length) {
        const pieces: Uint8Array[] = [];
        file.seek(offset);
        for (let got = 0; got < Math.max(length, WINDOW); ) {
          const piece = await call.read(file);
          if (piece.length === 0) break;
          pieces.push(piece);
          got += piece.length;
        }
        [start, held] = [offset, concat(pieces)];
      }
      if (call.due(100 + length)) await call.rest();
      return held.subarray(offset - start, offset - start + length);
    },
  };
}

/** Undefined if it is no zip archive. Info-ZIP's salvages what it can of a damaged one, and that is refused. */
export async function openZip(source: ZipSource, pacer?: Pacer): Promise<[ZipArchive, ZipEntry[]] | undefined> {
  try {
    const archive = await ZipArchive.open(source);
    const entries: ZipEntry[] = [];
    for (const entry of archive?.entries() ?? []) {
      if (entry.recoded)
        throw new Refusal(`${decodeName(entry.path)} is named in a DOS code page, which this shell does not unpack`);
      entries.push(entry);
      if (pacer?.due(500)) await pacer.rest();
    }
    return archive && [archive, entries];
  } catch (error) {
    throw error instanceof WorkspaceError ? new Refusal(error.message.replace(/^\w+: /, "")) : error;
  }
}

export function checkReadable(entries: ZipEntry[]): void {
  const odd = entries.find(({ obstacle }) => obstacle);
  if (odd) throw new Refusal(`${decodeName(odd.path)} ${odd.obstacle}, and this shell cannot unpack that`);
}

export async function foresee({ args, cwd, files }: Foresight): Promise<void> {
  const [name = UNKNOWN, member] = args.operands;
  if (cwd === undefined || name.includes(UNKNOWN)) return;
  const path = absolutePath(cwd, name);
  const info = await ifPresent(files.stat(path));
  if (!info || !isFile(info) || info.size > PIECE_BYTES) return;
  const bytes = await files.read(path);
  const opened = await openZip({ size: bytes.length, read: async (at, length) => bytes.subarray(at, at + length) });
  if (opened && member === undefined && !args.has("l", "z", "x")) checkReadable(opened[1]);
}
