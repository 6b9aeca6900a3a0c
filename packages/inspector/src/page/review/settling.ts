/** A reviewer's choice for one conflict, and the resolution that it comes to. */
import { readVersion } from "../files/draft.ts";
import { applyPatch } from "../history/patch.ts";
import { shortPath } from "../text.ts";
import { type Hunk, type MergeConflict, type MergeRequest, patchOf, type Resolution } from "./merge.ts";

export type Side = "ours" | "theirs" | "both";

export type Choice =
  | { how: "ours" | "theirs" | "markers" }
  /** Each hunk by itself. The rest of the file has both sides' changes. */
  | { how: "hunks"; sides: (Side | undefined)[] }
  /** `marked` is what the text started from. */
  | { how: "hand"; text?: string; marked?: string; isCrlf?: boolean };

/** A choice holds only for as long as the conflict is the same. Its lines may move. */
export const identityOf = ({ path, kind, reason, hunks = [] }: MergeConflict): string =>
  JSON.stringify([path, kind, reason, hunks.map(({ ours, theirs }) => [ours, theirs])]);

export const hasMarkers = (text: string): boolean => /^<{7} ours\r?$/m.test(text);

export function isSettled({ hunks = [] }: MergeConflict, choice: Choice | undefined): boolean {
  if (choice?.how === "hunks") return hunks.every((_, i) => choice.sides[i]);
  if (choice?.how === "hand") return choice.text !== undefined && !hasMarkers(choice.text);
  return choice !== undefined;
}

/** Puts the chosen side in the place of each marked hunk. The hunks' own text finds them, since a file may have lines that look like markers. */
export function withSides(marked: string, hunks: Hunk[], sides: (Side | undefined)[]): string {
  const newline = /<{7} ours(\r\n?|\n)/.exec(marked)?.[1] ?? "\n";
  const ended = (text: string): string => (text === "" || /[\r\n]$/.test(text) ? text : text + newline);
  let [text, at] = ["", 0];
  for (const [i, { ours, theirs }] of hunks.entries()) {
    const body = `<<<<<<< ours${newline}${ended(ours)}=======${newline}${ended(theirs)}>>>>>>>`;
    const start = marked.indexOf(body, at);
    if (start < 0) throw new Error("The conflict has changed since it was read. Refresh, and look again.");
    const end = marked.indexOf(newline, start + body.length) + newline.length;
    const side = sides[i];
    text +=
      marked.slice(at, start) + (side ? { ours, theirs, both: ended(ours) + theirs }[side] : marked.slice(start, end));
    at = end;
  }
  return text + marked.slice(at);
}

/** The file as the merge would leave it with markers. */
export async function markedText(source: MergeRequest, path: string) {
  const { text, isCrlf, format } = await readVersion(path);
  const patch = await patchOf({ ...source, resolutions: [{ path, take: "markers" }] }, path);
  const bom = format.bom && format.encoding === "utf-8" && !patch?.encoding ? "\ufeff" : "";
  const marked =
    patch &&
    !patch.encoding?.startsWith("damaged") &&
    applyPatch(bom + (isCrlf ? text.replaceAll("\n", "\r\n") : text), patch);
  if (!marked || !hasMarkers(marked.replace(/^\ufeff/, ""))) {
    throw new Error(`${shortPath(path)} cannot be settled line by line here. Take one side, or leave the markers.`);
  }
  return { marked: marked.replace(/^\ufeff/, ""), isCrlf };
}

/** Undefined if a text was written by hand, and either side has changed the file since. */
export async function resolutionOf(
  source: MergeRequest,
  conflict: MergeConflict,
  choice: Choice,
): Promise<Resolution | undefined> {
  const { path, hunks = [] } = conflict;
  if (choice.how !== "hunks" && choice.how !== "hand") return { path, take: choice.how };
  const { marked, isCrlf } = await markedText(source, path);
  if (choice.how === "hunks") return { path, content: withSides(marked, hunks, choice.sides) };
  const { text = "" } = choice;
  return marked === choice.marked ? { path, content: isCrlf ? text.replaceAll("\n", "\r\n") : text } : undefined;
}
