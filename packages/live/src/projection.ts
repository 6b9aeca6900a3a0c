/** One projection's progress through the log. It folds only when it is read, or before its events are archived. */

import type { Core } from "../../core/src/core.ts";
import { parseStored } from "../../dofs/src/nesting.ts";
import { breathe } from "../../vfs/src/committer.ts";
import { describeFailure, type Folder } from "./definitions.ts";
import type { LogReader } from "./log-reader.ts";
import type { Records } from "./tables.ts";
import { countUsage } from "./usage.ts";
import type { Projected } from "./values.ts";

/** Work is measured in characters read and folded, plus this fixed cost for each event. */
const EVENT_WORK = 4096;
const WORK_PER_TURN = 2 * 1024 * 1024;
const WORK_PER_SAVE = 1000 * EVENT_WORK;

interface Position {
  seq: number;
  /** JSON. */
  value: string;
}

export type State = Position & { stamp: string };

/** The value after folding the archived events. No event of its kinds lay between `seq` and `covers`. */
export type Baseline = State & { version: number; covers: number };

export interface ProjectionHost {
  core: Core;
  log: LogReader;
  states: Records<State>;
  baselines: Records<Baseline>;
  nextTick(): number;
}

/** `error` is kept only in memory. After a restart the fold is tried again, in case a deploy has fixed it. */
interface Progress extends Position {
  error?: string;
  /** The last event that was folded, and the last that changed the value. */
  folded: number;
  changed: number;
  unsaved: number;
}

export class Projection {
  private progress: Progress | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly host: ProjectionHost,
    readonly folder: Folder,
    /** Rises when the value changes without an event, as on a reset or a new definition. */
    public tick: number,
    /** The members of a family share one. */
    private readonly life = { retired: false },
  ) {}

  get changed(): number {
    return this.progress?.changed ?? 0;
  }

  /** The size of the value that it holds in memory. */
  get characters(): number {
    return this.progress?.value.length ?? 0;
  }

  get partial(): boolean {
    return !this.folder.recounted && this.host.log.archivedThrough(this.folder) > (this.baseline?.covers ?? 0);
  }

  /** Up to date as of the call. Without `save`, the value is stored only once much has been folded. */
  read({ save = false } = {}): Promise<Projected> {
    return this.inTurn(async () => {
      this.progress ??= await this.resume();
      const { progress } = this;
      const wasStopped = progress.error !== undefined;
      await this.advance(progress, this.host.log.head, () => this.save(progress, WORK_PER_SAVE));
      if (save) this.save(progress, 1);
      const { seq, value, error } = progress;
      if (error === undefined) return { seq, value: parseStored(value) };
      if (!wasStopped) {
        this.tick = this.host.nextTick();
        this.host.core.log(`the projection "${this.folder.name}" is stopped; its \`error\` says why`);
      }
      return { seq, value: parseStored(value), error };
    });
  }

  /** Folds the events that are about to leave the log into the baseline. Gives false if a fold failed. */
  keepBaseline(through: number): Promise<boolean> {
    return this.inTurn(async () => {
      const { name, version, stamp } = this.folder;
      const old = this.baseline;
      if (old?.version === version && old.covers >= through) return true;
      const { partial } = this;
      const progress = await this.fromBaseline();
      if (progress.error !== undefined) return false;
      await this.advance(progress, through);
      const covers = partial ? (old?.covers ?? 0) : Math.max(progress.seq, old?.covers ?? 0);
      if (!this.life.retired)
        this.host.baselines.put(name, { seq: progress.folded, value: progress.value, stamp, version, covers });
      if (this.progress && this.progress.seq < progress.folded) this.progress = undefined;
      return progress.error === undefined;
    });
  }

  reset(keepBaseline: boolean): Promise<void> {
    return this.inTurn(async () => {
      this.host.states.delete(this.folder.name);
      if (!keepBaseline) this.host.baselines.delete(this.folder.name);
      this.progress = undefined;
      this.tick = this.host.nextTick();
    });
  }

  /** It was replaced or removed, so a fold that is under way must store nothing. */
  retire(): void {
    this.life.retired = true;
  }

  /** An older definition's baseline is used only if some events are archived, and so cannot be folded again. */
  private get baseline(): Baseline | undefined {
    const { name, stamp } = this.folder;
    const stored = this.host.baselines.get(name);
    return stored && (stored.stamp === stamp || this.host.log.archivedThrough(this.folder) > 0) ? stored : undefined;
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const run = (): Promise<T> => {
      this.host.core.closed.throwIfAborted();
      return work();
    };
    const result = this.queue.then(run, run);
    this.queue = result;
    return result;
  }

  private async resume(): Promise<Progress> {
    const { name, stamp } = this.folder;
    const state = this.host.states.get(name);
    if (state?.stamp !== stamp || state.seq < (this.baseline?.seq ?? 0)) return this.fromBaseline();
    return { seq: state.seq, value: state.value, folded: state.seq, changed: state.seq, unsaved: 0 };
  }

  private async fromBaseline(): Promise<Progress> {
    const { folder, baseline } = this;
    const start = { seq: 0, value: folder.initial, folded: 0, changed: 0, unsaved: 0 };
    try {
      await folder.prepare?.();
      if (!baseline?.seq) return start;
      const { seq, version } = baseline;
      const upgraded = version === folder.version ? undefined : await folder.upgrade?.(baseline.value, version);
      return { ...start, seq, value: upgraded ?? baseline.value, folded: seq, changed: seq };
    } catch (error) {
      return { ...start, error: `it cannot start: ${describeFailure(error)}` };
    }
  }

  private async advance(progress: Progress, until: number, stepped?: () => void): Promise<void> {
    const { core, log } = this.host;
    const { recounted } = this.folder;
    for (let work = 0; progress.seq < until && progress.error === undefined; ) {
      const { rows, through } = log.page(this.folder, progress.seq, until);
      // A fork's first tree came from no commit, and a gap hides commits, so both need a count of the tree.
      if (recounted && (rows.some(({ kind }) => kind === "fork") || this.hasGap(progress))) {
        const { seq, usage } = await countUsage(core, log);
        const value = recounted(progress.value, usage, core.store.now());
        Object.assign(progress, { seq, value, folded: seq, changed: seq, unsaved: WORK_PER_SAVE });
        return stepped?.();
      }
      for (const stored of rows) {
        const row = await log.whole(stored);
        try {
          const value = await this.folder.fold(progress.value, row);
          if (value !== progress.value) progress.changed = row.seq;
          Object.assign(progress, { seq: row.seq, folded: row.seq, value });
        } catch (error) {
          Object.assign(progress, { seq: row.seq - 1, error: `event ${row.seq} failed: ${describeFailure(error)}` });
          return;
        }
        const cost = EVENT_WORK + row.data.length + (this.folder.lastWork?.() ?? 0);
        progress.unsaved += cost;
        work = await this.rest(work + cost + progress.value.length);
        stepped?.();
      }
      progress.seq = through;
      work = await this.rest(work + 16 * EVENT_WORK);
    }
  }

  private hasGap({ seq }: Progress): boolean {
    return this.host.log.archivedThrough({ kinds: ["commit"] }) > seq;
  }

  private async rest(work: number): Promise<number> {
    if (work >= WORK_PER_TURN) await breathe();
    this.host.core.closed.throwIfAborted();
    return work >= WORK_PER_TURN ? 0 : work;
  }

  private save(progress: Progress, threshold: number): void {
    if (progress.unsaved < threshold || this.life.retired) return;
    this.host.states.put(this.folder.name, { seq: progress.seq, value: progress.value, stamp: this.folder.stamp });
    progress.unsaved = 0;
  }
}
