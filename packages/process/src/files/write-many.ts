import { type FileInfo, type PackedWrite, PIECE_BYTES, type Write } from "../protocol.ts";
import { FileError } from "./file-error.ts";
import type { RemoteFiles } from "./remote-files.ts";

/** Few enough that the host's commit does not hold up its other work. */
const WRITES_PER_CALL = 1000;

/** What is at the path afterwards, if anything, or why the write failed. */
export type Written = FileInfo | FileError | undefined;

/** Cuts the writes into messages. */
export async function writeMany(
  remote: RemoteFiles,
  writes: Iterable<Write> | AsyncIterable<Write>,
): Promise<Written[]> {
  const results: Written[] = [];
  const packed: PackedWrite[] = [];
  const contents: Uint8Array[] = [];
  let size = 0;
  const send = async (): Promise<void> => {
    const batch = packed.splice(0);
    if (!batch[0]) return;
    const bytes = new Uint8Array(size);
    for (const content of contents.splice(0)) {
      bytes.set(content, bytes.length - size);
      size -= content.length;
    }
    for (const [i, result] of (await remote.change(batch[0].path, "writeMany", batch, bytes)).entries()) {
      results.push(
        result && "code" in result ? new FileError(result.code, batch[i]?.path ?? "", result.detail) : result,
      );
    }
  };
  for await (const write of writes) {
    const length = write.type === "file" ? write.bytes.length : 0;
    if (packed.length === WRITES_PER_CALL || size + length > PIECE_BYTES) await send();
    if (write.type !== "file") {
      packed.push(write);
      continue;
    }
    const { bytes, ...entry } = write;
    const { staged, rest } = await remote.stage(write.path, bytes);
    packed.push({ ...entry, size: rest.length, staged });
    contents.push(rest);
    size += rest.length;
  }
  await send();
  return results;
}
