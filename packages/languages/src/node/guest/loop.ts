/** Node's event loop: timers, then files and stdin, then immediates. The host runs the microtasks after each callback. */
import { ask, type Callback, callable } from "./host.ts";

const MAX_DELAY = 2 ** 31 - 1;
/** How long a timer that is due lets files go first. */
const PATIENCE_MS = 200;
const { now } = Date;

/** Sorted by `order`, the next one last. */
const timers: Timeout[] = [];
const immediates = new Set<Immediate>();
/** The callbacks of `fs`. */
export const completions: (() => void)[] = [];
/** Set while a script is listening to stdin. */
export const input: { listener?: (bytes: ArrayBuffer) => void } = {};
/** Timers are ordered as if code took no time. It takes far longer here than in Node, which would reorder them. */
let idealTime = 0;
let lastId = 0;

class Task {
  referenced = true;

  ref(): this {
    this.referenced = true;
    return this;
  }

  unref(): this {
    this.referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.referenced;
  }
}

class Immediate extends Task {
  constructor(readonly run: () => unknown) {
    super();
    immediates.add(this);
  }
}

class Timeout extends Task {
  readonly id = ++lastId;
  order = 0;
  deadline = 0;
  private waiting = false;
  private closed = false;

  constructor(
    private readonly callback: (timer: Timeout) => unknown,
    private readonly delay: number,
    private readonly repeats: boolean,
  ) {
    super();
    this.refresh();
  }

  refresh(): this {
    if (this.closed) return this;
    this.leave();
    this.order = idealTime + this.delay;
    this.deadline = now() + this.delay;
    this.waiting = true;
    let [low, high] = [0, timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((timers[middle]?.order ?? 0) > this.order) low = middle + 1;
      else high = middle;
    }
    timers.splice(low, 0, this);
    return this;
  }

  close(): this {
    this.leave();
    this.closed = true;
    return this;
  }

  fire(): void {
    idealTime = this.order;
    if (this.repeats) this.refresh();
    else this.leave();
    this.callback(this);
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }

  private leave(): void {
    if (this.waiting) timers.splice(timers.lastIndexOf(this), 1);
    this.waiting = false;
  }
}

const starter =
  (repeats: boolean) =>
  (callback: Callback, delay?: number, ...args: unknown[]): Timeout => {
    callable("callback", callback);
    const ms = Number(delay);
    return new Timeout(
      (timer) => callback.apply(timer, args),
      ms >= 1 && ms <= MAX_DELAY ? Math.trunc(ms) : 1,
      repeats,
    );
  };

function clearTimeout(timer: unknown): void {
  (timer instanceof Timeout ? timer : timers.find(({ id }) => id === Number(timer)))?.close();
}

export const timerFunctions = {
  setTimeout: starter(false),
  setInterval: starter(true),
  clearTimeout,
  clearInterval: clearTimeout,
  setImmediate(callback: Callback, ...args: unknown[]): Immediate {
    callable("callback", callback);
    return new Immediate(() => callback(...args));
  },
  clearImmediate: (immediate: Immediate): void => void immediates.delete(immediate),
};

export const isAlive = (): boolean =>
  Boolean(completions.length || input.listener) || [...immediates].some(isReferenced) || timers.some(isReferenced);

const isReferenced = (task: Task): boolean => task.referenced;

/** The callbacks of one turn. It waits where none is ready. */
export function* turn(): Generator<() => unknown, void> {
  // Node needs over a millisecond to reach its first turn, so the shortest timer of the main script is due then.
  const first = timers.at(-1);
  if (idealTime === 0 && first?.order === 1) ask("wait", [Math.max(0, first.deadline - now()), false]);
  const began = now() + (idealTime === 0 ? 1 : 0);
  // While a file is being read, only the shortest timers would fire in Node.
  const latest = completions.length > 0 && began - (first?.deadline ?? 0) < PATIENCE_MS ? idealTime + 1 : Infinity;
  for (let next = first; next && next.deadline <= began && next.order <= latest; next = timers.at(-1)) {
    const timer = next;
    yield () => timer.fire();
    if (immediates.size > 0 && timers.at(-1)?.order !== timer.order) break;
  }

  const busy = completions.length > 0 || immediates.size > 0;
  if (input.listener || (!busy && isAlive())) {
    const next = timers.at(-1);
    const ms = busy ? 0 : next ? Math.max(0, next.deadline - now()) : null;
    const bytes = ask<ArrayBuffer | undefined>("wait", [ms, input.listener !== undefined]);
    if (bytes) yield () => input.listener?.(bytes);
  }
  const ready = immediates.size > 0 ? [] : completions.splice(0);
  yield* ready;
  for (const immediate of [...immediates]) if (immediates.delete(immediate)) yield immediate.run;
  if (ready.length === 0) yield* completions.splice(0);
}
