/** `git diff --check`: conflict markers, and git's default errors of white space, in added lines. */
import type { Lines } from "../../../process/src/diff/index.ts";
import { trimEnd } from "../bytes.ts";
import { unsupported } from "../errors.ts";
import type { FileChange } from "./changes.ts";
import type { DiffPrinter } from "./printer.ts";

function blankLinesAtEnd(lines: Lines): number {
  let count = 0;
  while (count < lines.count && trimEnd(lines.latin1(lines.count - 1 - count)) === "") count++;
  return count;
}

function faultsOf(line: string): string {
  const trailing = trimEnd(line) !== line && "trailing whitespace";
  return [trailing, /^[ \t]*/.exec(trimEnd(line))?.[0].includes(" \t") && "space before tab in indent"]
    .filter(Boolean)
    .join(", ");
}

/** Prints each fault, and says whether there was none. */
export async function checkWhitespace(printer: DiffPrinter, changes: FileChange[]): Promise<boolean> {
  const { repo, worktree } = printer.contents;
  let isClean = true;
  for (const change of changes) {
    const attributes = await worktree.attributes.of(change.path);
    if (repo.config.get("core.whitespace") || attributes.has("whitespace") || attributes.has("conflict-marker-size")) {
      throw unsupported("--check with rules of the repository's own");
    }
    const { diff } = await printer.compare(change, false);
    if (!diff) continue;
    const report = (line: number, fault: string): void => {
      printer.print(`${change.path}:${line + 1}: ${fault}\n`);
      isClean = false;
    };
    for (const { newStart, newEnd } of diff.changes) {
      for (let at = newStart; at < newEnd; at++) {
        const line = diff.after.latin1(at).replace(/\n$/, "");
        if (/^([<=>|])\1{6}([ \t\r]|$)/.test(line)) report(at, "leftover conflict marker");
        if (faultsOf(line)) report(at, `${faultsOf(line)}.\n+${line}`);
        if (repo.disk.due(100 + line.length)) await repo.disk.rest();
      }
    }
    const blanks = blankLinesAtEnd(diff.after);
    if (blanks > blankLinesAtEnd(diff.before)) report(diff.after.count - blanks, "new blank line at EOF.");
  }
  return isClean;
}
