/**
 * Finds the lines to count as changed without a search: those that the other file lacks, and very common ones, such as
 * blank lines, that lie scattered among them. Matching those would only chop a rewritten passage into pieces.
 * The thresholds are the ones at which GNU diff's output changes.
 */
const SEARCH = 0;
const ABSENT = 1;
const COMMON = 2;

/** A power of two near the square root. */
const roughRoot = (count: number): number => (count < 1 ? 1 : 1 << ((31 - Math.clz32(count)) >> 1));

/** For each of `lines`, 0 if the search must look at it. All numbers are below `limit`. */
export function hopelessLines(lines: Int32Array, others: Int32Array, limit: number): Uint8Array {
  const counts = new Int32Array(limit);
  for (const line of others) counts[line] = (counts[line] ?? 0) + 1;
  const many = 5 * roughRoot(lines.length >> 6);
  const kinds = new Uint8Array(lines.length);
  for (let i = 0; i < lines.length; i++) {
    const count = counts[lines[i] ?? 0] ?? 0;
    kinds[i] = count === 0 ? ABSENT : count > many ? COMMON : SEARCH;
  }
  for (let start = 0; start < kinds.length; start++) {
    if (kinds[start] !== ABSENT) {
      kinds[start] = SEARCH;
      continue;
    }
    let last = start;
    for (let i = start; kinds[i]; i++) if (kinds[i] === ABSENT) last = i;
    if (last > start + 1) keepWorthwhile(kinds.subarray(start, last + 1));
    start = last;
  }
  return kinds;
}

/** In a passage that starts and ends with absent lines, gives the search the common ones that may anchor a match. */
function keepWorthwhile(passage: Uint8Array): void {
  const crowded = 4 * passage.reduce((sum, kind) => sum + Number(kind === COMMON), 0) > passage.length;
  const longestDropped = crowded ? 0 : roughRoot(passage.length >> 2);
  for (let start = passage.indexOf(COMMON); start >= 0; ) {
    const end = passage.indexOf(ABSENT, start);
    if (end - start > longestDropped) passage.fill(SEARCH, start, end);
    start = passage.indexOf(COMMON, end);
  }
  // Each edge lasts until three absent lines in a row, or the first absent one after eight lines.
  for (const fromEnd of [false, true]) {
    for (let depth = 0, inRow = 0; depth < passage.length && inRow < 3; depth++) {
      const at = fromEnd ? passage.length - 1 - depth : depth;
      if (passage[at] !== ABSENT) [passage[at], inRow] = [SEARCH, 0];
      else if (depth >= 8) break;
      else inRow++;
    }
  }
}
