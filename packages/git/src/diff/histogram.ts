/** The histogram diff, which git merges with. It splits at the longest common run that holds the rarest line. */
import type { Pacer } from "../../../process/src/diff/index.ts";

type Marks = [Uint8Array, Uint8Array];
type Box = [aStart: number, aEnd: number, bStart: number, bEnd: number];

/** Where every common line occurs more often than this, the plain algorithm takes over. */
const MAX_OCCURRENCES = 64;

async function bestRun(a: Int32Array, b: Int32Array, box: Box, pacer: Pacer): Promise<Box | "none" | "too common"> {
  const [aStart, aEnd, bStart, bEnd] = box;
  const places = new Map<number | undefined, number[]>();
  for (let at = aStart; at < aEnd; at++) {
    if (!places.get(a[at])?.push(at)) places.set(a[at], [at]);
    if (pacer.due(10)) await pacer.rest();
  }
  const countAt = (at: number): number => places.get(a[at])?.length ?? 0;
  let [best, rarest, anyCommon] = [[0, 1, 0, 1] as Box, MAX_OCCURRENCES + 1, false];
  for (let y = bStart, next = y + 1; y < bEnd; y = next++) {
    const found = places.get(b[y]) ?? [];
    anyCommon ||= found.length > 0;
    let passed = aStart;
    for (const x of found.length > rarest ? [] : found) {
      if (x < passed) continue;
      let [before, after, count] = [0, 1, found.length];
      while (x - before > aStart && y - before > bStart && a[x - before - 1] === b[y - before - 1]) {
        count = Math.min(count, countAt(x - ++before));
      }
      while (x + after < aEnd && y + after < bEnd && a[x + after] === b[y + after]) {
        count = Math.min(count, countAt(x + after++));
      }
      [next, passed] = [Math.max(next, y + after), x + after];
      if (before + after > best[1] - best[0] || count < rarest) {
        [best, rarest] = [[x - before, x + after, y - before, y + after], count];
      }
      if (pacer.due(5 * (before + after))) await pacer.rest();
    }
    if (pacer.due(5)) await pacer.rest();
  }
  return !anyCommon ? "none" : rarest > MAX_OCCURRENCES ? "too common" : best;
}

export async function markByHistogram(
  a: Int32Array,
  b: Int32Array,
  pacer: Pacer,
  plain: (a: Int32Array, b: Int32Array) => Promise<Marks>,
): Promise<Marks> {
  const [deleted, inserted] = [new Uint8Array(a.length), new Uint8Array(b.length)];
  const boxes: Box[] = [[0, a.length, 0, b.length]];
  for (let box = boxes.pop(); box; box = boxes.pop()) {
    const [aStart, aEnd, bStart, bEnd] = box;
    const run = await bestRun(a, b, box, pacer);
    if (run === "none") {
      deleted.fill(1, aStart, aEnd);
      inserted.fill(1, bStart, bEnd);
    } else if (run === "too common") {
      const marks = await plain(a.subarray(aStart, aEnd), b.subarray(bStart, bEnd));
      deleted.set(marks[0], aStart);
      inserted.set(marks[1], bStart);
    } else boxes.push([aStart, run[0], bStart, run[2]], [run[1], aEnd, run[3], bEnd]);
  }
  return [deleted, inserted];
}
