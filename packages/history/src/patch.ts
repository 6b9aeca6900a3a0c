/** Changes as a patch in git's format. */
import { structuredPatch } from "diff";
import type { Core } from "../../core/src/core.ts";
import { readText, wellFormed } from "../../core/src/text.ts";
import { encodeName, type Inode, isFile, isSymlink, type PathChange, sameContent } from "../../dofs/src/index.ts";
import { readBytes } from "../../vfs/src/bytes-out.ts";

export const MAX_TEXT_BYTES = 2 * 1024 * 1024;
/** The search for the shortest edit takes the square of its length. Past this, all between the common ends is replaced. */
const MAX_EDITS = 1000;
const CONTEXT = 3;
const ROOT = "/workspace/";
const NO_NEWLINE = "\\ No newline at end of file";
const BYTES_PER_CHANGE = 2048;

export interface FileVersion {
  mode: number;
  size: number;
  /** Equal for equal bytes. */
  tag: string;
  bytes(): Promise<Uint8Array>;
}

export interface PatchChange {
  path: string;
  from?: string;
  before?: FileVersion;
  after?: FileVersion;
}

type Version = FileVersion & { path: string };

/** What a change counts for on a page, so that 1,000 of them come to about 2 MiB of text. */
export function patchWeight({ before, after }: PathChange): number {
  if (before && after && sameContent(before.content, after.content)) return 1;
  const sizes = [before, after].map((inode) => inode?.content.size ?? 0);
  return Math.max(...sizes) > MAX_TEXT_BYTES ? 1 : 1 + sizes.reduce((sum, size) => sum + size) / BYTES_PER_CHANGE;
}

/** git holds only files and symlinks, and refuses a path in `.git`. */
function versionOf(path: string, file: FileVersion | undefined): Version | undefined {
  if (!file || !(isFile(file) || isSymlink(file))) return undefined;
  return path.startsWith(ROOT) && !/\/\.git(\/|$)/i.test(path) ? { ...file, path: path.slice(ROOT.length) } : undefined;
}

const modeOf = (file: Version): string => (isSymlink(file) ? "120000" : file.mode & 0o100 ? "100755" : "100644");

function quote(path: string): string {
  const octal = (char: string): string =>
    [...encodeName(char)].map((byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`).join("");
  const escaped = path.replace(/["\\]/g, "\\$&").replace(/[\p{Cc}\p{Cs}]/gu, octal);
  return escaped === path && !path.includes(" ") ? path : `"${escaped}"`;
}

interface Text {
  text: string;
  /** How it is stored, unless the text is its very bytes as UTF-8, which is all that `git apply` can be given. */
  foreign?: string;
}

/** Undefined for a binary file. */
async function textOf(version: Version | undefined): Promise<Text | undefined> {
  if (!version) return { text: "" };
  const read = readText(await version.bytes());
  if (!read) return undefined;
  const [text, { encoding, bom }] = [wellFormed(read.text), read.format];
  if (encoding !== "utf-8") return { text, foreign: encoding };
  if (text !== read.text || text.includes("\0")) return { text, foreign: "damaged utf-8" };
  return { text: bom ? `\ufeff${text}` : text };
}

const range = (start: number, count: number): string =>
  count === 1 ? `${start}` : `${count ? start : start - 1},${count}`;

function replacement(before: string, after: string): string {
  const [old, fresh] = [before.match(/[^\n]*\n|[^\n]+/g) ?? [], after.match(/[^\n]*\n|[^\n]+/g) ?? []];
  const most = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === fresh[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const marked = (mark: string, lines: string[]): string =>
    lines.map((line) => (line.endsWith("\n") ? mark + line : `${mark}${line}\n${NO_NEWLINE}\n`)).join("");
  const [first, oldEnd, freshEnd] = [Math.max(0, head - CONTEXT), old.length - tail, fresh.length - tail];
  const count = (end: number): number => end - first + Math.min(tail, CONTEXT);
  return [
    `@@ -${range(first + 1, count(oldEnd))} +${range(first + 1, count(freshEnd))} @@\n`,
    marked(" ", old.slice(first, head)),
    marked("-", old.slice(head, oldEnd)),
    marked("+", fresh.slice(head, freshEnd)),
    marked(" ", old.slice(oldEnd, oldEnd + CONTEXT)),
  ].join("");
}

function hunks(before: string, after: string): string {
  const options = { context: CONTEXT, maxEditLength: MAX_EDITS };
  const patch = before && after ? structuredPatch("", "", before, after, "", "", options) : undefined;
  if (!patch) return replacement(before, after);
  return patch.hunks
    .map(({ oldStart, oldLines, newStart, newLines, lines }) => {
      return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join("\n")}\n`;
    })
    .join("");
}

function headerOf(old: Version | undefined, fresh: Version | undefined): string[] {
  if (!old) return fresh ? [`new file mode ${modeOf(fresh)}`] : [];
  if (!fresh) return [`deleted file mode ${modeOf(old)}`];
  const modes = modeOf(old) === modeOf(fresh) ? [] : [`old mode ${modeOf(old)}`, `new mode ${modeOf(fresh)}`];
  return old.path === fresh.path
    ? modes
    : [...modes, `rename from ${quote(old.path)}`, `rename to ${quote(fresh.path)}`];
}

async function filePatch(old: Version | undefined, fresh: Version | undefined): Promise<string> {
  const path = (fresh ?? old)?.path;
  if (path === undefined) return "";
  const [a, b] = [quote(`a/${old?.path ?? path}`), quote(`b/${path}`)];
  const header = headerOf(old, fresh);
  const start = [`diff --git ${a} ${b}`, ...header, ""].join("\n");
  const bare = header.length > 0 ? start : "";
  if (old && fresh && old.tag === fresh.tag) return bare;

  const large = [old, fresh].some((version) => version && version.size > MAX_TEXT_BYTES);
  const [before, after] = large ? [] : [await textOf(old), await textOf(fresh)];
  // git's own "Binary files differ" would make it refuse the whole patch. Lines that start with "#" it passes over.
  const remark = (kind: string, how: string): string =>
    `${old && fresh ? bare : ""}# ${kind} file ${old ? (fresh ? "changed" : "deleted") : "added"}, ${how}: ${quote(path)}\n`;
  if (!before || !after) return remark(large ? "large" : "binary", "not shown");
  const lines = before.text === after.text ? "" : hunks(before.text, after.text);
  const foreign = after.foreign ?? before.foreign;
  if (foreign) return remark(foreign, "shown as comments") + lines.replace(/[^\n]*\n/g, "# $&");
  return lines ? `${start}--- ${old ? a : "/dev/null"}\n+++ ${fresh ? b : "/dev/null"}\n${lines}` : bare;
}

export async function patchOf(changes: readonly PatchChange[]): Promise<string> {
  const files = changes.map(({ path, from = path, before, after }) => ({
    old: versionOf(from, before),
    fresh: versionOf(path, after),
  }));
  // git applies a deletion to what the patch has put at that path so far, so it must come first.
  const arriving = new Set(files.map(({ fresh }) => fresh?.path));
  const isEarly = ({ old, fresh }: (typeof files)[number]): number =>
    Number(old && !fresh && arriving.has(old.path)) || 0;
  let patch = "";
  for (const { old, fresh } of files.sort((a, b) => isEarly(b) - isEarly(a))) patch += await filePatch(old, fresh);
  return patch;
}

export async function writePatch({ store, chunks }: Core, changes: PathChange[]): Promise<string> {
  const pin = chunks.pin();
  const versionFor = (inode: Inode | undefined): FileVersion | undefined => {
    if (!inode) return undefined;
    const { mode, content } = inode;
    const { size } = content;
    for (const [, hash] of size <= MAX_TEXT_BYTES ? content.chunks : []) pin.hashes.add(hash);
    return { mode, size, tag: store.tagOf(inode), bytes: () => readBytes(chunks, content, { start: 0, stop: size }) };
  };
  try {
    return await patchOf(changes.map((it) => ({ ...it, before: versionFor(it.before), after: versionFor(it.after) })));
  } finally {
    pin.release();
  }
}
