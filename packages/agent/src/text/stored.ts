/** What the tools that change text share: how large a file they take, and the way back to its bytes. */
import { SAMPLE_BYTES, type TextFormat, unencodable, writeText } from "../../../core/src/text.ts";
import { ToolError } from "../tool.ts";

export const WHOLE_FILE_BYTES = SAMPLE_BYTES;

export function checkSize(path: string, size: number): void {
  if (size <= WHOLE_FILE_BYTES) return;
  throw new ToolError("EFBIG", `${path} is over ${WHOLE_FILE_BYTES} bytes; change it with a command such as sed`);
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
