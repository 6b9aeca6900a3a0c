import { type FileInfo, type Opened, type OpenRequest, PIECE_BYTES, type Piece } from "../protocol.ts";
import { FileError, ifPresent } from "./file-error.ts";
import { inodeKey } from "./file-info.ts";
import { type Access, badDescriptor, NO_BYTES, OpenFile } from "./open-file.ts";
import { PendingWrites, type Writer } from "./pending-writes.ts";
import type { RemoteFiles } from "./remote-files.ts";

/** Linux's usual limit for a process. Here it is for a command. */
const MAX_OPEN_FILES = 1024;
/** The first read after a seek. Each read that carries on from the last asks for twice as much. */
const SHORTEST_READ = 256 * 1024;

const reads = (access: Access): boolean => access === "read" || access === "update";

/** The regular files of /workspace and /tmp that one command has open. */
export class StoredFiles {
  readonly pending: PendingWrites;
  /** Those that were read ahead, and that the host does not know to be open. */
  readonly unattached = new Set<StoredFile>();
  count = 0;

  constructor(readonly remote: RemoteFiles) {
    this.pending = new PendingWrites(remote);
    remote.beforeChange = async () => {
      for (const file of this.unattached) await file.attach();
    };
  }

  /** With a `handle`, it opens what that names once more. */
  async open(path: string, access: Access, umask: number, handle?: number): Promise<OpenFile> {
    const { remote, pending } = this;
    if (this.count >= MAX_OPEN_FILES) throw new FileError("EMFILE", path);
    const request: OpenRequest = { reads: reads(access) };
    if (access === "read") {
      const fetched = handle === undefined && (await remote.readAhead(path));
      if (fetched) return new StoredFile(this, path, access, fetched);
    } else {
      await pending.flush();
      pending.checkAll(path);
      Object.assign(request, { mode: 0o666 & ~umask, exclusive: access === "create" });
    }
    const opened = await remote.open(path, request, handle);
    if (access !== "read") pending.noteRoom(opened.info.dev, opened.room);
    const file = new StoredFile(this, path, access, opened);
    if (access === "write" && !opened.created) await file.truncate(0);
    return file;
  }
}

class StoredFile extends OpenFile {
  override readonly seekable = true;
  private readonly key: string;
  private readonly first: FileInfo;
  private readonly writer: Writer | undefined;
  private handle: number | undefined;
  private attaching: Promise<void> | undefined;
  /** The version of the files that it was opened at. */
  private readonly version: number;
  private offset = 0;
  /** The last that was fetched. */
  private piece: (Piece & { start: number }) | undefined;

  constructor(
    private readonly all: StoredFiles,
    private readonly path: string,
    private readonly access: Access,
    { handle, info, bytes }: Pick<Opened, "info" | "bytes"> & { handle?: number },
  ) {
    super();
    this.key = inodeKey(info);
    this.first = info;
    this.handle = handle;
    this.version = all.remote.version;
    this.piece = { start: 0, bytes, size: info.size };
    all.count++;
    if (handle === undefined) all.unattached.add(this);
    else if (access !== "read") this.writer = { path, handle, key: this.key, device: info.dev };
  }

  /** Gets a handle while the path still leads to the file. If someone else was quicker, the bytes at hand are all. */
  attach(): Promise<void> {
    const { remote, unattached } = this.all;
    this.attaching ??= ifPresent(remote.open(this.path, { reads: true })).then((opened) => {
      const isOpen = unattached.delete(this);
      if (opened && isOpen && inodeKey(opened.info) === this.key) {
        this.handle = opened.handle;
        this.piece = { start: 0, bytes: opened.bytes, size: opened.info.size };
      } else if (opened) remote.close(opened.handle);
    });
    return this.attaching;
  }

  override async read(): Promise<Uint8Array> {
    const { remote, pending } = this.all;
    if (!reads(this.access)) throw badDescriptor();
    if (pending.has(this.key)) await pending.flush();
    if (!remote.isTrusted) await remote.revalidate();
    if (this.handle === undefined && remote.version !== this.version) await this.attach();
    if (this.handle !== undefined && remote.changed.delete(this.handle)) this.piece = undefined;
    // Another process may move the position while this one waits for a piece.
    for (;;) {
      const { piece, offset: start, handle } = this;
      if (piece && start >= piece.size) return NO_BYTES;
      const bytes = piece && start >= piece.start ? piece.bytes.subarray(start - piece.start) : NO_BYTES;
      this.offset += bytes.length;
      if (bytes.length > 0 || handle === undefined) return bytes;
      const carriesOn = piece && start === piece.start + piece.bytes.length;
      const length = Math.min(Math.max(carriesOn ? 2 * piece.bytes.length : 0, SHORTEST_READ), PIECE_BYTES);
      this.piece = { start, ...(await remote.ask(this.path, "readAt", handle, start, length)) };
    }
  }

  override unread(bytes: Uint8Array): void {
    this.offset = Math.max(0, this.offset - bytes.length);
  }

  override write(bytes: Uint8Array): Promise<void> {
    if (!this.writer) return Promise.reject(badDescriptor());
    const at = this.offset;
    this.offset += bytes.length;
    return this.all.pending.write(this.writer, this.access === "append" ? "end" : at, bytes).catch((error) => {
      this.offset = at;
      throw error;
    });
  }

  override get position(): number {
    return this.offset;
  }

  override seek(position: number): void {
    if (!Number.isSafeInteger(position) || position < 0) throw new FileError("EINVAL", this.path);
    this.offset = position;
  }

  override async truncate(size: number): Promise<void> {
    if (!this.writer || !Number.isInteger(size) || size < 0) throw new FileError("EINVAL", this.path);
    this.all.pending.checkAll(this.path);
    await this.all.pending.truncate(this.writer, size);
  }

  override async flush(): Promise<void> {
    const { pending } = this.all;
    if (!this.writer) return;
    if (pending.has(this.key)) await pending.flush();
    pending.check(this.writer);
  }

  override async identity(): Promise<FileInfo> {
    return this.first;
  }

  override async info(): Promise<FileInfo> {
    const { remote, pending } = this.all;
    if (pending.has(this.key)) await pending.flush();
    if (remote.version === this.version && remote.isTrusted && !this.writer) return this.first;
    if (this.handle === undefined) await this.attach();
    return this.handle === undefined ? this.first : remote.ask(this.path, "statOpen", this.handle);
  }

  override async reopen(access: Access): Promise<OpenFile> {
    if (this.handle === undefined) await this.attach();
    return this.handle === undefined ? this.retain() : this.all.open(this.path, access, 0, this.handle);
  }

  protected override async close(): Promise<void> {
    try {
      await this.flush();
    } finally {
      this.all.count--;
      this.all.unattached.delete(this);
      if (this.writer) this.all.pending.forget(this.writer);
      if (this.handle !== undefined) this.all.remote.close(this.handle);
    }
  }
}
