import { z } from "zod";
import { withNote } from "../bounds.ts";
import { detectFormat, joinBytes, type TextFormat, textDecoder } from "../text/encoding.ts";
import { Pager, type Position } from "../text/pager.ts";
import { defineTool, pathField, ToolError, type ToolWorkspace } from "../tool.ts";
import { storedOutput } from "./exec.ts";

/** `edit` takes files up to this size, and `read` judges the encoding by as much, so that the two agree. */
export const WHOLE_FILE_BYTES = 8 * 1024 * 1024;

const ENDING_NAMES: Record<string, string> = { "\n": "LF", "\r\n": "CRLF", "\r": "CR" };

interface ReadResult {
  path: string;
  size: number;
  content: string;
  binary?: true;
  startLine?: number;
  /** Left out if the file is too large to count them. */
  totalLines?: number;
  next?: Position;
  note?: string;
}

async function open(workspace: ToolWorkspace, path: string) {
  const output = await storedOutput(workspace, path);
  if (output) return { size: output.size, stream: output.stream() as ReadableStream<Uint8Array> };
  const stream = await workspace.fs.readFile(path);
  return { size: (await workspace.fs.stat(path)).size, stream };
}

/** Feeds the pager. A file past `WHOLE_FILE_BYTES` is read only as far as the page's end. */
async function scan(stream: ReadableStream<Uint8Array>, pager: Pager, signal?: AbortSignal) {
  const reader = stream.getReader();
  const head: Uint8Array[] = [];
  let step = await reader.read();
  for (let held = 0; !step.done && held < WHOLE_FILE_BYTES; step = await reader.read()) {
    head.push(step.value);
    held += step.value.length;
  }
  const sample = joinBytes(head.splice(0));
  const format = detectFormat(sample);
  if (format) {
    const decode = textDecoder(format.encoding);
    pager.push(decode(sample.subarray(format.bom)));
    for (; !step.done && !pager.next && !signal?.aborted; step = await reader.read()) pager.push(decode(step.value));
    if (step.done) for (const last of [decode(), undefined]) pager.push(last);
  }
  if (!step.done) await reader.cancel();
  signal?.throwIfAborted();
  return { format, totalLines: step.done ? pager.lines : undefined };
}

function storageNote({ encoding, bom }: TextFormat, endings: Set<string>): string | false {
  const traits = [
    encoding !== "utf-8" && (encoding === "latin1" ? "a legacy encoding, shown as Latin-1" : encoding.toUpperCase()),
    bom > 0 && "a BOM",
    [...endings].some((ending) => ending !== "\n") &&
      `${[...endings].map((ending) => ENDING_NAMES[ending]).join(" and ")} line endings`,
  ].filter(Boolean);
  return traits.length > 0 && `The file has ${traits.join(", ")}; edit keeps that.`;
}

function pageNote(from: Position, next: Position | undefined, totalLines: number | undefined): string | false {
  if (!next) return totalLines === 0 && "The file is empty.";
  const of = totalLines === undefined ? "" : ` of ${totalLines}`;
  return next.column > 1
    ? `Line ${next.offset}${of} is cut. For the rest, read with offset ${next.offset} and column ${next.column}.`
    : `Lines ${from.offset} to ${next.offset - 1}${of}. For the rest, read with offset ${next.offset}.`;
}

export const read = defineTool({
  name: "read",
  access: "read",
  description:
    "Read a text file, a page of lines at a time. A last line in [brackets] is a note and not part of the file; " +
    "it says how to get the next page. Line endings show as \\n, whatever the file has.",
  input: z.strictObject({
    path: pathField,
    offset: z.int().min(1).default(1).describe("The first line to show"),
    limit: z.int().min(1).default(2000).describe("How many lines"),
    column: z.int().min(1).default(1).describe("Where to start in the first line, if it was cut"),
  }),
  async run({ path, limit, ...from }, { workspace, budget, signal }): Promise<ReadResult> {
    const { size, stream } = await open(workspace, path);
    const pager = new Pager(from, limit, budget);
    const { format, totalLines } = await scan(stream, pager, signal);
    if (!format) {
      const note = `This is a binary file of ${size} bytes. A command such as od or base64 can show it.`;
      return { path, size, content: "", binary: true, note };
    }
    if (totalLines !== undefined && from.offset > Math.max(totalLines, 1)) {
      throw new ToolError("EINVAL", `offset ${from.offset} is past the end of ${path}, which has ${totalLines} lines`);
    }
    const { content, next, endings } = pager;
    const note = [pageNote(from, next, totalLines), storageNote(format, endings)].filter(Boolean).join(" ");
    return { path, size, content, startLine: from.offset, totalLines, next, note: note || undefined };
  },
  text: ({ content, note }) => withNote(content, note),
  logged: ({ path }) => ({ path }),
});
