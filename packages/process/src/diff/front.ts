/** One of the two fronts of the search in myers.ts. It always moves forwards: the other is given both lists reversed. */

export interface Bounds {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

/** The pairs of equal items, by x + y. Those of one sum have their x in `xs`, from `starts[sum]` up to the next start. */
interface Pairs {
  starts: Int32Array;
  xs: Int32Array;
}

/** Listing the pairs does not rest. */
const MAX_LISTED_ITEMS = 200_000;
const MAX_PAIRS = 1_000_000;
const EDITS_BETWEEN_TRIES = 128;

/** Null if there are too many. */
function listPairs(a: Int32Array, b: Int32Array): Pairs | null {
  if (a.length + b.length > MAX_LISTED_ITEMS) return null;
  const places = new Map<number, number[]>();
  for (const [y, item] of b.entries())
    places
      .set(item, places.get(item) ?? [])
      .get(item)
      ?.push(y);
  const count = a.reduce((sum, item) => sum + (places.get(item)?.length ?? 0), 0);
  if (count > MAX_PAIRS) return null;
  const eachPair = (visit: (x: number, sum: number) => void): void => {
    for (const [x, item] of a.entries()) for (const y of places.get(item) ?? []) visit(x, x + y);
  };
  const [starts, xs] = [new Int32Array(a.length + b.length + 1), new Int32Array(count)];
  eachPair((_, sum) => (starts[sum] = (starts[sum] ?? 0) + 1));
  for (let sum = 1; sum < starts.length; sum++) starts[sum] = (starts[sum] ?? 0) + (starts[sum - 1] ?? 0);
  eachPair((x, sum) => {
    const at = (starts[sum] ?? 0) - 1;
    starts[sum] = at;
    xs[at] = x;
  });
  return { starts, xs };
}

/** The furthest points that some number of edits can reach, on every second diagonal from `low` to `high`. */
export class Front {
  low = 0;
  high = 0;
  /** The longest run of equal items that the last step passed. */
  longest = 0;
  private edits = 0;
  /** For each diagonal, how many pairs of equal items lie on the way to its point. Most steps change few of these. */
  private readonly matched: Int32Array;
  private mostMatched = 0;
  /** The index of diagonal 0. */
  private readonly origin: number;
  private bounds: Bounds = { left: 0, right: 0, top: 0, bottom: 0 };
  private pairs: Pairs | null | undefined;
  /** The diagonals whose count the last step raised, while they are few enough to follow. */
  private raised: number[] | undefined;
  private work = 0;

  constructor(
    private readonly a: Int32Array,
    private readonly b: Int32Array,
  ) {
    this.matched = new Int32Array(a.length + b.length + 3);
    this.origin = b.length + 1;
  }

  /** No point has dealt with more items than this, of `a` and `b` together. */
  get passed(): number {
    return this.edits + 2 * this.mostMatched;
  }

  begin(bounds: Bounds): void {
    this.bounds = bounds;
    this.low = this.high = bounds.left - bounds.top;
    this.edits = this.mostMatched = this.matched[this.origin + this.low] = 0;
    this.raised = undefined;
  }

  xOn(diagonal: number): number {
    return this.unmatchedX(diagonal) + (this.matched[this.origin + diagonal] ?? 0);
  }

  /** Makes one more edit, and says how much work that was. */
  step(): number {
    this.longest = this.work = 0;
    if (++this.edits % EDITS_BETWEEN_TRIES === 0 && !this.raised && this.mostMatched < this.edits)
      this.startFollowing();
    this.widen();
    if (this.pairs && this.raised) this.stepWhereChanged(this.pairs, this.raised);
    else this.stepEverywhere();
    return this.work;
  }

  private unmatchedX(diagonal: number): number {
    return (this.bounds.left + this.bounds.top + this.edits + diagonal) >> 1;
  }

  /** Moves to the diagonals of the next edit, inwards where the bounds have no more. */
  private widen(): void {
    const { left, right, top, bottom } = this.bounds;
    if (this.low > left - bottom) this.matched[this.origin + --this.low - 1] = -1;
    else this.low++;
    if (this.high < right - top) this.matched[this.origin + ++this.high + 1] = -1;
    else this.high--;
  }

  /** Nearly all the time of a hard comparison goes here. `| 0` spares V8 its checks for overflow. */
  private stepEverywhere(): void {
    const { a, b, matched, origin, low, high } = this;
    const { right, bottom } = this.bounds;
    let unmatched = this.unmatchedX(low);
    let below = matched[origin + low - 1] ?? 0;
    for (let diagonal = low; diagonal <= high; diagonal = (diagonal + 2) | 0, unmatched = (unmatched + 1) | 0) {
      const at = (origin + diagonal) | 0;
      const above = matched[(at + 1) | 0] ?? 0;
      const count = Math.max(below, above);
      const x = (unmatched + count) | 0;
      const y = (x - diagonal) | 0;
      matched[at] = x < right && y < bottom && a[x] === b[y] ? this.slide(x, y, count) : count;
      below = above;
    }
    this.work += (high - low) >> 2;
  }

  private startFollowing(): void {
    if (this.pairs === undefined) {
      this.pairs = listPairs(this.a, this.b);
      this.work += this.pairs ? 10 * this.pairs.starts.length + this.pairs.xs.length : 0;
    }
    if (this.pairs) this.raised = Array.from({ length: (this.high - this.low) / 2 + 1 }, (_, i) => this.low + 2 * i);
    this.work += this.edits;
  }

  /**
   * Gives the same points as `stepEverywhere`, and far sooner where few items are equal, as after a shuffle. A count can
   * only rise beside one that has just risen, or where a point meets a pair.
   */
  private stepWhereChanged({ starts, xs }: Pairs, lastRaised: number[]): void {
    const { matched, origin, low, high, mostMatched } = this;
    const { left, right, top, bottom } = this.bounds;
    const raised = [low, high];
    for (const end of raised) {
      matched[origin + end] = Math.max(matched[origin + end - 1] ?? 0, matched[origin + end + 1] ?? 0);
    }
    for (const from of lastRaised) {
      const count = matched[origin + from] ?? 0;
      for (let diagonal = from - 1; diagonal <= from + 1; diagonal += 2) {
        if (diagonal < low || diagonal > high || (matched[origin + diagonal] ?? 0) >= count) continue;
        matched[origin + diagonal] = count;
        raised.push(diagonal);
      }
    }
    let cost = mostMatched;
    for (
      let count = 0, sum = left + top + this.edits;
      count <= mostMatched && sum < right + bottom;
      count++, sum += 2
    ) {
      for (let i = starts[sum] ?? 0, end = starts[sum + 1] ?? 0; i < end; i++, cost++) {
        const x = xs[i] ?? 0;
        const y = sum - x;
        if (x >= right || y >= bottom || x - y < low || x - y > high || matched[origin + x - y] !== count) continue;
        matched[origin + x - y] = this.slide(x, y, count);
        raised.push(x - y);
      }
    }
    cost += 3 * raised.length;
    this.work += cost;
    this.raised = cost < (high - low) / 2 ? raised : undefined;
  }

  /** Passes the equal items that start at a point, and adds them to its count. */
  private slide(x: number, y: number, count: number): number {
    const most = Math.min(this.bounds.right - x, this.bounds.bottom - y);
    let length = 1;
    while (length < most && this.a[x + length] === this.b[y + length]) length++;
    this.longest = Math.max(this.longest, length);
    this.mostMatched = Math.max(this.mostMatched, count + length);
    this.work += 1 + (length >> 2);
    return count + length;
  }
}
