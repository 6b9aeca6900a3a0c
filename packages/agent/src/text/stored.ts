/** What the tools that change text share: how large a file they take, and the way back to its bytes. */
import { PLAIN, readText, SAMPLE_BYTES, type TextFormat, unencodable, writeText } from "../../../core/src/text.ts";
import { unlessMissing } from "../paths.ts";
import { ToolError, type ToolWorkspace } from "../tool.ts";

export const WHOLE_FILE_BYTES = SAMPLE_BYTES;

export function checkSize(path: string, size: number): void {
  if (size <= WHOLE_FILE_BYTES) return;
  throw new ToolError("EFBIG", `${path} is over ${WHOLE_FILE_BYTES} bytes; change it with a command such as sed`);
}

/** Each line becomes a string of its own, so a file of blank lines would take far more memory than its size. */
export const MAX_LINES = 500_000;

export function checkLines(what: string, text: string): void {
  const endings = /\r\n?|\n/g;
  for (let count = 0; endings.test(text); ) {
    if (++count > MAX_LINES) throw new ToolError("E2BIG", `${what} has over ${MAX_LINES} lines; use a command`);
  }
}

/** `field` is the input that the new text came from. */
export function bytesFor(path: string, text: string, format: TextFormat, field: string): Uint8Array {
  const lacking = unencodable(text, format.encoding);
  if (!lacking) return writeText(text, format);
  const advice = 'Use an escape for it, or convert the file: write it with encoding "utf-8".';
  throw new ToolError(
    "EINVAL",
    `${field} holds "${lacking}", which ${path} cannot store in Windows-1252 (Latin-1). ${advice}`,
  );
}

/** The start of a file that is about to be replaced, and how it is stored. Undefined if there is no file. */
export async function storedText(
  fs: ToolWorkspace["fs"],
  path: string,
): Promise<{ text: string; format: TextFormat } | undefined> {
  // One byte more than is judged, so that a character which the cut splits is not taken for damage.
  const bytes = await unlessMissing(fs.readFile(path, { encoding: "bytes", end: WHOLE_FILE_BYTES }));
  return bytes && (readText(bytes) ?? { text: "", format: PLAIN });
}
