/** Every watcher of a workspace, and the one named alarm that they share. It holds no timer. */
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkWatcher } from "./definitions.ts";
import { REPLICAS } from "./projections.ts";
import type { WatcherDefinition, WatcherInfo } from "./types.ts";
import { Watcher, type WatcherHost } from "./watcher.ts";

const ALARM = "watchers";
const MAX_WATCHERS = 64;

export class Watchers {
  private readonly running = new Map<string, Watcher>();
  private looking: Promise<void> = Promise.resolve();
  private lookQueued = false;
  private firing = false;
  /** The retry time that `Alarms` stored before calling `fire`. It clears that time when `fire` returns. */
  private retry: number | undefined;

  constructor(private readonly host: WatcherHost) {
    host.core.alarms.on(ALARM, () => this.fire());
  }

  register(definition: WatcherDefinition): void {
    this.host.core.closed.throwIfAborted();
    checkWatcher(definition);
    const { name } = definition;
    if ("projection" in definition && definition.projection === REPLICAS) {
      throw new WorkspaceError("EINVAL", "replicas change with no event; watch them with a probe");
    }
    if (this.running.has(name)) throw new WorkspaceError("EEXIST", `there is already a watcher named "${name}"`);
    if (this.running.size >= MAX_WATCHERS) {
      throw new WorkspaceError("E2BIG", `a workspace has at most ${MAX_WATCHERS} watchers`);
    }
    this.running.set(name, new Watcher(this.host, definition, () => this.poke()));
    this.poke();
  }

  async list(): Promise<WatcherInfo[]> {
    await this.looking;
    this.host.core.closed.throwIfAborted();
    const { records } = this.host;
    return records.names().map((name) => {
      const { cursor = 0, failures = 0, error, due, again } = this.running.get(name)?.state ?? records.get(name) ?? {};
      return { name, registered: this.running.has(name), cursor, failures, error, due: due ?? again };
    });
  }

  async remove(name: string): Promise<void> {
    this.host.core.closed.throwIfAborted();
    if (!this.host.records.get(name)) throw new WorkspaceError("NOT_FOUND", `there is no watcher "${name}"`);
    const watcher = this.running.get(name);
    if (watcher) watcher.retired = true;
    this.running.delete(name);
    this.host.records.delete(name);
    await this.arm();
  }

  /** Called in the same turn as the commit, so that the alarm is stored together with the event that needs it. */
  poke(): void {
    if (this.running.size === 0 || this.lookQueued) return;
    this.lookQueued = true;
    this.looking = this.looking
      .then(() => {
        this.lookQueued = false;
        return this.look();
      })
      .catch((error) => this.host.core.log("the watchers' alarm could not be set", error));
  }

  async saveCursors(): Promise<void> {
    this.poke();
    await this.looking;
    for (const watcher of this.running.values()) watcher.saveCursor();
  }

  private async look(): Promise<void> {
    for (const watcher of this.running.values()) if (!this.host.core.closed.aborted) await watcher.look();
    if (!this.firing) await this.arm();
  }

  /** Handlers run side by side, each on one batch. One with more to do is due again at once. */
  private async fire(): Promise<void> {
    this.firing = true;
    this.retry = this.host.core.alarms.get(ALARM);
    try {
      await this.looking;
      if (this.host.core.closed.aborted) return;
      const now = this.host.core.store.now();
      const due = [...this.running.values()].filter(({ nextRun }) => nextRun !== undefined && nextRun <= now);
      await Promise.all(due.map((watcher) => watcher.run()));
    } finally {
      this.firing = false;
    }
    this.poke();
    await this.looking;
  }

  private async arm(): Promise<void> {
    const { alarms, closed } = this.host.core;
    if (closed.aborted) return;
    const times = [...this.running.values()].flatMap(({ nextRun }) => nextRun ?? []);
    const first = times.length > 0 ? Math.min(...times) : undefined;
    const time = first !== undefined && first === this.retry ? first + 1 : first;
    if (time !== alarms.get(ALARM)) await (time === undefined ? alarms.clear(ALARM) : alarms.set(ALARM, time));
  }
}
