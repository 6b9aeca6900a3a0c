/** Merges two texts that come from one, with git's choice of where a conflict begins and ends. */
import { Buffer } from "node:buffer";
import { type Change, Lines, type Pacer } from "../../../process/src/diff/index.ts";
import { findChanges } from "../diff/edits.ts";

export interface TextMergeOptions {
  labels: [base: string, ours: string, theirs: string];
  /** Show the base in each conflict, as `merge.conflictStyle=diff3` does. */
  showBase?: boolean;
  /** Settle each conflict in this way. */
  favour?: "ours" | "theirs" | "union";
}

type Range = [start: number, end: number];

interface Region {
  take: "ours" | "theirs" | "conflict";
  base: Range;
  ours: Range;
  theirs: Range;
}

/** Conflicts with no more lines than this between them are shown as one. */
const MAX_GAP = 3;
const MARKER = 7;

const diff = (a: Lines, b: Lines, pacer: Pacer): Promise<Change[]> =>
  findChanges(a, b, pacer, { algorithm: "histogram" });

/** The lines of a side that stand for a range of the base, which `change` overlaps or touches. */
const widen = ({ oldStart, oldEnd, newStart, newEnd }: Change, [start, end]: Range): Range => [
  newStart - (oldStart - start),
  newEnd + (end - oldEnd),
];

function combine(base: Lines, ours: Lines, theirs: Lines, left: Change[], right: Change[]): Region[] {
  const regions: Region[] = [];
  const add = (region: Region): void => {
    const last = regions.at(-1);
    if (!last || (region.ours[0] > last.ours[1] && region.theirs[0] > last.theirs[1])) regions.push(region);
    else {
      if (last.take !== region.take) last.take = "conflict";
      for (const side of ["base", "ours", "theirs"] as const) last[side][1] = region[side][1];
    }
  };
  /** Where a side has not changed, it is the base moved by what the side has changed before. */
  const unchanged = ({ oldStart, oldEnd }: Change, next: Change | undefined, side: Lines): Range => {
    const shift = next ? next.newStart - next.oldStart : side.count - base.count;
    return [oldStart + shift, oldEnd + shift];
  };
  for (let [i, j] = [0, 0]; i < left.length || j < right.length; ) {
    const [a, b] = [left[i], right[j]];
    if (a && (!b || a.oldEnd < b.oldStart)) {
      add({
        take: "ours",
        base: [a.oldStart, a.oldEnd],
        ours: [a.newStart, a.newEnd],
        theirs: unchanged(a, b, theirs),
      });
      i++;
    } else if (b && (!a || b.oldEnd < a.oldStart)) {
      add({
        take: "theirs",
        base: [b.oldStart, b.oldEnd],
        ours: unchanged(b, a, ours),
        theirs: [b.newStart, b.newEnd],
      });
      j++;
    } else if (a && b) {
      const range: Range = [Math.min(a.oldStart, b.oldStart), Math.max(a.oldEnd, b.oldEnd)];
      const samePlace = a.oldStart === b.oldStart && a.oldEnd === b.oldEnd;
      if (!samePlace || !ours.range(a.newStart, a.newEnd).equals(theirs.range(b.newStart, b.newEnd))) {
        add({ take: "conflict", base: range, ours: widen(a, range), theirs: widen(b, range) });
      }
      if (a.oldEnd >= b.oldEnd) j++;
      if (b.oldEnd >= a.oldEnd) i++;
    }
  }
  return regions;
}

/** Takes out of each conflict the lines on which both sides agree. */
async function narrow(regions: Region[], ours: Lines, theirs: Lines, pacer: Pacer): Promise<Region[]> {
  const narrowed: Region[] = [];
  const add = (region: Region): void => {
    const last = narrowed.at(-1);
    if (last?.take !== "conflict" || region.take !== "conflict" || region.ours[0] - last.ours[1] > MAX_GAP) {
      narrowed.push(region);
    } else [last.ours[1], last.theirs[1]] = [region.ours[1], region.theirs[1]];
  };
  for (const region of regions) {
    const [[x, xEnd], [y, yEnd]] = [region.ours, region.theirs];
    if (region.take !== "conflict" || x === xEnd || y === yEnd) {
      add(region);
      continue;
    }
    const [a, b] = [await Lines.of(ours.range(x, xEnd), pacer), await Lines.of(theirs.range(y, yEnd), pacer)];
    const changes = await diff(a, b, pacer);
    if (changes.length === 0) add({ ...region, take: "ours" });
    for (const { oldStart, oldEnd, newStart, newEnd } of changes) {
      add({ ...region, ours: [x + oldStart, x + oldEnd], theirs: [y + newStart, y + newEnd] });
    }
  }
  return narrowed;
}

/** Undefined where the text has no line ending to tell by. */
function endsInCrlf(lines: Lines, line: number): boolean | undefined {
  const text = line >= 0 && line < lines.count ? lines.latin1(line) : undefined;
  return text === undefined ? undefined : text.endsWith("\n") ? text.endsWith("\r\n") : endsInCrlf(lines, line - 1);
}

export async function mergeTexts(texts: [Buffer, Buffer, Buffer], options: TextMergeOptions, pacer: Pacer) {
  const { labels, showBase, favour } = options;
  const [base, ours, theirs] = [
    await Lines.of(texts[0], pacer),
    await Lines.of(texts[1], pacer),
    await Lines.of(texts[2], pacer),
  ];
  const found = combine(base, ours, theirs, await diff(base, ours, pacer), await diff(base, theirs, pacer));
  const pieces: Buffer[] = [];
  let [at, clean] = [0, true];
  for (const region of showBase ? found : await narrow(found, ours, theirs, pacer)) {
    const above = (lines: Lines, [start]: Range) => endsInCrlf(lines, Math.max(0, start - 1)) ?? true;
    const newline = above(ours, region.ours) && above(theirs, region.theirs) && endsInCrlf(base, 0) ? "\r\n" : "\n";
    const whole = (lines: Lines, range: Range): Buffer[] => {
      const bytes = lines.range(...range);
      return (bytes.at(-1) ?? 10) === 10 ? [bytes] : [bytes, Buffer.from(newline)];
    };
    const marker = (sign: string, label?: string): Buffer =>
      Buffer.from(sign.repeat(MARKER) + (label ? ` ${label}` : "") + newline, "latin1");
    const take = region.take === "conflict" ? favour : region.take;
    pieces.push(ours.range(at, region.ours[0]));
    at = region.ours[1];
    if (take === "ours") pieces.push(ours.range(...region.ours));
    else if (take) pieces.push(...(take === "union" ? whole(ours, region.ours) : []), theirs.range(...region.theirs));
    else {
      clean = false;
      pieces.push(marker("<", labels[1]), ...whole(ours, region.ours));
      if (showBase) pieces.push(marker("|", labels[0]), ...whole(base, region.base));
      pieces.push(marker("="), ...whole(theirs, region.theirs), marker(">", labels[2]));
    }
    if (pacer.due(500)) await pacer.rest();
  }
  return { data: Buffer.concat([...pieces, ours.range(at, ours.count)]), clean };
}
