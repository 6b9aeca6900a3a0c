import { type FileInfo, PIECE_BYTES } from "../protocol.ts";
import { concat } from "../text.ts";
import { NO_BYTES, OpenFile } from "./open-file.ts";
import type { RemoteFiles } from "./remote-files.ts";

/** A regular file of /workspace or /tmp, opened for reading. */
export class FileReader extends OpenFile {
  override readonly seekable = true;

  constructor(
    private readonly remote: RemoteFiles,
    private readonly path: string,
    content: Uint8Array,
  ) {
    super();
    this.unread(content);
  }

  override info(): Promise<FileInfo> {
    return this.remote.stat(this.path, true);
  }

  protected override async readMore(): Promise<Uint8Array> {
    return NO_BYTES;
  }
}

/** A regular file, opened for writing. Each commit is a round trip and a row, so writes are gathered. */
export class FileWriter extends OpenFile {
  override readonly seekable = true;
  private readonly pieces: Uint8Array[] = [];
  private size = 0;

  constructor(
    private readonly remote: RemoteFiles,
    private readonly path: string,
    private readonly unflushed: Set<OpenFile>,
  ) {
    super();
  }

  override async write(bytes: Uint8Array): Promise<void> {
    this.pieces.push(bytes);
    this.size += bytes.length;
    this.unflushed.add(this);
    if (this.size >= PIECE_BYTES) await this.flush();
  }

  override async flush(): Promise<void> {
    if (!this.unflushed.delete(this)) return;
    this.size = 0;
    await this.remote.write(this.path, concat(this.pieces.splice(0)), true);
  }

  override async info(): Promise<FileInfo> {
    await this.flush();
    return this.remote.stat(this.path, true);
  }
}
