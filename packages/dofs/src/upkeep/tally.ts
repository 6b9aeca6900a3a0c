export interface Collected {
  /** Of the database, and the unpacked size of the objects that `chunks.released` now lists, less those that replace them. */
  freedBytes: number;
  /** What the database would also have lost, but for `isAwaited`. */
  awaitedBytes: number;
}

/** What the parts of one collection add up. */
export interface Tally extends Collected {
  /** When another collection can do what this one had to leave. */
  nextDue?: number;
}

export function comeBackAt(tally: Tally, time: number): void {
  tally.nextDue = Math.min(tally.nextDue ?? time, time);
}
