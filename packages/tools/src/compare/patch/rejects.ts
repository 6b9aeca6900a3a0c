/** The text of a .rej file. */
import { encodeText, toLatin1 } from "../../../../process/src/text.ts";
import { type FilePatch, type Half, type Hunk, type Line, stepsOf, type Version } from "./model.ts";

export function rejectHeader(patch: FilePatch, reverse: boolean, unified: boolean): string {
  const bytesOf = (name: string): string => toLatin1(encodeText(name));
  const title = ({ name, stamp }: Version): string => `${bytesOf(name ?? "/dev/null")}${stamp ?? ""}\n`;
  const [old, added] = reverse ? [patch.new, patch.old] : [patch.old, patch.new];
  const index = patch.index === undefined ? "" : `Index: ${bytesOf(patch.index)}\n`;
  return `${index}${unified ? "---" : "***"} ${title(old)}${unified ? "+++" : "---"} ${title(added)}`;
}

/** `shift` is how many lines the hunks before it added. */
export function unifiedReject(hunk: Hunk, shift: number): string {
  const range = ({ first, lines: { length } }: Half): string =>
    length === 1 ? `${first + shift}` : `${first + shift - Number(length === 0)},${length}`;
  const marked = (mark: string, lines: Line[]): string => lines.map(({ text }) => mark + text).join("");
  let text = `@@ -${range(hunk.old)} +${range(hunk.new)} @@${hunk.heading}\n`;
  for (const { removed, added, kept } of stepsOf(hunk)) {
    text += marked("-", removed) + marked("+", added) + marked(" ", kept ? [kept] : []);
  }
  return text;
}

export function contextReject(hunk: Hunk, shift: number, fromNormal: boolean): string {
  const half = ({ first, lines }: Half, before: string, after: string): string => {
    const [start, end] = [first + shift, first + shift + lines.length - 1];
    const range = end < start ? "0" : end === start ? start : `${start},${end}`;
    return `${before} ${range}${after}\n${lines.map(({ mark, text }) => `${mark} ${text}`).join("")}`;
  };
  const [stars, dashes] = fromNormal ? ["", " -----"] : [" ****", " ----"];
  return `***************${hunk.heading}\n${half(hunk.old, "***", stars)}${half(hunk.new, "---", dashes)}`;
}
