/**
 * A group of changed lines can often slide up or down and mean the same. Git lines it up with a change in the other
 * text if it can, and otherwise scores each place by blank lines and indentation. The weights are git's, which were
 * fitted to diffs that people preferred.
 */
import type { Lines, Pacer } from "../../../process/src/diff/index.ts";

const BLANK = -1;
const MAX_INDENT = 200;
const MAX_BLANKS = 20;
const MAX_SLIDE = 100;
const WEIGHTS = { fileStart: 1, fileEnd: 21, blank: -30, blankAfter: 6, indentDifference: 60 };
/** Each is for a split without blank lines, and with. */
const PENALTIES = { deeper: [-4, 10], outdent: [24, 17], dedent: [23, 17] };

/** The changed lines between two unchanged ones. It may be empty, so the groups of both texts correspond. */
class Group {
  start = 0;
  end = 0;

  constructor(private readonly marks: Uint8Array) {
    this.grow();
  }

  get size(): number {
    return this.end - this.start;
  }

  move(step: 1 | -1): void {
    this.start = this.end = step > 0 ? this.end + 1 : this.start - 1;
    this.grow();
  }

  /** It joins any group that it comes to touch. */
  slide(lines: Int32Array, step: 1 | -1): boolean {
    const [leaving, joining] = step > 0 ? [this.start, this.end] : [this.end - 1, this.start - 1];
    if (lines[leaving] !== lines[joining]) return false;
    [this.marks[leaving], this.marks[joining]] = [0, 1];
    this.start += step;
    this.end += step;
    this.grow();
    return true;
  }

  private grow(): void {
    while (this.marks[this.start - 1]) this.start--;
    while (this.marks[this.end]) this.end++;
  }
}

function indentOf(text: Lines, line: number): number {
  let indent = 0;
  for (let at = text.starts[line] ?? 0; at < (text.starts[line + 1] ?? 0); at++) {
    const byte = text.bytes[at];
    if (byte === 32) indent++;
    else if (byte === 9) indent += 8 - (indent % 8);
    else if (byte !== 10 && byte !== 13) return indent;
    if (indent >= MAX_INDENT) return MAX_INDENT;
  }
  return BLANK;
}

function neighbour(text: Lines, line: number, step: number): { blanks: number; indent: number } {
  for (let blanks = 0, at = line + step; ; blanks++, at += step) {
    if (blanks === MAX_BLANKS) return { blanks, indent: 0 };
    if (at < 0 || at >= text.count) return { blanks, indent: BLANK };
    const indent = indentOf(text, at);
    if (indent !== BLANK) return { blanks, indent };
  }
}

/** How bad it is to split the text before a line. */
function scoreSplit(text: Lines, line: number): { indent: number; penalty: number } {
  const own = line < text.count ? indentOf(text, line) : BLANK;
  const [above, below] = [neighbour(text, line, -1), neighbour(text, line, 1)];
  const blanksAfter = own === BLANK ? 1 + below.blanks : 0;
  const blanks = above.blanks + blanksAfter;
  const indent = own === BLANK ? below.indent : own;
  let penalty = WEIGHTS.blank * blanks + WEIGHTS.blankAfter * blanksAfter;
  if (above.indent === BLANK && above.blanks === 0) penalty += WEIGHTS.fileStart;
  if (line >= text.count) penalty += WEIGHTS.fileEnd;
  if (indent !== BLANK && above.indent !== BLANK && indent !== above.indent) {
    const kind = indent > above.indent ? "deeper" : below.indent > indent ? "outdent" : "dedent";
    penalty += PENALTIES[kind][blanks > 0 ? 1 : 0] ?? 0;
  }
  return { indent, penalty };
}

function bestEnd(text: Lines, { end, size }: Group, earliest: number): number {
  let best: { end: number; indent: number; penalty: number } | undefined;
  for (let at = Math.max(earliest, end - size - 1, end - MAX_SLIDE); at <= end; at++) {
    const [bottom, top] = [scoreSplit(text, at), scoreSplit(text, at - size)];
    const [indent, penalty] = [bottom.indent + top.indent, bottom.penalty + top.penalty];
    if (!best || WEIGHTS.indentDifference * Math.sign(indent - best.indent) + penalty <= best.penalty) {
      best = { end: at, indent, penalty };
    }
  }
  return best?.end ?? end;
}

/** `text` is given where indentation is to count. */
export async function slideGroups(
  lines: Int32Array,
  marks: Uint8Array,
  otherMarks: Uint8Array,
  text: Lines | undefined,
  pacer: Pacer,
): Promise<void> {
  const [group, other] = [new Group(marks), new Group(otherMarks)];
  let work = 0;
  const slide = (step: 1 | -1): boolean => {
    work += 5;
    if (!group.slide(lines, step)) return false;
    other.move(step);
    return true;
  };
  for (; group.start < lines.length; group.move(1), other.move(1)) {
    let [size, earliest, aligns] = [0, group.end, false];
    while (size !== group.size) {
      size = group.size;
      while (slide(-1));
      [earliest, aligns] = [group.end, other.size > 0];
      while (slide(1)) aligns ||= other.size > 0;
    }
    if (group.end !== earliest && aligns) while (other.size === 0) slide(-1);
    else if (group.end !== earliest && text)
      for (const end = bestEnd(text, group, earliest); group.end > end; ) slide(-1);
    if (pacer.due(3 + 20 * work)) await pacer.rest();
    work = 0;
  }
}
