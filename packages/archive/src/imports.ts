/** The life of an import: stage it, accept it, move it in. After a crash the alarm finishes it or clears it away. */

import type { Core } from "../../core/src/core.ts";
import type { Hash, Origin } from "../../dofs/src/index.ts";
import type { Carried } from "../../exec/src/part.ts";
import { breathe } from "../../vfs/src/committer.ts";
import type { Fence } from "../../vfs/src/fence.ts";
import { moveSomeIn } from "./move-in.ts";
import { Stager } from "./stage.ts";
import { type ImportSummary, openStaging, StagingTables, stagedImports } from "./staging-tables.ts";
import type { ImportOptions, ImportResult } from "./types.ts";

const ALARM = "import";
const WATCH_MS = 15_000;
const FILTER_BITS = 2 ** 22;

/** A set of chunks in a fixed size. It may hold a few too many, which only wait for a later collection. */
class ChunkFilter {
  private readonly bits = new Uint8Array(FILTER_BITS / 8);

  add(hash: Hash): void {
    const bit = bitOf(hash);
    this.bits[bit >> 3] = (this.bits[bit >> 3] ?? 0) | (1 << (bit & 7));
  }

  has(hash: Hash): boolean {
    const bit = bitOf(hash);
    return ((this.bits[bit >> 3] ?? 0) & (1 << (bit & 7))) !== 0;
  }
}

const bitOf = (hash: Hash): number => Number.parseInt(hash.slice(0, 8), 16) % FILTER_BITS;

export class Imports {
  /** Those that this instance is running, with their chunks. */
  private readonly running = new Map<string, ChunkFilter>();
  /** Accepted ones that nobody is running. Their chunks are not known, so all are spared until they are in. */
  private readonly interrupted = new Set<string>();

  constructor(
    private readonly core: Core,
    private readonly carried: () => Carried[],
  ) {
    openStaging(core.sql);
    for (const { id, summary } of stagedImports(core.sql)) if (summary) this.interrupted.add(id);
    core.alarms.on(ALARM, () => this.recover());
    core.chunks.keepers.add(
      (hash) => this.interrupted.size > 0 || [...this.running.values()].some((chunks) => chunks.has(hash)),
    );
  }

  async run(
    source: AsyncIterator<Uint8Array>,
    options: ImportOptions,
    origin: Origin,
    fence?: Fence,
  ): Promise<ImportResult> {
    const { store, alarms, closed } = this.core;
    closed.throwIfAborted();
    const id = `import-${crypto.randomUUID().slice(0, 13)}`;
    const tables = new StagingTables(store.sql, id);
    const chunks = new ChunkFilter();
    const stager = new Stager(this.core, tables, options, this.carried(), (hash) => chunks.add(hash), fence);
    let summary: ImportSummary | undefined;
    this.running.set(id, chunks);
    try {
      await alarms.set(ALARM, store.now() + WATCH_MS);
      tables.begin();
      summary = { ...(await stager.stage(source)), origin: { ...origin, exec: id } };
      // A commit of nothing, which fails as the first real one would in a fork that is still being copied.
      store.commit(summary.origin, () => tables.accept(summary as ImportSummary));
      const { entries, bytes, unended } = summary;
      return { id, rev: await this.finish(tables, summary), entries, bytes, ...(unended && { unended }) };
    } catch (error) {
      if (closed.aborted) throw error;
      if (tables.summary) this.interrupted.add(id);
      else await this.discard(tables);
      throw error;
    } finally {
      this.running.delete(id);
      if (!closed.aborted && stagedImports(store.sql).length === 0) await alarms.clear(ALARM);
    }
  }

  private async finish(tables: StagingTables, { origin, ...data }: ImportSummary): Promise<number> {
    const { store } = this.core;
    await this.inSteps(() => moveSomeIn(store, tables, origin));
    const { rev } = store;
    await this.inSteps(() => {
      const state = tables.takeState();
      if (state)
        this.carried()
          .find(({ name }) => name === state.name)
          ?.importPage(state.page);
      if (state || !tables.discardSome()) return false;
      store.events.append({ ...origin, kind: "import", data });
      // A later entry of the same name may have left chunks behind.
      store.garbage.raise();
      return true;
    });
    return rev;
  }

  private async discard(tables: StagingTables): Promise<void> {
    this.core.store.garbage.raise();
    await this.inSteps(() => tables.discardSome());
  }

  private async inSteps(step: () => boolean): Promise<void> {
    for (;;) {
      this.core.closed.throwIfAborted();
      if (this.core.sql.transaction(step)) return;
      await breathe();
    }
  }

  private async recover(): Promise<void> {
    const { store, alarms } = this.core;
    for (const tables of stagedImports(store.sql)) {
      if (this.running.has(tables.id)) continue;
      const { summary } = tables;
      await (summary ? this.finish(tables, summary) : this.discard(tables));
      this.interrupted.delete(tables.id);
    }
    if (this.running.size + this.interrupted.size > 0) await alarms.set(ALARM, store.now() + WATCH_MS);
  }
}
