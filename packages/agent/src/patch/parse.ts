import { checkLines } from "../text/stored.ts";
import { ToolError } from "../tool.ts";
import { parseEnvelope } from "./envelope.ts";
import type { FilePatch } from "./types.ts";
import { parseUnified } from "./unified.ts";

const MAX_FILES = 2000;
const MAX_PATH_LENGTH = 4096;

export function parsePatch(patch: string): FilePatch[] {
  checkLines("the patch", patch);
  let lines = patch
    .replace(/^\ufeff/, "")
    .replace(/\n$/, "")
    .split("\n");
  // A CR after a header means that the whole patch was saved with CRLF. Otherwise a CR belongs to the file's line.
  const header = lines.find((line) => /^(\*\*\* Begin Patch|diff --git |\+\+\+ )/.test(line));
  if (header?.endsWith("\r")) lines = lines.map((line) => line.replace(/\r$/, ""));
  const begin = lines.findIndex((line) => line.trimEnd() === "*** Begin Patch");
  const files = begin < 0 ? parseUnified(lines) : parseEnvelope(lines, begin);
  if (files.length === 0) {
    const forms = '"*** Begin Patch" and "*** Update File: PATH", or with "--- PATH" and "+++ PATH"';
    throw new ToolError("BAD_PATCH", `the patch changes no file. It starts with the lines ${forms}.`);
  }
  if (files.length > MAX_FILES) throw new ToolError("E2BIG", `a patch changes at most ${MAX_FILES} files`);
  if (files.some(({ from = "", to = "" }) => Math.max(from.length, to.length) > MAX_PATH_LENGTH)) {
    throw new ToolError("ENAMETOOLONG", `a path in a patch has at most ${MAX_PATH_LENGTH} characters`);
  }
  return files;
}
