/** Collection: from the alarm, on request, and when the workspace is full. */

import type { Core } from "../../core/src/core.ts";
import { pause, runSteps } from "../../core/src/pacing.ts";
import { type CollectOptions, collect, collectionDue, makeRoom, type Reclaimer, Turns } from "../../dofs/src/index.ts";
import type { ReplicaHub } from "../../exec/src/replicas/hub.ts";
import { ExecTable } from "../../exec/src/shell/exec-table.ts";
import { toCount } from "../../vfs/src/arguments.ts";
import type { GcOptions } from "./types.ts";

const ALARM = "gc";
/** The least time from one collection to the next that the alarm starts. */
const REST_MS = 60_000;
const EXECS_PER_STEP = 16;

export class Collector implements Reclaimer {
  private readonly turns = new Turns();
  /** The state in which making room last fell short. Until it changes, another try would only read every row. */
  private futile: string | undefined;
  /** What the last collection left for mounts that had not caught up. */
  private awaitedBytes = 0;

  constructor(
    private readonly core: Core,
    private readonly hub: ReplicaHub,
  ) {
    const { store, chunks, alarms } = core;
    alarms.on(ALARM, async () => void (await this.collect({})));
    chunks.reclaimer = this;
    hub.mounts.onSettled = () => {
      if (this.awaitedBytes > 0 && !core.closed.aborted) this.inBackground(chunks.makeRoom());
    };
    store.garbage.onRaise = () => queueMicrotask(() => this.schedule());
    store.events.subscribe(() => {
      if (core.closed.aborted) return;
      if (alarms.get(ALARM) === undefined) this.schedule();
      // For writers that cannot wait for room, such as the worker backend's batches.
      if (store.freeBytes === 0) this.inBackground(chunks.makeRoom());
    });
  }

  get soonFreeBytes(): number {
    return this.awaitedBytes > 0 && this.hub.mounts.settlingWell ? this.awaitedBytes : 0;
  }

  async reclaim(bytes: number, patient: boolean): Promise<void> {
    // Outside the turn, since a daemon's sync may be waiting for one.
    const settled = this.hub.mounts.settle();
    if (patient) await settled;
    await this.turns.take(() => this.makeRoom(bytes));
  }

  /** Brings the alarm forward if something may become garbage before it. */
  schedule(): void {
    const { store, alarms, closed } = this.core;
    const due = closed.aborted ? undefined : collectionDue(store);
    if (due === undefined) return;
    const time = Math.max(due, store.now() + REST_MS);
    if (time < (alarms.get(ALARM) ?? Number.POSITIVE_INFINITY)) this.inBackground(alarms.set(ALARM, time));
  }

  async collect({ graceMs, keepCheckpoints }: GcOptions): Promise<{ freedBytes: number }> {
    if (graceMs !== undefined) toCount("graceMs", graceMs);
    if (keepCheckpoints !== undefined) toCount("keepCheckpoints", keepCheckpoints);
    const { store, closed } = this.core;
    const everything = graceMs === 0 && keepCheckpoints === 0;
    const { rev } = store;
    await this.hub.mounts.settle();
    return this.turns.take(async () => {
      closed.throwIfAborted();
      const size = store.sql.size();
      const archiveThrough = everything ? await this.shedCommands(rev) : undefined;
      const shed = Math.max(0, size - store.sql.size());
      const options = { graceMs, keepCheckpoints, archiveThrough };
      const freed = await this.run((pins) => collect(store, { ...options, ...pins }), { attachedOnly: everything });
      return { freedBytes: shed + freed };
    });
  }

  /** Drops stored output, lets the log's readers fold, and returns the last commit whose event can go. */
  private async shedCommands(rev: number): Promise<number> {
    const execs = new ExecTable(this.core.sql);
    while (execs.dropOutput(EXECS_PER_STEP) > 0) await pause();
    // A running command's result is made from its commits' events.
    const through = Math.min(rev, ...execs.running().map(({ start }) => start.event));
    for (const fold of this.core.beforeArchive) await fold(through, "commit");
    return through;
  }

  private async makeRoom(bytes: number): Promise<void> {
    const { store, chunks, closed } = this.core;
    closed.throwIfAborted();
    if (store.freeBytes >= bytes || store.importing) return;
    const state = `${store.events.head().seq}/${chunks.inUseCount}/${this.hub.mounts.state}`;
    const hasNothing = store.garbage.due === undefined && store.checkpoints.oldest(1).length === 0;
    if (hasNothing || `${state}/${store.garbage.due}` === this.futile) return;
    await this.run((pins) => makeRoom(store, bytes, pins));
    this.futile = store.freeBytes < bytes ? `${state}/${store.garbage.due}` : undefined;
  }

  private async run(
    start: (pins: CollectOptions) => ReturnType<typeof collect>,
    mounts: { attachedOnly?: boolean } = {},
  ): Promise<number> {
    const { store, chunks, alarms, closed } = this.core;
    let spared = false;
    const forNow = (spares: boolean): boolean => {
      spared ||= spares;
      return spares;
    };
    const deferred: (() => Promise<void>)[] = [];
    const { tier } = chunks;
    const steps = start({
      bucket: tier.hasBucket ? { tier, closed, defer: (work) => void deferred.push(work) } : undefined,
      isPinned: (hash) => forNow(chunks.isInUse(hash)) || chunks.isPinned(hash),
      isAwaited: (hash) => forNow(this.hub.mounts.buildsOn(hash, mounts)),
    });
    const { freedBytes, awaitedBytes } = await runSteps(steps, closed, async () => {
      for (const work of deferred.splice(0)) await work();
    });
    this.awaitedBytes = awaitedBytes;
    if (spared) store.garbage.raise();
    await tier.flush().catch((error: unknown) => {
      if (!closed.aborted) store.garbage.raise();
      throw error;
    });
    const due = store.importing ? undefined : collectionDue(store);
    await (due === undefined ? alarms.clear(ALARM) : alarms.set(ALARM, Math.max(due, store.now() + REST_MS)));
    return freedBytes;
  }

  private inBackground(work: Promise<void>): void {
    work.catch((error: unknown) => {
      this.core.log("collection failed, and will run again", error);
    });
  }
}
