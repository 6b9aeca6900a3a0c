/** Shows a model the lines that are most like the ones that it wanted, so that its next try needs no read. */
import { wellFormed } from "../../../core/src/text.ts";
import { shorten } from "../bounds.ts";

const LINES_SHOWN = 12;
const LINE_LENGTH = 160;
/** A line that recurs more often than this, such as a closing brace, says little about the place. */
const MAX_VOTES_PER_LINE = 50;

const pairsOf = (line: string): Set<string> =>
  new Set(Array.from({ length: Math.min(line.length - 1, LINE_LENGTH) }, (_, i) => line.slice(i, i + 2)));

/** Where `wanted` would start if most of its lines were to stand on their equals. */
function byEqualLines(lines: string[], wanted: string[]): number | undefined {
  const places = new Map<string, number[]>(wanted.map((line) => [line.trim(), []]));
  places.delete("");
  for (const [i, line] of lines.entries()) places.get(line.trim())?.push(i);
  const votes = new Map<number, number>();
  for (const [i, line] of wanted.entries()) {
    const found = places.get(line.trim()) ?? [];
    for (const at of found.slice(0, MAX_VOTES_PER_LINE)) votes.set(at - i, (votes.get(at - i) ?? 0) + 1 / found.length);
  }
  return [...votes].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** The same by the longest wanted line, and the line that shares the most pairs of letters with it. */
function byLikeness(lines: string[], wanted: string[]): number | undefined {
  const longest = wanted.reduce((a, b) => (b.trim().length > a.trim().length ? b : a), "");
  const pairs = pairsOf(longest.trim());
  let [best, bestScore] = [-1, 0];
  for (const [i, line] of lines.entries()) {
    const own = pairsOf(line.trim());
    const score = [...own].filter((pair) => pairs.has(pair)).length / (own.size + pairs.size || 1);
    if (score > bestScore) [best, bestScore] = [i, score];
  }
  return best < 0 ? undefined : best - wanted.indexOf(longest);
}

/** Both are lines without their endings. `fallback` is the index to show if none is alike. */
export function nearestLines(lines: string[], wanted: string[], fallback = 0): string {
  if (lines.length === 0) return "The file is empty.";
  const start = byEqualLines(lines, wanted) ?? byLikeness(lines, wanted) ?? Math.min(fallback, lines.length - 1);
  const differing = wanted.findIndex((line, i) => line !== lines[start + i]);
  const first = Math.max(0, start - 1, Math.min(start + differing, lines.length) - LINES_SHOWN / 2);
  const shown = lines
    .slice(first, Math.max(first + 1, Math.min(first + LINES_SHOWN, start + wanted.length + 1)))
    .map((line, i) => `${first + i + 1}: ${wellFormed(shorten(line, LINE_LENGTH))}`);
  const expected = JSON.stringify(shorten(wanted[differing] ?? "", LINE_LENGTH));
  const at = start + differing + 1;
  const difference = differing < 0 || at < 1 ? "" : `, where line ${at} is not ${expected}`;
  return `The nearest lines${difference}:\n${shown.join("\n")}`;
}
