/** Splits a patch in git's format into files and numbered lines. */
import { decodePath } from "../path-encoding.ts";

export interface PatchLine {
  kind: "hunk" | "added" | "deleted" | "same" | "remark";
  text: string;
  /** Set where the line does not end in LF alone. */
  end?: "\r\n" | "\r" | "";
  before?: number;
  after?: number;
}

export interface FilePatch {
  /** Absolute. */
  path: string;
  /** Set if the file is not in UTF-8. */
  encoding?: string;
  lines: PatchLine[];
  added: number;
  deleted: number;
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** git puts a name with unusual bytes in quotes, with C's escapes. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const unescaped = (_: string, octal?: string, char = ""): string =>
    octal ? `%${Number.parseInt(octal, 8).toString(16).padStart(2, "0")}` : (ESCAPES[char] ?? char);
  return decodePath(
    name
      .slice(1, -1)
      .replaceAll("%", "%25")
      .replace(/\\(?:([0-7]{3})|(.))/g, unescaped),
  );
}

export function parsePatch(patch: string): FilePatch[] {
  const files: FilePatch[] = [];
  const absolute = (relative: string): string =>
    relative.startsWith("../") ? relative.slice(2) : `/workspace/${relative}`;
  let [before, after, inHunks] = [0, 0, false];
  for (const raw of patch.split("\n")) {
    // The hunks of a file that is not UTF-8 come as comments.
    const line = raw.replace(/^# (?=[-+ @\\])/, "");
    const file = files.at(-1);
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const omitted = /^# ([\w -]+?) file \w+, (not shown|shown as comments): (.*)$/.exec(line);
    if (omitted) {
      const text = omitted[2] === "not shown" ? `A ${omitted[1]} file, which is not shown` : `Read as ${omitted[1]}`;
      const lines: PatchLine[] = [{ kind: "remark", text }];
      files.push({ path: absolute(unquote(omitted[3] ?? "")), encoding: omitted[1], lines, added: 0, deleted: 0 });
    } else if (line.startsWith("diff --git ")) {
      // Both names are the same but in a rename, which names its target in a line of its own.
      const names = line.slice("diff --git ".length);
      const path = absolute(unquote(names.slice((names.length + 1) / 2)).slice(2));
      files.push({ path, lines: [], added: 0, deleted: 0 });
      inHunks = false;
    } else if (file && hunk) {
      [before, after, inHunks] = [Number(hunk[1]), Number(hunk[2]), true];
      file.lines.push({ kind: "hunk", text: line });
    } else if (file && !inHunks) {
      if (line.startsWith("rename to ")) file.path = absolute(unquote(line.slice("rename to ".length)));
      else if (/^(old|new) mode /.test(line)) file.lines.push({ kind: "remark", text: line });
    } else if (file) {
      const text = line.slice(1).replace(/\r$/, "");
      const shown = { text, ...(line.endsWith("\r") && { end: "\r\n" as const }) };
      const last = file.lines.at(-1);
      if (line.startsWith("+")) file.lines.push({ kind: "added", ...shown, after: after++ });
      else if (line.startsWith("-")) file.lines.push({ kind: "deleted", ...shown, before: before++ });
      else if (line.startsWith(" ")) file.lines.push({ kind: "same", ...shown, before: before++, after: after++ });
      else if (last && line.startsWith("\\")) {
        last.end = last.end ? "\r" : "";
        file.lines.push({ kind: "remark", text: text.trim() });
      }
      file.added += Number(line.startsWith("+"));
      file.deleted += Number(line.startsWith("-"));
    }
  }
  return files;
}

/** Undefined if the patch is not for this text. */
export function applyPatch(text: string, { lines }: FilePatch): string | undefined {
  const old = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const result: string[] = [];
  let at = 0;
  for (const { kind, text: body, end = "\n", before } of lines) {
    if (before !== undefined) {
      if (old[before - 1] !== body + end) return undefined;
      result.push(old.slice(at, before - 1).join(""));
      at = before;
    }
    if (kind === "added" || kind === "same") result.push(body + end);
  }
  return result.join("") + old.slice(at).join("");
}

/** A row of a diff that is shown side by side. */
export type Pair = [before: PatchLine | undefined, after: PatchLine | undefined];

/** Sets each run of deleted lines beside the added ones that follow it. `partners` has those that face each other. */
export function pairUp(lines: PatchLine[]): { pairs: Pair[]; partners: Map<PatchLine, PatchLine> } {
  const pairs: Pair[] = [];
  const partners = new Map<PatchLine, PatchLine>();
  let waiting = 0;
  for (const line of lines) {
    if (line.kind === "deleted") pairs.push([line, undefined]);
    else if (line.kind === "added") {
      const pair = pairs[waiting];
      if (pair?.[0]) {
        pair[1] = line;
        partners.set(line, pair[0]).set(pair[0], line);
      } else pairs.push([undefined, line]);
      waiting++;
    } else waiting = pairs.push([line, line]);
  }
  return { pairs, partners };
}

/** The whole words in which a line differs from its other version, unless that is nearly all of it. */
export function changedPart(text: string, other: string | undefined): [start: number, end: number] | undefined {
  if (other === undefined) return undefined;
  const most = Math.min(text.length, other.length);
  let [head, tail] = [0, 0];
  while (head < most && text[head] === other[head]) head++;
  while (head + tail < most && text.at(-1 - tail) === other.at(-1 - tail)) tail++;
  // Anything outside ASCII counts as a letter, so that no character is halved.
  const isInWord = (char = " "): boolean => /[\w\u0080-\uffff]/.test(char);
  while (head > 0 && isInWord(text[head - 1])) head--;
  while (tail > 0 && isInWord(text.at(-tail))) tail--;
  return head + tail >= text.length / 4 ? [head, text.length - tail] : undefined;
}
