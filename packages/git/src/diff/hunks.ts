/** The `@@` parts of a patch. */
import { type Buffer, isUtf8 } from "node:buffer";
import { type Change, Lines, type Pacer } from "../../../process/src/diff/index.ts";
import { trimEnd } from "../bytes.ts";
import { type EditOptions, findChanges } from "./edits.ts";

const TAIL_BLOCK = 1024;
const MAX_HEADING = 80;

export interface TextDiff {
  before: Lines;
  after: Lines;
  changes: Change[];
}

/** With no context to print, git drops most of a shared end first, and that limits how far a change can slide. */
function sharedTail(a: Buffer, b: Buffer): number {
  const block = (data: Buffer, from: number) => data.subarray(data.length - from - TAIL_BLOCK, data.length - from);
  let size = 0;
  while (size + TAIL_BLOCK <= Math.min(a.length, b.length) && block(a, size).equals(block(b, size))) size += TAIL_BLOCK;
  return size && a.length - (a.indexOf(10, a.length - size) + 1 || a.length);
}

export async function diffTexts(a: Buffer, b: Buffer, options: EditOptions & { context: number }, pacer: Pacer) {
  const tail = options.context === 0 ? sharedTail(a, b) : 0;
  const before = await Lines.of(a.subarray(0, a.length - tail), pacer);
  const after = await Lines.of(b.subarray(0, b.length - tail), pacer);
  return { before, after, changes: await findChanges(before, after, pacer, options) };
}

/** The line as a hunk's heading, if it starts like a definition. */
function headingOf(lines: Lines, line: number): string | undefined {
  let start = lines.at(line).subarray(0, MAX_HEADING);
  if (!/[A-Za-z_$]/.test(String.fromCharCode(start[0] ?? 0))) return undefined;
  start = start.subarray(0, trimEnd(start.toString("latin1")).length);
  while (!isUtf8(start)) start = start.subarray(0, -1);
  return start.toString("latin1");
}

const rangeText = (start: number, end: number): string =>
  end - start === 1 ? `${end}` : `${end > start ? start + 1 : start},${end - start}`;

export async function printHunks(diff: TextDiff, context: number, print: (text: string) => void, pacer: Pacer) {
  const { before, after, changes } = diff;
  const printLines = async (sign: string, lines: Lines, start: number, end: number): Promise<void> => {
    for (let line = start; line < end; line++) {
      const text = lines.latin1(line);
      print(text.endsWith("\n") ? sign + text : `${sign}${text}\n\\ No newline at end of file\n`);
      if (pacer.due(30 + text.length)) await pacer.rest();
    }
  };
  const hunks: Change[][] = [];
  for (const [i, change] of changes.entries()) {
    if (change.oldStart - (changes[i - 1]?.oldEnd ?? -Infinity) > 2 * context) hunks.push([]);
    hunks.at(-1)?.push(change);
  }
  let [heading, searched] = ["", 0];
  for (const hunk of hunks) {
    const [first, last] = [hunk[0], hunk.at(-1)];
    if (!first || !last) continue;
    const [oldStart, newStart] = [Math.max(0, first.oldStart - context), Math.max(0, first.newStart - context)];
    const below = Math.min(context, before.count - last.oldEnd, after.count - last.newEnd);
    for (let line = oldStart - 1; line >= searched; line--) {
      const found = headingOf(before, line);
      if (pacer.due(30)) await pacer.rest();
      if (found === undefined) continue;
      heading = ` ${found}`;
      break;
    }
    searched = oldStart;
    print(
      `@@ -${rangeText(oldStart, last.oldEnd + below)} +${rangeText(newStart, last.newEnd + below)} @@${heading}\n`,
    );
    let at = newStart;
    for (const change of hunk) {
      await printLines(" ", after, at, change.newStart);
      await printLines("-", before, change.oldStart, change.oldEnd);
      await printLines("+", after, change.newStart, change.newEnd);
      at = change.newEnd;
    }
    await printLines(" ", after, at, at + below);
  }
}
