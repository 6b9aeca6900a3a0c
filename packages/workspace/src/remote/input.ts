/** Data that a call sends as a stream: whatever is one already, and whatever is too large for one message. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import { asBytes } from "../calls/wire.ts";

const MAX_INLINE = 4_194_304;
const MAX_PIECE_BYTES = 1_048_576;

interface Source {
  next(): Promise<{ done?: boolean; value?: unknown }> | { done?: boolean; value?: unknown };
  return?(): unknown;
}

export const aborted = (signal: AbortSignal): Error =>
  new WorkspaceError("ABORT_ERR", "the operation was aborted", { cause: signal.reason });

export function isStreamed(data: unknown): boolean {
  const size = typeof data === "string" ? data.length : asBytes(data)?.length;
  if (size !== undefined) return size > MAX_INLINE;
  return data instanceof Blob || data instanceof ReadableStream || Symbol.asyncIterator in Object(data);
}

function sourceOf(data: unknown): Source {
  if (data instanceof Blob) return sourceOf(data.stream());
  if (data instanceof ReadableStream) {
    const reader = data.getReader();
    return { next: () => reader.read(), return: () => reader.cancel() };
  }
  return (data as Partial<AsyncIterable<unknown>>)[Symbol.asyncIterator]?.() ?? [data].values();
}

export class Input {
  /** Why the data could not be read. The workspace hears only that it failed, and the caller gets this. */
  failure: { error: unknown } | undefined;
  /** Rejects if the link fails with part of the data unsent. */
  readonly broken: Promise<never>;
  break: (error: Error) => void = () => {};
  private readonly source: Source;
  private rest: Uint8Array | string = "";
  private stop: (() => void) | undefined;
  private closed = false;

  constructor(
    data: unknown,
    readonly encoding: unknown,
    private readonly signal?: AbortSignal,
  ) {
    this.source = sourceOf(data);
    // A Node stream that fails before its first read would end the process. The read still gets the error.
    (data as { on?(event: string, listener: () => void): unknown }).on?.("error", () => {});
    this.broken = new Promise((_, reject) => {
      this.break = reject;
    });
    // Only a command's `result()` waits for it.
    void Promise.allSettled([this.broken]);
  }

  /** The next piece, or undefined at the end. Text stays text only if it is in another encoding than UTF-8. */
  async read(): Promise<Uint8Array | string | undefined> {
    try {
      while (this.rest.length === 0) {
        const { done, value } = await this.next();
        if (done) return undefined;
        const data = typeof value === "string" ? this.ofText(value) : asBytes(value);
        if (data === undefined) {
          throw new WorkspaceError("EINVAL", "the data must be a string, bytes or a stream of them");
        }
        this.rest = data;
      }
    } catch (error) {
      if (!this.closed) this.failure = { error };
      throw error;
    }
    // A copy, since a source may fill the same buffer again while this piece waits to be sent.
    const piece = this.rest.slice(0, MAX_PIECE_BYTES);
    this.rest = typeof this.rest === "string" ? this.rest.slice(MAX_PIECE_BYTES) : this.rest.subarray(MAX_PIECE_BYTES);
    return piece;
  }

  /** Tells the source that no more is wanted. A later read fails, so that part of the data never passes for all. */
  close(): void {
    this.closed = true;
    this.stop?.();
    void Promise.allSettled([this.source.return?.()]);
  }

  /** The workspace decodes each piece alone. Without its line breaks, base64 is cut only between groups of four. */
  private ofText(text: string): Uint8Array | string {
    if (/^utf-?8$/.test(String(this.encoding ?? "utf8"))) return new TextEncoder().encode(text);
    return this.encoding === "base64" ? text.replace(/[\t\n\f\r ]+/g, "") : text;
  }

  /** A source that is stuck must not hold up an abort. */
  private async next(): Promise<{ done?: boolean; value?: unknown }> {
    const { signal } = this;
    let stop = (): void => {};
    try {
      return await new Promise((resolve, reject) => {
        stop = () => reject(signal?.aborted ? aborted(signal) : new WorkspaceError("ABORT_ERR", "the call is over"));
        if (this.closed || signal?.aborted) return stop();
        this.stop = stop;
        signal?.addEventListener("abort", stop);
        Promise.resolve(this.source.next()).then(resolve, reject);
      });
    } finally {
      signal?.removeEventListener("abort", stop);
    }
  }
}
