import { migrate, type Sql } from "../../dofs/src/index.ts";
import { errorCode } from "./errors.ts";
import type { Log } from "./log.ts";
import type { AlarmClock } from "./storage.ts";

const MIGRATIONS = [["CREATE TABLE dws_alarms (name TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID"]];

/** The row for the user's own alarm. */
const USER = "user";
/** The row that remembers what we last set the object's alarm to. Any other value there is the user's. */
const ARMED = "armed";
const RETRY_MS = 30_000;
const IMMINENT_MS = 50;
/** An alarm this late is set again: the platform gives one up when the user's handler keeps throwing. */
const LOST_AFTER_MS = 5 * 60_000;

export type AlarmHandler = () => void | Promise<void>;

/**
 * Named wake-up times that share the object's one alarm with the user's code. When one of ours comes first,
 * the user's time is kept in a row and put back afterwards.
 */
export class Alarms {
  private readonly handlers = new Map<string, AlarmHandler>();
  /** The handlers at work. `again` is set if a new time of theirs has come meanwhile. */
  private readonly running = new Map<string, { retry: number; again: boolean }>();
  private firing = false;
  /** The time of the last alarm. The platform ignores that time if it is set again, and then no alarm comes. */
  private rung: number | undefined;
  /** The latest time that we moved the alarm from when it was about to ring. It may ring with that time all the same. */
  private movedFrom = 0;
  /** Lets the alarm that is firing end before its handlers have. */
  private makeWay: (() => void) | undefined;
  private arming: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly sql: Sql,
    private readonly clock: AlarmClock,
    private readonly now: () => number,
    private readonly log: Log,
  ) {
    migrate(sql, "alarms", MIGRATIONS);
    if (this.isLost(this.get(ARMED))) this.arm().catch((error) => log("the alarm could not be set", error));
  }

  /** Register in a constructor, since the alarm may be what wakes the object. A handler runs at least once. */
  on(name: string, handler: AlarmHandler): void {
    this.handlers.set(name, handler);
  }

  get(name: string): number | undefined {
    return this.sql.query<{ time: number }>("SELECT time FROM dws_alarms WHERE name = ?", name)[0]?.time;
  }

  /** Replaces the time of this name, in milliseconds since 1970. */
  set(name: string, time: number): Promise<void> {
    this.write(name, Math.ceil(time));
    return this.arm();
  }

  /**
   * Like `set`, for a caller that needs a new event. No alarm comes while one is firing, so that one ends, and its
   * handlers go on behind it. Their retry times bring them back if the object dies.
   */
  async ring(name: string, time: number): Promise<void> {
    this.makeWay?.();
    await this.set(name, time);
  }

  clear(name: string): Promise<void> {
    this.write(name, undefined);
    return this.arm();
  }

  /** The alarm as the user's code sees it, as if the workspace set none. */
  readonly user: AlarmClock = {
    getAlarm: async () => {
      await this.arm();
      return this.get(USER) ?? null;
    },
    setAlarm: (time) => this.arm(() => this.write(USER, Math.ceil(Number(time)))),
    deleteAlarm: () => this.arm(() => this.write(USER, undefined)),
  };

  /**
   * Runs what is due, and `own`, the user's handler, if the alarm was theirs too. Without `scheduledTime` that
   * cannot always be told, and then it runs. If it throws, its time stays for the retry.
   */
  async fire(scheduledTime?: number, own?: AlarmHandler): Promise<void> {
    this.firing = true;
    this.rung = scheduledTime ?? this.now();
    try {
      await this.runDue(scheduledTime, own);
      await this.arm();
    } finally {
      this.firing = false;
    }
  }

  /** Gives the object's alarm back to the user. */
  release(): Promise<void> {
    return this.arm(() => this.sql.query("DELETE FROM dws_alarms WHERE name NOT IN (?, ?)", USER, ARMED));
  }

  private async runDue(scheduledTime?: number, own?: AlarmHandler): Promise<void> {
    const now = Math.max(this.now(), scheduledTime ?? 0);
    const userTime = this.get(USER);
    const setByUser = scheduledTime === undefined || !this.wasArmed(scheduledTime);
    const userTimeCame = userTime !== undefined && userTime <= now;
    const inTheWay = new Promise<void>((resolve) => {
      this.makeWay = resolve;
    });
    for (const { name, time } of this.sql.query<{ name: string; time: number }>(
      "SELECT name, time FROM dws_alarms WHERE time <= ? AND name NOT IN (?, ?) ORDER BY time",
      now,
      USER,
      ARMED,
    )) {
      if (this.get(name) === time) await Promise.race([this.run(name, time), inTheWay]);
    }
    if (setByUser || userTimeCame) {
      const spent = userTimeCame || scheduledTime !== undefined;
      if (spent && this.get(USER) === userTime) this.write(USER, undefined);
      try {
        await own?.();
      } catch (error) {
        if (this.get(USER) === undefined) this.write(USER, now);
        throw error;
      }
    }
  }

  /** Stores a retry time before calling the handler, so that it runs again if the object dies halfway. */
  private async run(name: string, time: number): Promise<void> {
    const handler = this.handlers.get(name);
    if (!handler) return this.write(name, undefined);
    const retry = this.now() + RETRY_MS;
    this.write(name, retry);
    const earlier = this.running.get(name);
    if (earlier) return void Object.assign(earlier, { retry, again: earlier.again || time !== earlier.retry });
    const [run, { makeWay }] = [{ retry, again: false }, this];
    this.running.set(name, run);
    try {
      await handler();
      if (this.get(name) === run.retry) this.write(name, run.again ? this.now() : undefined);
      if (!this.firing || makeWay !== this.makeWay) await this.arm();
    } catch (error) {
      if (errorCode(error) !== "CLOSED") this.log(`the ${name} alarm failed and will run again`, error);
    } finally {
      this.running.delete(name);
    }
  }

  private arm(change?: () => void): Promise<void> {
    const step = async (): Promise<void> => {
      const current = await this.clock.getAlarm();
      const armed = this.get(ARMED);
      if (current !== null && current !== armed) this.write(USER, current);
      // If the alarm vanished before it was due, the user deleted it. It also reads as null while it fires.
      if (current === null && !this.firing && armed !== undefined && armed > this.now()) this.write(USER, undefined);
      change?.();
      const [first] = this.sql.query<{ name: string; time: number }>(
        "SELECT name, time FROM dws_alarms WHERE name <> ? ORDER BY time LIMIT 1",
        ARMED,
      );
      if (!first) {
        this.write(ARMED, undefined);
        if (current !== null) await this.move(current, undefined);
        return;
      }
      if (!this.willRingFor(first.time, current)) {
        const time = Math.max(first.time, this.now());
        await this.move(current, time === this.rung ? time + 1 : Math.max(1, first.time));
      }
      // Read it back, because the platform changes a time in the past to the present.
      this.write(ARMED, (await this.clock.getAlarm()) ?? first.time);
    };
    const result = this.arming.then(step, step);
    this.arming = result;
    return result;
  }

  private move(from: number | null, to: number | undefined): Promise<void> {
    if (from !== null && from <= this.now() + IMMINENT_MS) this.movedFrom = Math.max(this.movedFrom, from);
    return to === undefined ? this.clock.deleteAlarm() : this.clock.setAlarm(to);
  }

  /** Whether the rows account for this time. One that the user has set since a move is no earlier than that move. */
  private wasArmed(time: number): boolean {
    return time === this.get(ARMED) || time === this.movedFrom || time < this.movedFrom - IMMINENT_MS;
  }

  private isLost(time: number | undefined): boolean {
    return time !== undefined && time < this.now() - LOST_AFTER_MS;
  }

  /** Whether the object's alarm, which reads as `current`, can stay as it is. */
  private willRingFor(time: number, current: number | null): boolean {
    const now = this.now();
    if (current === null || this.isLost(current) || (this.firing && current === this.rung)) return false;
    // To move an alarm that is about to ring would only put it off.
    return current === time || (time <= now && current <= now + IMMINENT_MS);
  }

  private write(name: string, time: number | undefined): void {
    if (this.get(name) === time) return;
    if (time === undefined) this.sql.query("DELETE FROM dws_alarms WHERE name = ?", name);
    else this.sql.query("INSERT OR REPLACE INTO dws_alarms (name, time) VALUES (?, ?)", name, time);
  }
}
