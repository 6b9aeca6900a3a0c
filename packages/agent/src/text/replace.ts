/** Replaces one piece of text in a file's bytes. Any line ending matches any other. */
import { shorten } from "../bounds.ts";
import { ToolError } from "../tool.ts";
import {
  fromUnits,
  joinBytes,
  type TextFormat,
  textDecoder,
  textToUnits,
  toUnits,
  unencodable,
  unitBytes,
} from "./encoding.ts";

const ENDING = /\r\n|\r|\n/g;
const MATCHES_NAMED = 10;

const withLf = (text: string): string => text.replace(/\r\n?/g, "\n");

function lineAt(text: string, index: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < index; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Where an index into `withLf(units)` lies in `units`. */
function rawIndex(units: string, index: number): number {
  let raw = index;
  for (let at = units.indexOf("\r\n"); at >= 0 && at < raw; at = units.indexOf("\r\n", at + 2)) raw++;
  return raw;
}

/** Overlapping matches count, since either could be the one that was meant. */
function matchesOf(text: string, wanted: string): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0 && found.length <= MATCHES_NAMED; at = text.indexOf(wanted, at + 1)) {
    found.push(at);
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
  const first = looseOld.split("\n", 1)[0] ?? "";
  const start = first === "" ? -1 : looseText.indexOf(first);
  return start < 0
    ? "Read the file again, and copy the text exactly."
    : `Its first line is at line ${lineAt(looseText, start)}, and the rest differs. Read the file from there.`;
}

/** The ending of the line that `index` is in, or else of the line before. */
function endingNear(units: string, index: number): string {
  const next = /\r\n|\r|\n/.exec(units.slice(index))?.[0];
  if (next) return next;
  const last = units.lastIndexOf("\n");
  if (last < 0) return units.includes("\r") ? "\r" : "\n";
  return units[last - 1] === "\r" ? "\r\n" : "\n";
}

/** Puts `after` in the place of `before`. What they share at either end is context, and keeps its own bytes. */
function splice(units: string, at: number, before: string, after: string) {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const start = rawIndex(units, at + head);
  const end = rawIndex(units, at + before.length - tail);
  const endings = units.slice(start, end).match(ENDING) ?? [];
  const usual = endingNear(units, start);
  const lines = after.slice(head, after.length - tail).split("\n");
  const pieces = lines.flatMap((line, i) => (i === 0 ? [line] : [endings[i - 1] ?? usual, line]));
  let middle = "";
  let last = units[start - 1];
  // A lone CR that came to stand before an LF would merge with it, and a line would be lost.
  const apart = (next: string | undefined): string => (last === "\r" && next === "\n" ? "\r" : "");
  for (const piece of pieces) {
    middle += apart(piece) + piece;
    last = piece.at(-1) ?? last;
  }
  return { start, end, middle: middle + apart(units[end]) };
}

export function replaceOnce(
  bytes: Uint8Array,
  { encoding, bom }: TextFormat,
  edit: { path: string; oldText: string; newText: string },
): { bytes: Uint8Array; line: number } {
  const asTyped = (text: string): string => withLf(bom > 0 ? text.replace(/^\ufeff/, "") : text);
  const [oldText, newText] = [asTyped(edit.oldText), asTyped(edit.newText)];
  if (oldText === newText) {
    throw new ToolError("EINVAL", "newText is the same as oldText, apart from line endings, which edit keeps");
  }
  const body = bytes.subarray(bom);
  const units = toUnits(body, encoding);
  const flat = withLf(units);
  const before = unencodable(oldText, encoding) ? "" : textToUnits(oldText, encoding);
  const [at, ...others] = before === "" ? [] : matchesOf(flat, before);
  if (at === undefined) {
    const why = whyNoMatch(withLf(textDecoder(encoding)(body)), oldText, newText);
    throw new ToolError("NO_MATCH", `oldText was not found in ${edit.path}. ${why}`);
  }
  if (others.length > 0) {
    const times = others.length < MATCHES_NAMED ? others.length + 1 : `more than ${MATCHES_NAMED}`;
    const lines = [...new Set([at, ...others].map((index) => lineAt(flat, index)))].join(", ");
    const detail = `oldText matches ${times} times in ${edit.path} (lines ${lines}). Add text around it to make it unique.`;
    throw new ToolError("SEVERAL_MATCHES", detail);
  }
  const lacking = unencodable(newText, encoding);
  if (lacking) {
    const detail = `newText holds "${lacking}", which ${edit.path} cannot store, as it is Latin-1. Use an escape for it, or convert the file.`;
    throw new ToolError("EINVAL", detail);
  }
  const { start, end, middle } = splice(units, at, before, textToUnits(newText, encoding));
  const offset = (index: number): number => bom + index * unitBytes(encoding);
  return {
    bytes: joinBytes([bytes.subarray(0, offset(start)), fromUnits(middle, encoding), bytes.subarray(offset(end))]),
    line: lineAt(flat, at),
  };
}
