/** The normal, unified and context formats. */
import type { Lines } from "../../../../process/src/diff/index.ts";
import { Color, type Difference, type Report } from "./report.ts";

/** Gives the line that -p or -F shows for a hunk that starts at this line. */
export type Heading = (line: number) => Promise<string>;

/** An empty range goes by the line before it. */
const range = (start: number, end: number): string => (end > start + 1 ? `${start + 1},${end}` : `${end}`);
const sized = (start: number, end: number): string =>
  end === start + 1 ? `${end}` : `${Math.min(start + 1, end)},${end - start}`;

export async function printNormal(report: Report, differences: Difference[]): Promise<void> {
  for (const { oldStart, oldEnd, newStart, newEnd, ignored } of differences) {
    if (ignored) continue;
    const letter = oldStart === oldEnd ? "a" : newStart === newEnd ? "d" : "c";
    report.add(`${report.paint(Color.position, range(oldStart, oldEnd) + letter + range(newStart, newEnd))}\n`);
    await report.lines(report.before, oldStart, oldEnd, "<", Color.old);
    if (letter === "c") report.add("---\n");
    await report.lines(report.after, newStart, newEnd, ">", Color.new);
  }
}

/** Changes that are printed together, and the lines that they span with their context. */
interface Hunk extends Omit<Difference, "ignored"> {
  members: Difference[];
}

function* hunksOf({ settings: { context }, before, after }: Report, differences: Difference[]): Generator<Hunk> {
  let members: Difference[] = [];
  for (const [i, last] of differences.entries()) {
    members.push(last);
    const next = differences[i + 1];
    // An ignored change is shown only if it falls within the context of another.
    if (next && next.oldStart - last.oldEnd < (next.ignored ? context : 2 * context + 1)) continue;
    const [first = last] = members;
    if (members.some(({ ignored }) => !ignored)) {
      yield {
        members,
        oldStart: Math.max(0, first.oldStart - context),
        newStart: Math.max(0, first.newStart - context),
        oldEnd: Math.min(before.count, last.oldEnd + context),
        newEnd: Math.min(after.count, last.newEnd + context),
      };
    }
    members = [];
  }
}

export async function printUnified(report: Report, differences: Difference[], heading: Heading): Promise<void> {
  const { before, after } = report;
  for (const hunk of hunksOf(report, differences)) {
    const position = `@@ -${sized(hunk.oldStart, hunk.oldEnd)} +${sized(hunk.newStart, hunk.newEnd)} @@`;
    report.add(`${report.paint(Color.position, position)}${await heading(hunk.oldStart)}\n`);
    let at = hunk.oldStart;
    for (const { oldStart, oldEnd, newStart, newEnd } of hunk.members) {
      await report.lines(before, at, oldStart, " ", undefined, true);
      await report.lines(before, oldStart, oldEnd, "-", Color.old, true);
      await report.lines(after, newStart, newEnd, "+", Color.new, true);
      at = oldEnd;
    }
    await report.lines(before, at, hunk.oldEnd, " ", undefined, true);
  }
}

export async function printContext(report: Report, differences: Difference[], heading: Heading): Promise<void> {
  const half = async (hunk: Hunk, side: "old" | "new", lines: Lines, mark: string): Promise<void> => {
    const [start, end] = [`${side}Start`, `${side}End`] as const;
    const shown = range(hunk[start], hunk[end]);
    report.add(`${report.paint(Color.position, side === "old" ? `*** ${shown} ****` : `--- ${shown} ----`)}\n`);
    if (hunk.members.every((change) => change[start] === change[end])) return;
    let at = hunk[start];
    for (const change of hunk.members) {
      const replaces = change.oldStart < change.oldEnd && change.newStart < change.newEnd;
      await report.lines(lines, at, change[start], " ", Color[side]);
      await report.lines(lines, change[start], change[end], replaces ? "!" : mark, Color[side]);
      at = change[end];
    }
    await report.lines(lines, at, hunk[end], " ", Color[side]);
  };
  for (const hunk of hunksOf(report, differences)) {
    report.add(`***************${await heading(hunk.oldStart)}\n`);
    await half(hunk, "old", report.before, "-");
    await half(hunk, "new", report.after, "+");
  }
}
