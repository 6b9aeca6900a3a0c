/**
 * Keeps the search for common lines quick. Its time grows with the number of pairs of equal lines, so texts with many
 * are first cut at the lines that all three have just once, and in the same order.
 */
import { diffArrays } from "diff";
import { LCS } from "node-diff3";

/** About three seconds, at worst. */
const MAX_PAIRS = 30_000_000;
/** However alike the lines are, the search takes no more than their number times that of the added and removed ones. */
const MAX_LINES_TIMES_EDITS = 5_000_000;

export type Versions = [base: string[], ours: string[], theirs: string[]];

function countsOf(lines: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of lines) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

export const sameLines = (a: string[], b: string[]): boolean =>
  a.length === b.length && a.every((line, i) => line === b[i]);

/** None where only one side has changed, since that needs no search. */
function pairsIn([base, ...sides]: Versions): number {
  if (sides.some((side) => sameLines(base, side))) return 0;
  const counts = countsOf(base);
  return sides.flat().reduce((sum, line) => sum + (counts.get(line) ?? 0), 0);
}

function anchorsOf(versions: Versions): Set<string> {
  const counts = versions.map(countsOf);
  const [base = [], ...sides] = versions.map((lines) =>
    lines.filter((line) => counts.every((it) => it.get(line) === 1)),
  );
  const [ours, theirs] = sides.map((side) => {
    const common = new Set<string | undefined>();
    for (let link = LCS(base, side); link.chain; link = link.chain) common.add(base[link.buffer1index]);
    return common;
  });
  return new Set(base.filter((line) => ours?.has(line) && theirs?.has(line)));
}

/** Parts that can be merged apart. Undefined if there are too many pairs all the same, and many edits. */
export function stretchesOf(versions: Versions): Versions[] | undefined {
  if (pairsIn(versions) <= MAX_PAIRS) return [versions];
  const anchors = anchorsOf(versions);
  const stretches = Array.from({ length: anchors.size + 1 }, (): Versions => [[], [], []]);
  for (const [side, lines] of versions.entries()) {
    let at = 0;
    for (const line of lines) {
      stretches[at]?.[side]?.push(line);
      if (anchors.has(line)) at++;
    }
  }
  if (stretches.reduce((sum, stretch) => sum + pairsIn(stretch), 0) <= MAX_PAIRS) return stretches;
  const [base, ...sides] = versions;
  const maxEditLength = Math.floor(MAX_LINES_TIMES_EDITS / base.length);
  return sides.every((side) => diffArrays(base, side, { maxEditLength })) ? stretches : undefined;
}
