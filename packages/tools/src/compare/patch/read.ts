/** Finds the patches in a text, among whatever else it holds. */
import type { Lines, Pacer } from "../../../../process/src/diff/index.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import type { FilePatch, Version } from "./model.ts";
import { readGitNames, readHeaderLine } from "./names.ts";
import { HunkReader, unindented } from "./read-hunks.ts";

export interface ReadOptions {
  strip: number | undefined;
  /** Whether a file is named on the command line, so that hunks need no header. */
  named: boolean;
  /** The only format to look for. */
  format: string | undefined;
  binary: boolean;
}

/** Git's name for a file with nothing in it. */
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
/** Each line becomes an object or two, and the isolate has 128 MB. */
const MAX_LINES = 300_000;
const COMMAND = /^\d+(?:,\d+)?[acd][\d,]*[ \t]*\r?\n/;
const ED_COMMAND = /^(?:\d+(?:,\d+)?)?[acdi][ \t]*\n/;

const stateOf = (hash: string): Version["state"] =>
  /^0+$/.test(hash) ? "absent" : EMPTY_BLOB.startsWith(hash) ? "empty" : undefined;

/** Takes in one of the lines after `diff --git`, and says whether it was one. */
function readGitLine(patch: FilePatch, line: string): boolean {
  const [, before, after, sharedMode] = /^index ([\da-f]+)\.\.([\da-f]+)(?:\s+([0-7]{6})\s*$|\s|$)/.exec(line) ?? [];
  if (before && after) {
    [patch.old.state, patch.new.state] = [stateOf(before), stateOf(after)];
    if (sharedMode) patch.old.mode = patch.new.mode = Number.parseInt(sharedMode, 8);
    return true;
  }
  const [, kind, mode] = /^(old|new|deleted file|new file) mode \s*(?:([0-7]{6})\r?\n)?/.exec(line) ?? [];
  if (kind) {
    const [mine, other] = kind.startsWith("new") ? [patch.new, patch.old] : [patch.old, patch.new];
    mine.mode = mode ? Number.parseInt(mode, 8) : undefined;
    if (kind.endsWith("file")) other.state = "absent";
    return true;
  }
  if (!/^(rename|copy) (from|to) /.test(line)) return false;
  patch.moved = line.startsWith("rename") ? "rename" : "copy";
  return true;
}

/** Reads up to the first hunk of the next patch. */
async function readHeaders(
  input: Lines,
  start: number,
  options: ReadOptions,
  pacer: Pacer,
): Promise<[FilePatch, firstHunk: number] | undefined> {
  const patch: FilePatch = {
    format: "unified",
    old: {},
    new: {},
    git: false,
    indent: 0,
    stripsReturns: false,
    preamble: [],
    line: 0,
    hunks: [],
    remarks: "",
    lateRemarks: "",
  };
  const found = (at: number, format: FilePatch["format"], indent = 0): [FilePatch, number] => {
    const preamble = Array.from({ length: at - start }, (_, i) => input.latin1(start + i));
    return [{ ...patch, format, indent, preamble, hunks: [], line: Math.min(at + 1, input.count) }, at];
  };
  const wants = (format: string): boolean => (options.format ?? format) === format;
  /** By their marks. What `---` names depends on the format, which only the first hunk tells. */
  const headers = new Map<string, ReturnType<typeof readHeaderLine>>();
  const assign = (version: Version, mark: string, empty: boolean): void => {
    const header = headers.get(mark);
    if (header?.name !== undefined) Object.assign(version, { name: header.name, stamp: header.stamp });
    if (empty) version.state = header?.absent ? "absent" : "empty";
  };
  let [hasHeader, hasGitLines, edScript] = [options.named, false, false];
  let previous = "";
  for (let at = start; at < input.count; at++) {
    if (pacer.due(100 + input.lengthOf(at))) await pacer.rest();
    const [indent, line] = unindented(input.latin1(at));
    if (!line.endsWith("\n")) {
      patch.remarks += "patch unexpectedly ends in middle of line\n";
      break;
    }
    const endsInReturn = !options.binary && line.endsWith("\r\n");
    const mark = line.slice(0, 4);
    if (mark === "--- " || mark === "+++ " || (mark === "*** " && !previous.startsWith("********"))) {
      headers.set(mark.trim(), readHeaderLine(line.slice(4), options.strip));
      if (mark !== "*** ") patch.stripsReturns = endsInReturn;
      hasHeader = true;
    } else if (line.startsWith("Index:")) {
      patch.index = readHeaderLine(line.slice(6), options.strip, "\n").name;
      [patch.stripsReturns, hasHeader] = [endsInReturn, true];
    } else if (line.startsWith("Prereq:")) throw new Refusal("this shell does not check a patch's Prereq: line");
    else if (line.startsWith("diff --git ")) {
      if (hasGitLines) return found(at, "unified");
      [patch.old.name, patch.new.name] = readGitNames(line.slice(11), options.strip);
      [patch.git, hasHeader] = [true, true];
    } else if (patch.git && line.startsWith("GIT binary patch")) {
      const [binary] = found(at, "binary");
      return [binary, at + 1];
    } else if (patch.git && readGitLine(patch, line)) hasGitLines = true;
    else if (hasHeader && mark === "@@ -" && wants("unified")) {
      assign(patch.old, "---", /^@@ -0(?!\d)/.test(line));
      assign(patch.new, "+++", /^@@ -[^ ]* +\+0(?!\d)/.test(line));
      return found(at, "unified", indent);
    } else if (hasHeader && mark === "*** " && wants("context")) {
      assign(patch.old, "***", /^\*\*\* 0(?!\d)/.test(line));
      patch.stripsReturns = endsInReturn;
      const first = found(at - 1, "context", indent)[0];
      await new HunkReader(input, at - 1, first, pacer).readAll();
      const emptied = first.hunks[0]?.new.first === 1 && first.hunks[0].new.lines.length === 0;
      assign(patch.new, "---", emptied);
      return found(at - 1, "context", indent);
    } else if (hasHeader && COMMAND.test(previous) && /^[<>] /.test(line) && wants("normal")) {
      assign(patch.old, "***", false);
      assign(patch.new, "---", false);
      patch.stripsReturns = !options.binary && previous.endsWith("\r\n");
      return found(at - 1, "normal", indent);
    } else if (hasHeader && ED_COMMAND.test(line)) edScript = true;
    previous = line;
  }
  if (edScript && !options.format)
    throw new Refusal("the patch looks like an ed script, which this shell cannot apply");
  return hasGitLines ? found(input.count, "unified") : undefined;
}

/** All of them are read first, so that a refusal comes before any change. */
export async function readPatches(input: Lines, options: ReadOptions, pacer: Pacer): Promise<FilePatch[]> {
  if (input.count > MAX_LINES) throw new Refusal(`this shell applies patches of at most ${MAX_LINES} lines`);
  const patches: FilePatch[] = [];
  for (let [at, uncounted] = [0, 0]; at < input.count && !patches.at(-1)?.fault; ) {
    const next = await readHeaders(input, at, options, pacer);
    if (!next) break;
    const [patch, firstHunk] = next;
    const reader = new HunkReader(input, firstHunk, patch, pacer);
    patch.line -= reader.uncounted = uncounted;
    await reader.readAll();
    uncounted = reader.uncounted;
    patches.push(patch);
    at = Math.max(reader.at, at + 1);
  }
  return patches;
}
