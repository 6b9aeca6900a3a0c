/**
 * Which lines git counts as deleted and inserted, where each line is given as a number. Merges between workspaces use it
 * too, so it imports nothing of Node's.
 */
import type { Lines, Pacer } from "../../../process/src/diff/lines.ts";
import { findEdits } from "../../../process/src/diff/myers.ts";
import { markByHistogram } from "./histogram.ts";
import { slideGroups } from "./slide.ts";

type Marks = [deleted: Uint8Array, inserted: Uint8Array];

const [UNMATCHED, MATCHED, COMMONPLACE] = [0, 1, 2];
const SCAN_WINDOW = 100;
const MAX_COMMONPLACE = 1024;
const LEAST_PATIENCE = 256;

/** A power of two near the square root. */
const roughRoot = (n: number): number => 2 ** Math.ceil((32 - Math.clz32(n)) / 2);

/** A line that is common in the other text, among lines that it lacks, would only make a false match. */
function isAmongUnmatched(kinds: Uint8Array, at: number): boolean {
  let [unmatched, commonplace] = [0, 2];
  for (const step of [-1, 1]) {
    const before = unmatched;
    for (let i = at + step; Math.abs(i - at) <= SCAN_WINDOW && (kinds[i] ?? MATCHED) !== MATCHED; i += step) {
      if (kinds[i] === UNMATCHED) unmatched++;
      else commonplace++;
    }
    if (unmatched === before) return false;
  }
  return 3 * commonplace < unmatched;
}

async function markByMyers(a: Int32Array, b: Int32Array, pacer: Pacer, minimal: boolean): Promise<Marks> {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const sift = async (lines: Int32Array, others: Int32Array) => {
    const counts = new Map<number, number>();
    for (const line of others) {
      counts.set(line, (counts.get(line) ?? 0) + 1);
      if (pacer.due(10)) await pacer.rest();
    }
    const many = Math.min(roughRoot(lines.length), MAX_COMMONPLACE);
    const kinds = new Uint8Array(lines.length - head - tail).map((_, i) => {
      const count = counts.get(lines[head + i] ?? 0) ?? 0;
      return count === 0 ? UNMATCHED : count >= many ? COMMONPLACE : MATCHED;
    });
    const [marks, kept] = [new Uint8Array(lines.length), [] as number[]];
    for (const [i, kind] of kinds.entries()) {
      if (kind === UNMATCHED || (kind === COMMONPLACE && isAmongUnmatched(kinds, i))) marks[head + i] = 1;
      else kept.push(head + i);
      if (pacer.due(kind === COMMONPLACE ? SCAN_WINDOW : 5)) await pacer.rest();
    }
    return { marks, kept, rest: Int32Array.from(kept, (at) => lines[at] ?? 0) };
  };
  const [left, right] = [await sift(a, b), await sift(b, a)];
  const patience = Math.max(LEAST_PATIENCE, roughRoot(left.kept.length + right.kept.length + 3));
  const found = await findEdits(left.rest, right.rest, pacer, minimal, { patience, snakesAfter: LEAST_PATIENCE });
  for (const [i, at] of left.kept.entries()) left.marks[at] = found[0][i] ?? 0;
  for (const [i, at] of right.kept.entries()) right.marks[at] = found[1][i] ?? 0;
  return [left.marks, right.marks];
}

/** With `texts`, each change moves to where their indentation suggests that it belongs. */
export async function markEdits(
  a: Int32Array,
  b: Int32Array,
  pacer: Pacer,
  algorithm?: string,
  texts?: [Lines, Lines],
): Promise<Marks> {
  const myers = (x: Int32Array, y: Int32Array): Promise<Marks> => markByMyers(x, y, pacer, algorithm === "minimal");
  const [deleted, inserted] = await (algorithm === "histogram" ? markByHistogram(a, b, pacer, myers) : myers(a, b));
  await slideGroups(a, deleted, inserted, texts?.[0], pacer);
  await slideGroups(b, inserted, deleted, texts?.[1], pacer);
  return [deleted, inserted];
}
