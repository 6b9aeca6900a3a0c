/** Finds each hunk's place in one file's text, and applies them all. */
import { linesOf, type TextFormat } from "../../../core/src/text.ts";
import { shorten } from "../bounds.ts";
import { endingOf, joinApart, usualEnding, withoutEnding } from "../text/endings.ts";
import { nearestLines } from "../text/nearest.ts";
import { checkLines } from "../text/stored.ts";
import { ToolError } from "../tool.ts";
import type { FilePatch, Hunk } from "./types.ts";

/** Lines compared for one patch. Only a file and a patch that each repeat one line come near it. */
export const MAX_WORK = 100_000_000;

export interface Work {
  left: number;
}

/** What of a line must be equal, from the strictest on. Indentation always must: in Python it is the meaning. */
type Key = (line: string) => string;
const EXACT: Key[] = [(line) => line];
const LOOSE: Key[] = [withoutEnding, (line) => line.trimEnd()];

const oldLinesOf = ({ lines }: Hunk): string[] => lines.flatMap(({ mark, text }) => (mark === "+" ? [] : [text]));

interface Placed {
  hunk: Hunk;
  start: number;
  end: number;
  /** The next place that fits, if nothing in the hunk tells the two apart. */
  rival?: number;
}

class Placer {
  readonly placed: Placed[] = [];
  private readonly keyed = new Map<Key, string[]>();
  private readonly taken: Uint8Array;

  constructor(
    private readonly lines: string[],
    private readonly keys: Key[],
    private readonly work: Work,
  ) {
    this.taken = new Uint8Array(lines.length);
  }

  /** Whether it found a place. */
  place(hunk: Hunk): boolean {
    const old = oldLinesOf(hunk);
    const from = this.afterAnchors(hunk, old);
    if (from === undefined) return false;
    for (const key of this.keys) {
      const [start, rival] = this.search(hunk, old.map(key), key, from);
      if (start === undefined) continue;
      this.placed.push({ hunk, start, end: start + old.length, rival });
      this.taken.fill(1, start, start + old.length);
      return true;
    }
    return false;
  }

  private spend(amount: number): void {
    this.work.left -= amount;
    if (this.work.left < 0)
      throw new ToolError("E2BIG", "finding the places of this patch takes too long; give each hunk its line numbers");
  }

  /** Models repeat an anchor for each hunk below it, and may repeat it as the hunk's first line. */
  private afterAnchors({ anchors = [] }: Hunk, old: string[]): number | undefined {
    const cursor = this.placed.at(-1)?.end ?? 0;
    let from = cursor;
    for (const [i, anchor] of anchors.entries()) {
      this.spend(this.lines.length);
      const find = (least: number, test: (line: string) => boolean): number =>
        this.lines.findIndex((line, at) => at >= least && test(line));
      const tests = [(line: string) => line.trim() === anchor, (line: string) => line.includes(anchor)];
      const at = tests.flatMap((test) => [find(from, test), i === 0 ? find(0, test) : -1]).find((found) => found >= 0);
      if (at === undefined) return undefined;
      from = at + Number(i < anchors.length - 1 || old.length === 0);
    }
    return from;
  }

  private search(hunk: Hunk, old: string[], key: Key, from: number): [start?: number, rival?: number] {
    const lines = this.keyed.get(key) ?? this.lines.map(key);
    this.keyed.set(key, lines);
    const last = lines.length - old.length;
    const fits = (start: number): boolean => {
      if (start < 0 || start > last || (hunk.atStart && start > 0) || (hunk.atEnd && start < last)) return false;
      const differing = old.findIndex((line, i) => lines[start + i] !== line || this.taken[start + i]);
      this.spend(differing < 0 ? old.length : differing + 1);
      return differing < 0;
    };
    const first = (start: number, end: number): number | undefined => {
      for (let at = start; at <= end; at++) if (fits(at)) return at;
      return undefined;
    };
    if (old.length === 0) {
      const start = hunk.at ?? (hunk.anchors && !hunk.atEnd ? from : last);
      return fits(start) ? [start] : [];
    }
    if (hunk.at !== undefined) {
      // As git does: the nearest to the line that it names, and below it first.
      const at = Math.min(hunk.at, last);
      for (let away = 0; away <= Math.max(at, last - at); away++) {
        if (fits(at + away)) return [at + away];
        if (away > 0 && fits(at - away)) return [at - away];
      }
      return [];
    }
    const start = first(from, last) ?? (hunk.anchors ? undefined : first(0, from - 1));
    return start === undefined ? [] : [start, hunk.anchors ? undefined : first(start + 1, last)];
  }
}

function misfit(path: string, lines: string[], hunks: Hunk[], hunk: Hunk): ToolError {
  const [shown, old] = [lines.map(withoutEnding), oldLinesOf(hunk).map(withoutEnding)];
  const missing = hunk.anchors?.find((anchor) => !shown.some((line) => line.includes(anchor)));
  const why = [
    missing !== undefined && `No line has ${JSON.stringify(shorten(missing, 200))}, which follows its @@.`,
    hunk.atStart && "It must fit at the start of the file.",
    hunk.atEnd && "It must fit at the end of the file, as no context follows its last change.",
    nearestLines(shown, missing === undefined ? old : [missing], hunk.at),
  ];
  const which = `hunk ${hunks.indexOf(hunk) + 1} of ${hunks.length}`;
  return new ToolError(
    "NO_MATCH",
    `${which} does not fit ${path}. Nothing was changed. ${why.filter(Boolean).join(" ")}`,
  );
}

/** Gives the hunks in the file's order, or the first that has no place. */
function placeAll(path: string, lines: string[], hunks: Hunk[], keys: Key[], work: Work): Placed[] | Hunk {
  const placer = new Placer(lines, keys, work);
  const unplaced = hunks.find((hunk) => !placer.place(hunk));
  if (unplaced) return unplaced;
  // Hunks come in order, so a later place is a rival only if it leaves the next hunk its own.
  for (const [i, { start, end, rival }] of placer.placed.entries()) {
    const next = placer.placed[i + 1]?.start ?? Number.POSITIVE_INFINITY;
    if (rival === undefined || (next >= start && rival + end - start > next)) continue;
    const advice = "Add lines of context, or name the function above it after @@";
    throw new ToolError(
      "SEVERAL_MATCHES",
      `hunk ${i + 1} fits ${path} at line ${start + 1} and at line ${rival + 1}. Nothing was changed. ${advice}.`,
    );
  }
  const sorted = placer.placed.sort((a, b) => a.start - b.start || a.end - b.end);
  return sorted.find(({ start }, i) => start < (sorted[i - 1]?.end ?? 0))?.hunk ?? sorted;
}

/** Context keeps the file's own lines. `added` is given the old line that is nearest to the new one. */
function patched(lines: string[], placed: Placed[], added: (text: string, near: string) => string): string[] {
  const result: string[] = [];
  let at = 0;
  const keep = (end: number): void => {
    while (at < end) result.push(lines[at++] ?? "");
  };
  for (const { hunk, start } of placed) {
    keep(start);
    for (const { mark, text } of hunk.lines) {
      if (mark === " ") keep(at + 1);
      else if (mark === "-") at++;
      else result.push(added(text, lines[at - 1] ?? lines[at] ?? ""));
    }
  }
  keep(lines.length);
  return result;
}

type Text = { text: string; format: TextFormat };

/** As `git apply` does it: only LF ends a line, and a CR or a BOM is a part of one. */
function applyExactly(path: string, { text, format }: Text, hunks: Hunk[], work: Work): Text | undefined {
  const lines = (format.bom ? `\ufeff${text}` : text).match(/[^\n]*\n|[^\n]+/g) ?? [];
  // A hunk with no whole old line shows nothing of how the file's lines end.
  const isBlind = hunks.some((hunk) => !oldLinesOf(hunk).some((line) => line.endsWith("\n")));
  const shows = (pattern: RegExp): boolean => hunks.some((hunk) => hunk.lines.some((line) => pattern.test(line.text)));
  if (isBlind && ((text.includes("\r") && !shows(/\r/)) || (format.bom && !shows(/^\ufeff/)))) return undefined;
  const placed = placeAll(path, lines, hunks, EXACT, work);
  if (!Array.isArray(placed)) return undefined;
  const result = patched(lines, placed, (line) => line);
  if (result.slice(0, -1).some((line) => !line.endsWith("\n"))) return undefined;
  const whole = result.join("");
  const bom = whole.startsWith("\ufeff");
  return { text: bom ? whole.slice(1) : whole, format: { ...format, bom } };
}

/** As the `read` tool shows the file: any ending matches any other, and new lines take the file's. */
function applyLoosely(path: string, { text, format }: Text, given: Hunk[], work: Work): Text {
  const hunks = given.map((hunk) => ({
    ...hunk,
    lines: hunk.lines.map((line) => ({ ...line, text: format.bom ? line.text.replace(/^\ufeff/, "") : line.text })),
  }));
  const lines = linesOf(text);
  const placed = placeAll(path, lines, hunks, LOOSE, work);
  if (!Array.isArray(placed)) throw misfit(path, lines, hunks, placed);
  const usual = usualEnding(lines);
  const result = patched(lines, placed, (line, near) =>
    text === "" ? line : withoutEnding(line) + (endingOf(near) || usual),
  );
  // The file ends as it did, unless the patch says how it ends.
  const unended = hunks.flatMap((hunk) => hunk.lines).filter((line) => !line.text.endsWith("\n"));
  const endsBare = unended.length > 0 ? unended.some(({ mark }) => mark !== "-") : text !== "" && !endingOf(text);
  const ended = (line: string, i: number): string =>
    endsBare && i === result.length - 1 ? withoutEnding(line) : endingOf(line) ? line : line + usual;
  return { text: joinApart(result.map(ended)), format };
}

export function applyHunks(path: string, before: Text, { hunks, form }: FilePatch, work: Work): Text {
  checkLines(path, before.text);
  return (
    (form === "envelope" ? undefined : applyExactly(path, before, hunks, work)) ??
    applyLoosely(path, before, hunks, work)
  );
}
