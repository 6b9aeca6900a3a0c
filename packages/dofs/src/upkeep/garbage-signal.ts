import { DEFAULT_GRACE_MS } from "../tables/chunks.ts";
import type { Meta } from "../tables/meta.ts";

const KEY = "garbage";
const COLLECTING = "collecting";

/** One stored value that says from when a collection may find something. It is written once between collections. */
export class GarbageSignal {
  /** Hears that `due` came nearer. It runs inside a transaction, which may yet be rolled back. */
  onRaise?: () => void;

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
    // New chunks are spared for this long anyway, and the wait lets one collection serve many commits.
    const due = this.now() + DEFAULT_GRACE_MS;
    if (typeof value === "number" && value <= due) return;
    this.meta.set(KEY, due);
    this.onRaise?.();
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
