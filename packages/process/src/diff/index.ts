/** The differences between two texts, line by line, as GNU diff chooses them. */
import { hopelessLines } from "./hopeless.ts";
import { type Lines, numberLines, type Pacer } from "./lines.ts";
import { findEdits } from "./myers.ts";
import { slideRuns } from "./slide.ts";

export { Lines, type Pacer } from "./lines.ts";

/** The old lines from `oldStart` up to `oldEnd` give way to the new ones. Lines count from 0, and a side may be empty. */
export interface Change {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

export interface DiffOptions {
  /** How far a change may slide into the lines that both texts start or end with. GNU diff uses its lines of context. */
  horizon?: number;
  /** Find a shortest script, however long that takes. */
  minimal?: boolean;
  /** The same lines without what is to be ignored, such as case. */
  compared?: [Lines, Lines];
}

export async function diffLines(
  before: Lines,
  after: Lines,
  pacer: Pacer,
  { horizon = 0, minimal = false, compared = [before, after] }: DiffOptions = {},
): Promise<Change[]> {
  const shorter = Math.min(before.count, after.count);
  let [head, tail] = [0, 0];
  for (; head < shorter && before.equals(head, after, head); head++) {
    if (pacer.due(before.lengthOf(head))) await pacer.rest();
  }
  head = Math.max(0, head - horizon);
  for (; head + tail < shorter && before.equals(before.count - 1 - tail, after, after.count - 1 - tail); tail++) {
    if (pacer.due(before.lengthOf(before.count - 1 - tail))) await pacer.rest();
  }
  tail = Math.max(0, tail - horizon);

  const [a, b] = await numberLines(
    [compared[0], head, before.count - tail],
    [compared[1], head, after.count - tail],
    pacer,
  );
  const [deleted, inserted] = await markChanges(a, b, pacer, minimal);
  await slideRuns(a, deleted, inserted, pacer);
  await slideRuns(b, inserted, deleted, pacer);
  return changesOf(deleted, inserted, head);
}

async function markChanges(
  a: Int32Array,
  b: Int32Array,
  pacer: Pacer,
  minimal: boolean,
): Promise<[Uint8Array, Uint8Array]> {
  if (minimal) return findEdits(a, b, pacer, true);
  const sift = async (lines: Int32Array, others: Int32Array): Promise<[Uint8Array, Int32Array]> => {
    const marks = hopelessLines(lines, others, a.length + b.length);
    if (pacer.due(5 * lines.length)) await pacer.rest();
    return [marks, lines.filter((_, i) => !marks[i])];
  };
  const [[deleted, restOfA], [inserted, restOfB]] = [await sift(a, b), await sift(b, a)];
  const [moreDeleted, moreInserted] = await findEdits(restOfA, restOfB, pacer, false);
  const merge = (marks: Uint8Array, more: Uint8Array): Uint8Array => {
    let next = 0;
    return marks.map((mark) => (mark ? 1 : (more[next++] ?? 0)));
  };
  return [merge(deleted, moreDeleted), merge(inserted, moreInserted)];
}

/** `skipped` is how many lines came before the marked ones. */
export function changesOf(deleted: Uint8Array, inserted: Uint8Array, skipped = 0): Change[] {
  const changes: Change[] = [];
  for (let x = 0, y = 0; x < deleted.length || y < inserted.length; x++, y++) {
    if (!deleted[x] && !inserted[y]) continue;
    const [oldStart, newStart] = [skipped + x, skipped + y];
    while (deleted[x]) x++;
    while (inserted[y]) y++;
    changes.push({ oldStart, oldEnd: skipped + x, newStart, newEnd: skipped + y });
  }
  return changes;
}
