/**
 * The linear-space search of Myers, "An O(ND) Difference Algorithm and Its Variations" (1986). A point (x, y) stands
 * for having dealt with x items of `a` and y of `b`, and lies on the diagonal x - y. One front spreads from the start
 * and one from the end, an edit at a time. Where they meet the problem splits in two.
 *
 * Many scripts are equally short. The order of the diagonals and the ties below pick the one that GNU diff prints.
 */
import { type Bounds, Front } from "./front.ts";
import type { Pacer } from "./lines.ts";

/** After this many edits from each side, a search settles for the point that got furthest. */
const PATIENCE = 4096;

/** A run of this many equal items counts as a long snake. */
const LONG_SNAKE = 20;

/** When a search settles for a script that may be longer than the shortest. */
export interface Shortcuts {
  patience: number;
  /** After this many edits it also splits at a long snake that is well ahead, as git does. */
  snakesAfter: number;
}

interface Box extends Bounds {
  /** Whether to search on past `PATIENCE`. */
  exact: boolean;
}

interface Split {
  x: number;
  y: number;
  exactBefore: boolean;
  exactAfter: boolean;
}

class Search {
  private readonly forward: Front;
  private readonly backward: Front;
  /** The backward front's diagonal d is diagonal `skew - d` here. */
  private readonly skew: number;

  constructor(
    private readonly a: Int32Array,
    private readonly b: Int32Array,
    private readonly pacer: Pacer,
    private readonly shortcuts: Shortcuts,
  ) {
    this.forward = new Front(a, b);
    this.backward = new Front(a.toReversed(), b.toReversed());
    this.skew = a.length - b.length;
  }

  async split(box: Box): Promise<Split> {
    const { forward, backward } = this;
    const { left, right, top, bottom } = box;
    const [width, height] = [this.a.length, this.b.length];
    forward.begin({ left, right, top, bottom });
    backward.begin({ left: width - right, right: width - left, top: height - bottom, bottom: height - top });
    // The fronts are on diagonals of the same parity after only one of the two steps.
    const odd = ((right - left + bottom - top) & 1) === 1;
    for (let edits = 1; ; edits++) {
      let work = 20 + forward.step();
      let met = odd ? this.meeting(box, forward) : undefined;
      if (!met) work += backward.step();
      if (!odd) met = this.meeting(box, backward);
      if (this.pacer.due(work)) await this.pacer.rest();
      if (met) return met;
      if (box.exact) continue;
      const hasSnake = edits > this.shortcuts.snakesAfter && Math.max(forward.longest, backward.longest) > LONG_SNAKE;
      const snake = hasSnake && this.bestSnake(box, edits);
      if (snake) return snake;
      if (edits >= this.shortcuts.patience) return this.furthest(box);
    }
  }

  private lowest(front: Front): number {
    return front === this.forward ? front.low : this.skew - front.high;
  }

  private highest(front: Front): number {
    return front === this.forward ? front.high : this.skew - front.low;
  }

  private xOn(front: Front, diagonal: number): number {
    return front === this.forward ? front.xOn(diagonal) : this.a.length - front.xOn(this.skew - diagonal);
  }

  /** The point of the front that has just moved, on the highest diagonal where it has met the other. */
  private meeting({ left, right, top, bottom }: Box, moved: Front): Split | undefined {
    const { forward, backward } = this;
    if (forward.passed + backward.passed < right - left + bottom - top) return undefined;
    const low = Math.max(forward.low, this.lowest(backward));
    const high = Math.min(forward.high, this.highest(backward));
    this.pacer.due(Math.max(0, high - low) >> 2);
    for (let diagonal = high; diagonal >= low; diagonal -= 2) {
      if (forward.xOn(diagonal) + backward.xOn(this.skew - diagonal) < this.a.length) continue;
      const x = this.xOn(moved, diagonal);
      return { x, y: x - diagonal, exactBefore: true, exactAfter: true };
    }
    return undefined;
  }

  /** The point just past a long snake that has got furthest for its distance from the corner's diagonal. */
  private bestSnake({ left, right, top, bottom }: Box, edits: number): Split | undefined {
    for (const front of [this.forward, this.backward]) {
      const ahead = front === this.forward;
      const [cornerX, cornerY] = ahead ? [left, top] : [right, bottom];
      let best: Split | undefined;
      for (let diagonal = this.highest(front), least = 4 * edits; diagonal >= this.lowest(front); diagonal -= 2) {
        const x = this.xOn(front, diagonal);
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

  /** The point of either front that is furthest from its corner. The part that it has crossed is cheap to do exactly. */
  private furthest({ left, right, top, bottom }: Box): Split {
    let best = { x: 0, y: 0, gain: -1, exactBefore: false, exactAfter: false };
    for (const front of [this.backward, this.forward]) {
      const ahead = front === this.forward;
      for (let diagonal = this.highest(front); diagonal >= this.lowest(front); diagonal -= 2) {
        const reached = this.xOn(front, diagonal);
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
