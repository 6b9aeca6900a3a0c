import { type Hash, isWorthPatching, mergeRanges, type Range } from "../../../dofs/src/index.ts";

/** The chunk that a draft's window started from, and which of the window's bytes have changed since. */
export class Basis {
  /** In ascending order, and apart. */
  private readonly changed: [start: number, end: number][] = [];

  /** @param unread How long the window was, if the chunk was not in the cache. Zeros then stand in for its bytes. */
  constructor(
    readonly hash: Hash,
    private readonly unread = 0,
  ) {}

  get rangeCount(): number {
    return this.changed.length;
  }

  change(start: number, end: number): void {
    const { changed } = this;
    let after = changed.length;
    while ((changed[after - 1]?.[0] ?? 0) > end) after--;
    let first = after;
    while ((changed[first - 1]?.[1] ?? -1) >= start) first--;
    const touched = changed.slice(first, after);
    const [from, to] = [touched[0]?.[0] ?? start, touched.at(-1)?.[1] ?? end];
    changed.splice(first, touched.length, [Math.min(start, from), Math.max(end, to)]);
  }

  /** The ranges that still have to come from the chunk. */
  gaps(): Range[] {
    const gaps: Range[] = [];
    let at = 0;
    for (const [start, end] of this.changed) {
      if (start >= this.unread) break;
      if (start > at) gaps.push([at, start - at]);
      at = end;
    }
    return at < this.unread ? [...gaps, [at, this.unread - at]] : gaps;
  }

  hasGap(start = 0, end = this.unread): boolean {
    const last = Math.min(end, this.unread);
    return start < last && !this.changed.some(([from, to]) => from <= start && last <= to);
  }

  /** The changes to a window of this length, unless it is better sent whole. */
  patchRanges(length: number): Range[] | undefined {
    const changed = this.changed.map(([start, end]): Range => [start, end - start]);
    const ranges = mergeRanges(changed, length);
    return isWorthPatching(ranges, length) ? ranges : undefined;
  }
}
