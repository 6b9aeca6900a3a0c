/** Follows the event log. A watcher holds only its cursor, so a slow reader costs nothing and misses nothing. */

import type { Access } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import {
  archivedThrough,
  type CommitRecord,
  type EventRow,
  eventFromRow,
  InodeChangeKind,
  type InodeId,
  inodeAt,
  type Name,
  pathOf,
  placesOf,
  type Store,
} from "../../dofs/src/index.ts";
import { checkSignal, toCount } from "./arguments.ts";
import { breathe } from "./committer.ts";
import { type Fence, fenceOf } from "./fence.ts";
import { isWithin, joinPath } from "./paths.ts";
import type { FileChange, WatchEvent, Watcher, WatchOptions } from "./types.ts";

const COMMITS_PER_TURN = 64;

export function changesOf(record: CommitRecord): FileChange[] {
  const now = placesOf(record);
  const left = new Map<InodeId, { parent: InodeId; name: Name }>();
  for (const [parent, name, before] of record.entries) if (before) left.set(before, { parent, name });
  const pathNow = (id: InodeId, name?: Name): string => pathOf((at) => now.get(at), id, name);
  const pathBefore = (id: InodeId, name?: Name): string => pathOf((at) => left.get(at) ?? now.get(at), id, name);
  const arrived = new Set(record.entries.map(([, , , after]) => after));

  const changes: FileChange[] = [];
  for (const [parent, name, before, after] of record.entries) {
    if (after && left.has(after)) {
      changes.push({ path: pathNow(parent, name), type: "renamed", from: pathBefore(after) });
    } else if (after) {
      changes.push({ path: pathNow(parent, name), type: before && !arrived.has(before) ? "modified" : "added" });
    } else {
      const moved = arrived.has(before) && pathBefore(before) === pathBefore(parent, name);
      if (!moved) changes.push({ path: pathBefore(parent, name), type: "deleted" });
    }
  }
  for (const [id, kind] of record.inodes) {
    const edited = kind === InodeChangeKind.content || kind === InodeChangeKind.attributes;
    if (edited) changes.push({ path: pathNow(id), type: "modified" });
  }
  return changes;
}

/** What moved across the edge of a grant's paths was added or deleted, as far as the grant can tell. */
function withinFence(store: Store, fence: Fence, change: FileChange): FileChange[] {
  const { path, from, type } = change;
  if (from !== undefined) {
    if (fence.holds(path) && fence.holds(from)) return [change];
    const halves: FileChange[] = [
      { path: from, type: "deleted" },
      { path, type: "added" },
    ];
    return halves.filter((half) => fence.shows(half.path));
  }
  if (!fence.holds(path)) return [];
  const node = type === "modified" ? inodeAt(store, path) : undefined;
  return node && fence.live(store).isShared(node) ? [] : [change];
}

export class LogWatcher implements Watcher {
  cursor: number;
  private isClosed = false;
  private readonly sleepers = new Set<() => void>();

  constructor(
    private readonly core: Core,
    private readonly path: string,
    private readonly options: WatchOptions,
    private readonly access: Access,
  ) {
    const { seq } = core.store.events.head();
    this.cursor = toCount("after", options.after ?? seq, 0, seq);
    this.checkCursor();
  }

  async next(): Promise<IteratorResult<WatchEvent>> {
    for (let skipped = 1; !this.isClosed && !this.core.closed.aborted; skipped++) {
      checkSignal(this.options.signal);
      this.access.check();
      this.checkCursor();
      const [row] = this.core.sql.query<EventRow>(
        "SELECT * FROM dws_events WHERE seq > ? AND kind = 'commit' ORDER BY seq LIMIT 1",
        this.cursor,
      );
      if (!row) {
        this.cursor = this.core.store.events.head().seq;
        await this.access.during(this.sleep()).catch((error: unknown) => {
          this.close();
          throw error;
        });
        continue;
      }
      const { seq, time, actor, label, exec: stored, data } = eventFromRow<CommitRecord>(row);
      this.cursor = seq;
      const fence = fenceOf(this.access);
      const concerning = changesOf(data).filter((change) => this.concerns(change));
      const changes = fence ? concerning.flatMap((one) => withinFence(this.core.store, fence, one)) : concerning;
      const exec = stored && this.access.shownId(stored);
      if (changes.length > 0) return { done: false, value: { seq, time, actor, label, exec, changes } };
      if (skipped % COMMITS_PER_TURN === 0) await breathe();
    }
    return { done: true, value: undefined };
  }

  async return(): Promise<IteratorResult<WatchEvent>> {
    this.close();
    return { done: true, value: undefined };
  }

  close(): void {
    this.isClosed = true;
    for (const wake of this.sleepers) wake();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  private checkCursor(): void {
    const archived = archivedThrough(this.core.store, "commit");
    if (archived <= this.cursor) return;
    throw new WorkspaceError(
      "CURSOR_EXPIRED",
      `the commits after ${this.cursor} were archived, up to ${archived}; read the tree again and watch from now`,
    );
  }

  /** Moving a directory above the watched path takes the path away, or brings it. */
  private concerns({ path, from }: FileChange): boolean {
    const covers = (other: string): boolean =>
      isWithin(other, this.path) &&
      (this.options.recursive !== false || !other.includes("/", joinPath(this.path, "").length));
    if (from === undefined) return covers(path);
    return [path, from].some((other) => covers(other) || isWithin(this.path, other));
  }

  private sleep(): Promise<void> {
    return new Promise((resolve) => {
      const signals = [this.core.closed, this.options.signal];
      const wake = (): void => {
        unsubscribe();
        for (const signal of signals) signal?.removeEventListener("abort", wake);
        this.sleepers.delete(wake);
        resolve();
      };
      const unsubscribe = this.core.store.events.subscribe(wake);
      for (const signal of signals) signal?.addEventListener("abort", wake);
      this.sleepers.add(wake);
    });
  }
}
