/** A model sees every line end as "\n". These put a file's own back. */
import { linesOf } from "../../../core/src/text.ts";
import { checkLines } from "./stored.ts";

export const endingOf = (line: string): string =>
  line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") || line.endsWith("\r") ? line.slice(-1) : "";
export const withoutEnding = (line: string): string => line.slice(0, line.length - endingOf(line).length);

/** The most common, or LF. */
export function usualEnding(lines: string[]): string {
  const counts = new Map([["\n", 0]]);
  for (const ending of lines.map(endingOf)) if (ending) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  return [...counts].reduce((most, other) => (other[1] > most[1] ? other : most))[0];
}

/** A lone CR that came to stand before an LF would merge with it, and a line would be lost. */
export function joinApart(pieces: string[]): string {
  let last = "";
  return pieces
    .map((piece) => {
      const merges = last.endsWith("\r") && piece.startsWith("\n");
      last = piece || last;
      return merges ? `\r${piece}` : piece;
    })
    .join("");
}

/** Gives `fresh` the line ends of the text that it replaces. Where those are mixed, a line that stays keeps its own. */
export function withEndingsOf(old: string, fresh: string): string {
  if (!old.includes("\r")) return fresh;
  if (!old.includes("\n")) return fresh.replaceAll("\n", "\r");
  if (!/\r(?!\n)|(?<!\r)\n/.test(old)) return fresh.replaceAll("\n", "\r\n");
  for (const text of [old, fresh]) checkLines("this file with mixed line endings", text);
  const oldLines = linesOf(old);
  const usual = usualEnding(oldLines);
  const endings = new Map<string, string[]>();
  for (const line of oldLines.reverse()) {
    const [text, ending] = [withoutEnding(line), endingOf(line)];
    if (!ending) continue;
    if (!endings.has(text)) endings.set(text, []);
    endings.get(text)?.push(ending);
  }
  const ended = (line: string): string => {
    const text = withoutEnding(line);
    return text === line ? line : text + (endings.get(text)?.pop() ?? usual);
  };
  return joinApart(linesOf(fresh).map(ended));
}
