/**
 * The platform gives an object so much processor time and so many subrequests from one incoming event to the next, and
 * may evict one that has had no event for 70 seconds. A timer is no event, but an alarm is. So long work has the alarm
 * ring now and then, and goes on with a new allowance.
 */
import type { Codec } from "../../dofs/src/index.ts";
import type { Alarms } from "./alarms.ts";
import type { Log } from "./log.ts";
import { within } from "./within.ts";

export interface EventLimits {
  cpuMs: number;
  subrequests: number;
}

const ALARM = "allowance";
/** An alarm takes a while to come, and work goes on meanwhile. The application makes subrequests too. */
const ASK_AT_CPU = 0.1;
const ASK_AT_SUBREQUESTS = 0.25;
const WAIT_AT_SUBREQUESTS = 0.5;
/** An alarm does not come while the application's own handler runs, which may be the one that waits for us. */
const ALARM_PATIENCE_MS = 10_000;
const HEARTBEAT_MS = 30_000;

/** The clock stands still while code runs, so time is reckoned from the work. These err on the slow side. */
export const COST_MS = { row: 0.02, hashedByte: 1 / 200_000, inflatedByte: 1 / 50_000, deflatedByte: 1 / 15_000 };

export class Allowance {
  private cpuMs = 0;
  private subrequests = 0;
  private renewal: { done: Promise<true>; resolve(done: true): void } | undefined;
  private awakeFor = 0;
  private isErasing = false;
  private heartbeat: ReturnType<typeof setInterval> | undefined;

  /** @param limits Undefined on a runtime that has none. */
  constructor(
    private readonly limits: EventLimits | undefined,
    private readonly host: { alarms: Alarms; closed: AbortSignal; log: Log },
    private readonly now: () => number,
  ) {}

  /** Call it when an event comes in. */
  renew(): void {
    this.cpuMs = this.subrequests = 0;
    this.wake();
  }

  /** Has those who wait for the alarm look again. */
  wake(): void {
    this.renewal?.resolve(true);
    this.renewal = undefined;
  }

  /** The work has to yield now and then, as all long work does, or the alarm cannot ring. */
  spend(cpuMs: number): void {
    this.cpuMs += cpuMs;
    if (this.limits && this.cpuMs > ASK_AT_CPU * this.limits.cpuMs) void this.ask();
  }

  /** Resolves when one more may be made. */
  async subrequest(): Promise<void> {
    const limit = this.limits?.subrequests ?? Number.POSITIVE_INFINITY;
    while (this.subrequests >= WAIT_AT_SUBREQUESTS * limit && this.canAsk) {
      // If no alarm comes, the plan's real limit may well be higher than the one that we go by.
      if (!(await within(ALARM_PATIENCE_MS, this.ask()))) this.subrequests = Number.NEGATIVE_INFINITY;
    }
    if (++this.subrequests > ASK_AT_SUBREQUESTS * limit) void this.ask();
  }

  /** Keeps the object from being evicted until `work` ends, also when no client waits for it. */
  async stayAwake<T>(work: Promise<T>): Promise<T> {
    if (!this.limits) return work;
    this.awakeFor++;
    this.heartbeat ??= setInterval(() => void this.ask(), HEARTBEAT_MS);
    try {
      return await work;
    } finally {
      if (--this.awakeFor === 0) {
        clearInterval(this.heartbeat);
        this.heartbeat = undefined;
      }
    }
  }

  /** For emptying the bucket, the one long job that comes after the workspace has closed. */
  async erasing(work: () => Promise<void>): Promise<void> {
    this.isErasing = true;
    try {
      await work();
    } finally {
      this.isErasing = false;
    }
  }

  private get canAsk(): boolean {
    return this.isErasing || !this.host.closed.aborted;
  }

  private ask(): Promise<true> {
    if (this.renewal) return this.renewal.done;
    if (!this.canAsk) return Promise.resolve(true);
    const { alarms, log } = this.host;
    let resolve = (_: true): void => {};
    const done = new Promise<true>((settle) => {
      resolve = settle;
    });
    this.renewal = { done, resolve };
    // Outside the caller's transaction.
    queueMicrotask(() => {
      if (this.canAsk) alarms.ring(ALARM, this.now()).catch((error) => log("the alarm could not be set", error));
    });
    return done;
  }
}

/** The same codec, which tells `spend` of the time that it takes. */
export function costedCodec(codec: Codec, spend: (cpuMs: number) => void): Codec {
  return {
    hash(bytes) {
      spend(bytes.length * COST_MS.hashedByte);
      return codec.hash(bytes);
    },
    deflate(bytes) {
      spend(bytes.length * COST_MS.deflatedByte);
      return codec.deflate(bytes);
    },
    inflate(bytes, size) {
      spend(size * COST_MS.inflatedByte);
      return codec.inflate(bytes, size);
    },
  };
}
