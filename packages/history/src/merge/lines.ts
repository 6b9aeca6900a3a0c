/** Merges two versions of a text file by line. Every line keeps its bytes, so the encoding and line ends stay. */
import { diff3Merge } from "node-diff3";
import { linesOf, PLAIN, readText, type TextFormat, wellFormed, writeText } from "../../../core/src/text.ts";
import type { MergeHunk } from "../types.ts";
import { align } from "./align.ts";

/** Three versions of this size, and their lines, are in memory together. */
export const MAX_TEXT_BYTES = 4 * 1024 * 1024;
const MAX_LINES = 100_000;
const MARKER = 7;

export const TOO_LARGE = `a file of over ${MAX_TEXT_BYTES >> 20} MiB or ${MAX_LINES} lines is not merged by line`;

export interface MergedLines {
  /** With git's markers around each hunk. */
  bytes(): Uint8Array;
  hunks: MergeHunk[];
}

type Text = { text: string; format: TextFormat };

/** Plain ASCII is at home in UTF-8 and in Windows-1252 alike, and nothing is at home anywhere. */
const fits = ({ text, format }: Text, encoding: string): boolean =>
  format.encoding === encoding ||
  (!format.bom &&
    (text === "" || (!encoding.startsWith("utf-16") && format.encoding === "utf-8" && !/\P{ASCII}/u.test(text))));

/** Gives the reason instead, if it cannot be done. `names` go on the markers. */
export async function mergeLines(
  versions: [base: Uint8Array, ours: Uint8Array, theirs: Uint8Array],
  names: [ours: string, theirs: string] = ["ours", "theirs"],
): Promise<MergedLines | string> {
  const [base, ours, theirs] = versions.map((bytes) =>
    bytes.length > 0 ? readText(bytes) : { text: "", format: PLAIN },
  );
  if (!base || !ours || !theirs) return "it is a binary file";
  const leader = [ours, theirs].find(({ format }) => fits(ours, format.encoding) && fits(theirs, format.encoding));
  if (!leader) return `one side has it in ${ours.format.encoding}, and the other in ${theirs.format.encoding}`;
  const { bom } = (ours.format.bom === base.format.bom ? theirs : ours).format;
  const [o, a, b] = [linesOf(base.text), linesOf(ours.text), linesOf(theirs.text)];
  if (Math.max(o.length, a.length, b.length) > MAX_LINES) return TOO_LARGE;
  const [mine, yours] = [await align(o, a), await align(o, b)];
  if (!mine || !yours) return "it would take too long to tell which of its lines were changed";

  const newline = /\r\n?|\n/.exec(ours.text || theirs.text)?.[0] ?? "\n";
  const ended = (text: string): string => (text === "" || /[\r\n]$/.test(text) ? text : text + newline);
  // A name goes into the file, whose encoding may lack its letters.
  const marker = (sign: string, name = ""): string =>
    `${sign.repeat(MARKER)} ${name.replace(/\P{ASCII}/gu, "?")}`.trimEnd() + newline;
  const hunks: MergeHunk[] = [];
  const textOf = (lines: (number | string)[]): string =>
    lines.map((line) => (typeof line === "string" ? line : o[line])).join("");
  const pieces = diff3Merge<number | string>(mine, [...o.keys()], yours).map(({ ok = [], conflict }) => {
    if (!conflict) return textOf(ok);
    const [was, here, there] = [textOf(conflict.o), textOf(conflict.a), textOf(conflict.b)];
    if (here === there) return here;
    hunks.push({ line: conflict.aIndex + 1, base: wellFormed(was), ours: wellFormed(here), theirs: wellFormed(there) });
    return marker("<", names[0]) + ended(here) + marker("=") + ended(there) + marker(">", names[1]);
  });
  return { hunks, bytes: () => writeText(pieces.join(""), { ...leader.format, bom }) };
}
