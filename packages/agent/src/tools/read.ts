import * as z from "zod";
import { readText, type TextFormat, textDecoder, wellFormed, withFormat } from "../../../core/src/text.ts";
import { leading, withNote } from "../bounds.ts";
import { storedOutput } from "../exec/report.ts";
import { lookalike, spelled, unlessMissing } from "../paths.ts";
import { MAX_PICTURE_BYTES, type Picture, pictureIn } from "../picture.ts";
import { cellsIn, isNotebook, showCells } from "../text/notebook.ts";
import { Pager, type Position } from "../text/pager.ts";
import { WHOLE_FILE_BYTES } from "../text/stored.ts";
import { defineTool, pathField, shownPath, ToolError, type ToolWorkspace } from "../tool.ts";

const ENDING_NAMES: Record<string, string> = { "\n": "LF", "\r\n": "CRLF", "\r": "CR" };
const MAX_NOTEBOOK_BYTES = 16 * 1024 * 1024;
const PICTURES_PER_PAGE = 8;

interface ReadResult {
  path: string;
  size: number;
  content: string;
  binary?: true;
  images?: Picture[];
  startLine?: number;
  /** Left out if the file is too large to count them. */
  totalLines?: number;
  next?: Position;
  note?: string;
}

/** What a page of text came from. */
interface Scanned {
  totalLines: number | undefined;
  images?: Picture[];
  notes: (string | false)[];
}

async function* piecesOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  let isOpen = false;
  try {
    for (let step = await reader.read(); !step.done; step = await reader.read()) {
      isOpen = true;
      yield step.value;
      isOpen = false;
    }
  } finally {
    if (isOpen) await reader.cancel();
  }
}

function storageNote({ encoding, bom }: TextFormat, endings: Set<string>): string | false {
  const traits = [
    encoding !== "utf-8" &&
      (encoding === "windows-1252" ? "a legacy encoding, shown as Windows-1252" : encoding.toUpperCase()),
    bom && "a BOM",
    [...endings].some((ending) => ending !== "\n") &&
      `${[...endings].map((ending) => ENDING_NAMES[ending]).join(" and ")} line endings`,
  ].filter(Boolean);
  return traits.length > 0 && `The file has ${traits.join(", ")}; edit, write and apply_patch keep that.`;
}

/** Undefined for a binary file. One past `WHOLE_FILE_BYTES` is read only as far as the page's end. */
async function scanText(
  stream: ReadableStream<Uint8Array>,
  size: number,
  pager: Pager,
  signal?: AbortSignal,
): Promise<Scanned | undefined> {
  let known: { format: TextFormat; decode: (bytes?: Uint8Array) => string } | undefined;
  for await (const [piece, format] of withFormat(piecesOf(stream))) {
    signal?.throwIfAborted();
    known ??= { format, decode: textDecoder(format.encoding) };
    pager.push(known.decode(piece));
    if (pager.next && size > WHOLE_FILE_BYTES)
      return { totalLines: undefined, notes: [storageNote(format, pager.endings)] };
  }
  if (!known) return undefined;
  for (const last of [known.decode(), undefined]) pager.push(last);
  return { totalLines: pager.lines, notes: [storageNote(known.format, pager.endings)] };
}

/** Undefined if it is not a notebook after all. */
function scanNotebook(bytes: Uint8Array, pager: Pager, from: Position): Scanned | undefined {
  const cells = cellsIn(readText(bytes)?.text ?? "");
  if (!cells) return undefined;
  const { text, pictures } = showCells(cells);
  for (const piece of [wellFormed(text), undefined]) pager.push(piece);
  const onPage = pictures.filter(
    ({ line }) => line >= from.offset && line < (pager.next?.offset ?? Number.POSITIVE_INFINITY),
  );
  const images = leading(onPage.slice(0, PICTURES_PER_PAGE), MAX_PICTURE_BYTES);
  const unshown = onPage[images.length];
  const notes = [
    `A notebook of ${cells.length} cells. edit changes their source; raw gives the JSON, which grep searches.`,
    unshown !== undefined && `For the pictures from line ${unshown.line} on, read with that offset.`,
  ];
  return {
    totalLines: pager.lines,
    images: images.length > 0 ? images.map(({ line: _, ...image }) => image) : undefined,
    notes,
  };
}

async function binaryResult({ fs }: ToolWorkspace, path: string, size: number): Promise<ReadResult> {
  const start = path.startsWith("exec://")
    ? undefined
    : await fs.readFile(path, { encoding: "bytes", end: MAX_PICTURE_BYTES });
  const found = start && pictureIn(start, size);
  const note = found
    ? `This is ${found.about}.`
    : `This is a binary file of ${size} bytes. A command such as od or base64 can show it.`;
  return { path, size, content: "", binary: true, images: found?.picture && [found.picture], note };
}

function pageNote(from: Position, next: Position | undefined, totalLines: number | undefined): string | false {
  if (!next) return totalLines === 0 && "The file is empty.";
  const of = totalLines === undefined ? "" : ` of ${totalLines}`;
  return next.column > 1
    ? `Line ${next.offset}${of} is cut. For the rest, read with offset ${next.offset} and column ${next.column}.`
    : `Lines ${from.offset} to ${next.offset - 1}${of}. For the rest, read with offset ${next.offset}.`;
}

/** A name that only looks like the one that was typed is read in its place, since a model cannot see the difference. */
async function locate({ fs }: ToolWorkspace, typed: string): Promise<{ path: string; size: number; note?: string }> {
  const stat = await unlessMissing(fs.stat(typed));
  if (stat) return { path: typed, size: stat.size };
  const path = (await lookalike(fs, typed)) ?? typed;
  return { path: shownPath(path), size: (await fs.stat(path)).size, note: `Its real name is ${spelled(path)}.` };
}

export const read = defineTool({
  name: "read",
  access: "read",
  description:
    "Read a text file, a page of lines at a time, a picture, or a notebook's cells. A last line in [brackets] is a " +
    "note and not part of the file; it says how to get the next page. Line endings show as \\n, whatever the file has.",
  input: z.strictObject({
    path: pathField,
    offset: z.int().min(1).default(1).describe("The first line to show"),
    limit: z.int().min(1).default(2000).describe("How many lines"),
    column: z.int().min(1).default(1).describe("Where to start in the first line, if it was cut"),
    raw: z.boolean().optional().describe("A notebook's JSON, in place of its cells"),
  }),
  async run({ path: typed, limit, raw, ...from }, { workspace, budget, signal }): Promise<ReadResult> {
    const output = await storedOutput(workspace, typed);
    const {
      path,
      size,
      note: about,
    } = output ? { ...output, path: typed, size: output.blob.size } : await locate(workspace, typed);
    const pager = new Pager(from, limit, budget);
    const asCells = !raw && isNotebook(path) && size <= MAX_NOTEBOOK_BYTES;
    let scanned = asCells ? scanNotebook(await workspace.fs.readFile(path, "bytes"), pager, from) : undefined;
    scanned ??= await scanText(
      (output?.blob.stream() ?? (await workspace.fs.readFile(path))) as ReadableStream<Uint8Array>,
      size,
      pager,
      signal,
    );
    if (!scanned) {
      const result = await binaryResult(workspace, path, size);
      return { ...result, note: [result.note, about].filter(Boolean).join(" ") };
    }
    const { totalLines, images, notes } = scanned;
    if (totalLines !== undefined && from.offset > Math.max(totalLines, 1)) {
      throw new ToolError("EINVAL", `offset ${from.offset} is past the end of ${path}, which has ${totalLines} lines`);
    }
    const { content, next } = pager;
    const note = [pageNote(from, next, totalLines), ...notes, about].filter(Boolean).join(" ");
    return { path, size, content, images, startLine: from.offset, totalLines, next, note: note || undefined };
  },
  text: ({ content, note }) => withNote(content, note),
  logged: ({ path }) => ({ path }),
});
