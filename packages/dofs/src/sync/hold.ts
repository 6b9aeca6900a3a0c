/**
 * What follows a refused write. A program that believed the write had worked may have gone on to remove the only
 * other copy, as `gzip` and every save by rename do. So until its mount has heard of the refusal, each of that
 * mount's operations that would destroy something is refused too.
 */
import { fromByteString } from "../bytes.ts";
import { chunkAt, trimWindow, windowOf } from "../content.ts";
import type { Errno } from "../errors.ts";
import { CHUNK_SIZE } from "../limits.ts";
import { type Content, type Hash, type InodeId, timeToMs } from "../model.ts";
import type { Store } from "../store.ts";
import type { Hold } from "../tables/replicas.ts";
import { type Commit, MAX_COMMIT_OPERATIONS } from "./messages.ts";

/** Whether the commit was made before its replica had heard of the refusal. One that does not say is judged by its clock. */
const isUnaware = ({ heard, parts }: Commit, hold: Hold): boolean =>
  heard === undefined
    ? parts.some(({ operations }) => operations.some(({ time }) => timeToMs(time) <= hold.time))
    : heard < hold.sequence;

/** The hold as it stands while one commit is applied. */
export class Holding {
  private latest: Omit<Hold, "files"> | undefined;
  private readonly files: Set<InodeId>;

  constructor(
    private readonly store: Store,
    private readonly commit: Commit,
    stored: Hold | undefined,
  ) {
    const hold = stored && isUnaware(commit, stored) ? stored : undefined;
    this.latest = hold;
    this.files = new Set(hold?.files);
  }

  /** Set while destroying operations are refused. */
  get error(): Errno | undefined {
    return this.latest?.error;
  }

  get hold(): Hold | undefined {
    return this.latest && { ...this.latest, files: [...this.files].slice(-MAX_COMMIT_OPERATIONS) };
  }

  refused(error: Errno, file: InodeId | undefined): void {
    this.latest = { sequence: this.commit.sequence, time: this.store.now(), error: this.error ?? error };
    if (file !== undefined) this.files.add(file);
  }

  lacksContentOf(id: InodeId): boolean {
    return this.files.has(id);
  }
}

/** Whether `after` is `before` with bytes added at its end. It says no where it would have to ask the bucket. */
export function onlyAppends(store: Store, before: Content, after: Content): boolean {
  if (before.size === 0) return true;
  if (after.size < before.size) return false;
  const last = windowOf(before.size - 1);
  const whole = ({ inline, chunks }: Content): string =>
    last === 0 ? "" : `${inline};${chunks.filter(([window]) => window < last).join()}`;
  if (whole(before) !== whole(after)) return false;
  const length = before.size - last * CHUNK_SIZE;
  const [old, fresh] = [chunkAt(before, last), chunkAt(after, last)];
  if (old && fresh && patchedFrom(store, old, fresh, length)) return true;
  const inlineOf = ({ inline }: Content): Uint8Array => fromByteString(last === 0 ? inline : "");
  const bytes = fresh ? store.bytesAtHand([fresh]).get(fresh) : inlineOf(after);
  // The old bytes are known by their hash, so they need not be at hand.
  const { hash } = store.codec;
  return bytes !== undefined && hash(trimWindow(bytes.subarray(0, length))) === (old ?? hash(inlineOf(before)));
}

/** Whether `fresh` is `old`, or a patch on it that leaves its first `length` bytes alone. */
function patchedFrom(store: Store, old: Hash, fresh: Hash, length: number): boolean {
  const patch = store.chunks.rows.findPatch(fresh);
  return old === fresh || (patch?.base === old && patch.size >= length && patch.ranges.every(([at]) => at >= length));
}
