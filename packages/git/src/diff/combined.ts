/** The hunks of `diff --cc`: a text beside two parents, where it is not simply one of them. */
import type { Lines, Pacer } from "../../../process/src/diff/index.ts";
import { trimEnd } from "../bytes.ts";
import { unsupported } from "../errors.ts";
import type { TextDiff } from "./hunks.ts";

/** Sets of parents are bits: 1 for the first and 2 for the second. */
const BOTH = 3;
const MAX_HEADING = 40;
const MAX_TABLE = 4_000_000;

interface Lost {
  text: string;
  parents: number;
}

/** Each line of the result has a row, and one more holds what was lost after the last line. */
interface Rows {
  /** The parents that lack the line. */
  added: Uint8Array;
  /** The parents' lines that went from just before it. */
  lost: Map<number, Lost[]>;
}

/** A line that both parents have lost is listed once. Those are a longest common subsequence. */
async function interleave(first: Lost[], second: Lost[], pacer: Pacer): Promise<Lost[]> {
  if (first.length === 0 || second.length === 0) return [...first, ...second];
  if (first.length * second.length > MAX_TABLE) throw unsupported("a combined diff with this many removed lines");
  const width = second.length + 1;
  const lengths = new Uint16Array((first.length + 1) * width);
  const at = (i: number, j: number): number => lengths[i * width + j] ?? 0;
  const match = (i: number, j: number): boolean => first[i - 1]?.text === second[j - 1]?.text;
  for (let i = 1; i <= first.length; i++) {
    for (let j = 1; j < width; j++) {
      lengths[i * width + j] = match(i, j) ? at(i - 1, j - 1) + 1 : Math.max(at(i, j - 1), at(i - 1, j));
    }
    if (pacer.due(5 * width)) await pacer.rest();
  }
  const result: Lost[] = [];
  for (let [i, j] = [first.length, second.length]; i + j > 0; ) {
    const parents = match(i, j) ? BOTH : i === 0 || (j > 0 && at(i, j - 1) >= at(i - 1, j)) ? 2 : 1;
    result.push({ text: (parents & 1 ? first[i - 1] : second[j - 1])?.text ?? "", parents });
    i -= parents & 1;
    j -= parents >> 1;
  }
  return result.reverse();
}

const bare = (lines: Lines, line: number): string => lines.latin1(line).replace(/\n$/, "");

async function rowsOf(diffs: TextDiff[], count: number, pacer: Pacer): Promise<Rows> {
  const rows: Rows = { added: new Uint8Array(count + 1), lost: new Map() };
  for (const [i, { before, changes }] of diffs.entries()) {
    const parents = 1 << i;
    for (const { oldStart, oldEnd, newStart, newEnd } of changes) {
      for (let row = newStart; row < newEnd; row++) rows.added[row] = (rows.added[row] ?? 0) | parents;
      const lost: Lost[] = [];
      for (let line = oldStart; line < oldEnd; line++) {
        lost.push({ text: bare(before, line), parents });
        if (pacer.due(30)) await pacer.rest();
      }
      if (lost.length > 0) rows.lost.set(newStart, await interleave(rows.lost.get(newStart) ?? [], lost, pacer));
      if (pacer.due(30)) await pacer.rest();
    }
  }
  return rows;
}

type Span = [start: number, end: number];

/** A last row that only has lost lines is itself a line of context. */
const endOfChange = ({ added }: Rows, end: number): number => (added[end - 1] ? end : end - 1);

/** The runs of changes, less those in which the result just takes one parent's side. */
async function notableSpans(rows: Rows, context: number, pacer: Pacer): Promise<Span[]> {
  const runs: { span: Span; kinds: Set<number> }[] = [];
  for (const [row, added] of rows.added.entries()) {
    if (pacer.due(10)) await pacer.rest();
    const lost = rows.lost.get(row);
    if (!added && !lost) continue;
    let run = runs.at(-1);
    if (!run || (row > run.span[1] && row >= endOfChange(rows, run.span[1]) + context)) {
      run = { span: [row, row], kinds: new Set() };
      runs.push(run);
    }
    run.span[1] = row + 1;
    if (added) run.kinds.add(added);
    for (const { parents } of lost ?? []) run.kinds.add(parents);
  }
  return runs.flatMap(({ span, kinds }) => (kinds.size > 1 || kinds.has(BOTH) ? [span] : []));
}

/** Git leaves off the last character. */
function headingOf(line: string): string {
  const [start = ""] = line.slice(0, MAX_HEADING).split("\0");
  const text = trimEnd(start).slice(0, -1);
  return text && ` ${text}`;
}

/** `diffs` lead from each parent to the same text, and `context` is at least 1. */
export async function* combinedHunks(diffs: [TextDiff, TextDiff], context: number, pacer: Pacer) {
  const { after } = diffs[0];
  const rows = await rowsOf(diffs, after.count, pacer);
  const hunks: Span[] = [];
  /** Rows of leading context, which keep quiet about what was lost before them. */
  const leading = new Uint8Array(after.count + 1);
  for (const [start, end] of await notableSpans(rows, context, pacer)) {
    const last = hunks.at(-1);
    const from = Math.max(start - context, last?.[1] ?? 0);
    const to = Math.min(endOfChange(rows, end) + context, after.count + 1);
    leading.fill(1, from, start);
    if (last && from === last[1]) last[1] = to;
    else hunks.push([from, to]);
    if (pacer.due(30 + context)) await pacer.rest();
  }
  const numbers = [1, 1];
  const signs = (parents: number, sign: string): string => (parents & 1 ? sign : " ") + (parents & 2 ? sign : " ");
  let row = 0;
  const pass = async (end: number): Promise<void> => {
    for (; row < end; row++) {
      const holders = (rows.lost.get(row) ?? []).map(({ parents }) => parents);
      if (row < after.count) holders.push(BOTH ^ (rows.added[row] ?? 0));
      for (const i of [0, 1]) numbers[i] = (numbers[i] ?? 0) + holders.filter((parents) => parents & (1 << i)).length;
      if (pacer.due(30 * holders.length)) await pacer.rest();
    }
  };
  for (const [start, end] of hunks) {
    let heading = "";
    for (let line = start - 1, first = row; line >= first; line--) {
      if (pacer.due(30)) await pacer.rest();
      if (!/^[A-Za-z_$]/.test(after.latin1(line))) continue;
      heading = headingOf(after.latin1(line));
      break;
    }
    await pass(start);
    const firsts = [...numbers];
    await pass(end);
    const ranges = firsts.map((first, i) => `-${first},${(numbers[i] ?? 0) - first}`).join(" ");
    yield `@@@ ${ranges} +${start + 1},${Math.min(end, after.count) - start} @@@${heading}\n`;
    for (let line = start; line < end; line++) {
      for (const { text, parents } of (!leading[line] && rows.lost.get(line)) || [])
        yield `${signs(parents, "-")}${text}\n`;
      if (line < after.count) yield `${signs(rows.added[line] ?? 0, "+")}${bare(after, line)}\n`;
    }
  }
}
