/** Replaces text in a file's text. Any line ending matches any other, and all that is not replaced stays as it is. */
import { wellFormed, withLf } from "../../../core/src/text.ts";
import { shorten } from "../bounds.ts";
import { ToolError } from "../tool.ts";
import { joinApart } from "./endings.ts";
import { nearestLines } from "./nearest.ts";
import { MAX_LINES } from "./stored.ts";

const MATCHES_NAMED = 10;
const MAX_MATCHES = 100_000;
const MAX_GROWTH = 16 * 1024 * 1024;

export interface Replacement {
  path: string;
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

function lineAt(text: string, index: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < index; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Turns indexes into `withLf(text)`, asked for in rising order, into indexes into `text`. */
function rawIndexes(text: string): (index: number) => number {
  let [next, passed] = [text.indexOf("\r\n"), 0];
  return (index) => {
    for (; next >= 0 && next < index + passed; next = text.indexOf("\r\n", next + 2)) passed++;
    return index + passed;
  };
}

/** For rising indexes, the ending of the line that each is in, or else of the line before. */
function endingsNear(text: string): (index: number) => string {
  const all = text.matchAll(/\r\n|\r|\n/g);
  let [ending, at] = ["\n", -1];
  return (index) => {
    while (at < index) {
      const { value } = all.next();
      [ending, at] = value ? [value[0], value.index] : [ending, Number.POSITIVE_INFINITY];
    }
    return ending;
  };
}

/** Where one is wanted, overlapping matches count, since either could be the one that was meant. */
function matchesOf(text: string, wanted: string, all: boolean): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (all ? wanted.length : 1))) {
    if (found.push(at) > (all ? MAX_MATCHES : MATCHES_NAMED)) break;
  }
  return found;
}

function whyNoMatch(text: string, oldText: string, newText: string): string {
  const loose = (value: string): string => value.normalize("NFC").replace(/[^\S\n]+/g, "");
  const [looseText, looseOld] = [loose(text), loose(oldText).trim()];
  const near = looseOld === "" ? -1 : looseText.indexOf(looseOld);
  if (near >= 0) {
    const line = lineAt(looseText, near);
    const there = JSON.stringify(shorten(text.split("\n", line).at(-1) ?? "", 200));
    return `The text at line ${line} differs only in spaces, tabs or how accents are composed. That line is ${there}.`;
  }
  if (oldText.includes("\ufffd")) return "It holds \ufffd, which stands for a damaged byte; match the text beside it.";
  if (newText.trim().length > 3 && text.includes(newText)) return "newText is there already, so this may be done.";
  const lines = (value: string): string[] => (value === "" ? [] : value.replace(/\n$/, "").split("\n", MAX_LINES));
  return `Copy the text exactly. ${nearestLines(lines(text), lines(oldText))}`;
}

/** `line` is where the first match starts. */
export function replaceIn(text: string, edit: Replacement): { text: string; line: number; replaced: number } {
  const { path, replaceAll = false } = edit;
  const [before, after] = [withLf(edit.oldText), withLf(edit.newText)];
  if (before === after) {
    throw new ToolError("EINVAL", "newText is the same as oldText, apart from line endings, which edit keeps");
  }
  const flat = withLf(text);
  const matches = before === "" ? [] : matchesOf(flat, before, replaceAll);
  if (matches[0] === undefined) {
    throw new ToolError("NO_MATCH", `oldText was not found in ${path}. ${whyNoMatch(wellFormed(flat), before, after)}`);
  }
  if (matches.length > 1 && !replaceAll) {
    const times = matches.length <= MATCHES_NAMED ? matches.length : `more than ${MATCHES_NAMED}`;
    const lines = [...new Set(matches.map((index) => lineAt(flat, index)))].join(", ");
    const detail = `oldText matches ${times} times in ${path} (lines ${lines}). Add text around it to make it unique, or give replaceAll.`;
    throw new ToolError("SEVERAL_MATCHES", detail);
  }
  if (matches.length > MAX_MATCHES || matches.length * (after.length - before.length) > MAX_GROWTH) {
    throw new ToolError(
      "EFBIG",
      `an edit replaces at most ${MAX_MATCHES} matches, and adds ${MAX_GROWTH} characters; change ${path} with a command such as sed`,
    );
  }

  // What the two share at either end is context, and keeps its own line endings.
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const lines = after.slice(head, after.length - tail).split("\n");
  const [rawIndex, endingNear] = [rawIndexes(text), endingsNear(text)];
  const pieces: string[] = [];
  let done = 0;
  for (const at of matches) {
    const [start, end] = [rawIndex(at + head), rawIndex(at + before.length - tail)];
    const endings = text.slice(start, end).match(/\r\n|\r|\n/g) ?? [];
    pieces.push(text.slice(done, start));
    for (const [i, line] of lines.entries()) pieces.push(i === 0 ? line : (endings[i - 1] ?? endingNear(start)) + line);
    done = end;
  }
  return { text: joinApart([...pieces, text.slice(done)]), line: lineAt(flat, matches[0]), replaced: matches.length };
}
