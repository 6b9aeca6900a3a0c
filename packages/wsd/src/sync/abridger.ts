import {
  abridgeWrites,
  type Commit,
  type Content,
  contentTag,
  type InodeId,
  MAX_FILE_CHUNKS,
  type SyncReply,
  type SyncRequest,
  type WriteOperation,
} from "../../../dofs/src/index.ts";
import type { AuthorityApi } from "../../../rpc/src/index.ts";
import { nativeCodec } from "../codec.ts";

/** The list of a shorter file takes less than the rest of its commit. */
const MIN_CHUNKS = 4;

/** Remembers what this daemon last wrote to large files, so that its next write names only the windows that changed. */
export class Abridger {
  /** The least recently written first. */
  private readonly written = new Map<InodeId, Content>();
  private chunks = 0;

  async sync(authority: AuthorityApi, request: SyncRequest): Promise<SyncReply> {
    const whole = request.commit;
    const short = whole && this.written.size > 0 ? abridgeWrites(whole, (write) => this.startOf(write)) : undefined;
    const abridgedReply =
      short?.abridged.length && (await authority.syncAbridged({ ...request, commit: short.commit }, short.abridged));
    const reply = abridgedReply || (await authority.sync(request));
    if (whole && reply.outcome?.status === "applied") this.remember(whole);
    return reply;
  }

  private startOf({ id, base }: WriteOperation): Content | undefined {
    const content = this.written.get(id);
    return content && contentTag(content, nativeCodec.hash) === base ? content : undefined;
  }

  private remember({ parts }: Commit): void {
    for (const operation of parts.flatMap((part) => part.operations)) {
      if (!("content" in operation)) continue;
      this.forget(operation.id);
      if (operation.content.chunks.length < MIN_CHUNKS) continue;
      this.written.set(operation.id, operation.content);
      this.chunks += operation.content.chunks.length;
    }
    for (const id of this.written.keys()) {
      if (this.chunks <= MAX_FILE_CHUNKS) break;
      this.forget(id);
    }
  }

  private forget(id: InodeId): void {
    this.chunks -= this.written.get(id)?.chunks.length ?? 0;
    this.written.delete(id);
  }
}
