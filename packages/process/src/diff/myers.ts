/**
 * The linear-space search of Myers, "An O(ND) Difference Algorithm and Its Variations" (1986). A point (x, y) stands
 * for having dealt with x items of `a` and y of `b`, and lies on the diagonal x - y. One front spreads from the start
 * and one from the end, an edit at a time. Where they meet the problem splits in two.
 *
 * Many scripts are equally short. The order of the diagonals and the ties below pick the one that GNU diff prints.
 */
import type { Pacer } from "./lines.ts";

/** After this many edits from each side, a search settles for the point that got furthest. */
const PATIENCE = 4096;
const FAR = 0x7fffffff;

/** A run of this many equal items counts as a long snake. */
const LONG_SNAKE = 20;

/** When a search settles for a script that may be longer than the shortest. */
export interface Shortcuts {
  patience: number;
  /** After this many edits it also splits at a long snake that is well ahead, as git does. */
  snakesAfter: number;
}

interface Box {
  left: number;
  right: number;
  top: number;
  bottom: number;
  /** Whether to search on past `PATIENCE`. */
  exact: boolean;
}

interface Split {
  x: number;
  y: number;
  exactBefore: boolean;
  exactAfter: boolean;
}

/** For every second diagonal from `low` to `high`, the x that has been reached. */
class Front {
  low = 0;
  high = 0;
  readonly reach: Int32Array;

  /** `origin` is the index of diagonal 0, and `nowhere` an x that loses to any other. */
  constructor(
    size: number,
    readonly origin: number,
    private readonly nowhere: number,
  ) {
    this.reach = new Int32Array(size);
  }

  begin(x: number, y: number): void {
    this.low = this.high = x - y;
    this.reach[this.origin + x - y] = x;
  }

  /** Moves to the diagonals of the next edit, inwards where the box has no more. */
  widen({ left, right, top, bottom }: Box): void {
    if (this.low > left - bottom) this.reach[this.origin + --this.low - 1] = this.nowhere;
    else this.low++;
    if (this.high < right - top) this.reach[this.origin + ++this.high + 1] = this.nowhere;
    else this.high--;
  }
}

class Search {
  private readonly forward: Front;
  private readonly backward: Front;
  private work = 0;
  private longest = 0;

  constructor(
    private readonly a: Int32Array,
    private readonly b: Int32Array,
    private readonly pacer: Pacer,
    private readonly shortcuts: Shortcuts,
  ) {
    this.forward = new Front(a.length + b.length + 3, b.length + 1, -1);
    this.backward = new Front(a.length + b.length + 3, b.length + 1, FAR);
  }

  async split(box: Box): Promise<Split> {
    this.forward.begin(box.left, box.top);
    this.backward.begin(box.right, box.bottom);
    // The fronts are on diagonals of the same parity after only one of the two steps.
    const odd = ((this.forward.low - this.backward.low) & 1) === 1;
    for (let edits = 1; ; edits++) {
      this.work = 20;
      this.longest = 0;
      const met = this.advance(box, odd) ?? this.retreat(box, !odd);
      if (this.pacer.due(this.work)) await this.pacer.rest();
      if (met) return met;
      if (box.exact) continue;
      const snake = edits > this.shortcuts.snakesAfter && this.longest > LONG_SNAKE && this.bestSnake(box, edits);
      if (snake) return snake;
      if (edits >= this.shortcuts.patience) return this.furthest(box);
    }
  }

  /** The point just past a long snake that has got furthest for its distance from the corner's diagonal. */
  private bestSnake({ left, right, top, bottom }: Box, edits: number): Split | undefined {
    for (const front of [this.forward, this.backward]) {
      const ahead = front === this.forward;
      const [cornerX, cornerY] = ahead ? [left, top] : [right, bottom];
      let best: Split | undefined;
      for (let diagonal = front.high, least = 4 * edits; diagonal >= front.low; diagonal -= 2) {
        const x = front.reach[front.origin + diagonal] ?? 0;
        const y = x - diagonal;
        const gain = (ahead ? 1 : -1) * (x - cornerX + y - cornerY) - Math.abs(diagonal - cornerX + cornerY);
        const [fromX, fromY] = ahead ? [x - LONG_SNAKE, y - LONG_SNAKE] : [x, y];
        const inside = fromX >= left && fromY >= top && fromX + LONG_SNAKE <= right && fromY + LONG_SNAKE <= bottom;
        if (gain <= least || !inside || (ahead ? x === right || y === bottom : x === left || y === top)) continue;
        if (this.a.subarray(fromX, fromX + LONG_SNAKE).some((item, i) => item !== this.b[fromY + i])) continue;
        [best, least] = [{ x, y, exactBefore: ahead, exactAfter: !ahead }, gain];
      }
      if (best) return best;
    }
    return undefined;
  }

  private advance(box: Box, mayMeet: boolean): Split | undefined {
    const { a, b, forward, backward } = this;
    const { right, bottom } = box;
    forward.widen(box);
    const { reach, origin, low, high } = forward;
    let slid = 0;
    for (let diagonal = high; diagonal >= low; diagonal -= 2) {
      const at = origin + diagonal;
      let x = Math.max((reach[at - 1] ?? 0) + 1, reach[at + 1] ?? 0);
      let y = x - diagonal;
      const from = x;
      for (; x < right && y < bottom && a[x] === b[y]; x++, y++) slid++;
      if (x - from > this.longest) this.longest = x - from;
      reach[at] = x;
      if (mayMeet && diagonal >= backward.low && diagonal <= backward.high && (backward.reach[at] ?? 0) <= x) {
        return { x, y, exactBefore: true, exactAfter: true };
      }
    }
    this.work += (slid + high - low) >> 2;
    return undefined;
  }

  private retreat(box: Box, mayMeet: boolean): Split | undefined {
    const { a, b, forward, backward } = this;
    const { left, top } = box;
    backward.widen(box);
    const { reach, origin, low, high } = backward;
    let slid = 0;
    for (let diagonal = high; diagonal >= low; diagonal -= 2) {
      const at = origin + diagonal;
      let x = Math.min(reach[at - 1] ?? 0, (reach[at + 1] ?? 0) - 1);
      let y = x - diagonal;
      const from = x;
      for (; x > left && y > top && a[x - 1] === b[y - 1]; x--, y--) slid++;
      if (from - x > this.longest) this.longest = from - x;
      reach[at] = x;
      if (mayMeet && diagonal >= forward.low && diagonal <= forward.high && x <= (forward.reach[at] ?? 0)) {
        return { x, y, exactBefore: true, exactAfter: true };
      }
    }
    this.work += (slid + high - low) >> 2;
    return undefined;
  }

  /** The point of either front that is furthest from its corner. The part that it has crossed is cheap to do exactly. */
  private furthest({ left, right, top, bottom }: Box): Split {
    let best = { x: 0, y: 0, gain: -1, exactBefore: false, exactAfter: false };
    for (const front of [this.backward, this.forward]) {
      const ahead = front === this.forward;
      for (let diagonal = front.high; diagonal >= front.low; diagonal -= 2) {
        const reached = front.reach[front.origin + diagonal] ?? 0;
        const x = ahead ? Math.min(reached, right, bottom + diagonal) : Math.max(reached, left, top + diagonal);
        const y = x - diagonal;
        const gain = ahead ? x + y - left - top : right + bottom - x - y;
        if (gain > best.gain) best = { x, y, gain, exactBefore: ahead, exactAfter: !ahead };
      }
    }
    return best;
  }
}

/** For each item of `a` and of `b`, 1 if it is deleted or inserted. `minimal` never settles for a longer script. */
export async function findEdits(
  a: Int32Array,
  b: Int32Array,
  pacer: Pacer,
  minimal: boolean,
  shortcuts: Shortcuts = { patience: PATIENCE, snakesAfter: Infinity },
): Promise<[Uint8Array, Uint8Array]> {
  const [deleted, inserted] = [new Uint8Array(a.length), new Uint8Array(b.length)];
  const search = new Search(a, b, pacer, shortcuts);
  const boxes: Box[] = [{ left: 0, right: a.length, top: 0, bottom: b.length, exact: minimal }];
  for (let box = boxes.pop(); box; box = boxes.pop()) {
    let { left, right, top, bottom } = box;
    for (; left < right && top < bottom && a[left] === b[top]; left++) top++;
    for (; left < right && top < bottom && a[right - 1] === b[bottom - 1]; right--) bottom--;
    if (left === right || top === bottom) {
      deleted.fill(1, left, right);
      inserted.fill(1, top, bottom);
      continue;
    }
    const { x, y, exactBefore, exactAfter } = await search.split({ left, right, top, bottom, exact: box.exact });
    boxes.push({ left, right: x, top, bottom: y, exact: exactBefore });
    boxes.push({ left: x, right, top: y, bottom, exact: exactAfter });
  }
  return [deleted, inserted];
}
