import type { Meta } from "../tables/meta.ts";

const KEY = "garbage";
const COLLECTING = "collecting";

/** One stored value that says from when a collection may find something. It is written once between collections. */
export class GarbageSignal {
  constructor(
    private readonly meta: Meta,
    private readonly now: () => number,
  ) {}

  /** A collection that never finished is still due. */
  get due(): number | undefined {
    const value = this.meta.get<number | typeof COLLECTING>(KEY);
    return value === COLLECTING ? this.now() : value;
  }

  /** Says that something may have become garbage. Call it too when an upload is given up. */
  raise(): void {
    const value = this.meta.get(KEY);
    if (typeof value !== "number" || value > this.now()) this.meta.set(KEY, this.now());
  }

  begin(): void {
    this.meta.set(KEY, COLLECTING);
  }

  /** `next` is when something that was spared can go. A signal raised since `begin` stays. */
  finish(next: number | undefined): void {
    if (this.meta.get(KEY) !== COLLECTING) return;
    if (next === undefined) this.meta.delete(KEY);
    else this.meta.set(KEY, next);
  }
}
