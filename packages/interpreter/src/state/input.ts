/** Reading that the shell does itself. */
import { tooLarge } from "../../../process/src/files/capture.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { concat } from "../../../process/src/text.ts";
import type { Shell } from "./shell.ts";

export async function readToEnd(shell: Shell, file: OpenFile, what: string): Promise<Uint8Array> {
  const pieces: Uint8Array[] = [];
  for (let size = 0; ; ) {
    const bytes = await file.read(shell.task.signal);
    if (bytes.length === 0) return concat(pieces);
    pieces.push(bytes);
    size += bytes.length;
    if (size > MAX_DATA_BYTES) throw tooLarge(what);
    if (shell.due(100 + bytes.length)) await shell.rest();
  }
}

export async function readFile(shell: Shell, name: string): Promise<Uint8Array> {
  const file = await shell.machine.files.open(shell.path(name), "read", shell);
  try {
    return await readToEnd(shell, file, name);
  } finally {
    await file.release();
  }
}
