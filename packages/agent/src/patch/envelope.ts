/** Reads the `*** Begin Patch` form, which OpenAI's models write. */
import { type FilePatch, type Hunk, hunkLine, malformed, NO_MARK } from "./types.ts";

const HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/s;

/** Blank lines before the next header divide, and are no context. */
function lastOfBody(lines: string[], start: number, end: number): number {
  let last = end;
  while (last > start && lines[last - 1] === "") last--;
  return last;
}

function addedFile(lines: string[], start: number, end: number): Hunk[] {
  const added = lines.slice(start, end).map((line, i) => {
    if (line !== "" && !line.startsWith("+")) throw malformed(start + i, 'each line of an added file starts with "+"');
    return { mark: "+" as const, text: `${line.slice(1)}\n` };
  });
  return added.length > 0 ? [{ lines: added }] : [];
}

function hunksIn(lines: string[], start: number, end: number): Hunk[] {
  const hunks: Hunk[] = [];
  let hunk: Hunk | undefined;
  const begin = (): Hunk => {
    const fresh = { lines: [] };
    hunks.push(fresh);
    return fresh;
  };
  for (let i = start; i < end; i++) {
    const line = lines[i] ?? "";
    if (line.startsWith("@@")) {
      if (!hunk || hunk.lines.length > 0) hunk = begin();
      const [, number, anchor = ""] = /^@@(?: -(\d+)[\d,]* \+[\d,]+ @@.*|(.*))$/s.exec(line) ?? [];
      const text = anchor.replace(/@@\s*$/, "").trim();
      if (number) hunk.at = Math.max(0, Number(number) - 1);
      else if (text) hunk.anchors = [...(hunk.anchors ?? []), text];
    } else if (hunk && line.trim() === "*** End of File") {
      hunk.atEnd = true;
      hunk = undefined;
    } else if (line !== "" || (hunk && hunk.lines.length > 0 && !lines[i + 1]?.startsWith("@@"))) {
      const parsed = hunkLine(line);
      if (!parsed) throw malformed(i, NO_MARK);
      hunk ??= begin();
      hunk.lines.push(parsed);
    }
  }
  if (hunks.some(({ lines: own }) => own.length === 0)) throw malformed(end - 1, "a hunk has no lines");
  return hunks;
}

/** `begin` is the index of the line `*** Begin Patch`. */
export function parseEnvelope(lines: string[], begin: number): FilePatch[] {
  const end = lines.findIndex((line, i) => i > begin && line.trimEnd() === "*** End Patch");
  if (end < 0) throw malformed(lines.length - 1, 'it has no line "*** End Patch", so it may have been cut short');
  const more = lines.findIndex((line, i) => i > end && line.startsWith("*** ") && line.trimEnd() !== "*** End Patch");
  if (more >= 0) throw malformed(more, 'put all files before one "*** End Patch"');
  const files: FilePatch[] = [];
  for (let i = begin + 1; i < end; ) {
    const [, action, named] = HEADER.exec(lines[i] ?? "") ?? [];
    const path = named?.trim();
    if (!path) {
      if (lines[i++]?.trim() === "") continue;
      throw malformed(i - 1, 'expected "*** Add File: PATH", "*** Update File: PATH" or "*** Delete File: PATH"');
    }
    const header = i++;
    const moved = action === "Update" ? /^\*\*\* Move to:(.*)$/s.exec(lines[i] ?? "")?.[1]?.trim() : undefined;
    const start = moved ? ++i : i;
    while (i < end && !HEADER.test(lines[i] ?? "")) i++;
    const last = lastOfBody(lines, start, i);
    const hunks = action === "Add" ? addedFile(lines, start, last) : hunksIn(lines, start, last);
    if (action === "Update" && hunks.length === 0 && !moved)
      throw malformed(header, `the update of ${path} has no hunk`);
    const [from, to] = [action === "Add" ? undefined : path, action === "Delete" ? undefined : (moved ?? path)];
    files.push({ from, to, hunks, form: "envelope" });
  }
  return files;
}
